// The rates, the volume and the delays of a typical subject, as functions of θ and the data.
import { Tangents } from "../language/derivatives.ts";
import type { Node } from "../language/graph.ts";
import { range } from "../numerics/statistics.ts";
import { CodeGraph, perCode } from "./code-graph.ts";
import { amount, asDifferential } from "./flows.ts";

export interface TypicalKinetics {
  code: CodeGraph;
  /** The amount in the central compartment for each unit of the prediction. */
  volume: Node;
  /** Rate constants, or the slopes of fluxes that are not linear. Without a depot, `absorption` is 0. */
  elimination: Node;
  absorption: Node;
  peripherals: { to: Node; from: Node }[];
  /** Into the central compartment from those that get nothing back. */
  inputs: Node[];
  /** The compartments that are neither dosed, central nor peripheral: their rate of loss and their initial amount. */
  others: { loss: Node; initial: Node }[];
  /** These three have a node for each compartment that sets them. */
  lags: Node[];
  durations: Node[];
  fractions: Node[];
}

/** Without kinetics, everything but `code` is 0 or empty. */
export const typicalKineticsOf = perCode((model): TypicalKinetics => {
  const kinetics = model.kinetics && asDifferential(model.kinetics);
  const { defaultDose: dosed = 0, defaultObservation: observed = 0, compartments = [] } = kinetics ?? {};
  const code = new CodeGraph({ ...model, kinetics }, true);
  const g = code.graph;
  const tangents = new Tangents(g);
  const numbers = range(compartments.length).map((k) => k + 1);
  for (const n of numbers) tangents.coordinate(code.scope.evaluate(amount(n)), n);
  const rate = (from: number, to: number) => tangents.of(code.nodeOf(`DADT(${to})`), from);
  const scaleOf = (n: number) => code.scope.get(`S${n}`) ?? code.scope.get("SC");
  const read = numbers.filter((n) => tangents.of(code.nodeOf("Y"), n) !== g.zero);
  const central = scaleOf(observed) || read.includes(observed) ? observed : (read[0] ?? observed);
  const feeding = numbers.filter((n) => n !== central && rate(n, central) !== g.zero);
  const peripherals = feeding.filter((n) => rate(central, n) !== g.zero);
  const ofDoses = (prefix: string) => numbers.map((n) => code.nodeOf(prefix + n)).filter((it) => it !== g.zero);
  return {
    code,
    volume: kinetics ? (scaleOf(central) ?? g.divide(g.one, tangents.of(code.nodeOf("Y"), central))) : g.zero,
    elimination: g.negate(g.sum([central, ...peripherals].map((n) => rate(central, n)))),
    absorption: dosed === central ? g.zero : g.negate(rate(dosed, dosed)),
    peripherals: peripherals.map((n) => ({ to: rate(central, n), from: rate(n, central) })),
    inputs: feeding.filter((n) => !peripherals.includes(n)).map((n) => rate(n, central)),
    others: numbers
      .filter((n) => n !== dosed && n !== central && !feeding.includes(n))
      .map((n) => ({ loss: g.negate(rate(n, n)), initial: code.nodeOf(`A_0(${n})`) })),
    lags: ofDoses("ALAG"),
    durations: ofDoses("D"),
    fractions: ofDoses("F"),
  };
});
