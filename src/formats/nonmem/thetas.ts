// $THETA.
import { checkCounts, type Theta } from "../../model/model.ts";
import { abbreviates, type ControlRecord, invalid, unsupported } from "./records.ts";
import { numberOf, takeNames, valueWords } from "./values.ts";

/** NONMEM's spelling of "no bound". */
const UNBOUNDED = 1e6;
/** These steer NONMEM's search for initial values. */
const HARMLESS = /^(UNINT|(NO)?ABORT(FIRST)?|NUM(BER)?(POINTS|PTS))$/;
/** What may stand before a comment's label: the θ's number, as in "1." or "TH1:", and a unit in brackets. */
const BEFORE_LABEL = /^[\s;*-]*(?:(?:TH(?:ETA)?\s*\(?)?\d+[\s.:)_-]+)?(?:\[[^\]]*\]\s*(?=\p{L}))?\[?/iu;
const MAX_LABEL = 40;

export interface ThetaEntry {
  theta: Omit<Theta, "name">;
  /** NaN if it is left out. */
  initial: number;
  /** What code may write in place of its number. */
  label?: string;
  /** The label in the comment beside it. */
  comment?: string;
  line: number;
}

function thetaEntry(values: (number | undefined)[], fixed: boolean, line: number): ThetaEntry {
  const [lower = -Infinity, initial = Number.NaN, upper = Infinity] =
    values.length === 1 ? [undefined, ...values] : values;
  if (values.length > 3) invalid("A theta has at most a lower bound, an initial value and an upper bound", line);
  if (
    !Number.isFinite(initial) &&
    !(Number.isNaN(initial) && !fixed && Number.isFinite(upper - lower) && lower < upper)
  ) {
    invalid("A theta needs an initial value, or else both bounds", line);
  }
  if (initial < lower || initial > upper) invalid(`The initial value ${initial} is outside its bounds`, line);
  const theta = {
    lower: lower === -UNBOUNDED ? -Infinity : lower,
    upper: upper === UNBOUNDED ? Infinity : upper,
    fixed: fixed || lower === upper,
  };
  return { theta, initial, line };
}

/** The words of "; 1 CL [L/h]" or "; WT on CL, fixed" up to a unit, a comma or a further comment. */
function labelIn(line: string): string | undefined {
  const comment = /;.*/.exec(line.slice(0, 300))?.[0] ?? "";
  const [words] = comment.replace(BEFORE_LABEL, "").split(/\s[[(]|[;,\]=]/);
  const label = words.replace(/\s+/g, " ").slice(0, MAX_LABEL).trim();
  return /^\p{L}/u.test(label) ? label.replace(/[a-z]+/g, (letters) => letters.toUpperCase()) : undefined;
}

export function readThetas(record: ControlRecord): ThetaEntry[] {
  const words = valueWords(record);
  const labels: (string | undefined)[] = takeNames(words);
  const entries: ThetaEntry[] = [];
  let open: { values: (number | undefined)[]; fixed: boolean; afterComma: boolean } | undefined;
  for (let k = 0; k < words.length; k++) {
    const { text, line } = words[k];
    const value = numberOf(words[k]);
    const isNamed = words[k + 1]?.text === "=" && /^[A-Z]/.test(text);
    const last = entries.at(-1);
    if (HARMLESS.test(text)) k += isNamed ? 2 : 0;
    else if (isNamed) [labels[entries.length], k] = [text, k + 1];
    else if (text === "(" && !open) open = { values: [], fixed: false, afterComma: true };
    else if (text === ")" && open) {
      entries.push(thetaEntry(open.values, open.fixed, line));
      open = undefined;
    } else if (text === ",") {
      if (open?.afterComma) open.values.push(undefined);
    } else if (value !== undefined) {
      if (open) open.values.push(value);
      else entries.push(thetaEntry([value], false, line));
    } else if (abbreviates(text, "FIXED") && open) open.fixed = true;
    else if (abbreviates(text, "FIXED") && last && !Number.isNaN(last.initial)) last.theta.fixed = true;
    else unsupported(`"${text}" in $${record.name}`, line);
    if (open && text !== "(") open.afterComma = text === ",";
    checkCounts(entries.length, 0, line);
  }
  if (open) invalid(`A bracket in $${record.name} is not closed`, record.line);
  const lines = record.text.split("\n");
  return entries.map((it, k) => {
    const isAlone = entries[k - 1]?.line !== it.line && entries[k + 1]?.line !== it.line;
    return { ...it, label: labels[k], comment: isAlone ? labelIn(lines[it.line - record.line]) : undefined };
  });
}
