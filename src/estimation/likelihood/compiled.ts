// A model compiled for estimation.

import { InputError } from "../../../schemas/input-error.ts";
import { dependents } from "../../language/derivatives.ts";
import { reachable } from "../../language/graph.ts";
import { isFirstOrder } from "../../model/model.ts";
import type { Slot } from "../../model/slots.ts";
import { range } from "../../numerics/statistics.ts";
import { BYTES_PER_NODE } from "../../prediction/compiler.ts";
import { contributionOf, hasLikelihood, loadingsOf } from "../../prediction/contribution.ts";
import { compileKernel, type Kernel } from "../../prediction/kernel.ts";
import { onsetsOf } from "../../prediction/onsets.ts";
import { compileSetup, type SetupPrograms } from "../../prediction/setup.ts";
import { split } from "../../prediction/split.ts";
import type { Trace } from "../../prediction/trace.ts";
import { pointKernels } from "../sampling/point-kernels.ts";
import { compileDelays, type DelayKernel } from "./delays.ts";
import { etaDistributionOf } from "./eta-distribution.ts";

export interface Compiled {
  /** Whether the objective takes the exact curvature at the mode, in place of its expected value. */
  isLaplace: boolean;
  /** Whether some observation may be given by its likelihood. */
  hasLikelihood: boolean;
  /** What is taken at η = 0 and not at the mode: nothing, the residual variance, or the whole linearised model. */
  atZero: "nothing" | "variance" | "model";
  /** The relative error of a prediction. */
  noise: number;
  /** How many further jets each observation has, if residuals are correlated; see `Groups`. */
  loadings: number;
  /** The same for FO with interaction; see `Interaction`. */
  interacting: number;
  slots: Slot[];
  /** For each free parameter, whether the objective depends on it. */
  isUsed: boolean[];
  /** Which of the model's η have a variance. */
  activeEtas: number[];
  /** Outside the blocks of Ω its factor is 0: before `starts` in each row, and from `ends` on in each column. */
  starts: Int32Array;
  ends: Int32Array;
  /** The η, and the estimated constants of the individual part. */
  directions: number;
  /** Those along which an observation can have derivatives, at each level of `Onsets`. */
  acting: Int32Array[];
  /**
   * Its values are the constants, then each η's shift, each η's mean, the square factor of Ω, and the offset.
   * Its weights are the same, without the constants that are not estimated.
   */
  setup: SetupPrograms;
  /** Jets of the prediction and its variance: along the η alone for the search of a mode, and along all directions. */
  inner: Kernel;
  full: Kernel;
  /**
   * For the points of a sample. It is compiled when it is first asked for, and so holds on to the whole graph, which is
   * many times larger than all the rest. Only the exact method has it.
   */
  pointKernel?(alongEtas: boolean): Kernel;
  /** Whether the inner jets are of first order only, and solved loosely: for an ODE or many η that is many times cheaper. */
  isRough: boolean;
  /** The lags and durations, if one of them depends on η. FO is linear in η, and has no kinks. */
  delays?: DelayKernel;
  /** Roughly, of the kernels. */
  bytes: number;
}

/** From so many η on, second derivatives cost more than the steps that they save in the search for a mode. */
const MANY_ETAS = 12;

export function compileForEstimation(trace: Trace): Compiled {
  const { graph, slots, model } = trace;
  const free = trace.parameters.filter((_, k) => slots[k].free);
  const [mean, variance] = contributionOf(trace);
  const refuse = (reason: string): never => {
    throw new InputError("invalid-model", reason, { pointer: "/model" });
  };
  if (variance === graph.zero) refuse("Y has no residual error");
  const isLaplace = model.method.startsWith("laplace") && trace.activeEtas.length > 0;
  if (hasLikelihood(trace) && trace.activeEtas.length > 0 && !isLaplace && model.method !== "exact")
    refuse(
      'A likelihood in place of a prediction, like YLO and YUP, needs the Laplace method: add LAPLACE, or set options.method to "laplace" or "exact"',
    );
  const loadings = trace.usage.hasGroups ? loadingsOf(trace) : [];
  const interacting = model.method === "foi" && trace.activeEtas.length > 0 ? loadingsOf(trace) : [];
  if (loadings.length && interacting.length)
    throw new InputError("unsupported", "FO with INTERACTION is not supported together with L2", { pointer: "/model" });
  const parts = split(trace, [mean, variance, ...loadings, ...interacting], free);
  if (parts.records.some(({ source }) => typeof source === "object" && "epsilon" in source))
    refuse("A value that holds an ε cannot be carried to a later record");
  const etaDistribution = etaDistributionOf(trace);
  const shared = [...parts.shifts, ...etaDistribution.mean, ...etaDistribution.factor.flat(), etaDistribution.offset];
  const etas = parts.etas.length;
  const directions = etas + parts.estimated;
  // Whitening mixes the observations of a group.
  const onsets = loadings.length + interacting.length ? undefined : onsetsOf(parts);
  const full = compileKernel(parts, trace.usage, directions, directions ? 2 : 0, onsets);
  const isRough =
    (full.kinetics?.kind === "ode" ? etas > 0 : etas >= MANY_ETAS) && !hasLikelihood(trace) && loadings.length === 0;
  // A variance that is free of η makes FOCE the same as FOCE-I, which is cheaper.
  const etaInputs = trace.ofActiveEtas(trace.random.omega);
  const moving = [...etaInputs, ...trace.amounts, ...trace.carried.map(({ previous }) => previous)];
  const interacts = [variance, ...loadings].some((node) => dependents(reachable([node]), moving).has(node));
  const freezes = interacts && (model.method === "foce" || model.method === "laplace-no-interaction");
  const weighted = [...parts.given.slice(0, parts.estimated), ...shared];
  const setup = compileSetup(trace, [...parts.given, ...shared], weighted, free);
  const starts = Int32Array.from(etaDistribution.factor, (row, a) =>
    row.findIndex((node, b) => b === a || node !== graph.zero),
  );
  return {
    starts,
    ends: starts.map((_, b) => starts.findLastIndex((start) => start <= b) + 1),
    isLaplace,
    hasLikelihood: hasLikelihood(trace),
    loadings: loadings.length,
    interacting: interacting.length,
    atZero: etas === 0 ? "nothing" : isFirstOrder(model) ? "model" : freezes ? "variance" : "nothing",
    noise: full.kinetics?.kind === "ode" ? full.kinetics.tolerance : 0,
    slots,
    activeEtas: trace.activeEtas,
    directions,
    acting: range(1 + (onsets?.top ?? 0)).map((level) =>
      Int32Array.from(range(directions).filter((e) => (onsets?.levels[e] ?? 0) <= level)),
    ),
    setup,
    isUsed: setup.isUsed,
    isRough,
    inner: directions === etas && !isRough ? full : compileKernel(parts, trace.usage, etas, isRough ? 1 : 2, onsets),
    full,
    delays: isFirstOrder(model) ? undefined : compileDelays(parts, trace.usage, directions),
    pointKernel: model.method === "exact" ? pointKernels(parts, trace.usage) : undefined,
    bytes: parts.graph.size * (BYTES_PER_NODE.programs + (model.method === "exact" ? BYTES_PER_NODE.graph : 0)),
  };
}
