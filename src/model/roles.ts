// What each parameter is to the kinetics and the response, found from how the rates, the scale and the doses change with it.
import { dependents } from "../language/derivatives.ts";
import { type Node, reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import { type CodeGraph, perCode, sweep } from "./code-graph.ts";
import type { Model } from "./model.ts";
import { THETA_SCALES, thetaScalesOf } from "./scales.ts";
import { typicalKineticsOf } from "./typical-kinetics.ts";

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
  | "bioavailability"
  /** Of a saturable elimination: its maximal rate, and the concentration that gives half of that. */
  | "capacity"
  | "michaelis-constant"
  /** Of a response. A relative maximum acts on a rate, and the other on the prediction. */
  | "baseline"
  | "maximum"
  | "relative-maximum"
  | "potency"
  | "steepness"
  | "turnover-rate"
  | "equilibration-rate";

/** In each quotient by a sum h + x under `roots`, where only x varies with the amounts or the data: the h and the x. */
function saturationsIn({ amounts, columns }: CodeGraph, roots: Node[]): { half: Node; driver: Node }[] {
  const nodes = reachable(roots);
  const varying = dependents(nodes, amounts.size ? [...amounts] : [...columns.keys()]);
  return nodes.flatMap(({ op, operands: [, sum] }) => {
    if (op !== Op.Divide || sum.op !== Op.Add) return [];
    const [half, driver] = varying.has(sum.operands[0]) ? sum.operands.toReversed() : sum.operands;
    return varying.has(driver) && !varying.has(half) ? [{ half, driver }] : [];
  });
}

const baseOf = (node: Node) => (node.op === Op.Power ? node.operands[0] : node);

/**
 * For each θ, the quantity that it is proportional to (once transformed back, if `thetaScalesOf` gives it a scale).
 * Undefined for any other θ, such as a covariate's exponent. A factor on a parameter has that parameter's role.
 */
export const rolesOf = perCode((model: Model): (Role | undefined)[] => {
  const { code, volume, elimination, absorption, peripherals, inputs, others, ...doses } = typicalKineticsOf(model);
  const g = code.graph;
  const scales = thetaScalesOf(model);
  const [outward, back] = [peripherals.map(({ to }) => to), peripherals.map(({ from }) => from)];
  const without = (nodes: Node[], ...roots: Node[]) => g.substitute(roots, new Map(nodes.map((it) => [it, g.zero])));
  const [y] = without(code.epsilons, code.nodeOf("Y"));
  const slopes = [...code.scope.variables].flatMap(([name, node]) => (name.startsWith("DADT(") ? [node] : []));
  const saturations = saturationsIn(code, [y, ...slopes]);
  const halves = saturations.map(({ half }) => baseOf(half));
  const exponents = saturations.flatMap(({ driver }) => (driver.op === Op.Power ? [driver.operands[1]] : []));

  /** Whether any of `roots` is proportional to this power of the kth θ. */
  const follows = (k: number, power: number, ...roots: Node[]) => {
    const points = [0.3, 0.6].map(scales[k] ? THETA_SCALES[scales[k]].to : Number);
    const isPower = ([low, high]: number[]) => Math.abs(high / low - 2 ** power) < 1e-6;
    return roots.some((root) => sweep(root, code.thetas[k], points).some(isPower));
  };
  const saturating = (roots: Node[]) => reachable(roots).filter((it) => saturations.some(({ half }) => half === it));
  /** Whether the kth θ is a factor of a term that saturates. */
  const scalesSaturation = (k: number, ...roots: Node[]) =>
    !follows(k, 1, ...halves) && saturating(without([code.thetas[k]], ...roots)).length < saturating(roots).length;
  const capacities = code.thetas.filter((_, k) => saturations.length && scalesSaturation(k, elimination));
  const [linear] = without(capacities, elimination);
  const [untreated] = without(
    saturations.map(({ driver }) => driver),
    y,
  );
  const isPerVolume = model.theta.some((_, k) => follows(k, -1, elimination, linear));
  const lossOf = (starts: boolean) => others.filter((it) => (it.initial !== g.zero) === starts).map(({ loss }) => loss);

  return model.theta.map((_, k) => {
    if (follows(k, 1, ...doses.lags)) return "lag";
    if (follows(k, 1, ...doses.durations)) return "duration";
    if (follows(k, 1, ...doses.fractions)) return "bioavailability";
    if (follows(k, 1, volume)) return "volume";
    if (follows(k, 1, ...halves))
      return reachable([elimination]).includes(code.thetas[k]) ? "michaelis-constant" : "potency";
    if (follows(k, 1, ...exponents)) return "steepness";
    if (follows(k, 1, ...outward) && follows(k, 1, ...back)) return "peripheral-clearance";
    if (follows(k, -1, ...back)) return "peripheral-volume";
    if (capacities.includes(code.thetas[k])) return "capacity";
    if (follows(k, 1, elimination, linear)) return isPerVolume ? "clearance" : "elimination-rate";
    if (follows(k, 1, absorption, ...inputs)) return "absorption-rate";
    if (follows(k, -1, absorption)) return "absorption-time";
    if (follows(k, 1, ...others.map(({ initial }) => initial))) return "baseline";
    if (follows(k, 1, ...lossOf(true))) return "turnover-rate";
    if (follows(k, 1, ...lossOf(false))) return "equilibration-rate";
    if (saturations.length === 0) return undefined;
    if (scalesSaturation(k, ...slopes)) return "relative-maximum";
    if (follows(k, 1, untreated)) return "baseline";
    return scalesSaturation(k, y) ? "maximum" : undefined;
  });
});
