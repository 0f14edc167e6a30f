// The formula of each form of covariate effect, as in PsN's scm. The model's code, the numbers that tools compute without
// a model, and the text of reports all come from `formulaOf`.
import type { FittedRelation } from "../../schemas/effect.ts";
import { adjoints } from "../language/derivatives.ts";
import { Graph, type Node } from "../language/graph.ts";
import { Scope } from "../language/lowering.ts";
import { apply, Op } from "../language/operations.ts";
import { binary, call, choice, type Expression, name, number } from "../language/syntax.ts";

type Shape = Pick<FittedRelation, "form" | "centre" | "levels">;

/** The factor at the covariate value `x`. The user's own code has no formula, and is taken to be linear. */
export function formulaOf({ form, levels = [] }: Shape, x: Expression, centre: Expression, theta: Expression[]) {
  if (form === "power") return binary(binary(x, "/", centre), "**", theta[0]);
  const slope = form === "hockey-stick" ? choice(binary(x, "<=", centre), theta[0], theta[1]) : theta[0];
  const change =
    form === "categorical"
      ? levels.reduce((rest, level, k) => choice(binary(x, "==", number(level)), theta[k], rest), number(0))
      : binary(slope, "*", binary(x, "-", centre));
  return form === "exponential" ? call("EXP", change) : binary(number(1), "+", change);
}

function valueAt({ op, value, operands: [a, b = a, c] }: Node, x: number): number {
  if (!a) return op === Op.Input ? x : value;
  return op === Op.Select ? valueAt(valueAt(a, x) ? b : c, x) : apply(op, valueAt(a, x), valueAt(b, x));
}

/** The factor's graph, whose one input besides `theta` is the covariate. */
function factorIn(g: Graph, shape: Shape, theta: readonly Node[]): Node {
  const scope = new Scope(g, { resolve: () => g.input(0), element: () => undefined, unassigned: () => g.zero });
  for (const [k, node] of theta.entries()) scope.variables.set(`${k}`, node);
  const names = theta.map((_, k) => name(`${k}`));
  return scope.evaluate(formulaOf(shape, name("X"), number(shape.centre), names));
}

export function factorOf(relation: FittedRelation): (x: number) => number {
  const g = new Graph();
  const theta = relation.coefficients.map((value) => g.number(value));
  const factor = factorIn(g, relation, theta);
  return (x) => valueAt(factor, x);
}

/** The slope of the factor along each coefficient where all are 0. */
export function basisOf(effect: Shape & { coefficients: readonly unknown[] }): ((x: number) => number)[] {
  const g = new Graph();
  const theta = effect.coefficients.map(() => g.input(0));
  const slopes = adjoints(g, [[factorIn(g, effect, theta), g.one]], theta);
  return g.substitute(slopes, new Map(theta.map((node) => [node, g.zero]))).map((it) => (x) => valueAt(it, x));
}
