// PREDPP's output compartment, which collects what the others lose.
import {
  assign,
  binary,
  call,
  type Expression,
  expressionsOf,
  name,
  number,
  type Statement,
  targetsOf,
  termsOf,
} from "../../language/syntax.ts";
import { asDifferential } from "../../model/flows.ts";
import { compartmentCount, type Kinetics } from "../../model/model.ts";

const readsAmount = (code: readonly Statement[], compartment: number) =>
  expressionsOf(code)
    .flatMap(termsOf)
    .some(
      (term) =>
        term.kind === "call" &&
        term.name === "A" &&
        term.args[0].kind === "number" &&
        term.args[0].value === compartment,
    );

/** S0 is its scale. If only the fraction F0 of the loss reaches it, it becomes a compartment like the others. */
export function withOutput(
  kinetics: Kinetics,
  pk: Statement[],
  error: readonly Statement[],
  columns: readonly string[],
): { kinetics: Kinetics; pk: Statement[] } {
  const output = compartmentCount(kinetics) + 1;
  const assigned = targetsOf(pk);
  const scaled = assigned.has("S0") ? [...pk, assign(`S${output}`, name("S0"))] : pk;
  const fraction = ["F0", "FO", `F${output}`].find((it) => assigned.has(it));
  if (!fraction || !(columns.includes("CMT") || readsAmount(error, output))) return { kinetics, pk: scaled };
  const { compartments, equations, ...rest } = asDifferential(kinetics);
  const changing = targetsOf(equations);
  const loss = compartments.reduce<Expression>(
    (sum, _, k) => (changing.has(`DADT(${k + 1})`) ? binary(sum, "-", call("DADT", number(k + 1))) : sum),
    number(0),
  );
  return {
    kinetics: {
      ...rest,
      compartments: [...compartments, { name: "OUTPUT", initiallyOff: true }],
      equations: [...equations, assign(`DADT(${output})`, binary(name(fraction), "*", loss))],
    },
    pk: scaled,
  };
}
