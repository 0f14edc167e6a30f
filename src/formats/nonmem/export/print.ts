// Code as text.
import { type BinaryOperator, EXIT, type Expression, type Statement } from "../../../language/syntax.ts";

export interface Dialect {
  /** With the blanks around them. */
  operators: Partial<Record<BinaryOperator | "not", string>>;
  /** The text of a term, where it is not the usual one. */
  special?(term: Expression): string | undefined;
  target?(name: string): string;
}

const [OR, AND, NOT, COMPARISON, SUM, PRODUCT, POWER, ATOM] = [1, 2, 3, 4, 5, 6, 7, 8];
const PRECEDENCE: Partial<Record<BinaryOperator, number>> = {
  or: OR,
  and: AND,
  "+": SUM,
  "-": SUM,
  "*": PRODUCT,
  "/": PRODUCT,
  "**": POWER,
};

/** The shortest digits that give the same number back. */
export function numberText(value: number): string {
  return Number.isFinite(value) ? String(value).toUpperCase().replace("E+", "E") : `${value < 0 ? "-" : ""}1E999`;
}

export const isCondition = (term: Expression): boolean => precedenceOf(term) <= COMPARISON;

function precedenceOf(term: Expression): number {
  if (term.kind === "binary") return PRECEDENCE[term.operator] ?? COMPARISON;
  if (term.kind === "unary") return term.operator === "not" ? NOT : SUM;
  return term.kind === "number" && term.value < 0 && term.label === undefined ? SUM : ATOM;
}

export function expressionText(term: Expression, dialect: Dialect): string {
  const text = (operand: Expression, least = 0) => {
    const inner = expressionText(operand, dialect);
    return precedenceOf(operand) < least ? `(${inner})` : inner;
  };
  const special = dialect.special?.(term);
  if (special !== undefined) return special;
  switch (term.kind) {
    case "number":
      return numberText(term.value);
    case "name":
    case "covariate":
      return term.name;
    case "constant":
      throw new Error("Constants get their values before code is printed");
    case "call":
      return `${term.name}(${term.args.map((argument) => text(argument))})`;
    case "choice":
      return `(${text(term.yes)} if ${text(term.condition)}, else ${text(term.no)})`;
    case "unary":
      return term.operator === "-"
        ? `-${text(term.operand, POWER)}`
        : `${dialect.operators.not}${text(term.operand, ATOM)}`;
    case "binary": {
      const { operator, left, right } = term;
      const own = precedenceOf(term);
      // The brackets keep the order of the operations, and so every digit of the result.
      const isChain = own === SUM || own === PRODUCT || own <= AND;
      return `${text(left, isChain ? own : own + 1)}${dialect.operators[operator] ?? ` ${operator} `}${text(right, own + 1)}`;
    }
  }
}

export function codeLines(statements: readonly Statement[], dialect: Dialect): string[] {
  const indented = (own: readonly Statement[]) => codeLines(own, dialect).map((line) => `  ${line}`);
  return statements.flatMap((it) => {
    if (it.kind === "assign" && it.target === EXIT) return [`EXIT ${expressionText(it.value, dialect)} 1`];
    if (it.kind === "assign")
      return [`${dialect.target?.(it.target) ?? it.target} = ${expressionText(it.value, dialect)}`];
    const test = `IF (${expressionText(it.condition, dialect)})`;
    if (it.no.length === 0 && it.yes.length === 1 && it.yes[0].kind === "assign")
      return [`${test} ${codeLines(it.yes, dialect)}`];
    return [`${test} THEN`, ...indented(it.yes), ...(it.no.length ? ["ELSE", ...indented(it.no)] : []), "ENDIF"];
  });
}
