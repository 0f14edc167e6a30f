// Exposures by subgroup and regimen, for simulated subjects or for those of the data.

import type { Estimates } from "../../../schemas/common.ts";
import { EXPOSURES, type ExposureRequest, type ExposureResult } from "../../../schemas/exposure.ts";
import type { FitResult, Inline } from "../../../schemas/fit.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import { requireColumn } from "../../data/strata.ts";
import { checked } from "../../estimation/estimators/given-fit.ts";
import { foresee, type Specimen } from "../../numerics/meter.ts";
import { Purpose, Random } from "../../numerics/random.ts";
import { chunks, mean, quantile, range, sorted } from "../../numerics/statistics.ts";
import { Proportions, pick } from "../../prediction/proportions.ts";
import { EtaDraws } from "../../simulation/eta-draws.ts";
import { requireValues } from "../../simulation/observations.ts";
import { fitTask } from "../../workflow/fit-task.ts";
import { ask, type Job, type Procedure } from "../../workflow/procedure.ts";
import { type Batch, batches, type Turns, taskOf } from "../../workflow/task.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { Examination, type Examined } from "../fit/examination.ts";
import { Curves } from "./curves.ts";
import { Dosing } from "./dosing.ts";
import { classesOf, type Profile, Profiles } from "./profiles.ts";
import { pointsOf, type Spreads, SUBJECTS_PER_DRAW, withIntervals } from "./uncertainty.ts";

const SUBJECTS_AT_ONCE = 100;
const POINTS_PER_TASK = 50;
/** To tell whether all fit in one request: so many specimens at least, of so many subjects each. */
const TRIED = { specimens: 8, subjects: 4, oneIn: 25 };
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
  estimated?: { subject: number; eta: number[]; subpopulation?: number }[];
}

type Variation = Pick<Task, "subgroup" | "regimen"> & { points: Float64Array[] };

function membersOf(
  profiles: Profiles,
  { where, set, subpopulation: given }: ExposureRequest["subgroups"][number],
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
  const subpopulation = profiles.subpopulationOf(given, `${pointer}/subpopulation`);
  return subjects.map((subject) => ({ subject, set: values, subpopulation }));
}

/** Gives a subpopulation to each profile of a mixture that has none, with the probabilities of its own covariates. */
function classified(chosen: Profile[], dosing: Dosing, estimates: Estimates, uniformOf: (k: number) => number) {
  const { analysis, compiler } = dosing.profiles;
  if (!analysis.model.mixture || classesOf(chosen)) return chosen;
  const probabilities = new Proportions(analysis.model, dosing.datasetOf(chosen, 0), compiler).at(estimates);
  return chosen.map((profile, k) => ({ ...profile, subpopulation: pick(probabilities[k], uniformOf(k)) }));
}

/** The members at their own η. If the subgroup has a subpopulation, only those for which that is the most probable. */
function estimatedAmong(members: Profile[], individuals: NonNullable<FitResult["individuals"]>, pointer: string) {
  const own = members.flatMap(({ subject, subpopulation: wanted }) => {
    const { eta, subpopulation: number } = individuals[subject];
    const subpopulation = number && number - 1;
    return wanted === undefined || wanted === subpopulation ? [{ subject, eta, subpopulation }] : [];
  });
  return own.length ? own : refuse(pointer, "No subject of this subgroup has it as its most probable subpopulation");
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
  const { subjects, subgroups, coverage, seed, draws } = request;
  const isOwn = subjects === "estimated";
  if (isOwn && draws)
    refuse("/draws", "The data's own subjects stand at their estimated η. For intervals, simulate subjects");
  const examination = new Examination(request, {
    tables: isOwn,
    covariance: draws ? "sandwich" : "none",
    ...(request.fit && { estimate: false }),
  });
  const { model, dataset, analysis, compiler } = examination;
  const profiles = new Profiles(analysis, compiler);
  const dosings = request.regimens.map((regimen, k) => new Dosing(profiles, regimen, `/regimens/${k}`));
  const members = subgroups.map((subgroup, k) => membersOf(profiles, subgroup, `/subgroups/${k}`));
  for (const dosing of dosings) dosing.refuseOtherEndpoints(members.map(([first]) => first));

  const subjectsOf = ({ subgroup, estimated }: Task): Profile[] =>
    estimated?.map(({ subject, subpopulation }) => ({ ...members[subgroup][0], subject, subpopulation })) ??
    members[subgroup];

  /** Of these of `count` subjects, the exposures and then the profile. */
  function simulate(task: Task, { first, count: size }: Batch, count: number) {
    const [dosing, own] = [dosings[task.regimen], subjectsOf(task)];
    const [random, lots] = [Purpose.effects, Purpose.subpopulations].map((purpose) => new Random({ seed }, purpose));
    const chosen = range(size).map((k) => first + k);
    const copies = classified(
      chosen.map((k) => own[Math.floor((k * own.length) / count)]),
      dosing,
      task.estimates,
      (k) => lots.at(chosen[k]).uniform(),
    );
    const curves = new Curves(dosing, copies);
    const etaDraws = new EtaDraws(model, task.estimates, () => dosing.datasetOf(copies, 0));
    // Every group has the same draws of η, so that chance adds little to their differences.
    const etaOf = (k: number, at: number) =>
      task.estimated?.[k].eta ?? etaDraws.draw(random.at(k), at, copies[at].subpopulation);
    const etas = new Float64Array(chosen.flatMap((k, at) => [...etaOf(k, at)]));
    const shown = Math.ceil(dosing.times.length / THINNING);
    const width = EXPOSURES.length + shown;
    const all = new Float64Array(size * width);
    const rows = curves.at(task.estimates, etas).map((curve, at) => {
      const row = all.subarray(at * width, (at + 1) * width);
      row.set(dosing.exposuresOf(curve));
      for (let k = 0; k < shown; k++) row[EXPOSURES.length + k] = curve[k * THINNING];
      return row;
    });
    return { rows, fault: rows.some(([auc]) => Number.isNaN(auc)) && curves.explain() };
  }

  /** A few subjects from all over each group, unless that would be much of its work. */
  function specimensOf(tasks: Task[]): Specimen[] {
    const each = Math.ceil(TRIED.specimens / tasks.length);
    return tasks.flatMap((task, at) => {
      const count = isOwn ? subjectsOf(task).length : subjects;
      const size = Math.min(count, TRIED.subjects);
      const times = (count + draws * Math.min(count, SUBJECTS_PER_DRAW)) / (each * size);
      return range(times < TRIED.oneIn ? 0 : each).map((k) => {
        const first = Math.floor(((count - size) * (k + at / tasks.length)) / each);
        return { times, run: () => simulate(task, { first, count: size }, count) };
      });
    });
  }

  /** Null for a point at which some subject has no finite exposure. */
  const vary = taskOf("vary", ({ points, ...group }: Variation, budget, from?: Turns<Spreads | null>) =>
    budget.inTurn({ first: 0, count: points.length }, from, (k) => {
      const count = Math.min(Number(subjects), SUBJECTS_PER_DRAW);
      const estimates = examination.coordinates.toEstimates(points[k]);
      const { rows, fault } = simulate({ ...group, estimates }, { first: 0, count }, count);
      const exposures = rows.map((row) => row.subarray(0, EXPOSURES.length));
      return { result: fault ? null : summarise(exposures, [], coverage) };
    }),
  );

  function* withUncertainty(groups: Group[], fitted: Examined): Procedure<Omit<ExposureResult, "coverage">> {
    const { confidence } = request;
    const points = pointsOf(fitted, request);
    if (points.length === 0)
      return { groups, warnings: ["The fit has no covariance matrix, so there are no intervals."] };
    const parts = chunks(points, POINTS_PER_TASK);
    const tasks = range(groups.length).flatMap((k) =>
      parts.map((points) => ({ subgroup: Math.floor(k / dosings.length), regimen: k % dosings.length, points })),
    );
    const all = chunks((yield* ask(vary, tasks)).flat(), points.length);
    const finite = all.map((own) => own.filter((it) => it !== null));
    const lost = points.length - Math.min(...finite.map(({ length }) => length));
    return {
      uncertainty: { draws: request.draws, confidence },
      groups: groups.map((group, k) => (all[k][0] ? withIntervals(group, finite[k], confidence) : group)),
      warnings: lost ? [`Up to ${lost} draws give no finite exposure in a group, and are left out of it.`] : [],
    };
  }

  const measure = taskOf("measure", (task: Task, budget, from?: Turns<Float64Array[]>) => {
    const [dosing, own] = [dosings[task.regimen], subjectsOf(task)];
    const count = isOwn ? own.length : subjects;
    const blocks = batches(count, SUBJECTS_AT_ONCE);
    const slice = budget.inTurn({ first: 0, count: blocks.length }, from, (block) => {
      const { rows, fault } = simulate(task, blocks[block], count);
      if (fault) throw fault;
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
        ? rows.map(([auc, cmax, trough], k) => {
            const { subject, subpopulation = -1 } = own[k];
            return { id: dataset.id(subject), subpopulation: subpopulation + 1 || undefined, auc, cmax, trough };
          })
        : undefined,
    };
    return { result };
  });
  return {
    fits: 1 + members.length * dosings.length * (1 + Math.ceil(draws / 10)),
    context: examination.workspace,
    tasks: [fitTask, measure, vary],
    *plan() {
      if (isOwn && members.flat().length * dosings.length > MAX_LISTED_EXPOSURES) {
        const reason = `The groups hold over ${MAX_LISTED_EXPOSURES} subjects together`;
        throw new InputError("limit-exceeded", reason, { pointer: "/regimens" });
      }
      // With its estimates given, the data need no observations.
      const fitted = isOwn || draws || examination.estimates ? yield* examination.fit() : undefined;
      if (!fitted) requireValues(model);
      const read = fitted ? [] : checked(examination.workspace.analysis, compiler).warnings;
      const estimates = fitted?.fit.estimates ?? model.initial;
      const individuals = isOwn ? fitted?.report.individuals : undefined;
      const tasks = members.flatMap((own, subgroup) => {
        const estimated = individuals && estimatedAmong(own, individuals, `/subgroups/${subgroup}/subpopulation`);
        return dosings.map((_, regimen) => ({ subgroup, regimen, estimates, estimated }));
      });
      foresee(specimensOf(tasks));
      const groups = yield* ask(measure, tasks);
      const idle = [...new Set(subgroups.flatMap(({ set }) => Object.keys(set)))].filter(
        (name) =>
          !profiles.inputs.views.some((it) => it.name === name) && !request.regimens.some(({ per }) => per === name),
      );
      const warnings = idle.map((name) => `The model does not read ${name}, so setting it changes nothing.`);
      const unset = dosings[0].history.columns.filter((name) => subgroups.some(({ set }) => !(name in set)));
      warnings.push(...profiles.doseWarnings(unset));
      if (!isOwn) warnings.push(...EtaDraws.warnings(model, estimates, dataset));
      const own = fitted && draws ? yield* withUncertainty(groups, fitted) : { groups, warnings: [] };
      return { fit: fitted?.report, coverage, ...own, warnings: [...read, ...warnings, ...own.warnings] };
    },
  };
}
