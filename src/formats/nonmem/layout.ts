// $INPUT and $DATA.
import { DECIMALS, type Translation } from "../../data/clock.ts";
import { DATE_ORDERS, LAST20 } from "../../data/dates.ts";
import type { Filter, Layout } from "../../data/nonmem-table.ts";
import { checkSize } from "../../data/sheet.ts";
import {
  abbreviates,
  type ControlRecord,
  invalid,
  optionsOf,
  type Problem,
  unquoted,
  unsupported,
  wordsOf,
} from "./records.ts";

const DROPPED = new Set(["DROP", "SKIP"]);
/** Items that change what the other columns mean. */
const UNSUPPORTED_ITEMS = /^(CALL|CONT|XVID\d|(RAW|MRG|RPT|REPL)_)$/;
const HARMLESS = [
  "WIDE",
  "NOWIDE",
  "REWIND",
  "NOREWIND",
  "CHECKOUT",
  "CHECKDATA",
  "NOOPEN",
  "LRECL",
  "BLANKOK",
  "FDATACSV",
  "NOFDATACSV",
];
/** NM-TRAN's own limit. */
const MAX_FILTERS = 100;
const OPERATORS: Record<string, Filter["operator"]> = {
  "=": "EQ",
  "==": "EQ",
  "/=": "NE",
  "<": "LT",
  "<=": "LE",
  ">": "GT",
  ">=": "GE",
};
/** Conditions are separated by commas or blanks. */
const CONDITION = /[ ,]*(\w+)(?: ?\.(EQN?|NEN?|LT|LE|GT|GE)\. ?| ?([=/<>]=|[=<>]) ?| )("[^"]*"|'[^']*'|[^ ,]+)[ ,]*/iy;

function filtersOf(list: string, labels: string[][], line: number): Filter[] {
  const filters: Filter[] = [];
  if (/\.(AND|OR)\./i.test(list)) unsupported(".AND. or .OR. in a filter", line);
  for (let at = 0; at < list.length && filters.length <= MAX_FILTERS; at = CONDITION.lastIndex) {
    CONDITION.lastIndex = at;
    const match = CONDITION.exec(list) ?? invalid(`Cannot read the filter "${list.slice(at, at + 60).trim()}"`, line);
    const column = match[1].toUpperCase();
    const position = labels.findIndex((names) => names.includes(column));
    if (position < 0) invalid(`The filter names ${column}, which is not in $INPUT`, line);
    const operator = (match[2]?.toUpperCase() as Filter["operator"] | undefined) ?? OPERATORS[match[3] ?? "="];
    const value = unquoted(match[4]);
    if (operator !== "EQ" && operator !== "NE" && Number.isNaN(Number(value)))
      invalid(`"${value}" is not a number`, line);
    filters.push({ column, position, operator, value });
  }
  return filters;
}

/** TIME/24, TIME/1.000 or II/24/4: a divisor, whose own decimals count unless their number follows. */
function scalesOf(list: string, line: number): Translation["scales"] {
  const scales = list
    .toUpperCase()
    .replaceAll(" ", "")
    .split(",")
    .map((part) => {
      const [, column, divisor, fraction = "", digits] = /^(TIME|II)\/(\d*(?:\.(\d*))?)(?:\/(\d+))?$/.exec(part) ?? [];
      if (!(Number(divisor) > 0)) invalid(`Cannot read TRANSLATE=(${part.slice(0, 60)})`, line);
      return [
        column,
        { divisor: Number(divisor), decimals: Math.min(Number(digits ?? fraction.length) || DECIMALS, 12) },
      ];
    });
  return Object.fromEntries(scales);
}

/** A later $DATA continues the first, so it need not begin with a path. */
function readData(record: ControlRecord, isFirst: boolean, labels: string[][], layout: Layout): void {
  const words = wordsOf(record, /"[^"]*"|'[^']*'|[=/<>]=|[()=,]|(?:[^\s()=,"'/<>]|[/<>](?!=))+/g);
  // The path is ignored, and so are any brackets in it.
  const first = words.findIndex(({ text }, index) => (index > 0 || !isFirst) && /^[A-Z]+(20)?$/i.test(text));
  const format = words
    .slice(+isFirst, first < 0 ? undefined : first)
    .find(({ text }) => /^\d*[FE]\d+\.\d+$/i.test(text));
  if (format) unsupported("A Fortran format in $DATA", format.line);
  for (let k = first < 0 ? words.length : first; k < words.length; ) {
    const { text, line } = words[k++];
    const next = () => words[k++]?.text ?? invalid("$DATA ends in the middle of an option", line);
    const bracket = () => {
      const inner: string[] = [];
      for (k++; words[k]?.text !== ")"; ) inner.push(next());
      k++;
      return inner.join(" ");
    };
    const hasValue = words[k]?.text === "=";
    if (hasValue) k++;
    const isList = words[k]?.text === "(";
    if (abbreviates(text, "IGNORE") && !isList) layout.commentCharacter = unquoted(next())[0] ?? "#";
    else if (abbreviates(text, "IGNORE")) layout.ignore.push(...filtersOf(bracket(), labels, line));
    else if (abbreviates(text, "ACCEPT") && isList) layout.accept.push(...filtersOf(bracket(), labels, line));
    else if (abbreviates(text, "TRANSLATE") && isList) layout.translation.scales = scalesOf(bracket(), line);
    else if (/^LAST20$/i.test(text) && /^-?\d+$/.test(words[k]?.text)) layout.translation.last20 = Number(next());
    else if (abbreviates(text, "NULL") && /^[0.]$/.test(unquoted(words[k]?.text ?? ""))) k++;
    else if (text === "," || HARMLESS.some((option) => abbreviates(text, option))) k += +hasValue;
    else unsupported(`The $DATA option ${text}`, line);
    if (layout.ignore.length + layout.accept.length > MAX_FILTERS)
      invalid(`$DATA has over ${MAX_FILTERS} conditions`, line);
  }
}

export function readLayout(problem: Problem): Layout {
  problem.one("INPUT");
  const options = problem.all("INPUT").flatMap((record) => optionsOf(record));
  checkSize(0, options.length);
  const items = options.map(({ key, value, line }) => {
    const labels = value ? [key, value] : [key];
    const dropped = labels.some((label) => DROPPED.has(label));
    const refused = !dropped && labels.find((label) => UNSUPPORTED_ITEMS.test(label));
    if (refused) unsupported(`The data item ${refused}`, line);
    // A date still sets the time when it is dropped.
    return { labels, names: dropped ? labels.filter((label) => DATE_ORDERS[label]) : labels };
  });
  // L1 is ID's other name, which wins if both are there.
  const level = items.find(({ names }) => names.includes("L1"));
  if (level)
    for (const item of items)
      item.names = item === level ? [...item.names, "ID"] : item.names.filter((name) => name !== "ID");
  const names = items.map((item) => item.names);
  const layout: Layout = {
    names,
    commentCharacter: "#",
    ignore: [],
    accept: [],
    translation: { last20: LAST20, scales: {} },
  };
  const labels = items.map((item) => item.labels);
  for (const [k, record] of problem.all("DATA").entries()) readData(record, k === 0, labels, layout);
  return layout;
}
