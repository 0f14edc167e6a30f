// Methods that estimate all effects at once, and may then leave out those that show nothing.
import type { Findings } from "../../../schemas/findings.ts";
import type { FremCovariate, Uncertainty } from "../../../schemas/frem.ts";
import { InputError } from "../../../schemas/input-error.ts";
import type { Dataset } from "../../data/dataset.ts";
import { shiftAt, subjectMeans } from "../../model/effect-design.ts";
import { covariatesOf, fittedRelations, pairKey, type ResolvedEffect } from "../../model/effects.ts";
import { logChiSquareTail } from "../../numerics/distributions.ts";
import { clamp, finiteOrNull, quantile, sorted } from "../../numerics/statistics.ts";
import { bicOf } from "../criterion.ts";
import { fremDesign } from "../frem/design.ts";
import { findingsOf, fitFrem, intervalOf, sampleFrem, univariateCoefficients } from "../frem/estimate.ts";
import { fullEstimates, type Normal, type TestedTerm, withoutPlaces } from "../full.ts";
import { fitBase, fitRequired, type Method, requireNested, type Search } from "../search.ts";
import { baseStates, effectsOf, fullStates, openTerms } from "../search-space.ts";
import { etasOf } from "./individual.ts";

type Verdict = NonNullable<Findings["relevance"]>[number]["verdict"];
/** For each parameter, what effects add to its logarithm in each subject. */
type Shifts = Map<string, Float64Array>;

/** With each continuous covariate held between its 5th and 95th percentiles. */
function shiftsOf(
  { effects, places }: TestedTerm,
  { estimates }: Normal,
  dataset: Dataset,
  onto: Shifts = new Map(),
): Shifts {
  const shifts = new Map(onto);
  const relations = fittedRelations(
    effects,
    places.map((k) => estimates[k]),
  );
  effects.forEach(({ parameter, covariate, centre, levels, additive, code }, k) => {
    const values = sorted(subjectMeans(dataset, covariate, undefined, centre));
    const [low, high] = levels ? [-Infinity, Infinity] : [quantile(values, 0.05), quantile(values, 0.95)];
    const own = subjectMeans(dataset, covariate, (x) =>
      code ? Number.NaN : shiftAt(relations[k], additive, clamp(x, low, high)),
    );
    shifts.set(
      parameter,
      own.map((shift, subject) => shift + (shifts.get(parameter)?.[subject] ?? 0)),
    );
  });
  return shifts;
}

const ratiosOf = (shifts: Shifts) =>
  [Math.min, Math.max].map((extreme) =>
    Math.exp(extreme(...[...shifts.values()].map((own) => own.reduce((a, b) => extreme(a, b), 0)))),
  );

export const fullModel: Method<"full-model"> = function* (search, { reduce, alpha, band }) {
  const { book, space } = search;
  const { dataset } = book.workspace;
  if (reduce !== "none") requireNested(search, "full-model");
  const { full, terms, ...whole } = yield* fullEstimates(search);
  const logP = (normal: Normal, { places }: TestedTerm) =>
    logChiSquareTail(withoutPlaces(normal, places).statistic, places.length);
  const verdicts = new Map<TestedTerm, Verdict>();
  const left = () => terms.filter((term) => !verdicts.has(term));

  // One at a time: two correlated effects may each look needless while the other is in the model.
  let normal: Normal = whole;
  while (reduce === "significance" || reduce === "both") {
    const [weakest] = left()
      .map((term) => ({ term, logP: logP(normal, term) }))
      .sort((a, b) => b.logP - a.logP);
    if (!(weakest?.logP >= Math.log(alpha))) break;
    verdicts.set(weakest.term, "not-significant");
    normal = withoutPlaces(normal, weakest.term.places).rest();
  }

  // The smallest go first, for as long as all that has gone moves no subject's parameter out of the band.
  const excess = (shifts: Shifts) =>
    Math.max(...ratiosOf(shifts).map((ratio, k) => Math.log(ratio) / Math.log(band[k])));
  const small = (reduce === "relevance" || reduce === "both" ? left() : [])
    .map((term) => ({ term, excess: excess(shiftsOf(term, normal, dataset)) }))
    .filter((it) => it.excess <= 1);
  let gone: Shifts = new Map();
  for (const { term } of small.sort((a, b) => a.excess - b.excess)) {
    const joint = shiftsOf(term, normal, dataset, gone);
    verdicts.set(term, excess(joint) <= 1 ? "not-relevant" : "kept-jointly");
    if (excess(joint) <= 1) gone = joint;
  }

  const relevance = terms.map((term) => {
    const [lowest, highest] = ratiosOf(shiftsOf(term, whole, dataset)).map(finiteOrNull);
    const p = term.effects.some(({ code }) => code) ? null : Math.exp(logP(whole, term));
    return { term: space[term.term].name, p, lowest, highest, verdict: verdicts.get(term) ?? "kept" };
  });
  const states = terms.reduce(
    (all, { term }, k) => (relevance[k].verdict.startsWith("kept") ? all : all.with(term, 0)),
    fullStates(space),
  );
  const final = yield* fitRequired(search, states, full, "The reduced model");
  return { final, ranking: yield* bicOf(search), findings: { relevance } };
};

/** The FREM model of the candidates' covariates. With `uncertainty`, its findings say what is significant. */
export function* fremOf(search: Search, covariance: Uncertainty["covariance"] | "none", uncertainty?: Uncertainty) {
  const { book, space, position } = search;
  const { model, dataset } = book.workspace;
  const candidates = openTerms(space).flatMap((term) => space[term].states.flat());
  const covariates = covariatesOf(candidates).map((name): FremCovariate => {
    const form = candidates.find(({ covariate }) => covariate === name)?.form;
    return { name, categorical: form === "categorical", log: form === "power" };
  });
  const forced = effectsOf(space, baseStates(space));
  yield* fitBase(search);
  const frem = yield* book.once(JSON.stringify([forced, covariates, covariance]), function* () {
    book.tally.run++;
    return yield* fitFrem(book, fremDesign(model, dataset, covariates), covariance, forced);
  });
  book.count([true], false);
  const { points } = uncertainty ? yield* sampleFrem(frem, uncertainty, position) : {};
  if (uncertainty && !points)
    throw new InputError("fit-failed", `The FREM model has no intervals. ${frem.fit.messages.join(" ")}`.trim());
  const draws = points && univariateCoefficients(frem, points);
  const findings = findingsOf(frem, draws).flatMap((finding) => {
    const { eta, variable } = finding;
    const own = { ...finding, ...frem.design.variables[variable], draws: draws?.[eta][variable] };
    const name = model.omega.names[frem.design.etas[eta]];
    const isOwn = ({ parameter, covariate }: ResolvedEffect) =>
      covariate === own.covariate && [name, `TV${name}`].includes(parameter);
    const effect = candidates.find(isOwn);
    return effect ? [{ ...own, parameter: effect.parameter, form: effect.form }] : [];
  });
  return { frem, findings };
}

/** The first form of each term that has a significant relation. */
export function significantStates(
  { space }: Search,
  findings: readonly { parameter: string; covariate: string; significant: boolean }[],
) {
  const pairs = new Set(findings.filter(({ significant }) => significant).map(pairKey));
  return baseStates(space).map(
    (state, term) => state || +space[term].states[0].some((effect) => pairs.has(pairKey(effect))),
  );
}

/** Amann & Wicha 2023, J Pharmacokinet Pharmacodyn 50:315. */
export const fremPosthoc: Method<"frem-posthoc"> = function* (search, { uncertainty }) {
  etasOf(search, "frem-posthoc");
  const { frem, findings } = yield* fremOf(search, uncertainty.covariance, uncertainty);
  const rows = findings.map(({ parameter, covariate, form, level, coefficient, draws, significant }) => {
    const interval = intervalOf(draws) ?? { lower: coefficient, upper: coefficient };
    return { parameter, covariate, form, level: level ?? null, coefficient, ...interval, significant };
  });
  const final = yield* fitRequired(
    search,
    significantStates(search, findings),
    frem.base,
    "The model of the significant effects",
  );
  return { final, ranking: yield* bicOf(search), findings: { frem: rows } };
};
