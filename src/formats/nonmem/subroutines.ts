// PREDPP's models, as rate constants or differential equations.
import {
  assignmentsOf,
  binary,
  type Expression,
  name,
  number,
  type Statement,
  targetsOf,
} from "../../language/syntax.ts";
import { amount, equationsOf, type Flow, firstOrder } from "../../model/flows.ts";
import type { Kinetics, Mammillary } from "../../model/model.ts";
import { readCompartments } from "./compartments.ts";
import { type ControlRecord, invalid, type Problem, unsupported, wordsOf } from "./records.ts";

export const MAMMILLARY: Record<number, { depot: boolean; peripherals: number; trans: number[] }> = {
  1: { depot: false, peripherals: 0, trans: [1, 2] },
  2: { depot: true, peripherals: 0, trans: [1, 2] },
  3: { depot: false, peripherals: 1, trans: [1, 3, 4, 5, 6] },
  4: { depot: true, peripherals: 1, trans: [1, 3, 4, 5, 6] },
  11: { depot: false, peripherals: 2, trans: [1, 4, 6] },
  12: { depot: true, peripherals: 2, trans: [1, 4, 6] },
};
const GENERAL_LINEAR = [5, 7];
const MICHAELIS_MENTEN = 10;
/** These differ only in their solver. */
const GENERAL_NONLINEAR = [6, 8, 9, 13, 14, 15];

/** The first of these names that $PK sets. */
type Need = (...names: string[]) => Expression;
type Rates = Pick<Mammillary, "elimination" | "peripherals">;

const plus = (...terms: Expression[]) => terms.reduce((a, b) => binary(a, "+", b));
const minus = (...terms: Expression[]) => terms.reduce((a, b) => binary(a, "-", b));
const times = (...terms: Expression[]) => terms.reduce((a, b) => binary(a, "*", b));
const over = (a: Expression, b: Expression) => binary(a, "/", b);

function routinesOf(records: readonly ControlRecord[]): { advan: number; trans: number } {
  const [record] = records;
  const text = records
    .flatMap((own) => wordsOf(own, /[^\s,=]+/g))
    .map((word) => word.text.toUpperCase())
    .join(" ");
  const rest = text.replace(/\b(ADVAN|TRANS?|SS|(SS)?A?TOL|SUBROUTINES?) ?\d*\b/g, "").trim();
  if (rest) unsupported(`"${rest}" in $SUBROUTINES`, record.line);
  const advan = /ADVAN ?(\d+)/.exec(text) ?? invalid("$SUBROUTINES must name an ADVAN", record.line);
  return { advan: Number(advan[1]), trans: Number(/TRANS? ?(\d+)/.exec(text)?.[1] ?? 1) };
}

/** TRANS5 and TRANS6. The rate constants follow from the coefficients of the characteristic polynomial. */
function ratesOfExponents(trans: number, central: number, peripherals: number, need: Need): Rates {
  const [alpha, beta] = [need("ALPHA"), need("BETA")];
  const back = (k: number) => need(`K${central + k}${central}`);
  if (peripherals === 1) {
    const from = trans === 5 ? over(plus(times(need("AOB"), beta), alpha), plus(need("AOB"), number(1))) : back(1);
    const elimination = over(times(alpha, beta), from);
    return { elimination, peripherals: [{ to: minus(plus(alpha, beta), from, elimination), from }] };
  }
  const [gamma, k21, k31] = [need("GAMMA"), back(1), back(2)];
  const elimination = over(times(alpha, beta, gamma), times(k21, k31));
  const sum = plus(alpha, beta, gamma);
  const pairs = plus(times(alpha, beta), times(alpha, gamma), times(beta, gamma));
  const k13 = over(minus(plus(pairs, times(k31, k31)), times(k31, sum), times(elimination, k21)), minus(k21, k31));
  const k12 = minus(sum, elimination, k13, k21, k31);
  return {
    elimination,
    peripherals: [
      { to: k12, from: k21 },
      { to: k13, from: k31 },
    ],
  };
}

export function ratesOf(trans: number, central: number, peripherals: number, need: Need): Rates {
  if (trans >= 5) return ratesOfExponents(trans, central, peripherals, need);
  const volume = () => (trans === 4 ? need(`V${central}`) : need("V"));
  const peripheral = (n: number) => {
    if (trans === 1) return { to: need(`K${central}${n}`), from: need(`K${n}${central}`) };
    const flow = need(peripherals === 1 ? "Q" : `Q${n}`);
    return { to: over(flow, volume()), from: over(flow, trans === 3 ? minus(need("VSS"), volume()) : need(`V${n}`)) };
  };
  return {
    elimination: trans === 1 ? need("K", `K${central}0`) : over(need("CL"), volume()),
    peripherals: Array.from({ length: peripherals }, (_, k) => peripheral(central + 1 + k)),
  };
}

/** Kij or KiTj is the rate constant from i to j. The output compartment is both 0 and the one after the last. */
function linearFlows(pk: readonly Statement[], count: number): Flow[] {
  const lines = new Map(assignmentsOf(pk).map(({ target, line }) => [target, line]));
  return [...lines].flatMap(([target, line]) => {
    const digits = /^K(\d{2,4}|\d+T\d+)$/.exec(target)?.[1] ?? "";
    const cuts = digits.includes("T") ? [digits.split("T")] : [1, 2].map((k) => [digits.slice(0, k), digits.slice(k)]);
    const readings = cuts
      .filter((parts) => parts.every((part) => /^(0|[1-9]\d*)$/.test(part)))
      .map((parts) => parts.map(Number))
      .filter(([from, to]) => from >= 1 && from <= count && to <= count + 1 && from !== to);
    if (readings.length > 1)
      invalid(`${target} is ambiguous; write K${readings.map((it) => it.join("T")).join(" or K")}`, line);
    return readings.map(([from, to]) => firstOrder(from, to > count ? 0 : to, name(target)));
  });
}

export function readKinetics(problem: Problem, pk: readonly Statement[], equations: Statement[]): Kinetics {
  const [record, model] = [problem.one("SUBROUTINES"), problem.all("MODEL")];
  const des = problem.all("DES").length ? equations : undefined;
  const { line } = record;
  const { advan, trans } = routinesOf(problem.all("SUBROUTINES"));
  const shape = MAMMILLARY[advan];
  const isGeneral = GENERAL_LINEAR.includes(advan) || GENERAL_NONLINEAR.includes(advan);
  if (!shape && !isGeneral && advan !== MICHAELIS_MENTEN) unsupported(`ADVAN${advan}`, line);
  if (!(shape?.trans ?? [1]).includes(trans)) invalid(`ADVAN${advan} has no TRANS${trans}`, line);
  if (isGeneral && model.length === 0) invalid(`ADVAN${advan} needs $MODEL`, line);
  if (GENERAL_NONLINEAR.includes(advan) !== (des !== undefined))
    invalid(`ADVAN${advan} ${des ? "takes no" : "needs"} $DES`, line);
  const assigned = targetsOf(pk);
  const need: Need = (...names) =>
    name(names.find((it) => assigned.has(it)) ?? invalid(`ADVAN${advan} TRANS${trans} needs ${names[0]} in $PK`, line));
  if (shape) {
    const absorption = shape.depot ? need("KA", "K12") : undefined;
    return {
      kind: "mammillary",
      absorption,
      ...ratesOf(trans, shape.depot ? 2 : 1, shape.peripherals, need),
      observesCmt: true,
    };
  }
  const structure = readCompartments(isGeneral ? model : [{ name: "MODEL", text: "COMP=CENTRAL", line }]);
  const count = structure.compartments.length;
  const flows = () =>
    isGeneral
      ? linearFlows(pk, count)
      : [{ from: 1, to: 0, flux: over(times(need("VM"), amount(1)), plus(need("KM"), amount(1))) }];
  return { kind: "differential", ...structure, equations: des ?? equationsOf(flows(), count), observesCmt: true };
}
