// PREDPP's linear models, as rate constants.
import { binary, type Expression, name } from "../../language/syntax.ts";
import type { Kinetics } from "../model.ts";
import { type ControlRecord, invalid, unsupported, wordsOf } from "./records.ts";

const ADVANS: Record<number, { depot: boolean; peripherals: number; trans: number[] } | undefined> = {
  1: { depot: false, peripherals: 0, trans: [1, 2] },
  2: { depot: true, peripherals: 0, trans: [1, 2] },
  3: { depot: false, peripherals: 1, trans: [1, 3, 4] },
  4: { depot: true, peripherals: 1, trans: [1, 3, 4] },
  11: { depot: false, peripherals: 2, trans: [1, 4] },
  12: { depot: true, peripherals: 2, trans: [1, 4] },
};

function routinesOf(record: ControlRecord): { advan: number; trans: number } {
  const text = wordsOf(record, /[^\s,=]+/g)
    .map((word) => word.text.toUpperCase())
    .join(" ");
  const rest = text.replace(/\b(ADVAN|TRANS|SS|(SS)?A?TOL) ?\d*\b/g, "").trim();
  if (rest) unsupported(`"${rest}" in $SUBROUTINES`, record.line);
  const advan = /ADVAN ?(\d+)/.exec(text) ?? invalid("$SUBROUTINES must name an ADVAN", record.line);
  return { advan: Number(advan[1]), trans: Number(/TRANS ?(\d+)/.exec(text)?.[1] ?? 1) };
}

export function readKinetics(record: ControlRecord, assigned: ReadonlySet<string>): Kinetics {
  const { advan, trans } = routinesOf(record);
  const shape = ADVANS[advan] ?? unsupported(`ADVAN${advan}`, record.line);
  if (!shape.trans.includes(trans)) unsupported(`ADVAN${advan} with TRANS${trans}`, record.line);
  const need = (...names: string[]) =>
    name(
      names.find((it) => assigned.has(it)) ??
        invalid(`ADVAN${advan} TRANS${trans} needs ${names[0]} in $PK`, record.line),
    );
  const over = (a: Expression, b: Expression) => binary(a, "/", b);
  const central = shape.depot ? 2 : 1;
  const volume = () => (trans === 4 ? need(`V${central}`) : need("V"));
  const peripheral = (n: number) => {
    if (trans === 1) return { to: need(`K${central}${n}`), from: need(`K${n}${central}`) };
    const flow = need(shape.peripherals === 1 ? "Q" : `Q${n}`);
    return {
      to: over(flow, volume()),
      from: over(flow, trans === 3 ? binary(need("VSS"), "-", volume()) : need(`V${n}`)),
    };
  };
  return {
    kind: "mammillary",
    absorption: shape.depot ? need("KA", "K12") : undefined,
    elimination: trans === 1 ? need("K", `K${central}0`) : over(need("CL"), volume()),
    peripherals: Array.from({ length: shape.peripherals }, (_, k) => peripheral(central + 1 + k)),
    observesCmt: true,
  };
}
