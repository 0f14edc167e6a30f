// Any model, with its data, as a control stream that NONMEM can run and that imports to the same objective.

import type { ExportResult } from "../../../../schemas/export.ts";
import { InputError, refuse } from "../../../../schemas/input-error.ts";
import type { EstimationMethod } from "../../../../schemas/model.ts";
import type { Dataset } from "../../../data/dataset.ts";
import { MISSING_VALUE } from "../../../data/table.ts";
import { randomVariables } from "../../../language/random.ts";
import {
  assign,
  assignmentsOf,
  binary,
  choice,
  type Expression,
  element,
  inputsOf,
  name,
  namesIn,
  number,
  rewritten,
  type Statement,
  targetsOf,
} from "../../../language/syntax.ts";
import { MIXTURE_VARIABLES } from "../../../model/mixture.ts";
import { allCodeOf, codeOf, isFirstOrder, lackingInitial, type Model } from "../../../model/model.ts";
import type { Analysis } from "../../analysis.ts";
import type { Settings } from "../estimation.ts";
import { sourcesOf, type TableRecord } from "../results/table-record.ts";
import type { Comments } from "./comments.ts";
import { DataFile } from "./data-file.ts";
import { type Code, kineticRecords, renamed } from "./kinetic-records.ts";
import { comment, ParameterRecords } from "./parameter-records.ts";
import { type Namer, plainCode } from "./plain-code.ts";
import { codeLines, type Dialect } from "./print.ts";
import { tableRecords } from "./table-records.ts";
import { equationsText } from "./text.ts";

const FORTRAN: Dialect = {
  operators: {
    "==": ".EQ.",
    "/=": ".NE.",
    "<": ".LT.",
    "<=": ".LE.",
    ">": ".GT.",
    ">=": ".GE.",
    and: " .AND. ",
    or: " .OR. ",
    "**": "**",
  },
};
const METHODS: Record<EstimationMethod, string> = {
  fo: "METHOD=0",
  foi: "METHOD=0 INTERACTION",
  foce: "METHOD=1",
  focei: "METHOD=1 INTERACTION",
  laplace: "METHOD=1 LAPLACE INTERACTION",
  "laplace-no-interaction": "METHOD=1 LAPLACE",
  exact: "METHOD=IMP INTERACTION",
};
/** Importance sampling from a heavy-tailed proposal estimates the exact likelihood, and needs no MU_ variables to evaluate it. */
const SAMPLING = { estimate: "AUTO=1", evaluate: "EONLY=1 NITER=10 ISAMPLE=3000" };
const CALL_FLAGS = { record: [], time: ["CALLFL=0"], first: ["CALLFL=1"], observation: ["CALLFL=0"] };
const COVARIANCES = { none: [], sandwich: ["$COVARIANCE"], r: ["$COVARIANCE MATRIX=R"], s: ["$COVARIANCE MATRIX=S"] };
/** NONMEM takes more data items than this only if $SIZES says so. */
const USUAL_ITEMS = 50;
/** NM-TRAN reads 160 characters of a line. */
const LINE = /\S.{0,130}(?= |$)|\S+/g;

function namerOf(model: Model, { table }: Dataset): Namer {
  const code = allCodeOf(model);
  const taken = new Set([...table.names, ...namesIn(code), ...targetsOf(code)]);
  const counts = new Map<string, number>();
  return (stem) => {
    let count = counts.get(stem) ?? 0;
    while (taken.has(`${stem}${++count}`));
    counts.set(stem, count);
    taken.add(`${stem}${count}`);
    return `${stem}${count}`;
  };
}

/** With numbers for constants, the file's columns for the data's, and −99 for a missing value. */
function concrete(model: Model, dataset: Dataset, file: DataFile, parameters: ParameterRecords, fresh: Namer): Code {
  const code = codeOf(model);
  const inputs = inputsOf(code);
  const assigned = targetsOf(code);
  const isColumn = (own: string) => dataset.table.has(own) || own === "EVID" || own === "MDV";
  const change = (term: Expression): Expression => {
    if (term.kind === "constant") return number(model.constants[term.index]);
    if (term.kind === "number") return number(term.value);
    if (term.kind === "covariate") return name(file.nameOf({ name: term.name, covariate: true, at: "record" }));
    if (term.kind === "name" && inputs.has(term.name) && isColumn(term.name)) {
      const own = file.nameOf({ name: term.name, covariate: false, at: "record" });
      return assigned.has(term.name) ? term : name(own);
    }
    if (term.kind === "call" && term.name === "MISSING") {
      const [tested] = term.args;
      if (tested.kind === "name" && file.columns.has(tested.name)) {
        return file.hasMissing(tested.name)
          ? binary(tested, "==", number(tested.name === "DV" ? 0 : MISSING_VALUE))
          : number(0);
      }
      throw new InputError("unsupported", "An export needs a column as the argument of MISSING", {
        pointer: "/model",
        line: term.line,
      });
    }
    if (term.kind !== "choice") return parameters.renumbered(term);
    const { condition, yes, no } = term;
    if (condition.kind === "number") return condition.value ? yes : no;
    // An effect is not even computed where its covariate is missing.
    const isMissing =
      condition.kind === "binary" &&
      condition.right.kind === "number" &&
      condition.right.value === MISSING_VALUE &&
      condition.operator === "==";
    return isMissing ? choice({ ...condition, operator: "/=" }, no, yes) : term;
  };
  const des = model.kinetics?.kind === "differential" ? model.kinetics.equations : [];
  // NONMEM would take variables of these names for the limits of a truncation.
  const limits = model.isTruncated ? [] : ["YLO", "YUP"].filter((it) => assigned.has(it));
  const names = new Map(limits.map((it) => [it, fresh(`${it}_`)]));
  const [pk, equations, error] = [model.pk, des, model.error].map((part) => renamed(rewritten(part, change), names));
  return { pk, des: equations, error };
}

/** NONMEM hands at most this many data items to $MIX. */
const MIXTURE_ITEMS = 3;

/** $MIX and $CONTR. As here, a data item stands for its value on the subject's first observation. */
function mixtureRecords(model: Model, concreteOf: (model: Model) => Code, file: DataFile, fresh: Namer) {
  const { pk } = concreteOf({ ...model, pk: model.mixture?.code ?? [], kinetics: undefined, error: [] });
  const items = [...inputsOf(pk)].filter((it) => file.columns.has(it));
  // A JSON model's formulas name its parameters, which $PK sets too.
  const taken = targetsOf(codeOf(model));
  const names = new Map(
    [...targetsOf(pk)].filter((it) => taken.has(it) && it !== "NSPOP").map((it) => [it, fresh(`${it}_`)]),
  );
  return {
    contr: items.length ? [`$CONTR DATA=(${items})`] : [],
    code: renamed(pk, names),
    warnings: items.length > MIXTURE_ITEMS ? [`NONMEM takes only ${MIXTURE_ITEMS} items in $CONTR.`] : [],
  };
}

/** Without $SIGMA, only LIKELIHOOD or -2LL tells NM-TRAN that the data are a population's. */
function estimationRecord(model: Model, { estimate, modeStarts }: Settings): string {
  const flags = assignmentsOf(model.error).flatMap(({ target, value }) =>
    target === "F_FLAG" && value.kind === "number" ? [value.value] : [],
  );
  const kind = model.sigma.names.length ? undefined : ["", "LIKELIHOOD", "-2LL"][flags.findLast(Boolean) ?? 0];
  const method = kind ? `${METHODS[model.method].replace(" INTERACTION", "")} ${kind}` : METHODS[model.method];
  if (model.method === "exact")
    return `$ESTIMATION ${method}${flags.some(Boolean) ? " LAPLACE" : ""} ${SAMPLING[estimate ? "estimate" : "evaluate"]} DF=4 RANMETHOD=3S2 PRINT=5 NOABORT`;
  return `$ESTIMATION ${method} MAXEVAL=${estimate ? 9999 : 0}${modeStarts ? ` MCETA=${modeStarts}` : ""} PRINT=5 NOABORT${isFirstOrder(model) ? " POSTHOC" : ""}`;
}

function wrapped(line: string, continuation: string): string {
  const [, indent, text, remark] = /^( *)([^;]*)(.*)$/.exec(line) ?? [];
  return text.length > 140
    ? `${indent}${text.trimEnd().match(LINE)?.join(`${continuation}\n${indent}    `)} ${remark}`.trimEnd()
    : line;
}

/** `analysis.model` holds the effects, the method, and the estimates as its initial values. */
export function exportAnalysis(
  { model, dataset, settings, warnings, etas }: Analysis,
  { tables = [], comments }: { tables?: readonly TableRecord[]; comments?: Comments } = {},
): ExportResult {
  if (model.covariateModel)
    throw new InputError("unsupported", "A frem model cannot be exported", { pointer: "/model" });
  const lacking = lackingInitial(model);
  if (lacking.length) refuse("/model", `An export needs values for ${lacking.join(", ")}`);
  const fresh = namerOf(model, dataset);
  const file = new DataFile(dataset, model, fresh);
  const parameters = new ParameterRecords(model, comments);
  const own = concrete(model, dataset, file, parameters, fresh);
  const mixture =
    model.mixture && mixtureRecords(model, (it) => concrete(it, dataset, file, parameters, fresh), file, fresh);
  const phi = etas && file.addEtas(etas, parameters.order.omega);
  // NM-TRAN takes data without any η for those of a single subject.
  const isPooled = model.omega.names.length === 0;
  if (isPooled) own.pk.push(assign(fresh("NO_ETA"), element("ETA", 0)));
  // NONMEM's tables list MIXEST and the like only by way of a variable.
  const tabled = new Set(sourcesOf(tables).flatMap((source) => (source.kind === "variable" ? [source.name] : [])));
  const copies = new Map(
    MIXTURE_VARIABLES.filter((it) => mixture && tabled.has(it)).map((it) => [it, fresh(`${it}_`)]),
  );
  own.pk.push(...[...copies].map(([original, copy]) => assign(copy, name(original))));
  const { records, code } = model.kinetics ? kineticRecords(model.kinetics, own, fresh) : { records: [], code: own };
  const random = randomVariables([...code.pk, ...code.des, ...code.error]);
  const block = (opening: string[], statements: Statement[]) => [
    ...opening,
    ...codeLines(plainCode(statements, random, fresh), FORTRAN).map((line) => wrapped(line, " &")),
  ];
  const blocks = model.kinetics
    ? [
        block(["$PK", ...CALL_FLAGS[model.pkReads]], code.pk),
        code.des.length ? block(["$DES"], code.des) : [],
        block(["$ERROR", ...CALL_FLAGS[model.errorRuns]], code.error),
      ]
    : [block(["$PRED"], [...code.pk, ...code.error])];
  const variables = targetsOf([...code.pk, ...code.des, ...code.error]);
  file.addOthers(variables);
  const listed = tableRecords(tables, file, variables, copies);
  const sections = [
    [
      ...(file.columns.size > USUAL_ITEMS ? [`$SIZES PD=${file.columns.size}`] : []),
      "$PROBLEM Exported from Covarium",
      ...file.notes.map(comment),
      wrapped(`$INPUT ${[...file.columns.keys()].join(" ")}`, ""),
      "$DATA data.csv IGNORE=@",
      ...records,
      ...(mixture?.contr ?? []),
    ],
    ...blocks,
    mixture ? block(["$MIX"], mixture.code) : [],
    [...parameters.lines().map((line) => wrapped(line, "")), ...(isPooled ? ["$OMEGA 0 FIX"] : [])],
    phi ? ["$ETAS FILE=etas.phi"] : [],
    // NONMEM tries the given η only if MCETA is at least 1.
    [
      estimationRecord(model, { ...settings, modeStarts: settings.modeStarts + +!!phi }),
      ...COVARIANCES[settings.covariance].map((record) => `${record} PRINT=E`),
    ],
    listed.lines.map((line) => wrapped(line, "")),
  ];
  const nonmem = `${sections
    .filter(({ length }) => length)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
  return {
    nonmem,
    data: file.text(),
    phi,
    equations: equationsText(model),
    warnings: [...warnings, ...(mixture?.warnings ?? []), ...listed.warnings],
  };
}
