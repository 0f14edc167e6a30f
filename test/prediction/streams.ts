import { predict } from "../support.ts";

const ITEMS = ["ID", "TIME", "DV", "AMT", "RATE", "II", "ADDL", "SS", "CMT", "PCMT", "EVID", "WT", "L2"];

/** A control stream around its model's records, for the columns that these rows have. */
export function inputsOf(records, rows) {
  const full = rows.map((row) => ({ ID: 1, DV: 0, EVID: row.AMT || row.SS ? 1 : 0, ...row }));
  const items = ITEMS.filter((item) => full.some((row) => item in row));
  return {
    model: { nonmem: `$PROBLEM\n$INPUT ${items.join(" ")}\n$DATA data.csv\n${records}` },
    data: {
      rows: full.map((row) => Object.fromEntries(items.map((item) => [item, row[item] ?? (item === "WT" ? 1 : 0)]))),
    },
  };
}

export const predictions = (records, rows) =>
  predict(inputsOf(`${records}\n$THETA 1 FIX\n$OMEGA 0 FIX\n$SIGMA 1`, rows));

export const samples = (...times) => times.map((TIME) => ({ TIME }));
