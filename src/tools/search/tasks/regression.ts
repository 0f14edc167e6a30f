// Stepwise regression of the subjects' η on covariates: what gam and samba do in place of fits.

import type { Findings } from "../../../../schemas/findings.ts";
import { informedSubjects } from "../../../data/resample.ts";
import { withModes } from "../../../estimation/diagnostics/individuals.ts";
import type { Start } from "../../../estimation/estimators/fit.ts";
import { LikelihoodSurface } from "../../../estimation/estimators/surface.ts";
import { shiftOf, subjectMeans } from "../../../model/effect-design.ts";
import { basisOf } from "../../../model/effect-forms.ts";
import { siteOf } from "../../../model/effect-site.ts";
import { fittedRelations, type ResolvedEffect } from "../../../model/effects.ts";
import { etaLabelsOf, Variability } from "../../../model/individual.ts";
import { isFirstOrder } from "../../../model/model.ts";
import { dot } from "../../../numerics/linear.ts";
import { naturalSpline } from "../../../numerics/spline.ts";
import { mean, range, sorted, standardDeviation, sum } from "../../../numerics/statistics.ts";
import type { Candidate } from "../../../workflow/candidate.ts";
import { type OnSurface, surfaceTask } from "../../../workflow/workspace.ts";
import { LeastSquares, type Regressor } from "./least-squares.ts";

/** One way for a term to enter. With `spline`, its only effect is replaced by a natural spline of that many df. */
export interface Shape {
  effects: ResolvedEffect[];
  spline?: number;
  cost: number;
}

export interface RegressionWork extends Candidate {
  at: Start;
  /** The η of each parameter. */
  etaOf: Record<string, number>;
  terms: Shape[][];
  /** A further penalty, by the number of coefficients. */
  corrections: number[];
  /** Indexes of the fit's effects that are tested again: what they explain is put back into the η. */
  reopened: number[];
  /** Regresses draws from each subject's conditional distribution, in the limit of many, instead of its mode. */
  draws: boolean;
}

export interface RegressionState {
  /** For each term, the index of its shape, or −1. */
  shapes: number[];
  steps: { term: number; shape: number; score: number }[];
}

export interface Regression extends RegressionState {
  /** For each term in the regression, its best shape that is no spline. */
  forms: number[];
  shrinkage: NonNullable<Findings["gam"]>["shrinkage"];
  curves: NonNullable<Findings["gam"]>["curves"];
}

const CURVE_POINTS = 25;

/** Its values are centred, and those of the subjects with observations. */
interface Column extends Regressor {
  effect: ResolvedEffect;
  eta: number;
  f: (x: number) => number;
}

/** Each subject's η with their conditional variances. FO has no modes of its own, so they are found afterwards. */
function individualsAt({ surface, compiler, dataset }: OnSurface, at: Start) {
  const { model } = surface;
  const own = isFirstOrder(model) ? new LikelihoodSurface(withModes(model), dataset, compiler) : surface;
  const { objective, coordinates } = own;
  const { activeEtas } = objective.compiled;
  const q = activeEtas.length;
  const variances = new Float64Array(q);
  objective.start(coordinates.toVector(coordinates.toPoint(at.estimates)), 1e-9, at, (_, { variance }) => {
    for (let a = 0; a < q; a++) variances[a] += variance[a * q + a];
  });
  const modes = objective.trial.etas;
  return (eta: number) => {
    const a = activeEtas.indexOf(eta);
    return { modes: new Float64Array(dataset.subjects).map((_, i) => modes[i * q + a]), variance: variances[a] };
  };
}

/** Returns a function that takes one step, and gives the result when none is left. */
function searchOn(task: OnSurface, work: RegressionWork, state: RegressionState) {
  const { dataset } = task;
  const { model } = task.surface;
  const { terms, etaOf, at } = work;
  const informed = informedSubjects(dataset);
  const centred = (all: Float64Array) => {
    const own = new Float64Array(informed.map((subject) => all[subject]));
    const centre = mean(own);
    return own.map((x) => x - centre);
  };
  const valuesOf = ({ covariate, centre }: ResolvedEffect) =>
    sorted(subjectMeans(dataset, covariate, undefined, centre));
  const columns = terms.map((shapes) =>
    shapes.map(({ effects, spline }) =>
      effects.flatMap((effect) =>
        (spline ? naturalSpline(valuesOf(effect), spline) : basisOf(effect)).map((f): Column => {
          const values = centred(subjectMeans(dataset, effect.covariate, f, f(effect.centre)));
          return { effect, eta: etaOf[effect.parameter], f, values, products: new Map() };
        }),
      ),
    ),
  );

  const individuals = individualsAt(task, at);
  const relations = fittedRelations(work.effects, at.estimates.theta);
  const responses = [...new Set(Object.values(etaOf))].map((eta) => {
    const { modes, variance } = individuals(eta);
    const percent = 100 * (1 - (standardDeviation(centred(modes)) / Math.sqrt(at.estimates.omega[eta][eta]) || 0));
    for (const k of work.reopened.filter((k) => etaOf[work.effects[k].parameter] === eta)) {
      const shifts = subjectMeans(dataset, relations[k].covariate, shiftOf(relations[k]));
      const { link } = siteOf(model, relations[k].parameter, relations[k].additive);
      const slope = new Variability(model, dataset, eta, at.estimates.theta).etaPerShift(link);
      for (let i = 0; i < modes.length; i++) modes[i] += slope * shifts[i];
    }
    const values = centred(modes);
    return { eta, percent, values, squares: dot(values, values) + (work.draws ? variance : 0) };
  });

  const columnsOf = (term: number, shape: number, response: number) =>
    columns[term][shape]?.filter(({ eta }) => eta === responses[response].eta) ?? [];
  const fits = responses.map(({ values }) => new LeastSquares<Column>(values));
  const fitInOrder = (order: number[]) =>
    fits.map((fit, k) => fit.use(order.flatMap((term) => columnsOf(term, state.shapes[term], k))));
  const costOf = (term: number, shape: number) => terms[term][shape]?.cost ?? 0;
  /** The score with each shape of a term, and without the term. */
  const movesOf = (term: number, cost: number) => {
    const present = fits.map((_, k) => columnsOf(term, state.shapes[term], k));
    const trials = fits.map((fit, k) => fit.without(present[k]));
    return [-1, ...range(terms[term].length)].map((shape) => {
      let [logs, count] = [0, 0];
      for (const [k, { squares }] of responses.entries()) {
        const added = columnsOf(term, shape, k);
        const size = fits[k].columns.length - present[k].length + added.length;
        const explained = size < informed.length - 2 ? trials[k](added) : Number.NaN;
        logs += Number.isNaN(explained) ? Infinity : Math.log(1 - (explained / squares || 0));
        count += size;
      }
      const costs = cost - costOf(term, state.shapes[term]) + costOf(term, shape);
      return { term, shape, score: informed.length * logs + costs + work.corrections[count] };
    });
  };
  const bestOf = (moves: RegressionState["steps"]) =>
    moves.reduce((best, move) => (move.score < best.score ? move : best), { term: -1, shape: -1, score: Infinity });

  const curvesOf = ({ columns: own, coefficients }: LeastSquares<Column>) =>
    [...new Set(own.map(({ effect }) => effect))].map((effect) => {
      const { parameter, covariate, form, centre, levels } = effect;
      const [low, high] = [0, -1].map((k) => valuesOf(effect).at(k) ?? 0);
      const x = levels
        ? [centre, ...levels]
        : range(CURVE_POINTS).map((k) => low + (k * (high - low)) / (CURVE_POINTS - 1));
      const etaAt = (value: number) =>
        sum(own.map((it, k) => (it.effect === effect ? coefficients[k] * (it.f(value) - it.f(centre)) : 0)));
      const spline = state.shapes
        .map((shape, term) => terms[term][shape])
        .find((it) => it?.effects.includes(effect))?.spline;
      return { parameter, covariate, shape: spline ? `spline-${spline}` : form, x, eta: x.map(etaAt) };
    });

  return (): Regression | undefined => {
    // In the order in which they came, so that a step leaves most of the factor as it is.
    fitInOrder([...new Set(state.steps.map(({ term }) => term).reverse())].reverse());
    const cost = sum(state.shapes.map((shape, term) => costOf(term, shape)));
    const moves = terms.map((_, term) => movesOf(term, cost));
    const best = bestOf(moves.flat().filter(({ term, shape }) => shape !== state.shapes[term]));
    // Each step is measured against the last, so that rounding cannot lead the search in a circle.
    if (best.score < (state.steps.at(-1)?.score ?? work.corrections[0]) - 1e-9) {
      state.shapes[best.term] = best.shape;
      state.steps.push(best);
      return undefined;
    }
    const names = etaLabelsOf(model);
    const isForm = ({ term, shape }: { term: number; shape: number }) => shape >= 0 && !terms[term][shape].spline;
    return {
      ...state,
      forms: state.shapes.map((shape, term) => (shape < 0 ? shape : bestOf(moves[term].filter(isForm)).shape)),
      shrinkage: responses.map(({ eta, percent }) => ({ parameter: names[eta], percent })),
      curves: fitInOrder(range(terms.length)).flatMap(curvesOf),
    };
  };
}

/** The searches that can go on as they stand, should their state come back as the same object. */
const paused = new WeakMap<RegressionState, () => Regression | undefined>();

export const regression = surfaceTask("regression", (task, work: RegressionWork, from?: RegressionState) => {
  const state = from ?? { shapes: work.terms.map(() => -1), steps: [] };
  const step = paused.get(state) ?? searchOn(task, work, state);
  paused.set(state, step);
  return task.budget.repeat(step, () => state);
});
