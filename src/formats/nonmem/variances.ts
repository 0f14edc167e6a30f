// $OMEGA and $SIGMA, and the records of priors that are written like them.
import { type Block, checkCounts, isZero } from "../../model/model.ts";
import { gram, isPositiveDefinite, type Triangle, triangle } from "../../numerics/linear.ts";
import { range } from "../../numerics/statistics.ts";
import { abbreviates, type ControlRecord, invalid, unsupported, type Word } from "./records.ts";
import { numberOf, takeNames, takeOption, valueWords } from "./values.ts";

const OPTIONS = "FIXED UNINT VARIANCE STANDARD SD COVARIANCE CORRELATION CORRELATON CHOLESKY".split(" ");
/** NONMEM also mends a block that rounding has left just short of positive definite. */
const INFLATIONS = [1, 1 + 1e-5, 1 + 1e-4, 1 + 1e-3];

/** A block with its values. */
export interface ValuedBlock extends Block {
  values: Triangle;
  labels: (string | undefined)[];
  line: number;
}

/** A number with the options and the label that belong to it. */
interface Entry {
  value: number;
  options: Set<string>;
  label?: string;
  line: number;
}

export const sizeOf = (blocks: readonly Block[]): number =>
  blocks.reduce((size, { members }) => size + members.length, 0);

/** An option belongs to the value before it, or within brackets to the one after. */
function entriesOf(words: readonly Word[], record: ControlRecord): Entry[] {
  const entries: Entry[] = [];
  let next: Pick<Entry, "options" | "label"> = { options: new Set() };
  let isAhead = true;
  words.forEach((word, k) => {
    const { text, line } = word;
    const value = numberOf(word);
    const option = OPTIONS.find((it) => abbreviates(text, it));
    if (words[k + 1]?.text === "=" && /^[A-Z]/.test(text)) next.label = text;
    else if (value !== undefined) {
      if (!Number.isFinite(value)) invalid(`${text} is no variance`, line);
      entries.push({ ...next, value, line });
      [next, isAhead] = [{ options: new Set() }, false];
    } else if (option) (isAhead ? next : entries[entries.length - 1]).options.add(option);
    else if (text === "(") isAhead = true;
    else if (![")", ",", "="].includes(text)) unsupported(`"${text}" in $${record.name}`, line);
  });
  for (const option of next.options) entries.at(-1)?.options.add(option);
  return entries;
}

function covariancesOf(given: Triangle, options: ReadonlySet<string>): Triangle {
  if (options.has("CHOLESKY")) return gram(given);
  const variances = given.map((row, i) => (options.has("SD") || options.has("STANDARD") ? row[i] ** 2 : row[i]));
  const isCorrelation = options.has("CORRELATION") || options.has("CORRELATON");
  return triangle(given.length, (i, j) =>
    i === j ? variances[i] : given[i][j] * (isCorrelation ? Math.sqrt(variances[i] * variances[j]) : 1),
  );
}

function blockOf(entries: readonly Entry[], size: number, first: number, line: number): ValuedBlock {
  const options = new Set(entries.flatMap((entry) => [...entry.options]));
  const given = covariancesOf(
    triangle(size, (i, j) => entries[(i * (i + 1)) / 2 + j].value),
    options,
  );
  const inflated = (by: number) => given.map((row, i) => row.with(i, row[i] * by));
  const inflation = isZero(given) ? 1 : INFLATIONS.find((by) => isPositiveDefinite(inflated(by)));
  const block = {
    members: range(size).map((k) => first + k),
    fixed: options.has("FIXED"),
    values: inflated(inflation ?? invalid("These variances are not positive definite", line)),
    labels: range(size).map(
      (i) => entries.slice((i * (i + 1)) / 2, ((i + 1) * (i + 2)) / 2).find(({ label }) => label)?.label,
    ),
    line,
  };
  return size === 1 ? block : { ...block, leadingZeros: given.map((row) => Math.max(row.findIndex(Boolean), 0)) };
}

function countOf(argument: readonly Word[] | undefined, line: number): number | undefined {
  if (!argument?.length) return undefined;
  const count = numberOf(argument[0]) ?? 0;
  if (argument.length > 1 || !Number.isInteger(count) || count < 1)
    invalid("A size must be a whole number from 1", line);
  checkCounts(0, count, line);
  return count;
}

function repeatsOf(
  blocks: readonly ValuedBlock[],
  size: number | undefined,
  count: number,
  line: number,
): ValuedBlock[] {
  const previous = blocks.at(-1) ?? invalid("SAME needs an earlier block", line);
  const { length } = previous.members;
  if ((size ?? length) !== length) invalid("SAME needs the size of the block before it", line);
  return range(count).map((copy) => ({
    ...previous,
    members: previous.members.map((member) => member + (copy + 1) * length),
    sameAs: previous.sameAs ?? blocks.length - 1,
    labels: [],
    line,
  }));
}

function blocksOf(record: ControlRecord, earlier: readonly ValuedBlock[]): ValuedBlock[] {
  const { line } = record;
  const words = valueWords(record);
  const names = takeNames(words);
  const [block, diagonal, same, uniform] = ["BLOCK", "DIAGONAL", "SAME", "VALUES"].map((keyword) =>
    takeOption(words, (text) => abbreviates(text, keyword)),
  );
  const size = countOf(block ?? diagonal, line);
  const entries = entriesOf([...(uniform ?? []), ...words], record);
  const first = sizeOf(earlier);
  const named = (own: ValuedBlock) => ({
    ...own,
    labels: own.members.map((member, k) => own.labels[k] ?? names[member - first]),
  });
  if (same) {
    if (entries.length) invalid("SAME takes no values", line);
    return repeatsOf(earlier, size, countOf(same, line) ?? 1, line).map(named);
  }
  if (!block) {
    if (uniform || (size ?? entries.length) !== entries.length)
      invalid(uniform ? "VALUES needs BLOCK" : `DIAGONAL(${size}) needs ${size} values`, line);
    checkCounts(0, entries.length, line);
    return entries.map((entry, k) => named(blockOf([entry], 1, first + k, entry.line)));
  }
  if (!size) invalid("BLOCK needs its size", line);
  const wanted = uniform ? 2 : (size * (size + 1)) / 2;
  if (entries.length !== wanted)
    invalid(`${uniform ? "VALUES" : `BLOCK(${size})`} needs ${wanted} values, not ${entries.length}`, line);
  const options = new Set(entries.flatMap((entry) => [...entry.options]));
  const all = uniform
    ? range(size).flatMap((i) => range(i + 1).map((j) => ({ ...entries[+(i !== j)], options })))
    : entries;
  return [named(blockOf(all, size, first, line))];
}

/** `room` says how many times the limit of random effects they may fill, since priors may follow in the same records. */
export function readVariances(records: readonly ControlRecord[], room = 1): ValuedBlock[] {
  const blocks: ValuedBlock[] = [];
  for (const record of records) {
    blocks.push(...blocksOf(record, blocks));
    checkCounts(0, sizeOf(blocks) / room, record.line);
  }
  return blocks;
}
