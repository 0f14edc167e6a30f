// Statements to a graph. Both branches of an IF are computed, and a selection picks each variable's value.
import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import type { Graph, Node } from "./graph.ts";
import { Op } from "./operations.ts";
import type { BinaryOperator, Expression, Statement } from "./syntax.ts";

/** What code can refer to besides its own variables. */
export interface Environment {
  resolve(reference: Extract<Expression, { kind: "name" | "covariate" | "constant" }>): Node;
  /** THETA(1), SIGMA(1,2) and the like; undefined if there is no such array. */
  element(array: string, indexes: number[], line?: number): Node | undefined;
  /** MPAST: whether this model time has passed. */
  isPast?(modelTime: Node, line?: number): Node;
  /** The value of a variable that no earlier line has set, where `condition` passes over its being `assigned`. */
  unassigned(variable: string, assigned: Node, condition: Node): Node;
}

type Builder = (g: Graph, a: Node, b: Node) => Node;
const direct =
  (op: Op): Builder =>
  (g, ...operands) =>
    g.apply(op, ...operands);

const OPERATORS: Record<BinaryOperator, Builder> = {
  "+": direct(Op.Add),
  "-": direct(Op.Subtract),
  "*": direct(Op.Multiply),
  "/": direct(Op.Divide),
  "**": direct(Op.Power),
  "<": direct(Op.Less),
  "<=": direct(Op.LessOrEqual),
  "==": direct(Op.Equal),
  ">": (g, a, b) => g.apply(Op.Less, b, a),
  ">=": (g, a, b) => g.apply(Op.LessOrEqual, b, a),
  "/=": (g, a, b) => g.subtract(g.one, g.apply(Op.Equal, a, b)),
  and: (g, a, b) => g.select(a, b, g.zero),
  or: (g, a, b) => g.select(a, g.one, b),
};

/** The limits of NONMEM's protected functions: the least positive value, and the greatest exponent. */
const [SMALL, GREATEST_EXPONENT] = [2.8e-103, 100];

const atLeast = (g: Graph, a: Node, b: Node) => g.select(g.apply(Op.Less, a, b), b, a);
const atMost = (g: Graph, a: Node, b: Node) => g.select(g.apply(Op.Less, b, a), b, a);
const log10 = (g: Graph, a: Node) => g.divide(g.apply(Op.Log, a), g.number(Math.LN10));
const nonZero = (g: Graph, a: Node) =>
  g.select(g.apply(Op.Less, g.apply(Op.Abs, a), g.number(SMALL)), g.number(SMALL), a);

const FUNCTIONS: Record<string, [arity: number, build: Builder]> = {
  EXP: [1, direct(Op.Exp)],
  LOG: [1, direct(Op.Log)],
  LOG10: [1, log10],
  SQRT: [1, direct(Op.Sqrt)],
  ABS: [1, direct(Op.Abs)],
  SIN: [1, direct(Op.Sin)],
  COS: [1, direct(Op.Cos)],
  TAN: [1, (g, a) => g.divide(g.apply(Op.Sin, a), g.apply(Op.Cos, a))],
  ACOS: [1, direct(Op.Acos)],
  ASIN: [1, (g, a) => g.subtract(g.number(Math.PI / 2), g.apply(Op.Acos, a))],
  ATAN: [1, direct(Op.Atan)],
  INT: [1, direct(Op.Truncate)],
  PHI: [1, direct(Op.NormalCdf)],
  GAMLN: [1, direct(Op.LogGamma)],
  MISSING: [1, direct(Op.Missing)],
  MIN: [2, atMost],
  MAX: [2, atLeast],
  MOD: [2, (g, a, b) => g.subtract(a, g.multiply(b, g.apply(Op.Truncate, g.divide(a, b))))],
  // The constant branch is chosen after the function, whose derivative is not finite there.
  PLOG: [1, (g, a) => g.select(g.apply(Op.Less, a, g.number(SMALL)), g.number(Math.log(SMALL)), g.apply(Op.Log, a))],
  PLOG10: [1, (g, a) => g.select(g.apply(Op.Less, a, g.number(SMALL)), g.number(Math.log10(SMALL)), log10(g, a))],
  PSQRT: [1, (g, a) => g.select(g.apply(Op.LessOrEqual, a, g.zero), g.zero, g.apply(Op.Sqrt, a))],
  PEXP: [1, (g, a) => g.apply(Op.Exp, atMost(g, a, g.number(GREATEST_EXPONENT)))],
  PHE: [1, (g, a) => atMost(g, a, g.number(GREATEST_EXPONENT))],
  PDZ: [1, (g, a) => g.divide(g.one, nonZero(g, a))],
  PZR: [1, nonZero],
  PNP: [1, (g, a) => atLeast(g, a, g.number(SMALL))],
  PNG: [1, (g, a) => atLeast(g, a, g.zero)],
};

/** DEXP, DLOG and so on are Fortran's double-precision names. */
const functionOf = (name: string) => FUNCTIONS[name] ?? FUNCTIONS[name.replace(/^D/, "")];

export const isFunction = (name: string): boolean => functionOf(name) !== undefined;

export class Scope {
  /** Only what this scope itself assigned. */
  readonly variables = new Map<string, Node>();

  constructor(
    private readonly graph: Graph,
    private readonly environment: Environment,
    private readonly outer?: Scope,
  ) {}

  get(variable: string): Node | undefined {
    return this.variables.get(variable) ?? this.outer?.get(variable);
  }

  run(statements: readonly Statement[]): this {
    for (const statement of statements) {
      if (statement.kind === "assign") {
        this.set(statement.target, this.evaluate(statement.value), statement.line);
        continue;
      }
      const condition = this.evaluate(statement.condition);
      const yes = new Scope(this.graph, this.environment, this).run(statement.yes);
      const no = new Scope(this.graph, this.environment, this).run(statement.no);
      for (const [variable, assigned] of new Map([...no.variables, ...yes.variables])) {
        const value = (branch: Scope) =>
          branch.get(variable) ?? this.environment.unassigned(variable, assigned, condition);
        this.set(variable, this.graph.select(condition, value(yes), value(no)));
      }
    }
    return this;
  }

  evaluate(expression: Expression): Node {
    const g = this.graph;
    switch (expression.kind) {
      case "number":
        return g.number(expression.value);
      case "name":
        return this.get(expression.name) ?? this.environment.resolve(expression);
      case "covariate":
      case "constant":
        return this.environment.resolve(expression);
      case "unary": {
        const operand = this.evaluate(expression.operand);
        return expression.operator === "-" ? g.negate(operand) : g.select(operand, g.zero, g.one);
      }
      case "binary":
        return OPERATORS[expression.operator](g, this.evaluate(expression.left), this.evaluate(expression.right));
      case "choice":
        return g.select(
          this.evaluate(expression.condition),
          this.evaluate(expression.yes),
          this.evaluate(expression.no),
        );
      case "call":
        return this.call(expression);
    }
  }

  private set(variable: string, value: Node, line?: number): void {
    if (value.depth > LIMITS.nesting) {
      const reason = `${variable} is the end of a chain of more than ${LIMITS.nesting} operations`;
      throw new InputError("limit-exceeded", reason, { line });
    }
    this.variables.set(variable, value);
  }

  private call({ name, args, line }: Extract<Expression, { kind: "call" }>): Node {
    const operands = args.map((argument) => this.evaluate(argument));
    const known = functionOf(name);
    if (known) {
      const [arity, build] = known;
      if (operands.length === arity) return build(this.graph, operands[0], operands[1]);
      throw new InputError("invalid-model", `${name} takes ${arity} argument${arity > 1 ? "s" : ""}`, { line });
    }
    const indexes = operands.map((operand) => operand.value);
    if (name === "MPAST" && this.environment.isPast) {
      const modelTime = this.get(`MTIME(${indexes})`);
      if (modelTime) return this.environment.isPast(modelTime, line);
      throw new InputError("invalid-model", `MPAST(${indexes}) needs MTIME(${indexes}) in an earlier line`, { line });
    }
    const found = this.get(`${name}(${indexes})`) ?? this.environment.element(name, indexes, line);
    if (!found) throw new InputError("invalid-model", `Unknown function ${name}`, { line });
    return found;
  }
}
