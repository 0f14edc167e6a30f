// The job `vpc`: a visual predictive check, and NPDE.

import type { Estimates } from "../../../schemas/common.ts";
import type { Inline } from "../../../schemas/fit.ts";
import { InputError } from "../../../schemas/input-error.ts";
import type { VpcRequest, VpcResult } from "../../../schemas/vpc.ts";
import { clamp, finiteOrNull, median, nearestRankQuantile, range, sorted } from "../../numerics/statistics.ts";
import { MAX_DECORRELATED } from "../../numerics/whitening.ts";
import { EtaDraws } from "../../simulation/eta-draws.ts";
import { Simulator } from "../../simulation/observations.ts";
import { fitTask } from "../../workflow/fit-task.ts";
import { ask, type Job } from "../../workflow/procedure.ts";
import { type Batch, batches, type TaskKind, type Turns, taskOf } from "../../workflow/task.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { Examination } from "../fit/examination.ts";
import { settled } from "./choices.ts";
import { abscissaOf, Layout, membersOf, stratified } from "./layout.ts";
import { npdeBatches, npdeOf, npdeResult, SIMULATIONS } from "./npde.ts";
import { checkLimit, type Observed, observedOf } from "./observed.ts";
import { classify, splitStrata } from "./subpopulations.ts";

const RECORDS_PER_TASK = 200_000;
/** Samples times bins times statistics, which the coordinator holds at once. */
export const MAX_VPC_STATISTICS = 2_000_000;
/** A fit takes about as long as this many simulations. */
const SIMULATIONS_PER_FIT = 50;

interface At {
  estimates: Estimates;
}

/** What the result says about the data. */
function describe({ dv, limits }: Observed, layout: Layout, { samples }: VpcRequest, classes?: Int8Array) {
  if (samples * layout.size > MAX_VPC_STATISTICS) {
    const reason = `${samples} samples of ${layout.size} statistics are over ${MAX_VPC_STATISTICS}; take fewer samples, strata or bins`;
    throw new InputError("limit-exceeded", reason, { pointer: "/samples" });
  }
  const strata = layout.strata.map(({ label, bins: shared }) => {
    const bins = shared.map((bin) => ({ ...bin, members: membersOf(bin, classes) }));
    const all = bins.flatMap(({ members }) => members);
    const quantified = all.filter((k) => dv[k] > -Infinity);
    return {
      label,
      isCensored: all.some((k) => limits[k] > -Infinity),
      lloq: all.every((k) => limits[k] === limits[all[0]]) ? finiteOrNull(limits[all[0]]) : null,
      bins: bins.map(({ from, to, members }) => ({
        from,
        to,
        x: median(members.map((k) => layout.x[k])),
        observations: members.length,
      })),
      points: { x: quantified.map((k) => layout.x[k]), y: quantified.map((k) => layout.corrected(dv[k], k)) },
    };
  });
  return { strata, observed: layout.statistics(dv, classes), pred: layout.pred, warnings: layout.warnings };
}

function compare(
  { strata, observed }: ReturnType<typeof describe>,
  simulated: Float64Array[],
  { percentiles, confidence }: VpcRequest,
): VpcResult["strata"] {
  let next = 0;
  const compared = () => {
    const at = next++;
    const values = sorted(simulated.map((statistics) => statistics[at]).filter((value) => !Number.isNaN(value)));
    const [lower, median, upper] = [(1 - confidence) / 2, 0.5, (1 + confidence) / 2].map((p) =>
      finiteOrNull(nearestRankQuantile(values, p)),
    );
    return { observed: finiteOrNull(observed[at]), lower, median, upper };
  };
  const all = strata.map(({ isCensored, ...stratum }) => ({
    ...stratum,
    bins: stratum.bins.map((bin) => {
      const own = range(percentiles.length + 1).map(compared);
      return { ...bin, percentiles: own.slice(0, -1), belowLimit: isCensored ? own.at(-1) : undefined };
    }),
  }));
  // A subpopulation may have no observation in a bin.
  return all
    .map((stratum) => ({ ...stratum, bins: stratum.bins.filter(({ observations }) => observations > 0) }))
    .filter(({ bins }) => bins.length > 0);
}

export function openVpc(given: Inline<VpcRequest>): Job<VpcResult, Workspace> {
  const examination = new Examination(given, { tables: true, ...(given.fit && { estimate: false }) });
  const { dataset, compiler } = examination;
  const { request, reasons, dataset: labelled } = settled(given, examination.model, dataset);
  const { samples, seed, x, stratify, predictionCorrected, log, percentiles, confidence } = request;
  // All tasks of a job have the same estimates.
  let observed: Observed | undefined;
  let layout: Layout | undefined;
  const observedAt = ({ estimates }: At) =>
    (observed ??= observedOf({ ...examination.model, initial: estimates }, dataset, request, compiler));
  const layoutAt = (at: At) => (layout ??= new Layout(observedAt(at), labelled, request, compiler));

  const { columns, names } = splitStrata(examination.model, request.stratify);
  const classesAt = ({ estimates }: At, dv: Float64Array) =>
    names && classify({ ...examination.model, initial: estimates }, dataset, dv, compiler);

  const layOut = taskOf("lay-out", (at: At) => ({
    result: describe(observedAt(at), layoutAt(at), request, classesAt(at, dataset.dv)),
  }));
  const simulate: TaskKind<unknown, Batch & At, Float64Array[], Turns<Float64Array>> = {
    name: "simulate",
    run(_, task, budget, from) {
      const { model, dataset, limits } = observedAt(task);
      const simulator = new Simulator(model, dataset, compiler, dataset.observed);
      return budget.inTurn(task, from, (replicate) => {
        const { dv } = simulator.draw({ seed, replicate });
        const classes = classesAt(task, dv);
        for (let k = 0; k < dv.length; k++) if (dv[k] < limits[k]) dv[k] = -Infinity;
        return { result: layoutAt(task).statistics(dv, classes) };
      });
    },
    fits: ({ count }) => count / SIMULATIONS_PER_FIT,
  };
  const normalise: TaskKind<unknown, Batch & At, number[], Turns<Float64Array>> = {
    name: "npde",
    run: (_, task, budget, from) => npdeOf(observedAt(task), task, examination, budget, from),
    fits: ({ count }) => (npdeFits * count) / dataset.subjects,
  };
  const npdeFits = request.npde ? SIMULATIONS / SIMULATIONS_PER_FIT : 0;
  return {
    fits: 2 + Math.round(samples / SIMULATIONS_PER_FIT + npdeFits),
    context: examination.workspace,
    tasks: [fitTask, layOut, simulate, normalise],
    *plan() {
      checkLimit(dataset, request.lloq);
      stratified(labelled, columns);
      abscissaOf(labelled, x);
      const { fit, report } = yield* examination.fit();
      const at = (batch: Batch) => ({ ...batch, estimates: fit.estimates });
      const [described] = yield* ask(layOut, [{ estimates: fit.estimates }]);
      const size = clamp(Math.round(RECORDS_PER_TASK / dataset.table.size), 1, 250);
      const simulated = yield* ask(simulate, batches(samples, size).map(at));
      const strata = compare(described, simulated.flat(), request);
      const groups = npdeBatches(dataset);
      const npde = request.npde
        ? npdeResult(dataset, groups, yield* ask(normalise, groups.map(at)), described.pred)
        : undefined;
      const warnings = [...described.warnings, ...EtaDraws.warnings(examination.model, fit.estimates, dataset)];
      if (npde && range(dataset.subjects).some((subject) => dataset.observationsOf(subject) > MAX_DECORRELATED))
        warnings.push(`Subjects with over ${MAX_DECORRELATED} observations have no NPDE.`);
      const chosen = { x, stratify, predictionCorrected, log, reasons };
      return { fit: report, ...chosen, percentiles, confidence, samples, strata, npde, warnings };
    },
  };
}
