// What the columns that a control stream reads in $ERROR do to its prediction.
import { InputError } from "../../schemas/input-error.ts";
import { type Node, reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import { assignmentsOf, termsOf } from "../language/syntax.ts";
import { CodeGraph } from "./code-graph.ts";
import type { Model } from "./model.ts";

/** Of the graph, as the columns are set to one value after another. Larger code is judged by its lines alone. */
const MOST_NODES = 50_000;

/** A fault in the code is reported where that is compiled, beside those of the data. */
function unlessFaulty(find: () => string[]): string[] {
  try {
    return find();
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

const namesAmounts = ({ error }: Model): boolean =>
  assignmentsOf(error).some(({ value }) => termsOf(value).some((term) => term.kind === "call" && term.name === "A"));

function analyteColumnsIn(code: CodeGraph): string[] {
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
      // F may stand for any compartment.
      .filter((own) => own.length > 0 && !own.some((amount) => amount === code.scaledAmount));
    return sets.some((own) => sets.some((other) => !own.some((amount) => other.includes(amount))));
  };
  const columns = [...code.columns].filter(([node]) => nodes.includes(node));
  return graph.within(MOST_NODES, () => columns.flatMap(([node, { name }]) => (chooses(node) ? [name] : []))) ?? [];
}

/**
 * The columns with two values at which Y is made from different compartments, such as a parent's and a metabolite's,
 * however the code goes about that. The values tried are the whole numbers that it holds.
 */
export const analyteColumnsOf = (model: Model): string[] =>
  namesAmounts(model) ? unlessFaulty(() => analyteColumnsIn(new CodeGraph(model, true))) : [];

/** Those of these names by which $ERROR chooses nothing but the residual error. */
export function choosingOnlyErrors(model: Model, names: readonly string[]): string[] {
  if (names.length === 0) return [];
  return unlessFaulty(() => {
    const code = new CodeGraph({ ...model, pk: [] });
    const read = reachable([code.meanOf("Y")]).map((node) => code.columns.get(node)?.name);
    return names.filter((name) => !read.includes(name));
  });
}
