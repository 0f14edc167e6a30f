// The models that a search has fitted. Each is fitted once, and none is left above a model that it contains.
import type { CovarianceKind, FitResult } from "../../schemas/fit.ts";
import { InputError } from "../../schemas/input-error.ts";
import type { Fit, Start } from "../estimation/estimators/fit.ts";
import { canVanish } from "../model/effect-design.ts";
import { effectKey, fittedRelations, pairKey, type ResolvedEffect } from "../model/effects.ts";
import { fitAll, type Procedure } from "./procedure.ts";
import type { FitOutcome, FitWork, Variant, Workspace } from "./workspace.ts";

export interface Fitted {
  readonly effects: ResolvedEffect[];
  fit: Fit;
  /** Whether it had to be fitted again from a model that it contains. */
  refitted: boolean;
}

export type Parent = Pick<Fitted, "effects" | "fit">;

/** More than the optimiser leaves, less than could turn a test. */
export const ABOVE = 1e-3;

/** Only a converged fit has an OFV that may be compared. */
export const ofvOf = ({ fit }: Pick<Fitted, "fit">): number =>
  fit.status === "converged" ? (fit.ofv ?? Infinity) : Infinity;

export const hasConverged = ({ fit }: Pick<Fitted, "fit">): boolean => fit.status === "converged";

export function requireConverged(fit: Fit, what: string): void {
  if (fit.status !== "converged")
    throw new InputError("fit-failed", `${what} did not converge. ${fit.messages.at(-1)}`, { pointer: "/model" });
}

/** A hockey stick with equal slopes is the linear form. */
function covers(outer: ResolvedEffect, inner: ResolvedEffect): boolean {
  if (outer === inner) return true;
  return (
    outer.form === "hockey-stick" &&
    inner.form === "linear" &&
    outer.centre === inner.centre &&
    pairKey(outer) === pairKey(inner)
  );
}

function contains(outer: Fitted, inner: Fitted): boolean {
  return (
    inner.effects.every((effect) => outer.effects.some((other) => covers(other, effect))) &&
    outer.effects.every((effect) => canVanish(effect) || inner.effects.includes(effect))
  );
}

/** The parent's estimates. A new effect starts at its initial value or, if `exact`, where it does nothing. */
export function startFrom({ effects: old, fit }: Parent, effects: readonly ResolvedEffect[], exact = false): Start {
  const relations = fittedRelations(old, fit.estimates.theta);
  const own = old.reduce((count, effect) => count - effect.coefficients.length, fit.estimates.theta.length);
  const added = effects.flatMap((effect) => {
    const known = relations[old.findIndex((other) => covers(effect, other))]?.coefficients;
    return effect.coefficients.map(({ initial }, k) => known?.[k] ?? known?.[0] ?? (exact ? 0 : initial));
  });
  return {
    estimates: { ...fit.estimates, theta: [...fit.estimates.theta.slice(0, own), ...added] },
    etas: fit.etas,
    exact,
  };
}

export const workOf = (effects: ResolvedEffect[], start?: Start): FitWork => ({
  kind: "fit",
  effects,
  start,
  estimate: true,
  covariance: "none",
});
const keyOf = (effects: readonly ResolvedEffect[]) =>
  effects.map((it) => effectKey(it) + (it.fixed ? it.coefficients.map(({ initial }) => `=${initial}`) : "")).join();

/** What the caches of one data set share. */
class SharedFits {
  readonly models = new Map<string, Fitted>();
  readonly kept = new Map<string, unknown>();
  /** A bit for each pair of a model, modulo 32, by which most models are seen at once not to contain another. */
  private readonly entries: { model: Fitted; bits: number; tried: number }[] = [];
  private readonly pairs = new Map<string, number>();
  private checked = 0;

  constructor(
    readonly variant: Omit<Variant, "effects"> = {},
    /** Where a model without a parent starts. */
    readonly origin?: Parent,
  ) {}

  add(key: string, model: Fitted): void {
    let bits = 0;
    for (const pair of model.effects.map(pairKey)) {
      if (!this.pairs.has(pair)) this.pairs.set(pair, this.pairs.size);
      bits |= 1 << (this.pairs.get(pair) ?? 0);
    }
    this.models.set(key, model);
    this.entries.push({ model, bits, tried: Infinity });
  }

  /** Fits again, from the lowest model that it contains, each model that has ended above one. */
  *repair(): Procedure<void> {
    const { entries } = this;
    let changed = entries.slice(this.checked);
    this.checked = entries.length;
    while (changed.length) {
      const isChanged = new Set(changed);
      const due = entries.flatMap((outer) => {
        let level = Math.min(ofvOf(outer.model), outer.tried) - ABOVE;
        let inner: Fitted | undefined;
        for (const { model, bits } of isChanged.has(outer) ? entries : changed)
          if (!(bits & ~outer.bits) && ofvOf(model) < level && contains(outer.model, model))
            [inner, level] = [model, ofvOf(model)];
        if (inner) outer.tried = level;
        return inner ? [{ outer, start: startFrom(inner, outer.model.effects, true) }] : [];
      });
      const fits = yield* fitAll(
        due.map(({ outer, start }) => ({ ...workOf(outer.model.effects, start), ...this.variant })),
      );
      changed = due.flatMap(({ outer }, k) => {
        if (!(ofvOf({ fit: fits[k] }) < ofvOf(outer.model))) return [];
        Object.assign(outer.model, { fit: fits[k], refitted: true });
        return [outer];
      });
    }
  }
}

/** The fits that a method has asked for, those of them that did not converge, and those that had to be run. */
export interface Tally {
  fits: number;
  failedFits: number;
  run: number;
}

export class FitCache {
  /** In the order in which they were first asked for. */
  readonly asked = new Set<Fitted>();

  constructor(
    readonly workspace: Workspace,
    private readonly shared = new SharedFits(),
    readonly tally: Tally = { fits: 0, failedFits: 0, run: 0 },
  ) {}

  /** A cache for another method, which shares this one's fits. */
  sibling(): FitCache {
    return new FitCache(this.workspace, this.shared);
  }

  /** A cache for some subjects or for the linearised model, whose fits count as this one's. */
  on(variant: Omit<Variant, "effects">, origin?: Parent): FitCache {
    return new FitCache(this.workspace, new SharedFits(variant, origin), this.tally);
  }

  /** Counts fits that were made outside the cache. */
  count(converged: readonly boolean[], areRun = true): void {
    this.tally.fits += converged.length;
    this.tally.failedFits += converged.filter((it) => !it).length;
    if (areRun) this.tally.run += converged.length;
  }

  /** What `make` gives, made once for all methods. */
  *once<T>(key: string, make: () => Procedure<T>): Procedure<T> {
    const { kept } = this.shared;
    if (!kept.has(key)) kept.set(key, yield* make());
    return kept.get(key) as T;
  }

  /**
   * Each list of effects must keep the order of the search space. `parents` is one for all, or one for each. A `lean`
   * fit holds its parent's η in place of its own.
   */
  *fit(candidates: readonly ResolvedEffect[][], parents?: Parent | Parent[], lean = false): Procedure<Fitted[]> {
    const { shared, asked } = this;
    const keys = candidates.map(keyOf);
    const fresh = [...new Map(keys.map((key, k) => [key, k]))].filter(([key]) => !shared.models.has(key));
    const works = fresh.map(([, k]): FitWork => {
      const parent = (Array.isArray(parents) ? parents[k] : parents) ?? shared.origin;
      const start = parent && parent.fit.ofv !== null ? startFrom(parent, candidates[k]) : undefined;
      return { ...workOf(candidates[k], start), ...shared.variant, lean: start && (lean || !!shared.variant.subjects) };
    });
    (yield* fitAll(works)).forEach((fit, k) => {
      const { effects, lean, start } = works[k];
      shared.add(fresh[k][0], { effects, fit: { ...fit, etas: (lean && start?.etas) || fit.etas }, refitted: false });
    });
    this.tally.run += fresh.length;
    yield* shared.repair();
    const models = keys.map((key) => shared.models.get(key) as Fitted);
    const unseen = [...new Set(models)].filter((model) => !asked.has(model));
    for (const model of unseen) asked.add(model);
    this.count(unseen.map(hasConverged), false);
    return models;
  }

  /** Fits a first model by way of the one without effects, which it must not end above. */
  *fitFirst(effects: ResolvedEffect[]): Procedure<Fitted> {
    const [bare] = yield* this.fit([[]]);
    const [first] = yield* this.fit([effects], bare);
    return first;
  }

  /** The model with a covariance step, and as users see it. It is estimated again only if it lies on a bound. */
  *examine(model: Fitted, covariance: CovarianceKind): Procedure<FitOutcome & { report: FitResult }> {
    const { status, ofv, iterations, evaluations, attempts, onBound } = model.fit;
    const work = {
      ...workOf(model.effects, startFrom(model, model.effects, true)),
      covariance,
      report: { tables: false },
    };
    return yield* this.once(`${keyOf(model.effects)} ${covariance} ${ofv}`, function* () {
      const found = { status, iterations, evaluations, attempts };
      let [fit] = yield* fitAll(hasConverged(model) && !onBound.length ? [{ ...work, estimate: false, found }] : []);
      if (!(Math.abs((fit?.ofv ?? Infinity) - ofvOf(model)) < ABOVE)) [fit] = yield* fitAll([work]);
      if (!fit.report) throw new InputError("fit-failed", `A model could not be reported. ${fit.messages.join(" ")}`);
      return { ...fit, report: fit.report };
    });
  }
}
