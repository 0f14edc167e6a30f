// Stepwise searches repeated on parts or samples of the subjects.
import { InputError, refuse } from "../../../../schemas/input-error.ts";
import { informedSubjects, resample } from "../../../data/resample.ts";
import { Random } from "../../../numerics/random.ts";
import { finiteOrNull, range, sum } from "../../../numerics/statistics.ts";
import { attempt, together } from "../../../workflow/procedure.ts";
import { bicOf } from "../criterion.ts";
import { commonest, foldsOf, heldOut, onSubjects, scoresOf } from "../folds.ts";
import { scm, Walk } from "../scm.ts";
import { fitBase, fitRequired, type Method, Stream } from "../search.ts";
import { baseStates, namesOf, openTerms, type States, statesOf } from "../space.ts";
import type { Prediction } from "../tasks/held-out.ts";
import { BOTH_WAYS } from "./stepwise.ts";

/** Samples that are searched at once: enough to fill every lane, and few enough to hold their fits. */
const BATCH = 20;

/** PsN's xv_scm: forward steps with no test, as many as predict the held-out subjects best. */
export const crossValidation: Method<"cross-validation"> = function* (search, { folds: count, patience }) {
  const base = yield* fitBase(search);
  const folds = foldsOf(search, count);
  const rules = { ...BOTH_WAYS, direction: "forward", pForward: 1, parallelStates: false } as const;
  const walks = yield* together(folds.map(({ training }) => Walk.from(onSubjects(search, base, training), rules)));
  const predictions = folds.map((): Prediction[][] => []);
  let scores: number[] = [];
  let warning: string | undefined;
  const best = () => scores.indexOf(Math.min(...scores));
  do {
    const estimates = walks.map(({ current }) => ({ effects: current.effects, estimates: [current.fit.estimates] }));
    for (const [fold, [own]] of (yield* heldOut(search, base, folds, estimates)).entries()) predictions[fold].push(own);
    const scored = scoresOf(search, folds, predictions);
    scores = scored.byFold[0].map((_, size) => sum(scored.byFold.map((own) => own[size])));
    warning = scored.warning;
  } while (
    scores.length - best() <= patience &&
    (yield* together(walks.map((it) => it.step("forward")))).includes(true)
  );
  if (warning) search.warnings.add(warning);

  const choice = yield* scm(search, { ...rules, maxSteps: best() });
  const sizes = scores.map((score, size) => ({ size, heldOut: finiteOrNull(score), chosen: size === best() }));
  return { final: choice.final, ranking: yield* bicOf(search), findings: { ...choice.findings, sizes } };
};

/** Inclusion frequencies (Sauerbrei & Schumacher 1992, Stat Med 11:2093); with a smaller `size`, as Shao 1996 asks. */
export const bootstrapScm: Method<"bootstrap-scm"> = function* (search, { samples, size: given, threshold, ...rules }) {
  const { space, position, warnings } = search;
  const informed = informedSubjects(search.cache.workspace.dataset);
  const subjects = informed.length;
  const size = given ?? subjects;
  if (size > subjects) refuse("/method/size", `size is above the ${subjects} subjects of the data`);
  const base = yield* fitBase(search);
  const random = new Random(position, Stream.bootstrap);
  const chosen: States[] = [];
  for (let first = 0; first < samples; first += BATCH) {
    const searches = range(Math.min(BATCH, samples - first)).map((k) => {
      const sample = resample(informed, random.at(first + k), size);
      return attempt(scm(onSubjects(search, base, sample), { ...BOTH_WAYS, ...rules }));
    });
    for (const choice of yield* together(searches))
      if (!(choice instanceof InputError)) chosen.push(statesOf(space, choice.final.effects));
  }
  const failed = samples - chosen.length;
  if (failed === samples) throw new InputError("fit-failed", "The base model converged on none of the samples");
  if (failed) warnings.add(`The base model did not converge on ${failed} of ${samples} samples, which are left out.`);

  const states = baseStates(space);
  const inclusion = openTerms(space).map((term) => {
    const forms = chosen.map((own) => own[term]).filter(Boolean);
    const probability = forms.length / chosen.length;
    if (probability >= threshold) states[term] = commonest(forms)[0].value;
    return { term: space[term].name, probability, se: Math.sqrt((probability * (1 - probability)) / chosen.length) };
  });
  const models = commonest(chosen.map((own) => namesOf(space, own))).map(({ value, share }) => ({
    terms: value,
    probability: share,
  }));
  return {
    final: yield* fitRequired(search, states, base, "The model of the frequent effects"),
    ranking: yield* bicOf(search),
    findings: { inclusion, bootstrap: { samples, failed, size, models: models.slice(0, 20) } },
  };
};
