// Columns as their file heads them, for messages and reports.
import { bareHeader, unitOfHeader } from "../../schemas/column-name.ts";
import type { Reading } from "../../schemas/data.ts";
import { namesOf } from "./header.ts";

export type Labels = ReadonlyMap<string, string>;

/** The header, without its unit, of each column that is known by another name: DV for "Conc", BODY_WEIGHT. */
export function ownLabels(header: readonly string[], columns?: Reading["columns"]): Labels {
  const pairs = namesOf(header, columns).flatMap((names, position) => {
    const bare = bareHeader(header[position]);
    const unit = unitOfHeader(bare);
    const label = unit === undefined ? bare : bare.slice(0, -unit.length - 2).trim();
    return names.filter((name) => name !== label.toUpperCase()).map((name) => [name, label] as const);
  });
  return new Map(pairs);
}

/** What stands in quotes is the user's own text already. */
export const inOwnWords = (text: string, labels: Labels): string =>
  text.replace(/"[^"]*"|\w+/g, (word) => labels.get(word) ?? word);
