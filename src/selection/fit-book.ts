// The models that a search has fitted. Each is fitted once, and none is left above a model that it contains.
import { InputError } from "../../schemas/input-error.ts";
import type { Fit, Start } from "../estimation/fit.ts";
import type { FitWork, Workspace } from "../estimation/workspace.ts";
import { effectKey, fittedRelations, pairKey, type ResolvedEffect } from "../model/effects.ts";
import { fitAll, type Procedure } from "./procedure.ts";

export interface Fitted {
  readonly effects: ResolvedEffect[];
  fit: Fit;
  /** Whether it had to be fitted again from a model that it contains. */
  refitted: boolean;
}

/** More than the optimiser leaves, less than could turn a test. */
export const ABOVE = 1e-3;

/** Only a converged fit has an OFV that may be compared. */
export const ofvOf = ({ fit }: Pick<Fitted, "fit">): number =>
  fit.status === "converged" ? (fit.ofv ?? Infinity) : Infinity;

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
  const canVanish = (effect: ResolvedEffect) =>
    !effect.fixed && !effect.code && effect.coefficients.every(({ lower, upper }) => lower <= 0 && 0 <= upper);
  return (
    inner.effects.every((effect) => outer.effects.some((other) => covers(other, effect))) &&
    outer.effects.every((effect) => canVanish(effect) || inner.effects.includes(effect))
  );
}

/** The parent's estimates. A new effect starts at its initial value or, if `exact`, where it does nothing. */
export function startFrom(
  { effects: old, fit }: Pick<Fitted, "effects" | "fit">,
  effects: readonly ResolvedEffect[],
  exact = false,
): Start {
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
const keyOf = (effects: readonly ResolvedEffect[]) => effects.map(effectKey).join();

export class FitBook {
  private readonly models = new Map<string, Fitted>();
  /** The lowest contained model that each model has been started from. */
  private readonly tried = new Map<Fitted, number>();

  constructor(readonly workspace: Workspace) {}

  /** Each list of effects must keep the order of the search space. */
  *fit(candidates: readonly ResolvedEffect[][], parent?: Fitted): Procedure<Fitted[]> {
    const fresh = candidates.filter((effects) => !this.models.has(keyOf(effects)));
    const fits = yield* fitAll(fresh.map((effects) => workOf(effects, parent && startFrom(parent, effects))));
    for (const [k, effects] of fresh.entries())
      this.models.set(keyOf(effects), { effects, fit: fits[k], refitted: false });
    if (fresh.length) yield* this.repair();
    return candidates.flatMap((effects) => this.models.get(keyOf(effects)) ?? []);
  }

  /** Fits a first model by way of the one without effects, which it must not end above. */
  *fitFirst(effects: ResolvedEffect[]): Procedure<Fitted> {
    const [bare] = yield* this.fit([[]]);
    const [first] = yield* this.fit([effects], bare.fit.ofv === null ? undefined : bare);
    return first;
  }

  private *repair(): Procedure<void> {
    for (;;) {
      const ranked = [...this.models.values()].sort((a, b) => ofvOf(a) - ofvOf(b) || 0);
      const due = ranked.flatMap((model) => {
        const level = Math.min(ofvOf(model), this.tried.get(model) ?? Infinity) - ABOVE;
        const inner = ranked.find((other) => ofvOf(other) < level && contains(model, other));
        return inner ? [{ model, inner }] : [];
      });
      if (due.length === 0) return;
      const fits = yield* fitAll(
        due.map(({ model, inner }) => workOf(model.effects, startFrom(inner, model.effects, true))),
      );
      for (const { model, inner } of due) this.tried.set(model, ofvOf(inner));
      due.forEach(({ model }, k) => {
        if (ofvOf({ fit: fits[k] }) < ofvOf(model)) Object.assign(model, { fit: fits[k], refitted: true });
      });
    }
  }
}
