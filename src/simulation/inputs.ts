// Which columns of the data a model reads.
import type { Dataset, View } from "../data/dataset.ts";
import { type Node, reachable } from "../language/graph.ts";
import type { Model } from "../model/model.ts";
import { BYTES_PER_NODE, type Compiler } from "../prediction/compiler.ts";
import type { Trace } from "../prediction/trace.ts";

function inputsIn({ graph, columns, pk, des, error, flag, carried }: Trace) {
  const upstream = (roots: Node[]) => {
    const nodes = new Set(reachable(roots));
    // A variable that is carried from the previous record depends on the columns that set it there.
    for (const { previous, next } of [...carried, ...carried])
      if (nodes.has(previous)) for (const node of reachable([next])) nodes.add(node);
    return [...new Set([...columns.values()].filter(({ node }) => nodes.has(node)).map(({ view }) => view.name))];
  };
  return {
    bytes: BYTES_PER_NODE.graph * graph.size,
    views: [...columns.values()].map(({ view }): View => view),
    /** The columns that decide F_FLAG. */
    ofFlag: upstream([flag]),
    ofKinetics: upstream([...pk.variables.values(), ...des.variables.values()]),
    ofVariable: new Map([...pk.variables, ...error.variables].map(([name, node]) => [name, () => upstream([node])])),
  };
}

export const inputsOf = (model: Model, dataset: Dataset, compiler: Compiler): ReturnType<typeof inputsIn> =>
  compiler.compile("inputs", model, dataset, inputsIn).product;
