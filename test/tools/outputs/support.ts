import { resultFiles } from "../../../src/formats/nonmem/results/files.ts";
import { columnIn, readResultTables } from "../../../src/formats/nonmem/results/read.ts";
import { StreamRunner } from "../../../src/tools/nmfe/nmfe.ts";
import { LocalRun } from "../../../src/workflow/local.ts";
import { bolusRows, csvOf } from "../../support.ts";

export const text = csvOf(bolusRows(12), ["ID", "TIME", "AMT", "DV", "WT", "SEX"]);

export const streamOf = (rest, { error = "Y = F + F * EPS(1)", omega = "$OMEGA 0.1 0.1" } = {}) => `$PROBLEM Bolus
$INPUT ID TIME AMT DV WT SEX
$DATA data.csv IGNORE=@
$SUBROUTINES ADVAN1 TRANS2
$PK
MU_1 = LOG(THETA(1))
CL = EXP(MU_1 + ETA(1))
V = THETA(2) * EXP(ETA(2))
S1 = V
$ERROR
IPRED = F
${error}
$THETA (0, 4) (0, 40)
${omega}
$SIGMA 0.02
${rest}
`;

/** Runs a stream in a folder that is held in memory, and gives the folder's files. */
export async function nmfe(stream, given = {}) {
  const files = { "data.csv": text, ...given };
  const write = (name, parts, appends = false) => {
    files[name] = (appends ? files[name] : "") + [...parts].join("");
  };
  const runner = new StreamRunner(stream, "run", {
    read: (name) => files[name],
    readData: (name) => files[name],
    write,
    clear: (name) => delete files[name],
    drive: async (job) => new LocalRun(job).advance(Infinity).result,
    seconds: () => 0,
  });
  await runner.runAll();
  const date = new Date("2024-05-07T10:09:15Z");
  for (const [name, parts] of resultFiles({ ...runner.run, started: date, finished: date })) write(name, parts);
  return files;
}

/** Each table of a file, with its numeric columns by label. */
export const tablesOf = (file) =>
  readResultTables(file).map((table) => ({
    ...table,
    ...Object.fromEntries(
      table.labels.filter((it) => it !== "NAME").map((it) => [it, columnIn(table, it.toUpperCase())]),
    ),
  }));

export const tableOf = (file) => tablesOf(file)[0];

/** Row n of the results in an .ext file, without its number and its OBJ. */
export const resultRow = ({ rows }, n) =>
  rows
    .find(([key]) => +key === -1e9 - n)
    ?.slice(1, -1)
    .map(Number);
