// Users' files as the text that the API takes. The command line and the dashboard share this.
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import Papa from "papaparse";
import readWorkbook from "read-excel-file/universal";
import { InputError } from "../../schemas/input-error.ts";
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

async function readSheets(bytes: Uint8Array): Promise<Sheet[]> {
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

export function textOf(name: string, bytes: Uint8Array): string {
  if (bytes.subarray(0, 16).includes(0))
    throw new InputError("invalid-data", `${name} is not plain text. Save it as UTF-8`);
  return new TextDecoder().decode(bytes);
}

/** A text file as its only sheet, or each sheet of a workbook that holds anything, as CSV with its rows in place. */
export async function sheetsOf(name: string, bytes: Uint8Array): Promise<Sheet[]> {
  const refusal = (reason: string) => new InputError("invalid-data", `${name} ${reason}`);
  if (/\.(xls|xlsb|ods|numbers|xpt|sas7bdat|rds|rda(ta)?|parquet|gz|zip)$/i.test(name))
    throw refusal("is in a format that cannot be read. Save it as CSV or xlsx");
  if (!/\.xls[xm]$/i.test(name)) return [{ name, text: textOf(name, bytes) }];
  const sheets = await readSheets(bytes).catch((error: Error) => {
    throw refusal(`cannot be read as a workbook: ${error.message}`);
  });
  if (sheets.length === 0) throw refusal("holds no data");
  return sheets;
}

const namesItems = (line: string) => ["ID", "DV"].every((item) => new RegExp(`(^|,)${item}\\b`, "i").test(line));

/** The only sheet, or the only one with a header of ID and DV. Otherwise the user has to choose. */
export function obviousSheet(sheets: Sheet[]): Sheet | undefined {
  const found = sheets.length > 1 ? sheets.filter(({ text }) => text.split("\n", 50).some(namesItems)) : sheets;
  return found.length === 1 ? found[0] : undefined;
}
