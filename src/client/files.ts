// Users' files as the text that the API takes. The command line and the dashboard share this.
import { InputError } from "../../schemas/input-error.ts";
import { decodeText } from "../../schemas/text.ts";
import type { Sheet } from "./workbook.ts";

/** A text file as its only sheet, or each sheet of a workbook that holds anything, as CSV with its rows in place. */
export async function sheetsOf(name: string, bytes: Uint8Array): Promise<Sheet[]> {
  const refusal = (reason: string) => new InputError("invalid-data", `${name} ${reason}`);
  if (/\.(xls|xlsb|ods|numbers|xpt|sas7bdat|rds|rda(ta)?|parquet|gz|zip)$/i.test(name))
    throw refusal("is in a format that cannot be read. Save it as CSV or xlsx");
  if (!/\.xls[xm]$/i.test(name)) return [{ name, text: decodeText(name, bytes) }];
  const { readSheets } = await import("./workbook.ts");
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
