// The value of an expression that holds only numbers and variables with known values, as loops and indexes need it.
import type { BinaryOperator, Expression } from "./syntax.ts";

const OPERATIONS: Record<Exclude<BinaryOperator, "and" | "or">, (a: number, b: number) => number | boolean> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "**": (a, b) => a ** b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "==": (a, b) => a === b,
  "/=": (a, b) => a !== b,
};

/** A condition gives 1 or 0. Undefined if the value hangs on anything that is not `known`. */
export function constantOf(term: Expression, known: ReadonlyMap<string, number>): number | undefined {
  if (term.kind === "number") return term.label === undefined ? term.value : undefined;
  if (term.kind === "name") return known.get(term.name);
  if (term.kind === "unary") {
    const operand = constantOf(term.operand, known);
    return operand === undefined ? undefined : term.operator === "-" ? -operand : +!operand;
  }
  if (term.kind !== "binary") return undefined;
  const [a, b] = [constantOf(term.left, known), constantOf(term.right, known)];
  if (term.operator === "and" || term.operator === "or") {
    const decisive = +(term.operator === "or");
    if ([a, b].some((side) => side !== undefined && +!!side === decisive)) return decisive;
    return a === undefined || b === undefined ? undefined : 1 - decisive;
  }
  return a === undefined || b === undefined ? undefined : +OPERATIONS[term.operator](a, b);
}
