// A fit as NONMEM's files report it.

import type { Estimates } from "../../../schemas/common.ts";
import type { FitResult } from "../../../schemas/fit.ts";
import { InputError } from "../../../schemas/input-error.ts";
import { informedSubjects } from "../../data/resample.ts";
import { membershipOf } from "../../estimation/diagnostics/membership.ts";
import { columnOf } from "../../estimation/diagnostics/records.ts";
import { etaBarOf, etaShrinkageOf } from "../../estimation/diagnostics/summary.ts";
import { MixedEvaluation } from "../../estimation/likelihood/mixed.ts";
import { Objective, type Visit } from "../../estimation/likelihood/objective.ts";
import { labelOf, type Place, placesOf } from "../../formats/nonmem/results/parameters.ts";
import type { Shrinkage, StepResult, Subject } from "../../formats/nonmem/results/run.ts";
import type { StepRecord } from "../../formats/nonmem/results/step-record.ts";
import { unpackSamples } from "../../formats/samples.ts";
import { targetsOf } from "../../language/syntax.ts";
import { subpopulationCount } from "../../model/mixture.ts";
import { codeOf, isFirstOrder, type Model } from "../../model/model.ts";
import { activeEtasOf, slotsOf, toVector } from "../../model/slots.ts";
import { entry, type Triangle, triangle } from "../../numerics/linear.ts";
import { finiteOrNull, mean, range, sum } from "../../numerics/statistics.ts";
import { asEstimated, type Fitted, idColumn, RecordValues } from "./record-values.ts";

/** The model's indexes, in the order in which the files number them. */
export type Order = Record<keyof Estimates, readonly number[]>;

const TOLERANCE = 1e-9;

const rowsOf = (columns: readonly number[][], subjects: number, width = columns.length) =>
  new Float64Array(subjects * width).map((_, k) => columns[k % width]?.[Math.floor(k / width)] ?? 0);

/** What a fit has found out about each subject. */
export function subjectEstimatesOf({ etas, subjects, estimates }: FitResult): Pick<Fitted, "etas" | "subpopulations"> {
  const { columns = [], subpopulation, bySubpopulation = [] } = etas ?? {};
  return {
    etas: rowsOf(columns, subjects, estimates.omega.length),
    subpopulations: subpopulation && {
      classes: subpopulation.map((k) => k - 1),
      etas: rowsOf(bySubpopulation.flat(), subjects),
    },
  };
}

const ownOrder = ({ theta, omega, sigma }: Estimates): Order => ({
  theta: range(theta.length),
  omega: range(omega.length),
  sigma: range(sigma.length),
});

const reordered = (rows: Triangle, order: readonly number[]) =>
  triangle(order.length, (i, j) => entry(rows, order[i], order[j]));

const inOrder = ({ theta, omega, sigma }: Estimates, order: Order): Estimates => ({
  theta: order.theta.map((k) => theta[k]),
  omega: reordered(omega, order.omega),
  sigma: reordered(sigma, order.sigma),
});

/** Each subject's MU_n, or 0 where the code has none. */
export function muOf(fitted: Fitted): number[][] {
  const { model, dataset } = fitted;
  const assigned = targetsOf(codeOf(model));
  const names = model.omega.names.map((_, k) => `MU_${k + 1}`);
  const at = names.some((name) => assigned.has(name)) ? new RecordValues(fitted, names).at(false) : undefined;
  const columns = names.map((name) => (assigned.has(name) ? at?.variable(name) : undefined));
  return range(dataset.subjects).map((subject) => columns.map((column) => column?.[dataset.starts[subject]] ?? 0));
}

/** One evaluation at the fit's η, subject by subject, so that no pass is too long. */
function subjectsOf(
  fitted: Fitted,
  order: Order,
  addsMu: boolean,
  samples?: Float64Array,
): Pick<StepResult, "subjects" | "gaussian"> & { means?: number[][] } {
  const { model, dataset, compiler, etas, subpopulations } = fitted;
  const objective = new Objective(model, dataset, compiler);
  const parameters = toVector(model, objective.compiled.slots, model.initial);
  const active = activeEtasOf(model);
  const count = model.omega.names.length;
  // As in NONMEM, FO has no η of its own: those of POSTHOC stand in the tables only.
  const places = order.omega.map((eta) => (isFirstOrder(model) ? -1 : active.indexOf(eta)));
  const ids = idColumn(fitted);
  const parts = range(subpopulationCount(model));
  const allIn = (k: number) => ({ ...fitted, subpopulations: { classes: range(dataset.subjects).fill(k) } });
  const mu = addsMu ? parts.map((k) => muOf(allIn(k))) : undefined;
  const all = subpopulations?.etas ?? etas;
  const { trial } = objective;
  const bySubpopulation = range(dataset.subjects).map((subject) => {
    const own = parts.map((k) => active.map((eta) => all[(subject * parts.length + k) * count + eta]));
    let variances: Float64Array[] = [];
    const keep: Visit = (_, at) => {
      variances = parts.map((k) => (at.within?.(k) ?? at).variance);
    };
    const width = (samples?.length ?? 0) / dataset.subjects;
    const from = {
      values: Float64Array.from(own.flat()),
      samples: samples?.subarray(subject * width, (subject + 1) * width),
    };
    if (!objective.sweep(parameters, { kind: "start", tolerance: TOLERANCE, ...from }, keep, [subject, subject + 1]))
      throw new InputError("fit-failed", `ID ${dataset.id(subject)} has no finite OFV at the fit's estimates`);
    // The exact method reports conditional means, as the EM methods do.
    const centres = samples ? parts.map((k) => trial.etas.subarray((subject * parts.length + k) * active.length)) : own;
    return parts.map(
      (k): Subject => ({
        id: ids[dataset.starts[subject]],
        ofv: (trial instanceof MixedEvaluation ? trial.parts[k] : trial).ofv[subject],
        location: places.map((at, n) => (centres[k][at] ?? 0) + (mu?.[k][subject][order.omega[n]] ?? 0)),
        covariance: triangle(count, (i, j) =>
          Math.min(places[i], places[j]) < 0 ? 0 : (variances[k]?.[places[i] * active.length + places[j]] ?? 0),
        ),
      }),
    );
  });
  const membership = membershipOf(fitted, model.initial, trial, compiler);
  const subjects = bySubpopulation.map((own, subject) => ({
    ...own[subpopulations?.classes[subject] ?? 0],
    ofv: trial.ofv[subject],
    subpopulations: membership?.probabilities[subject].map((probability, k) => ({ ...own[k], probability })),
  }));
  if (!samples) return { subjects, gaussian: sum(trial.gaussian) };
  const means = subjects.map(({ location }, subject) =>
    location.map((phi, n) => phi - (mu?.[subpopulations?.classes[subject] ?? 0][subject][order.omega[n]] ?? 0)),
  );
  const { isGaussian } = new RecordValues(asEstimated(fitted), []).at(true);
  return { subjects, means, gaussian: isGaussian.filter(Boolean).length };
}

/** Each ε is judged on the observations that it enters. */
function epsilonShrinkage(fitted: Fitted, overall: number | null, subpopulation?: number): (number | null)[] {
  const { model, dataset, subpopulations } = fitted;
  const { sigma } = model.initial;
  if (sigma.length < 2 && subpopulation === undefined) return sigma.map(() => overall);
  const at = new RecordValues(asEstimated(fitted), []).at(true);
  const squares = columnOf(fitted.dataset, "DV").map((dv, k) => (dv - at.mean[k]) ** 2 / at.variance[k]);
  const counts = at.isGaussian.slice();
  for (const [subject, own] of subpopulations?.classes.entries() ?? [])
    if (own !== (subpopulation ?? own)) counts.fill(0, dataset.starts[subject], dataset.starts[subject + 1]);
  return at.h.map((slopes, k) => {
    const own = squares.filter((_, record) => counts[record] && slopes[record] !== 0 && sigma[k][k] > 0);
    return finiteOrNull(100 * (1 - Math.sqrt(mean(own))));
  });
}

/** Of all subjects, or else of each subpopulation's. */
function shrinkagesOf(fitted: Fitted, fit: FitResult, order: Order, active: number[]): Shrinkage[] | undefined {
  const { shrinkage: overall, diagnostics, subpopulations } = fit;
  if (!overall) return undefined;
  const all = { shrinkage: overall, etaBar: diagnostics.etaBar, subjects: informedSubjects(fitted.dataset).length };
  return (subpopulations ?? [all]).map(({ shrinkage, etaBar, subjects }, index) => {
    const epsilon = epsilonShrinkage(fitted, overall.epsilon, subpopulations && index);
    return {
      subjects,
      means: order.omega.map((eta) => etaBar[active.indexOf(eta)] ?? { mean: 0, se: 0, p: 1 }),
      eta: order.omega.map((k) => shrinkage.eta[k]),
      ebv: order.omega.map((k) => shrinkage.ebv[k]),
      epsilon: order.sigma.map((k) => epsilon[k]),
    };
  });
}

/** The EM methods judge the conditional means. Those of a μ-referenced η add up to 0, which its modes do not. */
function ofMeans(
  own: Shrinkage,
  members: number[],
  means: number[][],
  subjects: Subject[],
  omega: Triangle,
): Shrinkage {
  const columns = omega.map((_, k) => members.map((subject) => means[subject][k]));
  const variancesOf = (k: number) => members.map((subject) => subjects[subject].covariance[k][k]);
  const all = columns.map((etas, k) =>
    own.eta[k] === null ? { eta: null, ebv: null } : etaShrinkageOf(etas, variancesOf(k), omega[k][k]),
  );
  return {
    ...own,
    means: columns.map((etas, k) => (own.eta[k] === null ? own.means[k] : etaBarOf(etas))),
    eta: all.map(({ eta }) => eta),
    ebv: all.map(({ ebv }) => ebv),
  };
}

/** The parameters that are estimated, in the order of a gradient. */
const freePlaces = (model: Model): Place[] =>
  slotsOf(model)
    .filter(({ free }) => free)
    .map((slot) => {
      if (slot.kind === "theta") return { kind: slot.kind, i: slot.index, j: slot.index };
      const { members } = model[slot.kind].blocks[slot.block];
      return { kind: slot.kind, i: members[slot.row], j: members[slot.column] };
    });

/** `written` is the model before its estimates became its initial values, since a variance may have ended at 0. */
export function stepResultOf(
  fitted: Fitted,
  fit: FitResult & { ofv: number },
  { record, written, order = ownOrder(fit.estimates) }: { record: StepRecord; written: Model; order?: Order },
): StepResult {
  const { covariance, history, ofv } = fit;
  const estimates = inOrder(fitted.model.initial, order);
  const inModel = ({ kind, i, j }: Place): Place => {
    const [row, column] = [order[kind][i], order[kind][j]];
    return { kind, i: Math.max(row, column), j: Math.min(row, column) };
  };
  const places = placesOf(estimates).map(inModel);
  const free = freePlaces(written).map(labelOf);
  const freeAt = places.map((place) => free.indexOf(labelOf(place)));
  const rows = places.map(
    (it) => covariance?.names.indexOf(it.kind === "theta" ? fit.theta[it.i].name : labelOf(it)) ?? -1,
  );
  // NONMEM searches θ, Ω and Σ in this order, though its files list Σ before Ω.
  const searched = (["theta", "omega", "sigma"] as const).flatMap((kind) =>
    freeAt.filter((at, k) => at >= 0 && places[k].kind === kind),
  );
  const iterations = (history?.iterations ?? []).map((it) => ({
    ...it,
    estimates: inOrder(it.estimates, order),
    gradient: searched.map((at) => it.gradient[at] ?? Number.NaN),
  }));
  const last = iterations.pop();
  const samples = unpackSamples(fit.samples, fit.subjects);
  const { subjects, gaussian, means } = subjectsOf(fitted, order, record.method.phases !== undefined, samples);
  const ofModes =
    isFirstOrder(written) && !record.isPosthoc ? undefined : shrinkagesOf(fitted, fit, order, activeEtasOf(written));
  const membersOf = (k: number) =>
    informedSubjects(fitted.dataset).filter((subject) => (fitted.subpopulations?.classes[subject] ?? 0) === k);
  return {
    status: fit.status,
    ofv,
    estimates,
    isEstimated: freeAt.map((at) => at >= 0),
    covariance: covariance?.names.length
      ? triangle(rows.length, (i, j) =>
          Math.min(rows[i], rows[j]) < 0 ? 0 : entry(covariance.matrix, rows[i], rows[j]),
        )
      : undefined,
    isOnBound: fit.onBound.length > 0,
    // Pharmpy takes a last iteration that differs from the result for a run that broke off.
    history: {
      digits: history?.digits,
      iterations: [
        ...iterations,
        { gradient: [], ...last, iteration: fit.iterations, evaluations: fit.evaluations, ofv, estimates },
      ],
    },
    evaluations: fit.evaluations,
    subjects,
    gaussian,
    shrinkage: means ? ofModes?.map((own, k) => ofMeans(own, membersOf(k), means, subjects, estimates.omega)) : ofModes,
  };
}
