import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { group } from "d3-array";
import Papa from "papaparse";
import { afterAll, beforeAll, expect, test } from "vitest";
import { faultText } from "../../src/cli/failure.ts";
import { build, ending, launch, root, workspace } from "./command.ts";

const cwd = workspace();
const read = (name) => readFileSync(join(cwd, name), "utf8");
const rowsOf = (text) => Papa.parse(text, { header: true, dynamicTyping: true, skipEmptyLines: true }).data;
const attempt = (line, ...more) => ending(launch([...line.split(" "), ...more], { cwd }));

async function covarium(line, ...more) {
  const { stdout, stderr, code } = await attempt(line, ...more);
  expect(code, stderr).toBe(0);
  return stdout;
}
const json = async (line, ...more) => JSON.parse(await covarium(`${line} --json`, ...more));

beforeAll(async () => {
  build();
  await covarium("fit oral.mod -d p/base --name Base");
  await covarium("scm oral.mod --effects CL:WT:power,CL:AGE:power --p-forward 0.02 --parent p/base -d p/search");
  await covarium("vpc --from p/search --samples 20 --save-simulations -d p/vpc", "--set", '{"npde":false}');
});
afterAll(() => rmSync(cwd, { recursive: true }));

test("runs shows the tree, and finds a run by its new note", async () => {
  const [base, search] = ["base", "search"].map((name) => JSON.parse(read(`p/${name}/result.json`)));
  expect((await json("runs p")).runs).toMatchObject([
    { folder: "p/base", depth: 0, job: { label: "Base", dataName: "oral.csv", run: { fit: { aic: base.ofv + 14 } } } },
    { folder: "p/search", depth: 1, deltaOfv: search.final.ofv - base.ofv },
    { folder: "p/vpc", depth: 2, job: { dataName: "oral.csv" } },
  ]);
  expect(await covarium("runs p")).toContain("Final: WT on CL (power)");
  expect(await covarium("runs p/base p/search --compare")).toContain("2. p/search");
  await covarium("runs p/search --name Final --note planned");
  expect(await covarium("runs p --search PLANNED --kind scm")).toMatch(
    /^Runs: 1 of 3\n.*\n.*\n +p\/search +Final .* −42\.34 /,
  );
});

test("one report holds the runs side by side, and their data and each fit once", async () => {
  await covarium("runs p/base p/search p/vpc --report -d p/all");
  const ids = JSON.parse(read("p/all/report.json")).sections.map(({ id }) => id);
  expect(ids.filter((id) => /runs|data|estimates|vpc/.test(id))).toEqual([
    "runs",
    "1-data",
    "1-estimates",
    "2-estimates",
    "3-vpc",
  ]);
  expect(read("p/all/tables/side-by-side.csv")).toMatch(/\nCL-WT,–,1\.08 \(14%\)\r/);
  expect((await json("runs p")).total).toBe(3);
});

test("a check's saved simulations give its bands, and are those of simulate", async () => {
  const saved = read("p/vpc/tables/simulations.csv");
  expect(`\ufeff${await covarium("simulate --from p/search --samples 20")}`).toBe(saved);
  const [bin] = JSON.parse(read("p/vpc/result.json")).strata[0].bins;
  const own = rowsOf(saved).filter(({ TIME, DV }) => DV !== "." && TIME <= bin.to);
  const ascending = (values) => values.toSorted((a, b) => a - b);
  const highs = [...group(own, ({ REP }) => REP).values()].map((rows) => ascending(rows.map(({ DV }) => DV))[56]);
  expect([own.length, Math.max(...highs)]).toEqual([20 * 60, bin.percentiles[2].upper]);
});

test("a simulated population can be fitted", async () => {
  writeFileSync(join(cwd, "trial.csv"), await covarium("simulate simulate.json --subjects 12"));
  expect(await json("fit fit.json trial.csv")).toMatchObject({ status: "converged", subjects: 12 });
});

test("a study goes on from a search, and a forest plot from a frem run", async () => {
  const { study } = await json("study --from p/search --subjects 10 --replicates 1");
  expect(study).toMatchObject({
    trueEffect: { parameter: "CL", covariate: "WT" },
    candidates: [{ covariate: "WT" }, { covariate: "AGE" }],
    methods: { scm: { pForward: 0.02 } },
  });
  await covarium("frem oral.mod --covariates WT -d frem");
  const { rows, quantities } = await json("forest --from frem", "--set", '{"draws":20,"regimen":null}');
  const [, high] = JSON.parse(read("frem/result.json")).coefficients.find((it) => it.parameter === "CL").effects;
  expect(rows[1].ratios[quantities.findIndex(({ name }) => name === "CL")].ratio).toBeCloseTo(high.ratio, 1);
});

// Saved by LibreOffice Calc 7.4: a merged title, a header of two tiers with wrapped and merged cells, IDs and covariates
// merged down each subject, and formulas for times, doses (empty text elsewhere) and weights (from a second sheet).
test("a workbook is checked and drawn alone, and fitted as its CSV is", async () => {
  const book = [join(root, "test/client/workbooks/two-tiers.xlsx"), "--sheet=PK", "--columns=DV=Plasma concentration"];
  expect(await covarium("validate -d book", ...book)).toMatch(/Subjects +12\n.*Body weight +69\.4/s);
  expect(read("book/figures/observations.svg")).toContain(">Plasma concentration (mg/L)<");
  writeFileSync(join(cwd, "few.csv"), read("oral.csv").split("\n").slice(0, 73).join("\n"));
  const [own, plain] = [
    await json("fit fit.json", ...book, "--columns=WT=Body weight"),
    await json("fit fit.json few.csv"),
  ];
  expect(own.ofv).toBe(plain.ofv);
});

test("messages name options and the file's own headers", async () => {
  writeFileSync(join(cwd, "bad.csv"), "Subject,TIME,AMT,Conc (mg/L)\n1,0,10,\n1,1,,x\n");
  expect((await attempt("validate bad.csv --columns ID=Subject,DV=Conc")).stderr).toContain("(row 3, column Conc)");
  expect((await attempt("vpc oral.mod --stratify-on ARM")).stderr).toBe("--stratify-on: The data have no column ARM\n");
  const say = (pointer, detail, options) => faultText({ pointer, detail }, { options });
  expect(say("/effects/0/form", "No", { effects: [{ parameter: "CL", covariate: "HT" }] })).toBe("HT on CL: No");
  expect(say("/rules/pForward", "No", { rules: { pForward: 2 } })).toBe("--p-forward: No");
  expect(say("/regimens/0", "No", {})).toBe("/regimens/0: No");
});
