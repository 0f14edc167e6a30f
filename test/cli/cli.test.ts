import { execSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import oral from "../../examples/oral.csv";
import nonmem from "../../examples/oral.mod";
import { tableText } from "../../src/cli/terminal.ts";
import { Covarium } from "../../src/client/index.ts";
import { cellsOf, workbook } from "../client/workbook.ts";
import { build, ending, isWindows, launch, root, serve, workspace } from "./command.ts";

const cwd = workspace();
const key = "a-key-of-sufficient-length";
const write = (name, content) => writeFileSync(join(cwd, name), content);
const read = (name) => readFileSync(join(cwd, name), "utf8");
const pairs = ({ final }) => final.relations.map(({ parameter, covariate }) => `${parameter}-${covariate}`).sort();
const LONG_STUDY = ["study", "--preset=amann-wicha", "--subjects=500"];

let service;
let client;
let remote;
const covarium = (line, env = {}) => ending(launch(line.split(" "), { cwd, env }));

async function json(line) {
  const { stdout, stderr, code } = await covarium(`${line} --json`);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

beforeAll(async () => {
  build();
  service = await serve({ cwd, env: { COVARIUM_KEY: key, COVARIUM_PROCESSES: "1" } });
  client = new Covarium({ url: service.url, key });
  remote = { COVARIUM_URL: service.url, COVARIUM_KEY: key };
});
afterAll(async () => {
  await service.stop();
  rmSync(cwd, { recursive: true });
});

describe("in its own process", () => {
  const TMPDIR = join(cwd, "tmp");
  mkdirSync(TMPDIR);

  test.skipIf(isWindows)(
    "nmfe runs from the folder that nmfe-setup lays out, with nmfe's arguments and its files of failure",
    async () => {
      expect((await covarium("nmfe-setup nm")).stdout).toContain(`default=${join(cwd, "nm")},7.5`);
      const folder = join(cwd, "NM_run1");
      mkdirSync(folder);
      const stream = `${nonmem.replace("oral.csv", "../oral.csv")}; µg/L\n$TABLE ID CWRES FILE=`;
      const nmfe = (file) => {
        writeFileSync(join(folder, "psn.mod"), stream + file, "latin1");
        const args = ["psn.mod", "psn.lst", "", "-background", "-maxlim=2", `-rundir=${folder}`];
        return ending(launch(args, { cwd, program: join(cwd, "nm/run/nmfe75") }));
      };
      expect((await nmfe("sdtab1")).code).toBe(0);
      const results = "coi cor cov ext grd lst mod phi shk xml".split(" ").map((it) => `psn.${it}`);
      expect(readdirSync(folder).sort()).toEqual(["FCON", "FDATA", "FMSG", "FREPORT", ...results, "sdtab1"]);

      const data = read("oral.csv");
      expect((await nmfe("../oral.csv")).code).toBe(2);
      expect(read("oral.csv")).toBe(data);
      expect(readdirSync(folder).sort()).toEqual(["FDATA", "FMSG", "psn.lst", "psn.mod", "sdtab1"]);
      expect(read("NM_run1/FMSG")).toMatch(
        /^ AN ERROR WAS FOUND IN THE CONTROL STATEMENTS\.\n.*is an input of this run/,
      );
    },
  );

  test("fit follows $DATA from the model's folder, prints the response of /v1/fit, and leaves nothing", async () => {
    const { stdout, stderr, code } = await ending(
      launch(["fit", "../oral.mod", "--json"], { cwd: TMPDIR, env: { TMPDIR } }),
    );
    expect([code, stderr, readdirSync(TMPDIR)]).toEqual([0, "", []]);
    expect(JSON.parse(stdout)).toEqual(await client.fit({ model: { nonmem }, data: { text: oral } }));
  });

  test("threads give the digits of one thread, and the folder has the files of a job's archive", async () => {
    const line = "bootstrap oral.mod --samples=60";
    const { code, stderr } = await covarium(`${line} --threads=2 -d threads`);
    expect(code, stderr).toBe(0);
    await covarium(`${line} -d served`, remote);
    const namesIn = (folder) => readdirSync(join(cwd, folder), { recursive: true }).sort();
    expect(namesIn("threads")).toEqual(namesIn("served"));
    for (const name of ["result.json", "request.json"]) expect(read(`threads/${name}`)).toBe(read(`served/${name}`));
  });

  test.skipIf(isWindows)("Ctrl-C ends the run and leaves nothing", async () => {
    const child = launch([...LONG_STUDY, "--threads=2"], { cwd: TMPDIR, env: { TMPDIR } });
    await vi.waitUntil(() => readdirSync(TMPDIR).length === 1, { timeout: 60_000 });
    await setTimeout(500);
    child.kill("SIGINT");
    expect([(await ending(child)).code, readdirSync(TMPDIR)]).toEqual([130, []]);
  });
});

test.skipIf(isWindows)("Ctrl-C cancels the job on a service at --url", async () => {
  const child = launch(LONG_STUDY, { cwd, env: remote });
  const [{ id }] = await vi.waitUntil(
    async () => {
      const { jobs } = await client.jobs({ kind: "study" });
      return jobs.length > 0 && jobs;
    },
    { timeout: 60_000 },
  );
  child.kill("SIGINT");
  expect([(await ending(child)).code, (await client.job(id).status()).state]).toEqual([130, "cancelled"]);
});

test("each run gets a folder, and earlier results are replaced only when asked", async () => {
  const first = await covarium("fit oral.mod");
  expect(first.stdout).toMatch(/converged[\s\S]*CL +3\.\d+/i);
  const saved = read("fit_dir1/result.json");
  await covarium("fit oral.mod --method=fo");
  expect(JSON.parse(read("fit_dir2/result.json")).method).toBe("fo");
  const refused = await covarium("fit oral.mod --method=fo -directory=fit_dir1");
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("--overwrite") });
  expect(read("fit_dir1/result.json")).toBe(saved);
  expect((await covarium("report fit_dir1")).stdout).toBe(first.stdout);
  expect(await json("run fit_dir1/request.json")).toEqual(JSON.parse(saved));
  await covarium("fit oral.mod --method=fo -d fit_dir1 --overwrite");
  expect(read("fit_dir1/result.json")).toBe(read("fit_dir2/result.json"));
});

test("a PsN configuration, options and another method find the simulated relations", async () => {
  const truth = ["CL-SEX", "CL-WT", "V-WT"];
  const space = "oral.mod --parameters=CL,V --covariates=wt,age,sex";
  expect(pairs(await json("scm -config_file=oral.scm -d search"))).toEqual(truth);
  expect(pairs(await json(`scm ${space}`))).toEqual(truth);
  expect(pairs(await json(`select ${space} --method=wam`))).toEqual(truth);
  const forest = await json('forest oral.mod --from=search --set={"draws":50}');
  expect((await json("fit --from=search --no-estimate")).ofv).toBeCloseTo(forest.fit.ofv, 6);
  expect([forest.draws, new Set(forest.rows.map(({ group }) => group))]).toEqual([50, new Set(["WT", "SEX"])]);
  const design = JSON.stringify({
    methods: ["gam"],
    candidates: [{ parameter: "CL", covariate: "WT", form: "power" }],
  });
  const { study } = await json(`study --from=search --subjects=10 --replicates=1 --set=${design}`);
  expect(study.trueEffects.flatMap(({ initial }) => initial)).toEqual(forest.fit.estimates.theta.slice(3));
});

test("PsN's options reach the request", async () => {
  const requestOf = async (line) => {
    const { stderr, code } = await covarium(`${line} --json`, remote);
    expect(code, stderr).toBe(0);
    return client.job(stderr.match(/jobs\/(\w+)/)[1]).request();
  };
  expect(await requestOf("frem oral.mod -covariates=WT,SEX -log=WT")).toMatchObject({
    covariates: [
      { name: "WT", log: true, categorical: false },
      { name: "SEX", categorical: true },
    ],
  });
  write("coded.csv", oral.replace(/^(1,.*),1$/gm, "$1,2"));
  expect(await requestOf("frem oral.mod coded.csv -covariates=SEX")).toMatchObject({
    covariates: [{ categorical: true }],
  });
  const bootstrap = await requestOf("bootstrap oral.mod -samples=5 -stratify_on=SEX -seed=7");
  expect(bootstrap).toMatchObject({ samples: 5, stratify: ["SEX"], seed: 7 });
  const vpc = await requestOf("vpc oral.mod -samples=20 -predcorr -no_of_bins=3 -idv=TAD");
  expect(vpc).toMatchObject({ samples: 20, predictionCorrected: true, bins: 3, x: "TAD" });
  const study = await requestOf("study study.json --replicates=2 --effects=-0.01,0.02");
  expect(study).toMatchObject({ replicates: 2, effects: [-0.01, 0.02], subjects: [50] });
});

test("report saves a job's files by its link, and gives the key only to the service that was named", async () => {
  const job = await client.submit({ kind: "fit", model: { nonmem }, data: { text: oral } });
  expect((await covarium(`report ${job.link} -d fetched`, remote)).code).toBe(0);
  expect(read("fetched/report.html")).toContain("<svg");
  expect((await covarium(`report ${job.link}`, { COVARIUM_KEY: key })).code).toBe(4);
});

test("a workbook under other headers gives the CSV's answer, once its sheet is named", async () => {
  write("oral.xlsx", workbook({ Notes: [["v2"]], PK: [["Study 7"], [], ...cellsOf(oral.replace("DV", "Level"))] }));
  expect(await covarium("fit fit.json oral.xlsx")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Notes, PK"),
  });
  const { ofv } = await json("fit fit.json oral.xlsx --sheet=PK --columns=DV=Level");
  expect(ofv).toBe((await json("fit fit.json oral.csv")).ofv);
});

test.each([
  ["fit oral.mod bad.csv", 2, /bad\.csv: .*row 4, column DV.*\n +4 \| 1,2,\.,high/],
  ["fit bad.mod", 2, /bad\.mod: .*\n +11 \| S2 = VOLUME/],
  ["validate oral.mod bad.csv", 2, /bad\.csv: .*row 4, column DV/],
  ["fit absent.mod", 2, /Cannot read absent\.mod: no such file/],
  ["fit oral.mod --seed=one", 2, /--seed.*whole number/],
  ["scm oral.scm --p-forward=0.1", 2, /oral\.scm holds/],
  ["frem oral.mod --covariates=BMI", 2, /BMI is not among the covariates: WT, AGE, SEX/],
  ['fit oral.mod --json --set={"options":{"maxIterations":1,"retries":0}}', 3, /did not converge/],
])("%s ends with code %i, says why, and leaves no folder", async (line, code, message) => {
  write("bad.csv", oral.replace("3.174", "high"));
  write("bad.mod", nonmem.replace("S2 = V", "S2 = VOLUME"));
  const outcome = await covarium(line);
  expect(outcome).toMatchObject({ code, stderr: expect.stringMatching(message) });
  if (line.includes("bad.")) expect((await covarium(line, remote)).stderr).toBe(outcome.stderr);
  expect(["fit_dir3", "frem_dir1"].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
});

test("the README's request gives the README's answer", async () => {
  const readme = readFileSync(join(root, "README.md"), "utf8");
  const [request, answer] = readme.match(/```sh\n(curl [^`]+)```\s+```json\n([^`]+)/).slice(1);
  const command = request.replaceAll("curl ", `curl -H "authorization: Bearer ${key}" `);
  const lines = command.replaceAll("127.0.0.1:8787", service.url).trim().split("\n");
  const [, printed] = lines.map((line) => execSync(line, { cwd: root }));
  const { status, ofv, theta } = JSON.parse(printed);
  for (const text of [
    status,
    ofv.toFixed(3),
    ...theta.flatMap(({ estimate, se }) => [estimate.toFixed(2), se.toFixed(2)]),
  ])
    expect(answer).toContain(text);
  expect(JSON.parse(read("fit.json")).data).toEqual(await client.storeData({ text: oral }));
});

test("a wrong key is told apart from bad input", async () => {
  const outcome = await covarium("fit oral.mod", { ...remote, COVARIUM_KEY: "wrong" });
  expect(outcome).toMatchObject({ code: 4, stderr: expect.stringContaining("COVARIUM_KEY") });
});

test("tables align their numbers, wrap their headers, and pass no escape sequence to the terminal", () => {
  const columns = [{ label: "Name" }, { label: "Final OFV", decimals: 1 }];
  const rows = [
    ["\x1b[2J", -1.25],
    ["CL", 100],
  ];
  expect(tableText({ title: "T", columns, rows, marked: [1] }, 14).split("\n")).toEqual([
    "T",
    "        Final",
    "  Name    OFV",
    "  ────  ─────",
    "  \ufffd[2J   −1.3",
    "* CL    100.0",
  ]);
});
