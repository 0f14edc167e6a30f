// NONMEM's data items: the columns that have a meaning of their own, and so are not covariates.
import { DATE_ORDERS } from "./dates.ts";
import type { Table } from "./table.ts";

export const EVENT_ITEMS = new Set(["AMT", "RATE", "II", "ADDL", "SS", "CMT", "EVID", "MDV"]);
const ITEMS = new Set([...EVENT_ITEMS, "ID", "TIME", "DV", "L2", ...Object.keys(DATE_ORDERS)]);

/** How other programs' formats name the columns that flag censored observations, and that tell endpoints apart. */
export const CENSORING_COLUMNS = ["BLQ", "BQL", "BLOQ", "CENS", "CENSORED", "CENSORING"];
export const ENDPOINT_COLUMNS = ["DVID", "YTYPE", "OBSID", "OBSERVATION_ID", "OUTEQ", "ANALYTE", "ENDPOINT"];
/** A column with more values than this does not choose between endpoints or routes. */
export const FEW_VALUES = 20;

export const isItemName = (name: string): boolean => ITEMS.has(name);

/** Under any of its names, since a mapping or $INPUT may give it two. */
export const isItem = (table: Table, name: string): boolean => table.synonyms(name).some(isItemName);

/** What describes a record, and is no covariate. */
export const isRecordItem = (name: string): boolean =>
  EVENT_ITEMS.has(name) || /^(ID|TIME|TAD|DV|DVID|YTYPE|L2)$/.test(name);
