import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { obviousSheet, sheetsOf } from "../../src/client/files.ts";
import { merged, parseFields } from "../../src/client/requests.ts";
import { dataPathOf } from "../../src/formats/model-file.ts";
import { workbook } from "./workbook.ts";

const linesOf = async (rows) => (await sheetsOf("a.xlsx", workbook({ Data: rows })))[0].text.split("\r\n");

test("a sheet's rows keep their numbers, and its numbers every digit", async () => {
  const lines = await linesOf([[], ["Study 7, final"], [], ["ID", "DV"], [1, 0.1 + 0.2], [2, null], [3, 1e-9]]);
  expect(lines).toEqual([",", '"Study 7, final",', ",", "ID,DV", "1,0.30000000000000004", "2,", "3,1e-9"]);
});

test("times of day, durations and dates are written as the service reads them", async () => {
  const days = [0, 8.5 / 24, 36.25 / 24, 45352, 45352.75];
  expect(await linesOf([days.map((value) => ({ days: value }))])).toEqual([
    "0:00:00,8:30:00,36:15:00,2024-03-01,2024-03-01T18:00:00",
  ]);
});

test("a formula's error does not become a missing value", async () => {
  expect(await linesOf([[1, { error: "#DIV/0!" }, 't="e"']])).toEqual(['1,#DIV/0!,"t=""e"""']);
});

// Saved by LibreOffice Calc 7.4, with wrapped cells, merged IDs and weights, formulas and a negative duration.
test.each([1900, 1904])("a real workbook in the %i date system reads as it looks", async (system) => {
  const [{ text }] = await sheetsOf("a.xlsx", readFileSync(new URL(`workbooks/study-${system}.xlsx`, import.meta.url)));
  expect(text.split(/\r?\n/)).toEqual([
    "Study 7 final,,,,,,,,,",
    "ID,DATE,TIME,AMT,II,ADDL,DV (mg/L),Body weight (kg),PREDOSE,NOTE",
    '1,2024-02-29,8:30:00,140,12:00:00,3,,70,-0:30:00,"ill, but stable"',
    "1,2024-03-01,9:00:00,,,,2.5,70,,",
    "2,2024-03-04,8:00:00,110,36:00:00,1,,55,,",
    "2,2024-03-04,20:00:00,,,,1.25,55,,",
  ]);
});

test("the 1904 system, as Excel spells it, moves dates and not durations", async () => {
  const bytes = workbook({ A: [[{ days: 0.5 }, { days: 43890.75 }]] }, '<workbookPr date1904="1"/>');
  expect((await sheetsOf("a.xlsx", bytes))[0].text).toBe("12:00:00,2024-03-01T18:00:00");
});

test("a formula that was never calculated is refused with its cell", async () => {
  const read = (stored, settings) =>
    sheetsOf("a.xlsx", workbook({ PK: [[1], [2, { formula: "A1*2", stored }]] }, settings));
  const asked = '<calcPr fullCalcOnLoad="1"/>';
  for (const own of [[""], ["<v/>"], ["<v></v>"], ["<v>0</v>", asked]])
    await expect(read(...own)).rejects.toThrow("formula in B2 of the sheet PK has no stored value");
  expect((await read("<v>0</v>"))[0].text).toBe("1,\r\n2,0");
  expect((await read("<v>2</v>", asked))[0].text).toBe("1,\r\n2,2");
});

test("text that is not UTF-8 is refused with its line, and never garbled", async () => {
  const text = "ID,SITE\n1,Köln\n2,Käln";
  await expect(sheetsOf("a.csv", Buffer.from(text, "latin1"))).rejects.toThrow("a.csv is not valid UTF-8 in line 2");
  expect((await sheetsOf("a.csv", Buffer.from(`\uFEFF${text}`)))[0].text).toBe(text);
});

test("a sheet is chosen unasked only if no other could hold the data", async () => {
  const chosen = async (sheets) => obviousSheet(await sheetsOf("a.xlsx", workbook(sheets)))?.name;
  const data = [["Title"], ["id", "TIME", "DV (mg/L)"]];
  expect(
    await chosen({
      Legend: [
        ["ID", "Subject"],
        ["DV", "Concentration"],
      ],
      PK: data,
    }),
  ).toBe("PK");
  expect(await chosen({ PD: data, PK: data })).toBeUndefined();
});

test("empty sheets are left out, and long ones are read", async () => {
  const rows = Array.from({ length: 20_000 }, (_, k) => [k, k / 7]);
  const sheets = await sheetsOf("A.XLSX", workbook({ Empty: [], PK: rows, Notes: [["x"]] }));
  expect(sheets.map(({ name, text }) => [name, text.split("\n").length])).toEqual([
    ["PK", 20_000],
    ["Notes", 1],
  ]);
});

test("a file that cannot be read is refused by name", async () => {
  await expect(sheetsOf("old.xls", new Uint8Array(9))).rejects.toThrow("old.xls is in a format that cannot be read");
  await expect(sheetsOf("cut.xlsx", workbook({ A: [[1]] }).slice(0, 200))).rejects.toThrow("cut.xlsx cannot be read");
  await expect(sheetsOf("wide.txt", Buffer.from("ID,DV", "utf16le"))).rejects.toThrow("Save it as UTF-8");
  await expect(sheetsOf("none.xlsx", workbook({ A: [] }))).rejects.toThrow("none.xlsx holds no data");
});

test("a workbook that claims a huge size is refused before it is unpacked", async () => {
  const bytes = Buffer.from(zipSync({ "xl/workbook.xml": randomBytes(400_000) }));
  bytes.writeUInt32LE(310e6, bytes.lastIndexOf("PK\x01\x02") + 24);
  await expect(sheetsOf("huge.xlsx", bytes)).rejects.toThrow("unpacks to over 300 MB");
});

test.each([
  ["$PROB a\n$DATA a.csv IGNORE=@", "a.csv"],
  ["$prob a\r\n  $data 'my data, v2.csv' IGNORE=C\r\n", "my data, v2.csv"],
  ["$PROB a\n;$DATA old.csv\n$DATA ; the merged set\n  ..\\data\\new.csv,IGNORE=#", "../data/new.csv"],
  ["$PROB a\n$INFILE b.dat;comment", "b.dat"],
  ["$PROB a\n$INPUT ID", undefined],
])("the data file of %j is %s", (nonmem, path) => expect(dataPathOf(nonmem)).toBe(path));

test("later fields replace earlier ones singly, and options that were not given change nothing", () => {
  const earlier = { options: { method: "fo", retries: 1 }, effects: [1, 2] };
  const later = { options: { method: "foce", tables: undefined }, effects: [3], rules: { p: undefined }, iiv: {} };
  expect(merged(earlier, later)).toStrictEqual({ options: { method: "foce", retries: 1 }, effects: [3], iiv: {} });
});

test("a slip in JSON is given with its line", () => {
  expect(() => parseFields('{\n"a": 1,\n}', "m.json")).toThrow(/^m\.json is not valid JSON: .*\(line 3\)$/);
});
