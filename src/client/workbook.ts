// An xlsx file's sheets, as CSV.
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import Papa from "papaparse";
import readWorkbook from "read-excel-file/universal";
import { LIMITS } from "../../schemas/limits.ts";

/** A sheet's XML is up to about ten times as long as its cells. */
const UNPACKED_BYTES = 12 * LIMITS.bodyBytes;
const DAY = 86_400_000;
/** Spreadsheets hold a time of day, or a duration, as a date that counts from here. */
const EPOCH = Date.UTC(1899, 11, 30);

export interface Sheet {
  name: string;
  text: string;
}

function cellText(cell: unknown): string {
  if (typeof cell === "boolean") return cell ? "1" : "0";
  if (!(cell instanceof Date)) return `${cell ?? ""}`;
  const time = Math.round(cell.getTime() / 1000) * 1000;
  const stamp = new Date(time).toISOString().slice(0, 19);
  if (time - EPOCH < 3650 * DAY) return `${Math.floor((time - EPOCH) / 3_600_000)}${stamp.slice(13)}`;
  return stamp.replace("T00:00:00", "");
}

export async function readSheets(bytes: Uint8Array): Promise<Sheet[]> {
  let size = 0;
  const parts = unzipSync(bytes, {
    filter({ name, originalSize }) {
      if (!/\.(xml|rels)$/.test(name)) return false;
      size += originalSize;
      if (size > UNPACKED_BYTES) throw new Error(`it unpacks to over ${UNPACKED_BYTES / 1e6} MB`);
      return true;
    },
  });
  // The library would give an error such as #DIV/0! as an empty cell, which is a missing value. As text it is refused.
  for (const name of Object.keys(parts).filter((path) => path.includes("worksheets/")))
    parts[name] = strToU8(strFromU8(parts[name]).replace(/ t="e"(?=[^<>]{0,200}>)/g, ' t="str"'));
  // Unpacked here, because the library would start threads, which the dashboard's security policy forbids.
  const sheets = await readWorkbook(zipSync(parts, { level: 0 }).buffer as ArrayBuffer);
  return sheets
    .filter(({ data }) => data.length > 0)
    .map(({ sheet, data }) => ({ name: sheet, text: Papa.unparse(data.map((row) => row.map(cellText))) }));
}
