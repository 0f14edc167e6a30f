import { compileKernel, type Kernel } from "../../prediction/kernel.ts";
import type { Usage } from "../../prediction/routes.ts";
import type { Split } from "../../prediction/split.ts";

/**
 * The kernel with derivatives along the estimated constants, and along the η too if asked. It takes the η as further
 * constants, so its jets have no second order, but it solves the kinetics as exactly as the jets at a mode do.
 */
export function pointKernels(parts: Split, usage: Usage): (alongEtas: boolean) => Kernel {
  const { inputs, etas, estimated } = parts;
  const flat = { ...parts, etas: [], inputs: inputs.toSpliced(estimated, 0, ...etas) };
  const kernels: Kernel[] = [];
  return (alongEtas) => (kernels[+alongEtas] ??= compileKernel(flat, usage, estimated + +alongEtas * etas.length, 2));
}
