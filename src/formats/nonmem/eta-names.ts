// The names of a control stream's η, from the variables that they enter.
import { assignmentsOf, type Expression, type Statement, termsOf } from "../../language/syntax.ts";
import type { Model } from "../../model/model.ts";
import { parametersOfEtas } from "../../model/scales.ts";

/** The variable that each η first enters. */
export function firstTargets(statements: readonly Statement[]): Map<number, string> {
  const targets = new Map<number, string>();
  const indexOf = (term: Expression) =>
    term.kind === "call" && term.name === "ETA" && term.args[0].kind === "number" ? term.args[0].value - 1 : -1;
  for (const { target, value } of assignmentsOf(statements)) {
    for (const index of termsOf(value).map(indexOf)) if (!targets.has(index)) targets.set(index, target);
  }
  return targets;
}

/** The η of blocks that are the SAME, and that all act on one parameter, are its occasions: CL_OCC1, CL_OCC2 and so on. */
export function withOccasionNames(model: Model): Model {
  const { blocks } = model.omega;
  const names = [...model.omega.names];
  blocks.forEach((first, index) => {
    const occasions = [first, ...blocks.filter(({ sameAs }) => sameAs === index)];
    if (occasions.length === 1) return;
    for (const row of first.members.keys()) {
      const etas = occasions.map(({ members }) => members[row]);
      const [parameter, ...others] = new Set(etas.flatMap((eta) => parametersOfEtas(model)[eta] ?? []));
      const wanted = etas.map((_, k) => `${parameter}_OCC${k + 1}`);
      if (!parameter || others.length || wanted.some((it) => names.includes(it))) continue;
      for (const [k, eta] of etas.entries()) names[eta] = wanted[k];
    }
  });
  return { ...model, omega: { blocks, names } };
}
