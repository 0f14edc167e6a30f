// The models that a search has fitted. Each is fitted once, and none is left above a model that it contains.
import type { CovarianceKind, FitResult } from "../../schemas/fit.ts";
import { InputError } from "../../schemas/input-error.ts";
import { cached } from "../data/table.ts";
import type { Fit } from "../estimation/estimators/result.ts";
import { canVanish } from "../model/effect-design.ts";
import { effectKey, pairKey, type ResolvedEffect } from "../model/effects.ts";
import { type Candidate, covers, type Parent, startFrom, type Transformation } from "./candidate.ts";
import { type FitOutcome, type FitWork, fitAll, workOf } from "./fit-task.ts";
import { hashOf } from "./hash.ts";
import type { Procedure } from "./procedure.ts";
import type { Workspace } from "./workspace.ts";

export interface Fitted extends Parent {
  /** Whether it had to be fitted again from a model that it contains. */
  refitted: boolean;
}

/** A difference of OFV that exceeds the optimiser's error, but is too small to change the outcome of a test. */
export const ABOVE = 1e-3;

/** Only a converged fit has an OFV that may be compared. */
export const ofvOf = ({ fit }: Pick<Fitted, "fit">): number =>
  fit.status === "converged" ? (fit.ofv ?? Infinity) : Infinity;

export const hasConverged = ({ fit }: Pick<Fitted, "fit">): boolean => fit.status === "converged";

export function requireConverged(fit: Fit, what: string): void {
  if (fit.status !== "converged")
    throw new InputError("fit-failed", `${what} did not converge. ${fit.messages.at(-1)}`, { pointer: "/model" });
}

function contains(outer: Fitted, inner: Fitted): boolean {
  return (
    inner.effects.every((effect) => outer.effects.some((other) => covers(other, effect))) &&
    outer.effects.every((effect) => canVanish(effect) || inner.effects.includes(effect))
  );
}

const keyOf = (effects: readonly ResolvedEffect[]) =>
  effects.map((it) => effectKey(it) + (it.fixed ? it.coefficients.map(({ initial }) => `=${initial}`) : "")).join();

/** The fits of one structure on one set of subjects, which differ in their effects. */
class SharedFits {
  readonly models = new Map<string, Fitted>();
  readonly kept = new Map<string, unknown>();
  /** A bit for each pair of a model, modulo 32, by which most models are seen at once not to contain another. */
  private readonly entries: { model: Fitted; bits: number; tried: number }[] = [];
  private readonly pairs = new Map<string, number>();
  private checked = 0;

  constructor(
    readonly base: Omit<Candidate, "effects"> = {},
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
        due.map(({ outer, start }) => workOf({ ...this.base, effects: outer.model.effects }, start)),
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

const UNCHANGED = hashOf([]);

export class FitCache {
  /** In the order in which they were first asked for. */
  readonly asked = new Set<Fitted>();

  constructor(
    readonly workspace: Workspace,
    private readonly shared = new SharedFits(),
    readonly tally: Tally = { fits: 0, failedFits: 0, run: 0 },
    /** By the hash of their transformations. */
    private readonly structures = new Map([[UNCHANGED, shared]]),
  ) {}

  /** A cache for another method, which shares this one's fits. */
  sibling(): FitCache {
    return new FitCache(this.workspace, this.shared, undefined, this.structures);
  }

  /** A cache for some subjects, whose fits count as this one's and are dropped with it. */
  onSubjects(subjects: number[], origin: Parent): FitCache {
    return new FitCache(this.workspace, new SharedFits({ ...this.shared.base, subjects }, origin), this.tally);
  }

  /** The cache of the base model with these transformations, whose fits count as this one's. */
  transformed(transformations: Transformation[], origin?: Parent): FitCache {
    const base = { ...this.shared.base, transformations };
    const shared = cached(this.structures, hashOf(transformations), () => new SharedFits(base, origin));
    return new FitCache(this.workspace, shared, this.tally, this.structures);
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
      const candidate = { ...shared.base, effects: candidates[k] };
      const start = parent && parent.fit.ofv !== null ? this.workspace.startOf(parent, candidate) : undefined;
      return { ...workOf(candidate, start), lean: start && (lean || !!candidate.subjects) };
    });
    (yield* fitAll(works)).forEach((fit, k) => {
      const { effects, lean, start } = works[k];
      const etas = (lean && start?.etas) || fit.etas;
      const samples = fit.samples ?? start?.samples;
      shared.add(fresh[k][0], { ...shared.base, effects, fit: { ...fit, etas, samples }, refitted: false });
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
      ...workOf({ ...this.shared.base, effects: model.effects }, startFrom(model, model.effects, true)),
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
