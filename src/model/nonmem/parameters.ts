// $THETA, $OMEGA and $SIGMA.
import { isPositiveDefinite, type Triangle, triangle } from "../../numerics/linear.ts";
import { range } from "../../numerics/statistics.ts";
import { type Block, checkCounts, isZero, type Theta } from "../model.ts";
import { abbreviates, type ControlRecord, invalid, unsupported, type Word, wordsOf } from "./records.ts";

const WORD = /[-+]?(?:\d+\.?\d*|\.\d+)(?:[ED][-+]?\d+)?|[-+]?[A-Z]+|\S/gi;
/** NONMEM's spelling of "no bound". */
const UNBOUNDED = 1e6;

const isFix = ({ text }: Word) => abbreviates(text, "FIXED");

function numberOf({ text }: Word): number | undefined {
  if (/^[-+]?INF(INITY)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return /\d/.test(text) ? Number(text.replace(/D/i, "E")) : undefined;
}

export interface ThetaEntry {
  theta: Omit<Theta, "name">;
  initial: number;
  /** The comment beside it, if that is a single name. */
  label?: string;
  line: number;
}

function thetaEntry(values: (number | undefined)[], fixed: boolean, line: number): ThetaEntry {
  const [lower = -Infinity, initial, upper = Infinity] = values.length === 1 ? [undefined, ...values] : values;
  if (values.length > 3) invalid("A theta has at most a lower bound, an initial value and an upper bound", line);
  if (initial === undefined || !Number.isFinite(initial)) unsupported("A theta without an initial value", line);
  if (initial < lower || initial > upper) invalid(`The initial value ${initial} is outside its bounds`, line);
  const theta = {
    lower: lower === -UNBOUNDED ? -Infinity : lower,
    upper: upper === UNBOUNDED ? Infinity : upper,
    fixed: fixed || lower === upper,
  };
  return { theta, initial, line };
}

export function readThetas(record: ControlRecord): ThetaEntry[] {
  const entries: ThetaEntry[] = [];
  let open: { values: (number | undefined)[]; fixed: boolean; afterComma: boolean } | undefined;
  for (const word of wordsOf(record, WORD)) {
    const { text, line } = word;
    const value = numberOf(word);
    const last = entries.at(-1);
    if (text === "(" && !open) open = { values: [], fixed: false, afterComma: true };
    else if (text === ")" && open) {
      entries.push(thetaEntry(open.values, open.fixed, line));
      open = undefined;
    } else if (text === ",") {
      if (open?.afterComma) open.values.push(undefined);
    } else if (value !== undefined) {
      if (open) open.values.push(value);
      else entries.push(thetaEntry([value], false, line));
    } else if (isFix(word) && open) open.fixed = true;
    else if (isFix(word) && last) last.theta.fixed = true;
    else unsupported(`"${text}" in $THETA`, line);
    if (open && text !== "(") open.afterComma = text === ",";
    checkCounts(entries.length, 0);
  }
  if (open) invalid("A bracket in $THETA is not closed", record.line);
  const lines = record.text.split("\n");
  return entries.map((it) => {
    const alone = entries.every((other) => other === it || other.line !== it.line);
    return { ...it, label: alone ? /;[\s[]*([A-Za-z]\w*)[\s\]]*$/.exec(lines[it.line - record.line])?.[1] : undefined };
  });
}

export interface Variances {
  blocks: Block[];
  values: Triangle[];
  size: number;
}

function append(all: Variances, values: Triangle, block: Omit<Block, "members">, line: number): void {
  checkCounts(0, all.size + values.length);
  if (!isZero(values) && !isPositiveDefinite(values)) invalid("These variances are not positive definite", line);
  all.blocks.push({ ...block, members: range(values.length).map((k) => all.size + k) });
  all.values.push(values);
  all.size += values.length;
}

function readBlock(all: Variances, record: ControlRecord, words: Word[], size: number | undefined): void {
  const { line } = record;
  if (words.some(({ text }) => /^SAME$/i.test(text))) {
    const previous = all.blocks.length - 1;
    if (previous < 0) invalid("SAME needs an earlier block", line);
    if (words.length > 1) unsupported("SAME with further values", line);
    const { members, ...block } = all.blocks[previous];
    if ((size ?? members.length) !== members.length) invalid("SAME needs the size of the block before it", line);
    append(all, all.values[previous], { ...block, sameAs: block.sameAs ?? previous }, line);
    return;
  }
  const at = words.findIndex(({ text }) => /^VALUES$/i.test(text));
  if (at >= 0) words.splice(at, 1);
  let numbers = words.flatMap((word) => {
    return isFix(word) || "(),".includes(word.text)
      ? []
      : (numberOf(word) ?? unsupported(`"${word.text}" in $${record.name}`, word.line));
  });
  if (!size || !Number.isInteger(size) || size < 0) invalid("BLOCK needs its size", line);
  checkCounts(0, size);
  if (at >= 0) numbers = triangle(size, (i, j) => numbers[+(i !== j)]).flat();
  if (numbers.length !== (size * (size + 1)) / 2)
    invalid(`BLOCK(${size}) needs ${(size * (size + 1)) / 2} values, not ${numbers.length}`, line);
  const values = triangle(size, (i, j) => numbers[(i * (i + 1)) / 2 + j]);
  const leadingZeros = values.map((row) => Math.max(row.findIndex(Boolean), 0));
  append(all, values, { fixed: words.some(isFix), leadingZeros }, line);
}

function readDiagonal(all: Variances, record: ControlRecord, words: Word[]): void {
  let fixesNext = false;
  words.forEach((word, k) => {
    const last = all.blocks.at(-1);
    if ("(),".includes(word.text)) return;
    if (!isFix(word)) {
      const value = numberOf(word) ?? unsupported(`"${word.text}" in $${record.name}`, word.line);
      append(all, [[value]], { fixed: fixesNext }, word.line);
      fixesNext = false;
    } else if (k === 0 || words[k - 1].text === "(") fixesNext = true;
    else if (last) last.fixed = true;
  });
}

export function readVariances(records: readonly ControlRecord[]): Variances {
  const all: Variances = { blocks: [], values: [], size: 0 };
  for (const record of records) {
    const words = wordsOf(record, WORD);
    const at = words.findIndex(({ text }) => abbreviates(text, "BLOCK") || abbreviates(text, "DIAGONAL"));
    const [keyword, , size] = at < 0 ? [] : words.splice(at, words[at + 1]?.text === "(" ? 4 : 1);
    if (keyword && abbreviates(keyword.text, "BLOCK")) readBlock(all, record, words, size && numberOf(size));
    else readDiagonal(all, record, words);
  }
  return all;
}
