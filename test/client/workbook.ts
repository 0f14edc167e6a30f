import { strToU8, zipSync } from "fflate";

const SCHEMAS = "http://schemas.openxmlformats.org";
const MAIN = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const LINKS = `${SCHEMAS}/officeDocument/2006/relationships`;

function cellXml(cell, place) {
  if (cell === null) return "";
  if (cell.error) return `<c r="${place}" t="e"><f>1/0</f><v>${cell.error}</v></c>`;
  if (cell.formula) return `<c r="${place}"><f>${cell.formula}</f>${cell.stored ?? ""}</c>`;
  if (typeof cell === "string") return `<c r="${place}" t="inlineStr"><is><t>${cell}</t></is></c>`;
  if (typeof cell === "number") return `<c r="${place}"><v>${cell}</v></c>`;
  return `<c r="${place}" s="1"><v>${cell.days}</v></c>`;
}

const rowXml = (row, k) =>
  row.length
    ? `<row r="${k + 1}">${row.map((cell, j) => cellXml(cell, String.fromCharCode(65 + j) + (k + 1))).join("")}</row>`
    : "";

/** An xlsx file from rows by sheet name. A cell is text, a number, null, { error }, { formula, stored }, or { days } for a date or time. */
export function workbook(sheets, settings = "") {
  const each = (write) => Object.keys(sheets).map(write).join("");
  const parts = {
    "xl/workbook.xml": `<workbook ${MAIN} xmlns:r="${LINKS}"><sheets>${each(
      (name, k) => `<sheet name="${name}" sheetId="${k + 1}" r:id="s${k}"/>`,
    )}</sheets>${settings}</workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${each(
      (_, k) => `<Relationship Id="s${k}" Type="${LINKS}/worksheet" Target="worksheets/sheet${k}.xml"/>`,
    )}<Relationship Id="t" Type="${LINKS}/styles" Target="styles.xml"/></Relationships>`,
    "xl/styles.xml": `<styleSheet ${MAIN}><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>`,
  };
  for (const [k, rows] of Object.values(sheets).entries())
    parts[`xl/worksheets/sheet${k}.xml`] =
      `<worksheet ${MAIN}><sheetData>${rows.map(rowXml).join("")}</sheetData></worksheet>`;
  return zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)])));
}

/** A CSV file's cells as a spreadsheet holds them. */
export const cellsOf = (csv) =>
  csv
    .trim()
    .split("\n")
    .map((line) => line.split(",").map((cell) => (cell === "." ? null : Number.isNaN(+cell) ? cell : +cell)));
