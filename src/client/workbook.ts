// The sheets of an xlsx workbook as CSV text. The library reads the cells; what it would misread is mended first.
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import Papa from "papaparse";
import readWorkbook from "read-excel-file/universal";
import { LIMITS } from "../../schemas/limits.ts";

/** A sheet's XML is up to about ten times as long as its cells. */
const UNPACKED_BYTES = 12 * LIMITS.bodyBytes;
const DAY = 86_400_000;
/** Spreadsheets hold a time of day, or a duration, as a date that counts from here. */
const EPOCH = Date.UTC(1899, 11, 30);
/** In the 1904 date system, dates count from so much later. Times and durations are the same in both systems. */
const SHIFT_1904 = 1462 * DAY;
const DATE_SYSTEM = /\sdate1904="(?:1|true)"/;
/** A cell with a formula: its attributes, and its stored value if it has one. */
const FORMULA =
  /<(?:\w+:)?c( [^<>]*)>\s*<(?:\w+:)?f\b(?:[^<>]*\/>|[^<>]*>[^<]*<[^<>]*>)\s*(?:<(?:\w+:)?v\b[^<>]*>([^<]*))?/g;
const MERGED = /<(?:\w+:)?mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"/g;

export interface Sheet {
  name: string;
  text: string;
}

const attribute = (tag: string, name: string) => new RegExp(`\\s${name}="([^"]*)"`).exec(tag)?.[1];
const tags = (xml: string, name: string) => xml.match(new RegExp(`<(?:\\w+:)?${name}\\s[^<>]*>`, "g")) ?? [];

function cellText(cell: unknown, dateShift: number): string {
  if (typeof cell === "boolean") return cell ? "1" : "0";
  // With a line break inside a cell, the rows below would no longer have the sheet's numbers.
  if (!(cell instanceof Date)) return `${cell ?? ""}`.replace(/[\r\n]+/g, " ");
  const elapsed = Math.round((cell.getTime() - EPOCH) / 1000) * 1000;
  const stamp = (time: number) => new Date(time).toISOString().slice(0, 19);
  if (elapsed >= 3650 * DAY) return stamp(EPOCH + elapsed + dateShift).replace("T00:00:00", "");
  const length = Math.abs(elapsed);
  return `${elapsed < 0 ? "-" : ""}${Math.floor(length / 3_600_000)}${stamp(length).slice(13)}`;
}

function unpack(bytes: Uint8Array): Record<string, Uint8Array> {
  let size = 0;
  return unzipSync(bytes, {
    filter({ name, originalSize }) {
      if (!/\.(xml|rels)$/.test(name)) return false;
      size += originalSize;
      if (size > UNPACKED_BYTES) throw new Error(`it unpacks to over ${UNPACKED_BYTES / 1e6} MB`);
      return true;
    },
  });
}

/**
 * The first cell whose formula was never calculated. Programs that write workbooks store no value for a formula, or
 * store 0 for every one and ask for a calculation when the file is opened.
 */
function uncalculatedCell(sheetXml: string, asksForCalculation: boolean): string | undefined {
  let first: string | undefined;
  let allZero = asksForCalculation;
  for (const [, attributes, value] of sheetXml.matchAll(FORMULA)) {
    const isEmptyText = value !== undefined && attribute(attributes, "t") === "str";
    if (!value?.trim() && !isEmptyText) return attribute(attributes, "r");
    first ??= attribute(attributes, "r");
    allZero &&= value === "0";
  }
  return allZero ? first : undefined;
}

/** A cell that is merged down several rows, such as a subject's ID or weight, holds for each of them. */
function fillMerged(rows: unknown[][], sheetXml: string): void {
  for (const [, letters, first, last] of sheetXml.matchAll(MERGED)) {
    const column = [...letters].reduce((index, letter) => 26 * index + letter.charCodeAt(0) - 64, 0) - 1;
    const value = rows[Number(first) - 1]?.[column];
    for (const row of value == null ? [] : rows.slice(Number(first), Number(last)))
      if (row.some((cell) => cell !== null)) row[column] = value;
  }
}

/** Each sheet that holds anything, with its rows in their places. */
export async function readSheets(bytes: Uint8Array): Promise<Sheet[]> {
  const parts = unpack(bytes);
  const xmlOf = (path: string) => strFromU8(parts[path] ?? new Uint8Array());
  const book = xmlOf("xl/workbook.xml");
  // The library knows only one spelling of the 1904 system, and shifts times of day with the dates.
  parts["xl/workbook.xml"] = strToU8(book.replace(DATE_SYSTEM, ""));
  const dateShift = DATE_SYSTEM.test(book) ? SHIFT_1904 : 0;
  const links = tags(xmlOf("xl/_rels/workbook.xml.rels"), "Relationship");
  const targets = new Map(links.map((link) => [attribute(link, "Id"), attribute(link, "Target") ?? ""]));
  const sheetXmls = tags(book, "sheet").map((sheet) => {
    const path = targets.get(attribute(sheet, "\\w+:id"))?.replace(/^(\/xl\/)?/, "xl/") ?? "";
    const xml = xmlOf(path);
    const cell = uncalculatedCell(xml, /fullCalcOnLoad="(1|true)"/.test(book));
    if (cell) {
      const place = `${cell} of the sheet ${attribute(sheet, "name")}`;
      throw new Error(`the formula in ${place} has no stored value. Open the file in a spreadsheet and save it`);
    }
    // The library would give an error such as #DIV/0! as an empty cell, which is a missing value. As text it is refused.
    parts[path] = strToU8(xml.replace(/ t="e"(?=[^<>]{0,200}>)/g, ' t="str"'));
    return xml;
  });
  // Unpacked here, because the library would start threads, which the dashboard's security policy forbids.
  const sheets = await readWorkbook(zipSync(parts, { level: 0 }).buffer as ArrayBuffer);
  // A sheet that is a chart has no data.
  return sheets.flatMap(({ sheet, data = [] }, k) => {
    fillMerged(data, sheetXmls[k]);
    const text = Papa.unparse(data.map((row) => row.map((cell) => cellText(cell, dateShift))));
    return data.length ? [{ name: sheet, text }] : [];
  });
}
