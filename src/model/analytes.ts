// Which columns decide what it is that a model predicts.
import { InputError } from "../../schemas/input-error.ts";
import { type Node, reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import { assignmentsOf, termsOf } from "../language/syntax.ts";
import { CodeGraph } from "./code-graph.ts";
import type { Model } from "./model.ts";

/** Of the graph, as the columns are set to one value after another. Larger code is judged by its lines alone. */
const MOST_NODES = 50_000;

const namesAmounts = ({ error }: Model): boolean =>
  assignmentsOf(error).some(({ value }) => termsOf(value).some((term) => term.kind === "call" && term.name === "A"));

/**
 * The columns with two values at which Y is made from different compartments, such as a parent's and a metabolite's,
 * however the code goes about that. The values tried are the whole numbers that it holds.
 */
export function analyteColumnsOf(model: Model): string[] {
  try {
    return namesAmounts(model) ? choosersIn(new CodeGraph(model, true)) : [];
  } catch (error) {
    // A fault in the code is reported where that is compiled, beside those of the data.
    if (error instanceof InputError) return [];
    throw error;
  }
}

function choosersIn(code: CodeGraph): string[] {
  const { graph } = code;
  const y = code.meanOf("Y");
  const amountsOf = (root: Node) => reachable([root]).filter((node) => code.amounts.has(node));
  if (amountsOf(y).length < 2) return [];
  const nodes = reachable([y]);
  const whole = nodes.filter(({ op, value }) => op === Op.Number && Number.isInteger(value)).map(({ value }) => value);
  const values = [...new Set([0, 1, 2, ...whole])];
  const chooses = (column: Node) => {
    const sets = values
      .map((value) => amountsOf(graph.substitute([y], new Map([[column, graph.number(value)]]))[0]))
      .filter(({ length }) => length > 0);
    return sets.some((own) => sets.some((other) => !own.some((amount) => other.includes(amount))));
  };
  const columns = [...code.columns].filter(([node]) => nodes.includes(node));
  return graph.within(MOST_NODES, () => columns.flatMap(([node, { name }]) => (chooses(node) ? [name] : []))) ?? [];
}
