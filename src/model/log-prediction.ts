// Whether a model predicts logarithms. No field of a control stream says so, but its code shows it: such a prediction
// moves one for one with some logarithm in the code, whatever else is added to it.
import type { Dataset } from "../data/dataset.ts";
import { dependents, Tangents } from "../language/derivatives.ts";
import { type Node, reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import { uncensored } from "./calls.ts";
import { COMPARISONS, CodeGraph, perCode } from "./code-graph.ts";
import type { Model } from "./model.ts";

const BASES = [Math.E, 10, 2];
/** People write 1/ln 10 as 0.434, or divide by 2.303. */
const ROUNDING = 2e-3;

/** The slopes of Y at ε = 0 along those logarithms for which, on some records, they may depend on the data alone. */
const slopesOf = perCode((model) => {
  const code = new CodeGraph(uncensored(model));
  const g = code.graph;
  const y = code.meanOf("Y");
  const nodes = reachable([y]);
  const unknowns = [...code.thetas, ...code.etas, ...code.amounts];
  const ofAmounts = dependents(nodes, code.amounts);
  // In a model with compartments, it is the logarithm of what they hold.
  const logs = nodes.filter((it) => it.op === Op.Log && (ofAmounts.has(it) || !ofAmounts.has(y)));
  const tangents = new Tangents(g);
  for (const [k, log] of logs.entries()) tangents.coordinate(log, k);
  const slopes = logs.flatMap((_, k) => {
    const slope = tangents.of(y, k);
    const own = reachable([slope]);
    // The data may choose a branch without them, as they do between a logarithm and its probability under M3.
    if (dependents(own, unknowns).has(slope) && !own.some((it) => code.columns.has(it))) return [];
    // A test of the prediction itself, such as F > 0, guards the logarithm, and may go either way.
    const guards = own.filter(
      (it) => COMPARISONS.has(it.op) && reachable([it]).some((input) => unknowns.includes(input)),
    );
    return [g.one, g.zero].flatMap((truth) =>
      g.substitute([slope], new Map(guards.map((it): [Node, Node] => [it, truth]))),
    );
  });
  return { code, slopes: [...new Set(slopes)], isSigned: ofAmounts.has(y) };
});

/** The base of the logarithm that any of these records is predicted as; undefined if none is. */
export function logBaseOf(model: Model, dataset: Dataset, records: readonly number[]): number | undefined {
  const { code, slopes, isSigned } = slopesOf(model);
  if (slopes.length === 0) return undefined;
  const flag = code.onRecord(code.nodeOf("F_FLAG"), dataset);
  const readers = slopes.map((node) => [1, 0.37].map((amount) => code.onRecord(node, dataset, amount)));
  const { theta } = model.initial;
  const [otherTheta, otherEta] = [theta.map((value) => 0.83 * value + 0.011), code.etas.map(() => 0.13)];
  for (const record of records)
    for (const [slopeOn, otherOn] of readers) {
      const slope = slopeOn(record, theta);
      const base = BASES.find((it) => Math.abs((isSigned ? slope : Math.abs(slope)) * Math.log(it) - 1) < ROUNDING);
      if (base && !flag(record, theta) && Math.abs(otherOn(record, otherTheta, otherEta) - slope) < 1e-9) return base;
    }
}
