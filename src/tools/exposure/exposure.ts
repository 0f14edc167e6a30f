// Exposures by subgroup and regimen, for simulated subjects or for those of the data.

import type { Estimates } from "../../../schemas/common.ts";
import type { ExposureRequest, ExposureResult } from "../../../schemas/exposure.ts";
import type { Inline } from "../../../schemas/fit.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import { requireColumn } from "../../data/strata.ts";
import { checked } from "../../estimation/estimators/given-fit.ts";
import { semidefiniteFactor } from "../../numerics/linear.ts";
import { Purpose, Random } from "../../numerics/random.ts";
import { mean, quantile, range, sorted } from "../../numerics/statistics.ts";
import { requireValues } from "../../simulation/observations.ts";
import { fitTask } from "../../workflow/fit-task.ts";
import { ask, type Job } from "../../workflow/procedure.ts";
import { batches, type Turns, taskOf } from "../../workflow/task.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { Examination } from "../fit/examination.ts";
import { Curves } from "./curves.ts";
import { Dosing } from "./dosing.ts";
import { type Profile, Profiles } from "./profiles.ts";

const SUBJECTS_AT_ONCE = 100;
/** The result's profile has every so many of the times behind the exposures. */
const THINNING = 3;
/** Of `subjects: "estimated"`, over all groups. */
export const MAX_LISTED_EXPOSURES = 200_000;

type Group = ExposureResult["groups"][number];

interface Task {
  subgroup: number;
  regimen: number;
  estimates: Estimates;
  /** Of the subgroup's members, if they stand at their own. */
  etas?: number[][];
}

function membersOf(
  profiles: Profiles,
  { where, set }: ExposureRequest["subgroups"][number],
  pointer: string,
): Profile[] {
  const { dataset } = profiles;
  const tests = Object.entries(where).map(([name, wanted]) => {
    requireColumn(dataset, name, `${pointer}/where/${name}`);
    const values = dataset.values({ name, covariate: true, at: "baseline" });
    const { from = -Infinity, below = Infinity } = typeof wanted === "object" ? wanted : {};
    const code = typeof wanted === "object" ? undefined : profiles.codeOf(name, wanted, `${pointer}/where/${name}`);
    return (record: number) =>
      code === undefined ? from <= values[record] && values[record] < below : values[record] === code;
  });
  const values = profiles.valuesOf(set, `${pointer}/set`);
  const subjects = range(dataset.subjects).filter((subject) => tests.every((test) => test(dataset.starts[subject])));
  if (subjects.length === 0) refuse(`${pointer}/where`, "No subject of the data is in this subgroup");
  return subjects.map((subject) => ({ subject, set: values }));
}

/** Each of `rows` holds a subject's exposures, and then its concentrations at `time`. */
function summarise(rows: Float64Array[], time: number[], coverage: number) {
  const spreadOf = (column: number) => {
    const values = sorted(rows.map((row) => row[column]));
    const [lower, median, upper] = [(1 - coverage) / 2, 0.5, (1 + coverage) / 2].map((p) => quantile(values, p));
    return { mean: mean(values), lower, median, upper };
  };
  const [auc, cmax, trough, ...spreads] = range(rows[0].length).map(spreadOf);
  const [lower, median, upper] = (["lower", "median", "upper"] as const).map((key) => spreads.map((it) => it[key]));
  return { subjects: rows.length, auc, cmax, trough, profile: { time, lower, median, upper } };
}

export function openExposure(request: Inline<ExposureRequest>): Job<ExposureResult, Workspace> {
  const { subjects, subgroups, coverage, seed } = request;
  const isOwn = subjects === "estimated";
  const examination = new Examination(request, {
    tables: isOwn,
    covariance: "none",
    ...(request.fit && { estimate: false }),
  });
  const { model, dataset, analysis, compiler } = examination;
  const profiles = new Profiles(analysis, compiler);
  const dosings = request.regimens.map((regimen, k) => new Dosing(profiles, regimen, `/regimens/${k}`));
  const members = subgroups.map((subgroup, k) => membersOf(profiles, subgroup, `/subgroups/${k}`));

  const measure = taskOf("measure", (task: Task, budget, from?: Turns<Float64Array[]>) => {
    const [dosing, own] = [dosings[task.regimen], members[task.subgroup]];
    const count = isOwn ? own.length : subjects;
    const factor = semidefiniteFactor(task.estimates.omega);
    const random = new Random({ seed }, Purpose.effects);
    // Every group has the same draws of η, so that chance adds little to their differences.
    const etaOf = (k: number) => task.etas?.[k] ?? random.at(k).correlatedInto(new Float64Array(factor.length), factor);
    const blocks = batches(count, SUBJECTS_AT_ONCE);
    const slice = budget.inTurn({ first: 0, count: blocks.length }, from, (block) => {
      const chosen = range(blocks[block].count).map((k) => blocks[block].first + k);
      const curves = new Curves(
        dosing,
        chosen.map((k) => own[Math.floor((k * own.length) / count)]),
      );
      const etas = new Float64Array(chosen.flatMap((k) => [...etaOf(k)]));
      const rows = curves
        .at(task.estimates, etas)
        .map((curve) =>
          Float64Array.of(
            ...dosing.exposuresOf(curve),
            ...curve.filter((_, k) => k < dosing.times.length && k % THINNING === 0),
          ),
        );
      if (rows.some(([auc]) => Number.isNaN(auc))) throw curves.explain();
      return { result: rows };
    });
    if ("state" in slice) return slice;
    const rows = slice.result.flat();
    const result: Group = {
      subgroup: subgroups[task.subgroup].name,
      regimen: dosing.name,
      ...summarise(
        rows,
        dosing.times.filter((_, k) => k % THINNING === 0),
        coverage,
      ),
      individuals: isOwn
        ? rows.map(([auc, cmax, trough], k) => ({ id: dataset.id(own[k].subject), auc, cmax, trough }))
        : undefined,
    };
    return { result };
  });
  return {
    fits: 1 + members.length * dosings.length,
    context: examination.workspace,
    tasks: [fitTask, measure],
    *plan() {
      if (isOwn && members.flat().length * dosings.length > MAX_LISTED_EXPOSURES) {
        const reason = `The groups hold over ${MAX_LISTED_EXPOSURES} subjects together`;
        throw new InputError("limit-exceeded", reason, { pointer: "/regimens" });
      }
      // With its estimates given, the data need no observations.
      const fitted = isOwn || examination.estimates ? yield* examination.fit() : undefined;
      if (!fitted) requireValues(model);
      const read = fitted ? [] : checked(examination.workspace.analysis, compiler).warnings;
      const estimates = fitted?.fit.estimates ?? model.initial;
      const individuals = isOwn ? fitted?.report.individuals : undefined;
      const groups = yield* ask(
        measure,
        members.flatMap((own, subgroup) => {
          const etas = individuals && own.map(({ subject }) => individuals[subject].eta);
          return dosings.map((_, regimen) => ({ subgroup, regimen, estimates, etas }));
        }),
      );
      const idle = [...new Set(subgroups.flatMap(({ set }) => Object.keys(set)))].filter(
        (name) =>
          !profiles.inputs.views.some((it) => it.name === name) && !request.regimens.some(({ per }) => per === name),
      );
      const warnings = idle.map((name) => `The model does not read ${name}, so setting it changes nothing.`);
      return { fit: fitted?.report, coverage, groups, warnings: [...read, ...warnings] };
    },
  };
}
