// The lasso (Ribbing et al. 2007, J Pharmacokinet Pharmacodyn 34:485), its adaptive form and SCAD, tuned by
// cross-validation over subjects.
import { InputError } from "../../../../schemas/input-error.ts";
import type { SettingsOf } from "../../../../schemas/methods.ts";
import { startingAt } from "../../../model/effect-design.ts";
import { fittedRelations } from "../../../model/effects.ts";
import { finiteOrNull, range, standardDeviation, sum } from "../../../numerics/statistics.ts";
import { startFrom } from "../../../workflow/candidate.ts";
import { requireConverged } from "../../../workflow/fit-cache.ts";
import { ask, type Procedure } from "../../../workflow/procedure.ts";
import { bicOf } from "../criterion.ts";
import { coordinatesOf, foldsOf, heldOut, narrowed, scoresOf } from "../folds.ts";
import { fullEstimates, fullFromZero, type TestedTerm, testedTerms, withoutPlaces } from "../full.ts";
import { type Choice, fitBase, type Method, requireNested, type Search } from "../search.ts";
import { effectsOf, fullStates, statesWith } from "../space.ts";
import { curvature } from "../tasks/curvature.ts";
import type { PathWork, PenalisedTerm } from "../tasks/path.ts";
import { penalisedPath } from "../tasks/path.ts";

type Settings = Omit<SettingsOf<"lasso">, "method">;
type Weighted = TestedTerm & PenalisedTerm;

/** The path starts just above the penalty at which the first term enters, and ends at this share of it and then at 0. */
const MARGIN = 1.02;
const SMALLEST = 0.003;

/** Yuan & Lin's weight, with which a term of several coefficients is no likelier to enter than one of one. */
const evenly = (term: TestedTerm): Weighted => ({ ...term, weight: Math.sqrt(term.thetas.length) });

const sizeOf = ({ thetas, scales }: TestedTerm, theta: readonly number[]) =>
  Math.hypot(...thetas.map((k, a) => scales[a] * theta[k]));

function* tune(search: Search, settings: Settings, listed: Weighted[], scad?: number) {
  const { cache, warnings } = search;
  const { subjects } = cache.workspace.dataset;
  const base = yield* fitBase(search);
  const effects = fullFromZero(search);
  const start = startFrom(base, effects, true);
  const thetas = listed.flatMap((term) => term.thetas);
  const [{ gradient, information }] = yield* ask(curvature, [{ effects, at: start, thetas }]);
  // SCAD's thresholds are sizes of a coefficient, and suppose a likelihood of unit curvature for each subject.
  const terms = listed.map((term) => {
    const curvatures = term.places.map((k) => Math.sqrt(information[k * thetas.length + k] / subjects));
    return scad ? { ...term, scales: curvatures } : term;
  });
  const entries = terms.map(
    ({ places, scales, weight }) => Math.hypot(...places.map((k, a) => gradient[k] / scales[a])) / weight,
  );
  const largest = (MARGIN * Math.max(...entries)) / (2 * subjects);
  const lambdas = [...range(settings.points - 1).map((k) => largest * SMALLEST ** (k / (settings.points - 2))), 0];

  const folds = foldsOf(search, settings.folds);
  const work: PathWork = { effects, start, terms, lambdas, scad };
  const onFold = (training: number[]) => ({
    ...work,
    subjects: training,
    start: startFrom(narrowed(search, base, training), effects, true),
  });
  const [whole, ...parts] = yield* ask(penalisedPath, [work, ...folds.map(({ training }) => onFold(training))]);
  cache.count([whole, ...parts].flat().map(({ converged }) => converged));
  const coordinates = coordinatesOf(cache.workspace, effects);
  const [estimates, ...trained] = [whole, ...parts].map((points) =>
    points.map(({ point }) => coordinates.toEstimates(point)),
  );
  const predictions = yield* heldOut(
    search,
    base,
    folds,
    trained.map((own) => ({ effects, estimates: own })),
  );
  const { byFold, warning } = scoresOf(search, folds, predictions);
  if (warning) warnings.add(warning);

  const isSound = (k: number) => [whole, ...parts].every((points) => points[k].converged);
  const scores = lambdas.map((_, k) => (isSound(k) ? sum(byFold.map((own) => own[k])) : Infinity));
  const lowest = scores.indexOf(Math.min(...scores));
  if (!(scores[lowest] < Infinity)) throw new InputError("fit-failed", "No penalty could be fitted on every fold");
  const failed = scores.filter((score) => score === Infinity).length;
  if (failed) warnings.add(`${failed} of the penalties could not be fitted on every fold, and were not chosen from.`);
  const errors = lambdas.map(
    (_, k) => Math.sqrt(folds.length) * standardDeviation(byFold.map((own) => own[k] - own[lowest])),
  );
  const chosen =
    settings.rule === "minimum" ? lowest : scores.findIndex((score, k) => score - scores[lowest] <= errors[k]);
  const names = cache.workspace.modelOf({ effects }).theta.map(({ name }) => name);
  const path = {
    names: thetas.map((k) => names[k]),
    scales: listed.flatMap(({ scales }) => scales),
    points: lambdas.map((lambda, k) => ({
      lambda,
      converged: whole[k].converged,
      ofv: finiteOrNull(whole[k].ofv),
      coefficients: thetas.map((index) => estimates[k].theta[index]),
      heldOut: finiteOrNull(scores[k]),
      se: finiteOrNull(errors[k]),
    })),
    chosen,
  };
  return { path, estimates };
}

/** As in PsN, the final model holds the coefficients at their shrunken values. */
function* conclude(search: Search, settings: Settings, terms: Weighted[], scad?: number): Procedure<Choice> {
  const { cache, space } = search;
  const { path, estimates } = yield* tune(search, settings, terms, scad);
  const base = yield* fitBase(search);
  const all = effectsOf(space, fullStates(space));
  const parents = estimates.map((own) => ({ effects: all, fit: { ...base.fit, estimates: own } }));
  const supports = estimates.map(({ theta }) =>
    statesWith(
      space,
      terms.filter((term) => sizeOf(term, theta) > 0),
    ),
  );
  // The sets of effects on either side of the chosen one are its rivals.
  const differs = (states: number[]) => states.join() !== supports[path.chosen].join();
  const before = supports.findLastIndex((states, k) => k < path.chosen && differs(states));
  const after = supports.findIndex((states, k) => k > path.chosen && differs(states));
  const shown = [path.chosen, before, after].filter((k) => k >= 0);
  let [final] = yield* cache.fit(
    shown.map((k) => effectsOf(space, supports[k])),
    shown.map((k) => parents[k]),
  );
  if (!settings.refit) {
    const relations = fittedRelations(all, estimates[path.chosen].theta);
    const shrunken = final.effects.map((effect) =>
      base.effects.includes(effect)
        ? effect
        : { ...startingAt(effect, relations[all.indexOf(effect)].coefficients), fixed: true },
    );
    [final] = yield* cache.fit([shrunken], parents[path.chosen]);
  }
  requireConverged(final.fit, "The model at the chosen penalty");
  return { final, ranking: yield* bicOf(search), findings: { path } };
}

export const lasso: Method<"lasso"> = (search, settings) => {
  requireNested(search, "lasso");
  return conclude(search, settings, testedTerms(search).map(evenly));
};

export const scad: Method<"scad"> = (search, settings) => {
  requireNested(search, "scad");
  return conclude(search, settings, testedTerms(search).map(evenly), settings.a);
};

/** Zou 2006, JASA 101:1418; with the weights of Haem et al. 2017, J Pharmacokinet Pharmacodyn 44:55. */
export const adaptiveLasso: Method<"adaptive-lasso"> = function* (search, settings) {
  requireNested(search, "adaptive-lasso");
  const terms = testedTerms(search).map(evenly);
  let sizes: number[];
  if (settings.weights === "lasso") {
    const { path, estimates } = yield* tune(search, settings, terms);
    sizes = terms.map((term) => sizeOf(term, estimates[path.chosen].theta));
    if (sizes.every((size) => size === 0))
      return { final: yield* fitBase(search), ranking: yield* bicOf(search), findings: { path } };
  } else {
    const { full, ...normal } = yield* fullEstimates(search);
    sizes = terms.map((term) =>
      settings.weights === "full"
        ? sizeOf(term, full.fit.estimates.theta)
        : Math.sqrt(withoutPlaces(normal, term.places).statistic),
    );
  }
  return yield* conclude(
    search,
    settings,
    terms.map((term, k) => ({ ...term, weight: term.thetas.length / sizes[k] })),
  );
};
