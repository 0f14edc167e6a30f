// Kinetics given as flows between compartments, written out as differential equations.
import { assign, binary, call, type Expression, number, type Statement } from "../language/syntax.ts";
import type { Differential, Kinetics } from "./model.ts";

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

export function asDifferential(kinetics: Kinetics): Differential {
  if (kinetics.kind === "differential") return kinetics;
  const { absorption, elimination, peripherals, observesCmt } = kinetics;
  const names = [...(absorption ? ["DEPOT"] : []), "CENTRAL", ...peripherals.map((_, k) => `PERIPHERAL${k + 1}`)];
  const central = absorption ? 2 : 1;
  const flows = [
    ...(absorption ? [firstOrder(1, central, absorption)] : []),
    firstOrder(central, 0, elimination),
    ...peripherals.flatMap(({ to, from }, k) => [
      firstOrder(central, central + k + 1, to),
      firstOrder(central + k + 1, central, from),
    ]),
  ];
  const compartments = names.map((name) => ({ name, initiallyOff: false }));
  return {
    kind: "differential",
    compartments,
    equations: equationsOf(flows, names.length),
    defaultDose: 1,
    defaultObservation: central,
    observesCmt,
  };
}
