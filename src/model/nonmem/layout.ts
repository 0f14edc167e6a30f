// $INPUT and $DATA.
import { DATE_ORDERS, LAST20 } from "../../data/dates.ts";
import type { Filter, Layout } from "../../data/nonmem-table.ts";
import { abbreviates, type ControlRecord, invalid, optionsOf, unquoted, unsupported, wordsOf } from "./records.ts";

const DROPPED = new Set(["DROP", "SKIP"]);
/** Items that change what the other columns mean. */
const UNSUPPORTED_ITEMS = /^(PCMT|CALL|CONT|XVID\d)$/;
const HARMLESS = ["WIDE", "NOWIDE", "REWIND", "NOREWIND", "CHECKOUT", "NOOPEN", "LRECL", "BLANKOK"];
const OPERATORS: Record<string, Filter["operator"]> = {
  "=": "EQ",
  "==": "EQ",
  "/=": "NE",
  "<": "LT",
  "<=": "LE",
  ">": "GT",
  ">=": "GE",
};
const CONDITION = /^(\w+)\s*(?:\.(EQN?|NEN?|LT|LE|GT|GE)\.|([=/<>]=|[=<>])|\s)\s*(.+)$/i;

function filterOf(condition: string, labels: string[][], line: number): Filter {
  const match = CONDITION.exec(condition.trim()) ?? invalid(`Cannot read the filter "${condition.trim()}"`, line);
  const column = match[1].toUpperCase();
  const position = labels.findIndex((names) => names.includes(column));
  if (position < 0) invalid(`The filter names ${column}, which is not in $INPUT`, line);
  const operator = (match[2]?.toUpperCase() as Filter["operator"] | undefined) ?? OPERATORS[match[3] ?? "="];
  const value = unquoted(match[4]);
  if (/\.(AND|OR)\./i.test(value)) unsupported(".AND. or .OR. in a filter", line);
  if (operator !== "EQ" && operator !== "NE" && Number.isNaN(Number(value)))
    invalid(`"${value}" is not a number`, line);
  return { column, position, operator, value };
}

function readData(record: ControlRecord, labels: string[][], layout: Layout): void {
  const words = wordsOf(record, /"[^"]*"|'[^']*'|[()=]|[^\s()=]+/g);
  // The path is ignored, and so are any brackets in it.
  let k = words.findIndex(({ text }, index) => index > 0 && /^[A-Z]+$/i.test(text));
  const next = (line: number) => words[k++]?.text ?? invalid("$DATA ends in the middle of an option", line);
  while (k > 0 && k < words.length) {
    const { text, line } = words[k++];
    const list = abbreviates(text, "IGNORE") ? layout.ignore : abbreviates(text, "ACCEPT") ? layout.accept : undefined;
    const hasValue = words[k]?.text === "=";
    if (hasValue) k++;
    if (!list) {
      if (text !== "," && !HARMLESS.some((option) => abbreviates(text, option)))
        unsupported(`The $DATA option ${text}`, line);
      if (hasValue) k++;
    } else if (words[k]?.text !== "(") layout.commentCharacter = unquoted(next(line))[0] ?? "#";
    else {
      let conditions = "";
      for (k++; words[k]?.text !== ")"; ) conditions += ` ${next(line)}`;
      k++;
      // The words were cut at each equals sign.
      for (const condition of conditions.replaceAll(" =", "=").split(",")) list.push(filterOf(condition, labels, line));
    }
  }
}

export function readLayout(inputs: readonly ControlRecord[], data: readonly ControlRecord[]): Layout {
  const items = inputs.flatMap(optionsOf).map(({ key, value, line }) => {
    const labels = value ? [key, value] : [key];
    const dropped = labels.some((label) => DROPPED.has(label));
    const refused = !dropped && labels.find((label) => UNSUPPORTED_ITEMS.test(label));
    if (refused) unsupported(`The data item ${refused}`, line);
    // A date still sets the time when it is dropped.
    return { labels, names: dropped ? labels.filter((label) => DATE_ORDERS[label]) : labels };
  });
  if (!items.some(({ names }) => names.includes("ID"))) invalid("$INPUT must name an ID column", inputs[0]?.line);
  const layout: Layout = {
    names: items.map(({ names }) => names),
    commentCharacter: "#",
    ignore: [],
    accept: [],
    translation: { last20: LAST20, scales: {} },
  };
  const labels = items.map((item) => item.labels);
  for (const record of data) readData(record, labels, layout);
  return layout;
}
