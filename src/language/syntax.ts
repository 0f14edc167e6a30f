export type BinaryOperator = "+" | "-" | "*" | "/" | "**" | "<" | "<=" | ">" | ">=" | "==" | "/=" | "and" | "or";

export type Expression =
  | { kind: "number"; value: number }
  /** A variable, or else a data column. */
  | { kind: "name"; name: string; line?: number }
  /** A function, or an element such as THETA(1) or A(2). */
  | { kind: "call"; name: string; args: Expression[]; line?: number }
  | { kind: "unary"; operator: "-" | "not"; operand: Expression }
  | { kind: "binary"; operator: BinaryOperator; left: Expression; right: Expression }
  /** The kinds below are generated, never parsed. A covariate is a column whose missing values stay missing. */
  | { kind: "covariate"; name: string; baseline?: boolean }
  /** A number that is given at run time, so that models which differ only there share their compiled form. */
  | { kind: "constant"; index: number }
  | { kind: "choice"; condition: Expression; yes: Expression; no: Expression };

export type Statement =
  | { kind: "assign"; target: string; value: Expression; line?: number }
  | { kind: "if"; condition: Expression; yes: Statement[]; no: Statement[] };

export const number = (value: number): Expression => ({ kind: "number", value });
export const name = (text: string): Expression => ({ kind: "name", name: text });
export const call = (callee: string, ...args: Expression[]): Expression => ({ kind: "call", name: callee, args });
export const assign = (target: string, value: Expression): Statement => ({ kind: "assign", target, value });

/** THETA(index + 1) and the like: code counts from 1. */
export const element = (array: "THETA" | "ETA" | "EPS", index: number): Expression => call(array, number(index + 1));

export function binary(left: Expression, operator: BinaryOperator, right: Expression): Expression {
  return { kind: "binary", operator, left, right };
}

export function choice(condition: Expression, yes: Expression, no: Expression): Expression {
  return { kind: "choice", condition, yes, no };
}

function operandsOf(expression: Expression): Expression[] {
  switch (expression.kind) {
    case "call":
      return expression.args;
    case "unary":
      return [expression.operand];
    case "binary":
      return [expression.left, expression.right];
    case "choice":
      return [expression.condition, expression.yes, expression.no];
    default:
      return [];
  }
}

export function termsOf(expression: Expression): Expression[] {
  return [expression, ...operandsOf(expression).flatMap(termsOf)];
}

/** Every assignment, in the order of the text, whatever IF it stands in. */
export function assignmentsOf(statements: readonly Statement[]): Extract<Statement, { kind: "assign" }>[] {
  return statements.flatMap((it) => (it.kind === "assign" ? [it] : assignmentsOf([...it.yes, ...it.no])));
}
