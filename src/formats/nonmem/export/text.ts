// A model's equations for people to read.
import { type Expression, isLabel, name, number, rewritten } from "../../../language/syntax.ts";
import { asDifferential } from "../../../model/flows.ts";
import type { Model } from "../../../model/model.ts";
import { codeLines, type Dialect } from "./print.ts";

/** With each parameter by its name, and each effect with its centre. An effect's factor is 1 where its covariate is missing. */
export function equationsText(model: Model): string {
  const { compartments = [], equations = [] } = model.kinetics ? asDifferential(model.kinetics) : {};
  const names = compartments.map((it) => it.name);
  const arrays: Record<string, [symbol: string, names: string[]] | undefined> = {
    THETA: ["θ", model.theta.map((it) => it.name)],
    ETA: ["η", model.omega.names],
    EPS: ["ε", model.sigma.names],
    ERR: ["ε", model.sigma.names],
    A: ["A", names],
  };
  const readable = (term: Expression): Expression => {
    if (term.kind === "constant") return number(Number(model.constants[term.index].toPrecision(8)));
    if (term.kind === "choice" && term.condition.kind === "call" && term.condition.name === "MISSING") return term.no;
    if (term.kind !== "call" || term.args[0].kind !== "number") return term;
    const [symbol, own] = arrays[term.name] ?? [];
    const label = own?.[term.args[0].value - 1];
    return label ? name(`${symbol}[${label}]`) : term;
  };
  const dialect: Dialect = {
    operators: { "**": "^", "/=": " ≠ ", "<=": " ≤ ", ">=": " ≥ ", not: "not " },
    special: (term) => (isLabel(term) ? `"${term.label}"` : undefined),
    target: (target) =>
      target.replace(/^(DADT|A_0)\((\d+)\)$/, (_, kind, n) =>
        kind === "DADT" ? `dA[${names[n - 1]}]/dt` : `A[${names[n - 1]}] at the start`,
      ),
  };
  const parts = [model.mixture?.code ?? [], model.pk, equations, model.error].filter(({ length }) => length);
  return parts.map((part) => codeLines(rewritten(part, readable), dialect).join("\n")).join("\n\n");
}
