// A model's equations for people to read.
import { type Expression, isLabel, name, number, rewritten, type Statement } from "../../language/syntax.ts";
import { equationsOf, firstOrder } from "../flows.ts";
import { compartmentCount, type Kinetics, type Mammillary, type Model } from "../model.ts";
import { codeLines, type Dialect } from "./print.ts";

function mammillaryEquations(kinetics: Mammillary): Statement[] {
  const { absorption, elimination, peripherals } = kinetics;
  const central = absorption ? 2 : 1;
  const flows = [
    ...(absorption ? [firstOrder(1, central, absorption)] : []),
    firstOrder(central, 0, elimination),
    ...peripherals.flatMap(({ to, from }, k) => [
      firstOrder(central, central + k + 1, to),
      firstOrder(central + k + 1, central, from),
    ]),
  ];
  return equationsOf(flows, compartmentCount(kinetics));
}

function kineticsCode(kinetics: Kinetics): { names: string[]; equations: Statement[] } {
  if (kinetics.kind === "differential")
    return { names: kinetics.compartments.map((it) => it.name), equations: kinetics.equations };
  const names = [
    ...(kinetics.absorption ? ["DEPOT"] : []),
    "CENTRAL",
    ...kinetics.peripherals.map((_, k) => `PERIPHERAL${k + 1}`),
  ];
  return { names, equations: mammillaryEquations(kinetics) };
}

/** With each parameter by its name, and each effect with its centre. An effect's factor is 1 where its covariate is missing. */
export function equationsText(model: Model): string {
  const { names, equations } = model.kinetics ? kineticsCode(model.kinetics) : { names: [], equations: [] };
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
  const parts = [model.pk, equations, model.error].filter(({ length }) => length);
  return parts.map((part) => codeLines(rewritten(part, readable), dialect).join("\n")).join("\n\n");
}
