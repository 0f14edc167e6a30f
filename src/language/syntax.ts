export type BinaryOperator = "+" | "-" | "*" | "/" | "**" | "<" | "<=" | ">" | ">=" | "==" | "/=" | "and" | "or";

export type Expression =
  /** With a label, it stands for the code that this text has in a column of the data. */
  | { kind: "number"; value: number; label?: string }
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

/** An EXIT statement sets this variable, which no code can spell, to its return code. */
export const EXIT = "exit";

export const number = (value: number): Expression => ({ kind: "number", value });
export const label = (text: string): Expression => ({ kind: "number", value: Number.NaN, label: text });
export const name = (text: string): Expression => ({ kind: "name", name: text });
export const call = (callee: string, ...args: Expression[]): Expression => ({ kind: "call", name: callee, args });
export const assign = (target: string, value: Expression): Statement => ({ kind: "assign", target, value });

export function when(condition: Expression, yes: Statement[], no: Statement[] = []): Statement {
  return { kind: "if", condition, yes, no };
}

export const isLabel = (term: Expression): term is { kind: "number"; value: number; label: string } =>
  term.kind === "number" && term.label !== undefined;

/** THETA(index + 1) and the like: code counts from 1. */
export const element = (array: "THETA" | "ETA" | "EPS", index: number): Expression => call(array, number(index + 1));

export function binary(left: Expression, operator: BinaryOperator, right: Expression): Expression {
  return { kind: "binary", operator, left, right };
}

export function choice(condition: Expression, yes: Expression, no: Expression): Expression {
  return { kind: "choice", condition, yes, no };
}

export function operandsOf(expression: Expression): Expression[] {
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
  const terms: Expression[] = [];
  const visit = (term: Expression) => {
    terms.push(term);
    operandsOf(term).forEach(visit);
  };
  visit(expression);
  return terms;
}

export function mapOperands(term: Expression, change: (operand: Expression) => Expression): Expression {
  switch (term.kind) {
    case "call":
      return { ...term, args: term.args.map(change) };
    case "unary":
      return { ...term, operand: change(term.operand) };
    case "binary":
      return binary(change(term.left), term.operator, change(term.right));
    case "choice":
      return choice(change(term.condition), change(term.yes), change(term.no));
    default:
      return term;
  }
}

/** Applies `change` to every term, its operands first. */
function mapTerms(term: Expression, change: (term: Expression) => Expression): Expression {
  return change(mapOperands(term, (operand) => mapTerms(operand, change)));
}

export function rewritten(
  statements: readonly Statement[],
  change: (term: Expression) => Expression,
  rename = (target: string) => target,
): Statement[] {
  return statements.map((it) =>
    it.kind === "assign"
      ? { ...it, target: rename(it.target), value: mapTerms(it.value, change) }
      : when(mapTerms(it.condition, change), rewritten(it.yes, change, rename), rewritten(it.no, change, rename)),
  );
}

/** Every condition and every assigned value, in the order of the text. */
export function expressionsOf(statements: readonly Statement[]): Expression[] {
  return statements.flatMap((it) =>
    it.kind === "assign" ? [it.value] : [it.condition, ...expressionsOf([...it.yes, ...it.no])],
  );
}

type Assignment = Extract<Statement, { kind: "assign" }>;

/** Every assignment, in the order of the text, whatever IF it stands in. */
export function assignmentsOf(statements: readonly Statement[]): Assignment[] {
  const assignments: Assignment[] = [];
  const visit = (it: Statement) => {
    if (it.kind === "assign") assignments.push(it);
    else for (const branch of [it.yes, it.no]) branch.forEach(visit);
  };
  statements.forEach(visit);
  return assignments;
}

export const targetsOf = (statements: readonly Statement[]): Set<string> =>
  new Set(assignmentsOf(statements).map(({ target }) => target));

/** The variables and columns that code reads. */
export function namesIn(statements: readonly Statement[]): Set<string> {
  const terms = expressionsOf(statements).flatMap(termsOf);
  return new Set(terms.flatMap((term) => (term.kind === "name" || term.kind === "covariate" ? [term.name] : [])));
}

/** The names that code may read before it has set them. */
export function inputsOf(
  statements: readonly Statement[],
  set = new Set<string>(),
  inputs = new Set<string>(),
): Set<string> {
  for (const it of statements) {
    for (const term of termsOf(it.kind === "assign" ? it.value : it.condition)) {
      if (term.kind === "name" && !set.has(term.name)) inputs.add(term.name);
    }
    if (it.kind === "assign") {
      set.add(it.target);
      continue;
    }
    // What a branch sets is taken back after it, unless the other sets it too.
    const [yes, no] = [it.yes, it.no].map((branch) => {
      const own = [...targetsOf(branch)].filter((target) => !set.has(target));
      inputsOf(branch, set, inputs);
      return new Set(own.filter((target) => set.delete(target)));
    });
    for (const target of yes) if (no.has(target)) set.add(target);
  }
  return inputs;
}
