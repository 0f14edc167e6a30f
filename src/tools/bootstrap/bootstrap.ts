// The nonparametric bootstrap: the model is fitted again to subjects drawn with replacement.

import type { Inline } from "../../../schemas/fit.ts";
import { InputError } from "../../../schemas/input-error.ts";
import type { BootstrapRequest, BootstrapResult } from "../../../schemas/uncertainty.ts";
import { informedSubjects, resample, subjectRows } from "../../data/resample.ts";
import { strataOf } from "../../data/strata.ts";
import type { FitState } from "../../estimation/estimators/fit.ts";
import type { Fit } from "../../estimation/estimators/result.ts";
import { NEAR } from "../../estimation/likelihood/mode.ts";
import { Purpose, Random } from "../../numerics/random.ts";
import { clamp, finiteOrNull, quantile, range, sorted } from "../../numerics/statistics.ts";
import { FitRun, fitTask, workOf } from "../../workflow/fit-task.ts";
import { ask, type Job, type Procedure } from "../../workflow/procedure.ts";
import { type Batch, type Budget, batches, type TaskKind, type Turns } from "../../workflow/task.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { Examination } from "../fit/examination.ts";
import { chiSquareReference, namesOf, summaryOf, valuesAt } from "../fit/sample-summary.ts";
import { DELTA_PROBABILITIES, deltasAt } from "../sir/sampling.ts";
import { searched } from "../sir/searched.ts";

/** A task that fits about this many observations outweighs its dispatch. */
const OBSERVATIONS_PER_TASK = 4000;
const MAX_FITS_PER_TASK = 25;
/** Samples times parameters. */
export const MAX_SAMPLED_VALUES = 1_000_000;

export interface Refit extends Pick<Fit, "status" | "ofv" | "point"> {
  onBound: boolean;
  /** The axes that none of the drawn subjects says anything about, such as the coefficient of a rare level. */
  lost: number[];
}

type Origin = Pick<Fit, "estimates" | "etas" | "samples" | "point">;

export function checkSampleSize({ coordinates }: Examination, samples: number, pointer: string): void {
  if (samples * coordinates.axes.length <= MAX_SAMPLED_VALUES) return;
  const reason = `${samples} samples of ${coordinates.axes.length} parameters are over ${MAX_SAMPLED_VALUES} values`;
  throw new InputError("limit-exceeded", reason, { pointer });
}

/** For each axis, whether a subject's likelihood depends on it. A variance of 0 has no slope, but is not lost. */
function informers({ workspace, coordinates, candidate }: Examination, { point, etas }: Origin) {
  const { objective } = workspace.surfaceOf({ ...candidate, isPilot: true });
  objective.start(coordinates.toVector(point), NEAR, { etas });
  const { scores } = objective.trial;
  return range(point.length).map(
    (axis) => (subject: number) =>
      coordinates.slotOf(axis).kind !== "theta" || scores[subject * point.length + axis] !== 0,
  );
}

/** A bootstrap's task, and the step that asks for it. */
export function resampler(examination: Examination, stratify: readonly string[], seed: number) {
  const { dataset, workspace } = examination;
  const informed = informedSubjects(dataset);
  const strata = strataOf(
    dataset,
    informed.map((subject) => dataset.baseline(subject)),
    stratify,
  ).map(({ members }) => members.map((k) => informed[k]));
  let informs: ReturnType<typeof informers> | undefined;

  const refit = (origin: Origin, sample: number, budget: Budget, state?: FitState) => {
    const random = new Random({ seed, replicate: sample }, Purpose.resampling).at(0);
    const subjects = strata.flatMap((members) => resample(members, random)).sort((a, b) => a - b);
    const rowsOf = (values?: Float64Array) => values && subjectRows(values, dataset, subjects);
    const start = { estimates: origin.estimates, etas: rowsOf(origin.etas), samples: rowsOf(origin.samples) };
    const slice = new FitRun(workspace, workOf({ ...examination.candidate, subjects }, start), state).run(budget);
    if ("state" in slice) return slice;
    const { status, ofv, point, onBound } = slice.result;
    informs ??= informers(examination, origin);
    const lost = informs.flatMap((isInformer, axis) => (subjects.some(isInformer) ? [] : [axis]));
    return { result: { status, ofv, point, onBound: onBound.length > 0, lost } };
  };
  const task: TaskKind<unknown, Batch & Origin, Refit[], Turns<Refit, FitState>> = {
    name: "bootstrap",
    run: (_, input, budget, from) => budget.inTurn(input, from, (...sample) => refit(input, ...sample)),
    fits: ({ count }) => count,
    lost: (_, { count, point }) =>
      range(count).map(() => ({ status: "failed", ofv: null, point, onBound: false, lost: [] })),
  };
  return {
    strata,
    task,
    *run({ estimates, etas, point, samples: own }: Fit, samples: number): Procedure<Refit[]> {
      const size = clamp(Math.round(OBSERVATIONS_PER_TASK / dataset.observations), 1, MAX_FITS_PER_TASK);
      const tasks = batches(samples, size).map((batch) => ({ ...batch, estimates, etas, point, samples: own }));
      return (yield* ask(task, tasks)).flat();
    },
  };
}

function warningsOf(refits: Refit[], names: string[], strata: number[][], { theta, omega, sigma }: BootstrapResult) {
  const good = refits.filter(({ status }) => status === "converged");
  const alone = strata.filter((members) => members.length === 1).length;
  return [
    good.length < refits.length &&
      `${refits.length - good.length} of ${refits.length} samples did not converge, and are left out of the summary.`,
    ...names.map((name, axis) => {
      const count = good.filter(({ lost }) => lost.includes(axis)).length;
      return count > 0 && `${count} samples have no subject that informs ${name}. Stratify on its covariate.`;
    }),
    alone > 0 && `${alone} strata hold one subject, which every sample repeats, so the intervals are too narrow.`,
    [...theta, ...omega, ...sigma].some(({ mean, lower }) => mean !== null && lower === null) &&
      "There are too few converged samples for intervals of this confidence.",
  ].filter((warning) => warning !== false);
}

export function openBootstrap(request: Inline<BootstrapRequest>): Job<BootstrapResult, Workspace> {
  const examination = new Examination(request);
  const { confidence, samples } = request;
  const bootstrap = resampler(examination, request.stratify, request.seed);
  return {
    fits: samples + 1,
    context: examination.workspace,
    tasks: [fitTask, searched, bootstrap.task],
    *plan() {
      examination.requireParameters();
      checkSampleSize(examination, samples, "/samples");
      const { fit, report } = yield* examination.fit();
      const names = namesOf(examination);
      const refits = (yield* bootstrap.run(fit, samples)).map((refit) => ({
        ...refit,
        values: valuesAt(examination, refit.point).map((value, axis) =>
          refit.ofv === null || refit.lost.includes(axis) ? Number.NaN : value,
        ),
      }));
      const ended = refits.filter(({ ofv }) => ofv !== null);
      const converged = ended.filter(({ status }) => status === "converged");
      const interior = converged.filter(({ onBound }) => !onBound);
      const summary = (own: typeof refits) =>
        summaryOf(
          examination,
          report,
          own.map(({ values }) => values),
          confidence,
        );
      const evaluated = request.deltaOfv ? converged : [];
      const points = evaluated.map(({ point }) => point);
      const deltas = yield* deltasAt(examination.candidate, fit, points, Infinity);
      const deltaOf = new Map(evaluated.map((refit, k) => [refit, finiteOrNull(deltas[k])]));
      const finite = sorted(deltas.filter(Number.isFinite));
      const result: BootstrapResult = {
        fit: report,
        confidence,
        counts: {
          samples,
          converged: converged.length,
          onBound: converged.length - interior.length,
          unconverged: ended.length - converged.length,
          failed: samples - ended.length,
        },
        ...summary(converged),
        interior: summary(interior),
        all: summary(ended),
        names,
        runs: refits.map((refit) => {
          const { status, onBound, ofv, values } = refit;
          return { status, onBound, ofv, deltaOfv: deltaOf.get(refit), values: values.map(finiteOrNull) };
        }),
        deltaOfv: finite.length
          ? { ...chiSquareReference(names.length), quantiles: DELTA_PROBABILITIES.map((p) => quantile(finite, p)) }
          : undefined,
        warnings: [],
      };
      return { ...result, warnings: warningsOf(refits, names, bootstrap.strata, result) };
    },
  };
}
