// NONMEM's data items: the columns that have a meaning of their own, and so are not covariates.
import { DATE_ORDERS } from "./dates.ts";
import type { Table } from "./table.ts";

export const EVENT_ITEMS = new Set(["AMT", "RATE", "II", "ADDL", "SS", "CMT", "EVID", "MDV"]);
const ITEMS = new Set([...EVENT_ITEMS, "ID", "TIME", "DV", "L2", ...Object.keys(DATE_ORDERS)]);

export const isItemName = (name: string): boolean => ITEMS.has(name);

/** Under any of its names, since a mapping or $INPUT may give it two. */
export const isItem = (table: Table, name: string): boolean => table.synonyms(name).some(isItemName);

/** What describes a record, and is no covariate. */
export const isRecordItem = (name: string): boolean =>
  EVENT_ITEMS.has(name) || /^(ID|TIME|TAD|DV|DVID|YTYPE|L2)$/.test(name);
