// What each parameter is to the kinetics, found from how the rates, the scale and the doses change with it.
import { Tangents } from "../language/derivatives.ts";
import type { Node } from "../language/graph.ts";
import { range } from "../numerics/statistics.ts";
import { CodeGraph, perCode, sweep } from "./code-graph.ts";
import { amount, asDifferential } from "./flows.ts";
import type { Model } from "./model.ts";
import { THETA_SCALES, thetaScalesOf } from "./scales.ts";

export type Role =
  | "clearance"
  | "volume"
  | "elimination-rate"
  | "absorption-rate"
  | "absorption-time"
  | "peripheral-clearance"
  | "peripheral-volume"
  | "lag"
  | "duration"
  | "bioavailability";

/**
 * For each θ, the quantity that it is proportional to (once transformed back, if `thetaScalesOf` gives it a scale).
 * Undefined for any other θ, such as a covariate's exponent. A factor on a parameter has that parameter's role.
 */
export const rolesOf = perCode((model: Model): (Role | undefined)[] => {
  if (!model.kinetics) return model.theta.map(() => undefined);
  const kinetics = asDifferential(model.kinetics);
  const { defaultDose: dosed, defaultObservation: central, compartments } = kinetics;
  const code = new CodeGraph({ ...model, kinetics }, true);
  const g = code.graph;
  const tangents = new Tangents(g);
  const numbers = range(compartments.length).map((k) => k + 1);
  for (const n of numbers) tangents.coordinate(code.scope.evaluate(amount(n)), n);
  const rate = (from: number, to: number) => tangents.of(code.nodeOf(`DADT(${to})`), from);
  const others = numbers.filter((n) => n !== central);
  const peripherals = others.filter((n) => rate(n, central) !== g.zero && rate(central, n) !== g.zero);
  const elimination = g.sum([central, ...peripherals].map((n) => rate(central, n)));
  const ofDoses = (prefix: string) => numbers.map((n) => code.nodeOf(`${prefix}${n}`));
  const scales = thetaScalesOf(model);

  const volume =
    code.scope.get(`S${central}`) ?? code.scope.get("SC") ?? g.divide(g.one, tangents.of(code.nodeOf("Y"), central));
  const [outward, back] = [peripherals.map((n) => rate(central, n)), peripherals.map((n) => rate(n, central))];
  const absorption = dosed === central ? g.zero : rate(dosed, dosed);

  /** Whether any of `roots` is proportional to this power of the kth θ. */
  const follows = (k: number, power: number, ...roots: Node[]) => {
    const points = [0.3, 0.6].map(scales[k] ? THETA_SCALES[scales[k]].to : Number);
    const isPower = ([low, high]: number[]) => Math.abs(high / low - 2 ** power) < 1e-6;
    return roots.some((root) => sweep(root, code.thetas[k], points).some(isPower));
  };
  const isPerVolume = model.theta.some((_, k) => follows(k, -1, elimination));
  return model.theta.map((_, k) => {
    if (follows(k, 1, ...ofDoses("ALAG"))) return "lag";
    if (follows(k, 1, ...ofDoses("D"))) return "duration";
    if (follows(k, 1, ...ofDoses("F"))) return "bioavailability";
    if (follows(k, 1, volume)) return "volume";
    if (follows(k, 1, elimination)) return isPerVolume ? "clearance" : "elimination-rate";
    if (follows(k, 1, ...outward) && follows(k, 1, ...back)) return "peripheral-clearance";
    if (follows(k, -1, ...back)) return "peripheral-volume";
    return follows(k, 1, absorption) ? "absorption-rate" : follows(k, -1, absorption) ? "absorption-time" : undefined;
  });
});
