// Kinetics given as flows between compartments, written out as differential equations.
import { assign, binary, call, type Expression, number, type Statement } from "../language/syntax.ts";

export interface Flow {
  /** From 1; 0 is the outside. */
  from: number;
  to: number;
  /** Amount per time. */
  flux: Expression;
}

export const amount = (compartment: number): Expression => call("A", number(compartment));

export const firstOrder = (from: number, to: number, rate: Expression): Flow => ({
  from,
  to,
  flux: binary(rate, "*", amount(from)),
});

export function equationsOf(flows: readonly Flow[], compartments: number): Statement[] {
  return Array.from({ length: compartments }, (_, k) => {
    let sum: Expression | undefined;
    for (const { to, flux } of flows) if (to === k + 1) sum = sum ? binary(sum, "+", flux) : flux;
    for (const { from, flux } of flows) {
      if (from === k + 1) sum = sum ? binary(sum, "-", flux) : { kind: "unary", operator: "-", operand: flux };
    }
    return assign(`DADT(${k + 1})`, sum ?? number(0));
  });
}
