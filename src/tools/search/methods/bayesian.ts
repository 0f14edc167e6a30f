// Posterior probabilities of models. Each term is in the model with a given probability, and each of its coefficients
// is then normal around 0.
import { InputError } from "../../../../schemas/input-error.ts";
import type { SettingsOf } from "../../../../schemas/methods.ts";
import { canVanish } from "../../../model/effect-design.ts";
import { cholesky, matrix, solveInto, times } from "../../../numerics/linear.ts";
import { finiteOrNull, mean, range, standardDeviation, sum } from "../../../numerics/statistics.ts";
import { startFrom } from "../../../workflow/candidate.ts";
import { type Fitted, hasConverged, ofvOf } from "../../../workflow/fit-cache.ts";
import { ask, type Procedure } from "../../../workflow/procedure.ts";
import { fullFromZero, type TestedTerm, testedTerms } from "../full.ts";
import {
  type Choice,
  fitBase,
  fitFull,
  type Method,
  type Ranking,
  ranked,
  requireNested,
  type Search,
  Stream,
} from "../search.ts";
import { effectsOf, namesOf, openTerms, type States, statesOf, statesWith } from "../space.ts";
import { curvature } from "../tasks/curvature.ts";
import { jumps } from "../tasks/jumps.ts";
import { fitEvery, modelCount } from "./subsets.ts";

type Settings = SettingsOf<"bayesian">;

const SHOWN = 20;
/** The most visited models are fitted, to choose among them without Monte Carlo error. */
const CONFIRMED = 10;
const DOUBTFUL = { acceptance: 0.05, error: 0.1 };

const precisionsOf = ({ scales }: TestedTerm, { sd }: Settings) => scales.map((scale) => (scale / sd) ** 2);
const logOddsOf = ({ inclusion }: Settings) => Math.log(inclusion / (1 - inclusion));

/**
 * −2 ln of prior × marginal likelihood. Laplace's method takes the coefficients' profile likelihood to be normal, with
 * information S; with the prior's precision P its integral is L·|P|^½·|S + P|^−½·exp(−½ β′P(S + P)⁻¹Sβ).
 */
function* weigh(search: Search, settings: Settings, models: Fitted[]): Procedure<Ranking> {
  const { space } = search;
  const sound = [...new Set(models)].filter(hasConverged);
  const scales = new Map<string, number[]>();
  const tested = sound.map(({ effects }) => testedTerms(search, statesOf(space, effects), scales));
  const works = sound.map((model, k) => ({
    effects: model.effects,
    at: startFrom(model, model.effects, true),
    thetas: tested[k].flatMap(({ thetas }) => thetas),
  }));
  const scores = (yield* ask(curvature, works)).map(({ information }, k) => {
    const beta = new Float64Array(works[k].thetas.map((index) => sound[k].fit.estimates.theta[index]));
    const precisions = tested[k].flatMap((term) => precisionsOf(term, settings));
    const size = beta.length;
    const factor = cholesky(
      matrix(size, (i, j) => information[i * size + j] + (i === j ? precisions[i] : 0)),
      size,
    );
    if (!factor) return Infinity;
    const shrunken = times(information, beta);
    solveInto(shrunken, factor, size);
    const occam = precisions.map(
      (precision, a) => Math.log(factor[a * size + a] ** 2 / precision) + precision * beta[a] * shrunken[a],
    );
    // A term's forms share its prior probability.
    const prior = tested[k].map(({ term }) => logOddsOf(settings) - Math.log(space[term].states.length));
    return ofvOf(sound[k]) + sum(occam) - 2 * sum(prior);
  });
  const byModel = new Map(sound.map((model, k) => [model, scores[k]]));
  return { label: "−2 ln(prior × marginal likelihood)", of: (model) => byModel.get(model) ?? Infinity };
}

interface Weighed {
  states: States;
  probability: number;
}

const inclusionOf = (models: Weighed[], term: number) =>
  sum(models.map((it) => (it.states[term] ? it.probability : 0)));

const listed = ({ space }: Search, models: Weighed[]) =>
  models.slice(0, SHOWN).map(({ states, probability }) => ({ terms: namesOf(space, states), probability }));

function* enumerate(search: Search, settings: Settings): Procedure<Choice> {
  const { space, warnings } = search;
  const all = yield* fitEvery(search);
  const ranking = yield* weigh(search, settings, all);
  const sorted = ranked(all, ranking);
  const failed = all.filter((model) => ranking.of(model) === Infinity).length;
  if (failed) warnings.add(`${failed} of ${all.length} models have no marginal likelihood, and so no probability.`);
  const weights = sorted.map((model) => Math.exp((ranking.of(sorted[0]) - ranking.of(model)) / 2));
  const total = sum(weights);
  const models = sorted.map(({ effects }, k) => ({
    states: statesOf(space, effects),
    probability: weights[k] / total,
  }));
  const inclusion = openTerms(space).map((term) => ({
    term: space[term].name,
    probability: inclusionOf(models, term),
    se: null,
  }));
  return {
    final: sorted[0],
    ranking,
    findings: { inclusion, posterior: { by: "enumeration", models: listed(search, models) } },
  };
}

function* sample(search: Search, settings: Settings): Procedure<Choice> {
  const { cache, space, position, warnings } = search;
  requireNested(search, "bayesian");
  const full = yield* fitFull(search);
  const tested = testedTerms(search);
  const chains = yield* ask(
    jumps,
    range(settings.chains).map((chain) => ({
      effects: fullFromZero(search),
      at: startFrom(full, full.effects, true),
      terms: tested.map((term) => ({ thetas: term.thetas, precisions: precisionsOf(term, settings) })),
      logOdds: logOddsOf(settings),
      position,
      purpose: Stream.jumps,
      chain,
      iterations: settings.iterations,
    })),
  );
  const statesFrom = (isIn: (k: number) => boolean) =>
    statesWith(
      space,
      tested.filter((_, k) => isIn(k)),
    );
  const pooled = (own: typeof chains): Weighed[] => {
    const counts = new Map<string, number>();
    for (const [key, count] of own.flatMap(({ visits }) => Object.entries(visits)))
      counts.set(key, (counts.get(key) ?? 0) + count);
    const total = sum([...counts.values()]);
    return [...counts]
      .sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1))
      .map(([key, count]) => ({ states: statesFrom((k) => key[k] === "1"), probability: count / total }));
  };
  const [models, ...byChain] = [chains, ...chains.map((chain) => [chain])].map(pooled);
  const inclusion = tested.map(({ term }) => {
    const se = standardDeviation(byChain.map((own) => inclusionOf(own, term))) / Math.sqrt(chains.length);
    return { term: space[term].name, probability: inclusionOf(models, term), se: finiteOrNull(se) };
  });
  const acceptance = mean(chains.map(({ accepted }) => accepted / settings.iterations));
  if (acceptance < DOUBTFUL.acceptance || inclusion.some(({ se }) => (se ?? 0) > DOUBTFUL.error))
    warnings.add("The chains mix poorly, so the probabilities are rough. Give more iterations or fewer effects.");

  // In a large space no model is visited often, and the one of the terms likelier than not may not have been at all.
  const likely = [
    statesFrom((k) => inclusion[k].probability > 0.5),
    ...models.slice(0, CONFIRMED).map(({ states }) => states),
  ];
  const fits = yield* cache.fit(
    likely.map((states) => effectsOf(space, states)),
    full,
  );
  const candidates = [...fits, full, yield* fitBase(search)];
  const ranking = yield* weigh(search, settings, candidates);
  const posterior = { by: "sampling" as const, models: listed(search, models), acceptance };
  return { final: ranked(candidates, ranking)[0], ranking, findings: { inclusion, posterior } };
}

export const bayesian: Method<"bayesian"> = (search, settings) => {
  const { space } = search;
  const barred = space.find(({ states, forced }) => !forced && !states.flat().every(canVanish));
  if (barred) {
    const reason = `bayesian centres its prior on coefficients of 0, which custom code or the bounds of ${barred.name} rule out`;
    throw new InputError("unsupported", reason, { pointer: "/effects" });
  }
  return modelCount(space) <= settings.enumerate ? enumerate(search, settings) : sample(search, settings);
};
