// A model compiled for estimation.
import { InputError } from "../../schemas/input-error.ts";
import type { EstimationMethod } from "../../schemas/model.ts";
import { dependents } from "../language/derivatives.ts";
import { reachable } from "../language/graph.ts";
import type { Slot } from "../model/slots.ts";
import { compileKernel, type Kernel } from "../prediction/kernel.ts";
import { compileSetup, type SetupPrograms } from "../prediction/setup.ts";
import { split } from "../prediction/split.ts";
import type { Trace } from "../prediction/trace.ts";
import { priorOf } from "./prior.ts";

export interface Compiled {
  method: EstimationMethod;
  slots: Slot[];
  /** Which of the model's η have a variance. */
  activeEtas: number[];
  /** The η, and the estimated constants of the individual part. */
  directions: number;
  /**
   * Its values are the constants, then each η's shift, each η's mean, the square factor of Ω, and the offset.
   * Its weights are the same, without the constants that are not estimated.
   */
  setup: SetupPrograms;
  /** Jets of the prediction and its variance: along the η alone for the search of a mode, and along all directions. */
  inner: Kernel;
  full: Kernel;
}

export function compileForEstimation(trace: Trace): Compiled {
  const { graph, slots, model } = trace;
  const free = trace.parameters.filter((_, k) => slots[k].free);
  if (model.method.startsWith("laplace")) throw new InputError("unsupported", "The Laplace method is not supported");
  const [mean, variance] = trace.moments();
  if (variance === graph.zero) throw new InputError("invalid-model", "Y has no residual error", { pointer: "/model" });
  const parts = split(trace, [mean, variance], free);
  const prior = priorOf(trace);
  const shared = [...parts.shifts, ...prior.mean, ...prior.factor.flat(), prior.offset];
  const etas = parts.etas.length;
  const directions = etas + parts.estimated;
  const inner = compileKernel(parts, trace.usage, etas);
  // A variance that is free of η makes FOCE the same as FOCE-I, which is cheaper.
  const etaInputs = trace.ofActiveEtas(trace.random.omega);
  const interacts = dependents(reachable([variance]), [...etaInputs, ...trace.amounts]).has(variance);
  return {
    method: model.method === "foce" && !interacts ? "focei" : model.method,
    slots,
    activeEtas: trace.activeEtas,
    directions,
    setup: compileSetup(
      trace,
      [...parts.given, ...shared],
      [...parts.given.slice(0, parts.estimated), ...shared],
      free,
    ),
    inner,
    full: directions === etas ? inner : compileKernel(parts, trace.usage, directions),
  };
}
