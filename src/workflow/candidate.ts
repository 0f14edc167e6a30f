// A candidate is the base model with transformations, and starts from the estimates of a parent.
import type { Dataset } from "../data/dataset.ts";
import type { Start } from "../estimation/estimators/fit.ts";
import type { Fit } from "../estimation/estimators/result.ts";
import { type Linearisation, linearise } from "../estimation/linearised/linearise.ts";
import { fittedRelations, pairKey, type ResolvedEffect } from "../model/effects.ts";
import { type FremDesign, withCovariateModel } from "../model/frem.ts";
import { assemble, type Model } from "../model/model.ts";
import { rolesOf } from "../model/roles.ts";
import { activeEtasOf, isActive, type Matrix } from "../model/slots.ts";
import { entry, triangle } from "../numerics/linear.ts";
import { clamp } from "../numerics/statistics.ts";
import type { Compiler } from "../prediction/compiler.ts";

/** Plain data, so that it can travel in a task and be part of a key. */
export type Transformation = { kind: "frem"; design: FremDesign } | ({ kind: "linearised" } & Linearisation);

export interface Candidate {
  /** Changes of the base model's structure, in order. */
  transformations?: Transformation[];
  /** They are added last, so their coefficients end θ. */
  effects: ResolvedEffect[];
  /** In place of the whole data set, these of its subjects. */
  subjects?: number[];
  /** In place of the exact likelihood, its approximation at the modes. */
  isPilot?: boolean;
}

export interface Parent extends Candidate {
  fit: Fit;
}

export interface ModelOnData {
  model: Model;
  dataset: Dataset;
}

export function transformed({ model, dataset }: ModelOnData, change: Transformation, compiler: Compiler): ModelOnData {
  switch (change.kind) {
    case "frem":
      return { model: withCovariateModel(model, change.design), dataset };
    case "linearised":
      return linearise(model, dataset, compiler, change);
  }
}

/** A hockey stick with equal slopes is the linear form. */
export function covers(outer: ResolvedEffect, inner: ResolvedEffect): boolean {
  if (outer === inner) return true;
  return (
    outer.form === "hockey-stick" &&
    inner.form === "linear" &&
    outer.centre === inner.centre &&
    pairKey(outer) === pairKey(inner)
  );
}

/** For a candidate of the parent's structure. A new effect starts at its initial value or, if `exact`, at no effect. */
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
    samples: fit.samples,
    exact,
  };
}

/** Where each of `names` stands among `known`, or −1. Labels may repeat, so the same place is tried first. */
const placesOf = (names: string[], known: string[]) =>
  names.map((name, k) => (known[k] === name ? k : known.indexOf(name)));

/** Carries a start to a model of another structure. What is new or fixed there keeps that model's initial value. */
export function startByName({ estimates, etas, exact }: Start, from: Model, to: Model): Start {
  const [thetaNames, knownNames] = [to, from].map(({ theta }) => theta.map(({ name }) => name));
  const theta = placesOf(thetaNames, knownNames).map((place, k) => {
    const { fixed, lower, upper } = to.theta[k];
    return place < 0 || fixed ? to.initial.theta[k] : clamp(estimates.theta[place], lower, upper);
  });
  const matrixOf = (kind: Matrix) => {
    const places = placesOf(to[kind].names, from[kind].names);
    return assemble(to[kind], (index) => {
      const block = to[kind].blocks[index];
      const isFree = !block.fixed && isActive(to, kind, block);
      const known = block.members.map((member) => (isFree ? places[member] : -1));
      return triangle(known.length, (i, j) => {
        if (known[i] >= 0 && known[j] >= 0) return entry(estimates[kind], known[i], known[j]);
        // A covariance with a variance that has moved could leave the block indefinite.
        return known[i] < 0 && known[j] < 0 ? entry(to.initial[kind], block.members[i], block.members[j]) : 0;
      });
    });
  };
  const [now, before] = [to, from].map((model) => activeEtasOf(model).map((k) => model.omega.names[k]));
  const hasSameCode = to.pk === from.pk && to.error === from.error && to.kinetics === from.kinetics;
  const places = placesOf(now, before);
  const carried = new Float64Array(((etas?.length ?? 0) / before.length || 0) * now.length).map((_, k) => {
    const place = places[k % now.length];
    return etas && place >= 0 ? etas[Math.floor(k / now.length) * before.length + place] : 0;
  });
  return {
    estimates: { theta, omega: matrixOf("omega"), sigma: matrixOf("sigma") },
    etas: carried.length || (etas && now.length === 0) ? carried : undefined,
    exact,
    isRough:
      !exact &&
      !hasSameCode &&
      to.theta.some(({ name, fixed }, k) => !fixed && !knownNames.includes(name) && rolesOf(to)[k]),
  };
}
