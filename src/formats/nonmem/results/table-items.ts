// What the words of a $TABLE stand for.
import { range } from "../../../numerics/statistics.ts";
import { invalid } from "../records.ts";

/** A prediction with its residuals, and where and how the model is linearised for them. */
export interface Diagnostic {
  kind: "diagnostic";
  name: string;
  part: "prediction" | "residual" | "weighted";
  /** At η = 0, or at the subject's η. */
  isConditional: boolean;
  /** Given the subject's η, so without the variance between subjects. */
  isIndividual: boolean;
  /** Undefined where that follows the method of estimation. */
  interacts?: boolean;
}

export type Source =
  | { kind: "variable" | "column" | "sampled" | "objective"; name: string }
  /** An η, and Y's derivative along an η or an ε. */
  | { kind: "ETA" | "G" | "H"; index: number }
  | Diagnostic;

/** The names that a model and its data offer. */
export interface Vocabulary {
  variables: ReadonlySet<string>;
  /** By each of a column's names in upper case, the label that it is printed with. */
  columns: ReadonlyMap<string, string>;
  etas: number;
  epsilons: number;
  replacements?: ReadonlyMap<string, string>;
}

const PARTS = ["prediction", "residual", "weighted"] as const;
const FAMILIES: [names: string, isConditional: boolean, isIndividual: boolean, interacts?: boolean][] = [
  ["PRED RES WRES", false, false],
  ["NPRED NRES NWRES", false, false, false],
  ["PREDI RESI WRESI", false, false, true],
  ["IPRD IRS IWRS", false, true],
  ["NIPRED NIRES NIWRES", false, true, false],
  ["IPREDI IRESI IWRESI", false, true, true],
  ["CPRED CRES CWRES", true, false, false],
  ["CPREDI CRESI CWRESI", true, false, true],
  ["CIPRED CIRES CIWRES", true, true, false],
  ["CIPREDI CIRESI CIWRESI", true, true, true],
];
const SAMPLED = ["EPRED", "ERES", "EWRES", "ECWRES", "NPDE", "NPD"];
/** NONMEM has these, and we do not. */
export const LACKING = /^(EIPRED|EIRES|EIWRES|[ACDEFP]\d{5}|\w+_SE)$/;

export function builtIn(name: string): Source | undefined {
  for (const [names, isConditional, isIndividual, interacts] of FAMILIES) {
    const part = PARTS[names.split(" ").indexOf(name)];
    if (part) return { kind: "diagnostic", name, part, isConditional, isIndividual, interacts };
  }
  if (SAMPLED.includes(name)) return { kind: "sampled", name };
  return name === "OBJI" ? { kind: "objective", name } : undefined;
}

export function sourceOf(word: string, vocabulary: Vocabulary): Source | undefined {
  const written = word.toUpperCase().replaceAll(" ", "");
  const name = vocabulary.replacements?.get(written) ?? written;
  const variable = name.replace(/^COM\((\d+)\)$/, "COM_$1");
  if (vocabulary.variables.has(variable)) return { kind: "variable", name: variable };
  if (vocabulary.columns.has(name)) return { kind: "column", name };
  const [, eta] = /^ETA?\(?(\d+)\)?$/.exec(name) ?? [];
  const [, slope, along] = /^([GH])(\d+)1$/.exec(name) ?? [];
  const index = Number(eta ?? along) - 1;
  if (index >= 0 && index < (slope === "H" ? vocabulary.epsilons : vocabulary.etas))
    return { kind: (slope ?? "ETA") as "ETA" | "G" | "H", index };
  return builtIn(name);
}

export const etaLabel = (index: number): string => (index < 9 ? `ETA${index + 1}` : `ET${index + 1}`);

/** The indexes in ETAS(1:LAST), ETAS(1,3) or ETAS(1 TO 5 BY 2); undefined for any other word. */
export function etasIn(word: string, count: number, line: number): number[] | undefined {
  const list = /^ETAS\((.*)\)$/.exec(word.toUpperCase().replaceAll(" ", ""))?.[1];
  return list?.split(",").flatMap((part) => {
    const match =
      /^(\d+)(?:(?::|TO)(\d+)(?:BY-?([1-9]\d*))?)?$/.exec(part.replace("LAST", String(count))) ??
      invalid(`Cannot read ${word}`, line);
    const [first, last, step] = [match[1], match[2] ?? match[1], match[3] ?? 1].map(Number);
    if (part.endsWith("LAST") && first > count) return [];
    if (Math.min(first, last) < 1 || Math.max(first, last) > count)
      invalid(`${word} goes beyond the model's ${count} etas`, line);
    const stride = last < first ? -step : step;
    return range(Math.floor((last - first) / stride) + 1).map((k) => first - 1 + k * stride);
  });
}
