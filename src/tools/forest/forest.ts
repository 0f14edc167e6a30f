// The job `forest`: how far covariates move parameters and exposures, as ratios to a reference subject.

import type { ForestRequest, ForestResult, Regimen } from "../../../schemas/exposure.ts";
import type { Inline } from "../../../schemas/fit.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import { informedSubjects } from "../../data/resample.ts";
import { namesIn } from "../../language/syntax.ts";
import { siteOf } from "../../model/effect-site.ts";
import { mainParametersOf } from "../../model/individual.ts";
import { finiteOrNull, percentileInterval, range, sorted } from "../../numerics/statistics.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import { ask, type Job } from "../../workflow/procedure.ts";
import { batches, type Turns, taskOf } from "../../workflow/task.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { observedRegimen, typicalRegimen } from "../exposure/administration.ts";
import { Curves } from "../exposure/curves.ts";
import { Dosing } from "../exposure/dosing.ts";
import { classesOf, Profiles, type Values } from "../exposure/profiles.ts";
import { Examination } from "../fit/examination.ts";
import { rowsOf } from "./rows.ts";
import { sourceOf } from "./source.ts";

const CURVES_PER_TASK = 2000;
/** Draws times rows times quantities, which the coordinator holds at once. */
export const MAX_FOREST_RATIOS = 2_000_000;
const EXPOSURE_NAMES = ["AUC", "Cmax", "Trough"];

interface Measurement {
  points: Float64Array[];
  regimen?: Regimen | null;
  doublings: number;
}

function labelOf(name: string, { doses, interval, auc }: Regimen): string {
  if (!doses) return `${name} at steady state`;
  const dose = doses === 1 ? "one dose" : `dose ${doses}`;
  const end = Number(interval.toPrecision(4));
  if (name === "AUC") return `AUC ${auc === "infinity" ? "to infinity" : `from 0 to ${end}`} after ${dose}`;
  return name === "Trough" ? `Concentration at ${end} after ${dose}` : `${name} after ${dose}`;
}

/** The model's usual parameters, and any other that has an effect. */
function candidateParameters({ model, analysis }: Examination): string[] {
  const affected = analysis.effects.map(({ parameter }) => siteOf(model, parameter).variable);
  return [...new Set([...affected, ...mainParametersOf(model)])];
}

function ratioOf(
  estimate: number,
  draws: number[],
  { confidence, band }: ForestRequest,
): ForestResult["rows"][0]["ratios"][0] {
  const { lower, upper } = percentileInterval(sorted(draws.filter((ratio) => !Number.isNaN(ratio))), confidence);
  if (lower === null || upper === null) return { ratio: finiteOrNull(estimate), lower, upper, relevance: null };
  const isWithin = band[0] <= lower && upper <= band[1];
  const relevance = isWithin ? "within" : upper < band[0] || band[1] < lower ? "outside" : "inconclusive";
  return { ratio: finiteOrNull(estimate), lower, upper, relevance };
}

export function openForest(request: Inline<ForestRequest>): Job<ForestResult, Workspace> {
  const examination = new Examination(request, { covariance: request.uncertainty === "sir" ? "r" : "sandwich" });
  const { model, dataset, analysis, compiler } = examination;
  const profiles = new Profiles(analysis, compiler);
  const source = sourceOf(examination, request);
  const asked = request.regimen === undefined ? typicalRegimen(dataset) : request.regimen;
  const dosingOf = (regimen?: Regimen | null) => (regimen ? new Dosing(profiles, regimen, "/regimen") : undefined);
  const askedDosing = dosingOf(asked);
  request.parameters?.forEach((name, k) => {
    if (!profiles.inputs.ofVariable.has(name)) refuse(`/parameters/${k}`, `The model has no parameter ${name}`);
  });
  const parameters = request.parameters ?? candidateParameters(examination);
  const { reference, subpopulation, rows } = rowsOf(profiles, request, parameters, askedDosing?.history.columns);
  const names = [...parameters, ...(asked ? EXPOSURE_NAMES : [])];
  const informed = informedSubjects(dataset);
  // Code that reads ID gets a middle one, as it gets the median of any other column.
  const subject = informed[profiles.inputs.views.some(({ name }) => name === "ID") ? informed.length >> 1 : 0] ?? 0;
  const sets = [{}, ...rows.map(({ set }) => set)];
  const subjects = sets.map((set, k) => ({
    subject,
    set: { ...reference, ...set },
    subpopulation: rows[k - 1]?.subpopulation ?? subpopulation,
  }));

  /** How long a regimen without a closed end must be, found once at the estimates. Null if it never settles. */
  const settle = taskOf("settle", (point: Float64Array) => {
    const curves = new Curves(askedDosing as Dosing, subjects);
    const { estimates, etas } = source.at(point, reference, sets);
    curves.at(estimates, etas);
    return { result: { doublings: curves.isEndless ? null : curves.doublings } };
  });

  /** For each point, the quantities of the reference subject and then of each row. */
  const measure = taskOf(
    "measure",
    ({ points, regimen, doublings }: Measurement, budget, from?: Turns<Float64Array>) => {
      const dosing = dosingOf(regimen);
      const curves = dosing && new Curves(dosing, subjects, doublings);
      const design =
        dosing?.datasetOf(subjects, 0) ??
        profiles.datasetOf(subjects, () => [dataset.events ? { TIME: 0, EVID: 2 } : ({} as Values)]);
      // The kinetics' parameters are those of a dose record, where a column of the doses has its value.
      const wanted = new Uint8Array(design.table.size);
      for (const first of design.starts.subarray(0, -1)) wanted[first] = 1;
      const evaluator = new Evaluator(model, design, compiler, parameters, wanted);
      return budget.inTurn({ first: 0, count: points.length }, from, (k) => {
        const { estimates, etas } = source.at(points[k], reference, sets);
        const values = evaluator.evaluate(estimates, etas, classesOf(subjects));
        const exposures = curves?.at(estimates, etas).map((curve) => dosing?.exposuresOf(curve));
        const quantities = sets.flatMap((_, row) => {
          const first = design.starts[row] * evaluator.width + Output.Parameters;
          return [...values.subarray(first, first + parameters.length), ...(exposures?.[row] ?? [])];
        });
        return { result: new Float64Array(quantities) };
      });
    },
  );
  return {
    fits: source.fits + Math.round((request.draws * sets.length) / CURVES_PER_TASK),
    context: examination.workspace,
    tasks: [...source.tasks, settle, measure],
    *plan() {
      if (rows.length === 0) refuse("/covariates", "The model has no covariates; give effects, or frem");
      if (request.draws * sets.length * names.length > MAX_FOREST_RATIOS) {
        const reason = `${request.draws} draws of ${rows.length} rows and ${names.length} quantities are over ${MAX_FOREST_RATIOS} ratios`;
        throw new InputError("limit-exceeded", reason, { pointer: "/draws" });
      }
      const { report, point, points, warnings } = yield* source.sample();
      const [{ doublings }] = askedDosing?.doublings[1] ? yield* ask(settle, [point]) : [{ doublings: 0 }];
      let regimen = asked;
      if (doublings === null && asked && askedDosing) {
        if (request.regimen) throw askedDosing.endless();
        regimen = observedRegimen(dataset, asked);
        warnings.push(
          `${askedDosing.endless().reason.split(";")[0]}. The exposures are those of the time that the data cover.`,
        );
      }
      const all = [point, ...points];
      const [fitted, ...draws] = (yield* ask(
        measure,
        batches(all.length, Math.ceil(CURVES_PER_TASK / sets.length)).map(({ first, count }) => ({
          points: all.slice(first, first + count),
          regimen,
          doublings: doublings ?? 0,
        })),
      )).flat();
      const ratioIn = (values: Float64Array, row: number, k: number) =>
        values[(row + 1) * names.length + k] / values[k];
      const changes = (row: number, k: number) =>
        [fitted, ...draws.slice(0, 5)].some((it) => Math.abs(ratioIn(it, row, k) - 1) > 1e-9);
      const moving = new Set(rows.filter((_, row) => names.some((_, k) => changes(row, k))).map(({ group }) => group));
      const shownRows = range(rows.length).filter((row) => !rows[row].isOptional || moving.has(rows[row].group));
      const shown = range(names.length).filter(
        (k) => request.parameters || k >= parameters.length || shownRows.some((row) => changes(row, k)),
      );
      const levelsOf = (values: Values) =>
        Object.fromEntries(Object.entries(values).map(([name, code]) => [name, profiles.levelOf(name, code)]));
      const broken = draws.filter((values) =>
        values.some((value, k) => Number.isNaN(value) && !Number.isNaN(fitted[k])),
      );
      if (shownRows.length === 0) warnings.push("No covariate changes the typical subject.");
      const { mixture } = model;
      const shifting = [...namesIn(mixture?.code ?? [])].filter((name) => dataset.table.has(name));
      if (shifting.length)
        warnings.push(
          `The rows leave out that the probabilities of the subpopulations depend on ${shifting.join(", ")}.`,
        );
      if (broken.length)
        warnings.push(`${broken.length} draws give no finite value in some row, and are left out of it.`);
      return {
        fit: report,
        confidence: request.confidence,
        band: request.band,
        uncertainty: request.uncertainty,
        draws: draws.length,
        reference: { ...levelsOf(reference), ...(mixture && { Subpopulation: mixture.names[subpopulation ?? 0] }) },
        regimen: regimen ?? null,
        quantities: shown.map((k) => ({
          name: names[k],
          label: regimen && k >= parameters.length ? labelOf(names[k], regimen) : undefined,
          kind: k < parameters.length ? "parameter" : "exposure",
          reference: finiteOrNull(fitted[k]),
        })),
        rows: shownRows.map((row) => ({
          group: rows[row].group,
          label: rows[row].label,
          covariates: levelsOf(rows[row].set),
          ratios: shown.map((k) =>
            ratioOf(
              ratioIn(fitted, row, k),
              draws.map((it) => ratioIn(it, row, k)),
              request,
            ),
          ),
        })),
        warnings,
      };
    },
  };
}
