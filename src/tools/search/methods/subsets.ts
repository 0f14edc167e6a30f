// Searches of the whole space: by fitting every model, or by Wald's approximation to every model.
import { InputError } from "../../../../schemas/input-error.ts";
import { SELECTION_LIMITS } from "../../../../schemas/search.ts";
import { dot } from "../../../numerics/linear.ts";
import { finiteOrNull, mean } from "../../../numerics/statistics.ts";
import { type Fitted, ofvOf } from "../../../workflow/fit-cache.ts";
import { ask, type Procedure } from "../../../workflow/procedure.ts";
import { penaltyOf } from "../criterion.ts";
import { fullEstimates, withoutPlaces } from "../full.ts";
import { enumerate } from "../landscape.ts";
import { fitBase, landscapeOf, type Method, ranked, requireNested, type Search } from "../search.ts";
import { baseStates, coefficientsOf, effectsOf, namesOf, openTerms, statesWith } from "../space.ts";
import { wald } from "../tasks/wald.ts";

export const modelCount = (space: Search["space"]): number =>
  openTerms(space).reduce((count, term) => count * (space[term].states.length + 1), 1);

export function* fitEvery(search: Search): Procedure<Fitted[]> {
  return (yield* enumerate(yield* landscapeOf(search, ofvOf))).map(({ model }) => model);
}

export const allSubsets: Method<"all-subsets"> = function* (search, { criterion }) {
  const count = modelCount(search.space);
  if (count > SELECTION_LIMITS.enumeratedModels) {
    const reason = `These effects give ${count} models, and all-subsets fits up to ${SELECTION_LIMITS.enumeratedModels}. Use wam or genetic, or group the effects`;
    throw new InputError("limit-exceeded", reason, { pointer: "/effects" });
  }
  const ranking = yield* penaltyOf(search, criterion);
  return { final: ranked(yield* fitEvery(search), ranking)[0], ranking, findings: {} };
};

function spearman(pairs: readonly number[][]): number {
  const [a, b] = [0, 1].map((part) => {
    const ranks = pairs.map((pair) => pairs.filter((other) => other[part] < pair[part]).length);
    return ranks.map((rank) => rank - mean(ranks));
  });
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

export const wam: Method<"wam"> = function* (search, { criterion, refits }) {
  const { cache, space, warnings } = search;
  requireNested(search, "wam");
  const ranking = yield* penaltyOf(search, criterion);
  const { full, terms, ...normal } = yield* fullEstimates(search);
  const ordered = terms
    .map(({ term, places }) => {
      const cost = ranking.cost(places.length);
      const gain = withoutPlaces(normal, places).statistic - cost;
      return { term, places, cost, gain, isLikely: gain > 0 };
    })
    .sort((a, b) => b.gain - a.gain);
  const forced = effectsOf(space, baseStates(space)).filter(({ fixed }) => !fixed);
  const corrections = ranking.corrections.slice(coefficientsOf(forced));
  const [{ best, complete }] = yield* ask(wald, [
    { effects: [], ...normal, terms: ordered, corrections, count: refits },
  ]);
  if (!complete) warnings.add("There are too many close subsets to rank them all; the best of those seen were fitted.");

  const subsets = best.map(({ included }) =>
    statesWith(
      space,
      ordered.filter((_, k) => included[k]),
    ),
  );
  const models = yield* cache.fit(
    subsets.map((states) => effectsOf(space, states)),
    full,
  );
  const fullScore = ordered.reduce((total, { cost }) => total + cost, corrections[normal.estimates.length]);
  const rows = best.map(({ score }, k) => ({
    terms: namesOf(space, subsets[k]),
    approximate: ranking.of(full) + score - fullScore,
    actual: finiteOrNull(ranking.of(models[k])),
  }));
  const agreement = spearman(
    rows.flatMap(({ approximate, actual }) => (actual === null ? [] : [[approximate, actual]])),
  );
  if (agreement < 0.5)
    warnings.add("The fits rank the models unlike Wald's approximation, which may have missed the best.");
  return {
    final: ranked([...models, full, yield* fitBase(search)], ranking)[0],
    ranking,
    findings: { wam: { ranking: rows, agreement: finiteOrNull(agreement) } },
  };
};
