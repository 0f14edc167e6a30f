// The full model, which may then lose the effects that are not significant or not clinically relevant.
import type { Findings } from "../../../../schemas/findings.ts";
import type { Dataset } from "../../../data/dataset.ts";
import { shiftOf, subjectMeans } from "../../../model/effect-design.ts";
import { fittedRelations } from "../../../model/effects.ts";
import { logChiSquareTail } from "../../../numerics/distributions.ts";
import { clamp, covariateExtremes, finiteOrNull, sorted } from "../../../numerics/statistics.ts";
import { bicOf } from "../criterion.ts";
import { fullEstimates, type Normal, type TestedTerm, withoutPlaces } from "../full.ts";
import { fitRequired, type Method, requireNested } from "../search.ts";
import { statesWith } from "../space.ts";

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
  effects.forEach(({ parameter, covariate, centre, levels, code }, k) => {
    const values = sorted(subjectMeans(dataset, covariate, undefined, centre));
    const [low, high] = levels ? [-Infinity, Infinity] : covariateExtremes(values);
    const shift = shiftOf(relations[k]);
    const own = subjectMeans(dataset, covariate, (x) => (code ? Number.NaN : shift(clamp(x, low, high))));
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
  const { cache, space } = search;
  const { dataset } = cache.workspace;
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
  const states = statesWith(
    space,
    terms.filter((_, k) => relevance[k].verdict.startsWith("kept")),
  );
  const final = yield* fitRequired(search, states, full, "The reduced model");
  return { final, ranking: yield* bicOf(search), findings: { relevance } };
};
