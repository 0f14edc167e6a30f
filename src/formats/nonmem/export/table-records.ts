// An export's $TABLE records.
import type { WrittenOption } from "../results/options.ts";
import { etaLabel } from "../results/table-items.ts";
import type { Item, TableRecord } from "../results/table-record.ts";
import type { DataFile } from "./data-file.ts";

function optionText({ key, value }: WrittenOption): string {
  return value === undefined ? key : /^[LR]FORMAT$/.test(key) ? `${key}="${value}"` : `${key}=${value}`;
}

/**
 * `variables` are those that the exported code sets, and `copies` those of them that stand for NONMEM's own. An item that
 * the export lacks is left out, with a warning.
 */
export function tableRecords(
  tables: readonly TableRecord[],
  file: DataFile,
  variables: ReadonlySet<string>,
  copies: ReadonlyMap<string, string>,
) {
  const warnings: string[] = [];
  const nameOf = ({ source, label }: Item): string | undefined => {
    if (!("name" in source))
      return source.kind === "ETA"
        ? etaLabel(source.index)
        : `${source.kind}${String(source.index + 1).padStart(2, "0")}1`;
    if (source.kind === "column") return [label.toUpperCase(), source.name].find((name) => file.offers(name));
    return source.kind !== "variable" || variables.has(source.name) ? source.name : copies.get(source.name);
  };
  const textsOf = (items: readonly Item[]) =>
    items.flatMap((item) => {
      const name = nameOf(item);
      if (!name) warnings.push(`The export has no ${item.label}, so its $TABLE does not list that.`);
      const isPlain =
        item.label.toUpperCase() === name ||
        copies.has(item.label.toUpperCase()) ||
        !/^\w+$/.test(item.label) ||
        /^[GH]\d+$/.test(item.label);
      return name ? [isPlain ? name : `${item.label}=${name}`] : [];
    });
  const lines = tables.map(({ listed, sortedBy, excludedBy, options, file: path }) => {
    const lists = Object.entries({ BY: sortedBy, EXCLUDE_BY: excludedBy }).flatMap(([keyword, items]) =>
      items.length ? [keyword, ...textsOf(items)] : [],
    );
    const own = options.filter(({ key }) => key !== "FILE").map(optionText);
    return ["$TABLE", ...textsOf(listed), ...own, `FILE=${path}`, ...lists].join(" ");
  });
  return { lines, warnings };
}
