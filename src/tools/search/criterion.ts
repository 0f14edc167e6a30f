// The general information criterion of Hutmacher & Kowalski (2015, Br J Clin Pharmacol 79:132): OFV + penalty.
import chiSquareQuantile from "@stdlib/stats-base-dists-chisquare-quantile";
import type { Criterion } from "../../../schemas/search.ts";
import { informedSubjects } from "../../data/resample.ts";
import { slotsOf } from "../../model/slots.ts";
import { range, sum } from "../../numerics/statistics.ts";
import { type Fitted, ofvOf } from "../../workflow/fit-cache.ts";
import { ask, type Procedure } from "../../workflow/procedure.ts";
import { fitBase, type Ranking, type Search } from "./search.ts";
import { coefficientsOf, statesOf } from "./space.ts";
import { effectiveSize } from "./tasks/weights.ts";

export interface Penalty extends Ranking {
  /** Of a term with this many coefficients. */
  cost(df: number): number;
  /** What is added for the model's own parameters and for small samples, by the number of tested coefficients. */
  corrections: number[];
  /** Of a whole model with this many parameters. */
  total(parameters: number): number;
}

const SIZES = { subjects: "subjects", observations: "observations", effective: "Jones's effective sample size" };

function* sampleSize(search: Search, size: keyof typeof SIZES): Procedure<number> {
  const { dataset } = search.cache.workspace;
  if (size === "observations") return dataset.observations;
  if (size === "subjects") return informedSubjects(dataset).length;
  const { effects, fit } = yield* fitBase(search);
  const [effective] = yield* ask(effectiveSize, [{ effects, at: fit }]);
  return effective;
}

export function* penaltyOf(search: Search, criterion: Criterion): Procedure<Penalty> {
  const { cache, whole: space = search.space } = search;
  const { model, dataset } = cache.workspace;
  let [label, each] = [criterion.kind === "aic" ? "AIC" : "AICc", 2];
  if (criterion.kind === "lrt") [label, each] = [`OFV + the χ² limit of each term at α = ${criterion.alpha}`, 0];
  if (criterion.kind === "penalty") [label, each] = [`OFV + ${criterion.value} for each parameter`, criterion.value];
  if (criterion.kind === "bic") {
    const size = yield* sampleSize(search, criterion.size);
    [label, each] = [`BIC with n = ${+size.toFixed(1)} (${SIZES[criterion.size]})`, Math.log(size)];
  }
  const limits: number[] = [];
  const cost = (df: number) => {
    if (criterion.kind !== "lrt" || df === 0) return each * df;
    limits[df] ??= chiSquareQuantile(1 - criterion.alpha, df);
    return limits[df];
  };

  const own = slotsOf(model).filter(({ free }) => free).length;
  const most = sum(space.map(({ states }) => Math.max(...states.map(coefficientsOf))));
  // Hurvich & Tsai's correction, with the observations as the sample. It bars models too large for them.
  const smallSample = (k: number) =>
    criterion.kind === "aicc" ? (2 * k * (k + 1)) / Math.max(dataset.observations - k - 1, 0) : 0;
  const corrections = range(most + 1).map((k) => each * own + smallSample(own + k));
  const of = (fitted: Fitted) => {
    const dfs = statesOf(space, fitted.effects).map((state, k) =>
      coefficientsOf((space[k].states[state - 1] ?? []).filter(({ fixed }) => !fixed)),
    );
    return ofvOf(fitted) + sum(dfs.map(cost)) + corrections[sum(dfs)];
  };
  return { label, cost, corrections, of, total: (k) => k * cost(1) + smallSample(k) };
}

/** For the methods that choose by no criterion of their own. */
export const bicOf = (search: Search): Procedure<Penalty> => penaltyOf(search, { kind: "bic", size: "subjects" });
