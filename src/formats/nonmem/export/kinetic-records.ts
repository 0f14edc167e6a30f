// $SUBROUTINES and $MODEL, and the changes that PREDPP needs in the code.
import {
  assign,
  assignmentsOf,
  EXIT,
  type Expression,
  inputsOf,
  name,
  namesIn,
  number,
  rewritten,
  type Statement,
  targetsOf,
} from "../../../language/syntax.ts";
import {
  compartmentCount,
  type Differential,
  type Kinetics,
  type Mammillary,
  type Part,
} from "../../../model/model.ts";
import { MAMMILLARY, ratesOf } from "../subroutines.ts";
import type { Namer } from "./plain-code.ts";
import { expressionText } from "./print.ts";

export type Code = Record<Part, Statement[]>;

export function renamed(code: readonly Statement[], names: ReadonlyMap<string, string>): Statement[] {
  const rename = (own: string) => names.get(own) ?? own;
  return rewritten(code, (term) => (term.kind === "name" ? { ...term, name: rename(term.name) } : term), rename);
}

const ratesIn = ({ elimination, peripherals }: Pick<Mammillary, "elimination" | "peripherals">) => [
  elimination,
  ...peripherals.flatMap(({ to, from }) => [to, from]),
];
const textOf = (term: Expression) => expressionText(term, { operators: {} });

/** In the model's own parameters if a TRANS has just those, and else in rate constants. */
function mammillary(kinetics: Mammillary): { records: string[]; added: Statement[] } {
  const { absorption, peripherals } = kinetics;
  const [[advan, { trans }]] = Object.entries(MAMMILLARY).filter(
    ([, it]) => it.depot === Boolean(absorption) && it.peripherals === peripherals.length,
  );
  const ratesUnder = (own: number) =>
    ratesIn(ratesOf(own, absorption ? 2 : 1, peripherals.length, (first) => name(first)));
  const ours = ratesIn(kinetics);
  const fitting = trans.find((own) => ratesUnder(own).every((rate, k) => textOf(rate) === textOf(ours[k])));
  const added = fitting ? [] : ratesUnder(1).map((rate, k) => assign(textOf(rate), ours[k]));
  if (absorption && textOf(absorption) !== "KA") added.push(assign("KA", absorption));
  return { records: [`$SUBROUTINES ADVAN${advan} TRANS${fitting ?? 1}`], added };
}

/** The statements that `wanted` hang on. */
function sliceOf(code: readonly Statement[], wanted: ReadonlySet<string>): Statement[] {
  const needed = new Set(wanted);
  const kept = code.toReversed().filter((it) => {
    if (!assignmentsOf([it]).some(({ target }) => needed.has(target))) return false;
    for (const own of namesIn([it])) needed.add(own);
    return true;
  });
  const withoutDerivatives = (own: readonly Statement[]): Statement[] =>
    own.flatMap((it): Statement[] =>
      it.kind === "if"
        ? [{ ...it, yes: withoutDerivatives(it.yes), no: withoutDerivatives(it.no) }]
        : it.target.startsWith("DADT(")
          ? []
          : [it],
    );
  return withoutDerivatives(kept.toReversed());
}

/** Those of `variables` that `code` may read, or leave, without having set them. */
function unsettled(code: readonly Statement[], variables: readonly string[]): string[] {
  const inputs = inputsOf([...code, ...variables.map((it) => assign(it, name(it)))]);
  return variables.filter((it) => inputs.has(it));
}

/** In NONMEM a variable belongs to one block, and one of $DES holds its value at the solver's last step, not at the record. */
function differential(
  kinetics: Differential,
  { pk, des, error }: Code,
  fresh: Namer,
): { records: string[]; code: Code } {
  const copied = [...sliceOf(des, inputsOf(error)), ...error];
  const atRecord = rewritten(copied, (term) =>
    term.kind === "name" && term.name === "T" && !targetsOf(pk).has("T") ? name("TIME") : term,
  );
  const [own, before, after] = [des, pk, copied].map(targetsOf);
  const common = [...own].filter((it) => it !== EXIT && (before.has(it) || after.has(it)));
  // A variable that the equations may hold keeps its name there, and $ERROR's copy starts from its value.
  const held = unsettled(pk, unsettled(des, common)).filter((it) => !targetsOf(error).has(it));
  const renaming = (names: string[]) => new Map(names.map((it) => [it, fresh(`${it}_T`)]));
  const shared = renaming(common.filter((it) => !held.includes(it)));
  const copies = renaming(held.filter((it) => after.has(it)));
  const opening = [...shared].flatMap(([from, to]) => (before.has(from) ? [assign(to, name(from))] : []));
  const constant = kinetics.compartments.map((_, k) => `DADT(${k + 1})`).filter((target) => !own.has(target));
  const compartments = kinetics.compartments.map(({ name: title, initiallyOff }, k) => {
    const attributes = [
      initiallyOff && "INITIALOFF",
      k + 1 === kinetics.defaultDose && "DEFDOSE",
      k + 1 === kinetics.defaultObservation && "DEFOBSERVATION",
    ];
    return `  COMP=(${[`"${title.replace(/\W/g, "_").slice(0, 20)}"`, ...attributes.filter(Boolean)].join(", ")})`;
  });
  return {
    records: ["$SUBROUTINES ADVAN13 TOL=9", "$MODEL", ...compartments],
    code: {
      pk,
      des: [...opening, ...renamed(des, shared), ...constant.map((target) => assign(target, number(0)))],
      error: [...[...copies].map(([from, to]) => assign(to, name(from))), ...renamed(atRecord, copies)],
    },
  };
}

export function kineticRecords(kinetics: Kinetics, code: Code, fresh: Namer): { records: string[]; code: Code } {
  const { records, added } = kinetics.kind === "mammillary" ? mammillary(kinetics) : { records: [], added: [] };
  // Variables of the model that PREDPP would take for something else.
  const reserved = [
    "F0",
    "FO",
    `F${compartmentCount(kinetics) + 1}`,
    "S0",
    "MTDIFF",
    "TSCALE",
    "XSCALE",
    "I_SS",
    ...targetsOf(added),
  ];
  const assigned = targetsOf([...code.pk, ...code.des, ...code.error]);
  const names = new Map(reserved.filter((it) => assigned.has(it)).map((it) => [it, fresh(`${it}_`)]));
  const [pk, des, error] = [code.pk, code.des, code.error].map((part) => renamed(part, names));
  const rates = assignmentsOf(added).flatMap((it) =>
    renamed([it], names).map((own) => ({ ...own, target: it.target })),
  );
  return kinetics.kind === "differential"
    ? differential(kinetics, { pk, des, error }, fresh)
    : { records, code: { pk: [...pk, ...rates], des, error } };
}
