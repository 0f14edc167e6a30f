import { readFileSync } from "node:fs";
import { strFromU8, unzipSync } from "fflate";
import Papa from "papaparse";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { JobStatus } from "../../schemas/job.ts";
import { MethodName } from "../../schemas/methods.ts";
import { CombinedReport, DataReport, Report } from "../../schemas/report.ts";
import { Inputs } from "../../src/reports/inputs.ts";
import { unfinishedReport } from "../../src/reports/report.ts";
import { root, startService } from "../service/client.ts";

const lines = readFileSync(`${root}/examples/oral.csv`, "utf8").split("\n");
const text = lines.slice(0, 1 + 6 * 24).join("\n");
const inputs = { model: { nonmem: readFileSync(`${root}/examples/oral.mod`, "utf8") }, data: { text } };
const effects = [
  { parameter: "CL", covariate: "WT", form: "power" },
  { parameter: "CL", covariate: "SEX", form: "categorical" },
];
const study = { kind: "study", preset: "amann-wicha", subjects: [20, 30], correlations: [0, 0.8], replicates: 2 };
const SLOW = { "bootstrap-scm": { samples: 4 }, lasso: { points: 4, folds: 2 }, "cross-validation": { folds: 2 } };
const methods = Object.fromEntries(
  MethodName.options
    .filter((name) => !/adaptive|scad/.test(name))
    .map((method) => [method, { method, ...SLOW[method] }]),
);

/** Each kind's request, and figures that its report must have. */
const KINDS = {
  fit: [
    { effects },
    [
      "goodness-of-fit",
      "individual-fits",
      "eta-2",
      "eta-histograms",
      "eta-pairs",
      "covariate-correlations",
      "observations",
    ],
  ],
  scm: [{ effects }, ["path", "goodness-of-fit"]],
  select: [{ effects, method: methods.lasso }, ["penalty-path", "goodness-of-fit"]],
  compare: [{ effects, methods }, ["agreement", "7-gam-gam", "13-bayesian-inclusion"]],
  frem: [{ covariates: [{ name: "WT" }, { name: "SEX", categorical: true }] }, ["frem-effects", "frem-unexplained"]],
  bootstrap: [{ samples: 10, deltaOfv: true }, ["distributions", "delta-ofv"]],
  sir: [{ schedule: [100, 100], resamples: 50 }, ["distributions", "delta-ofv"]],
  profile: [{ parameters: ["CL"] }, ["profiles"]],
  vpc: [{ samples: 50, stratify: ["SEX"], lloq: 0.6 }, ["vpc", "vpc-below-limit", "npde"]],
  forest: [{ effects, draws: 50 }, ["forest-parameters", "forest-exposures"]],
  exposure: [{ effects, regimens: [{ amount: 100, interval: 12 }], subjects: 20 }, ["exposures", "exposure-profiles"]],
  develop: [
    {
      space: { compartments: [1], absorption: ["first-order"], elimination: ["linear"], error: ["proportional"] },
      model: undefined,
      route: "oral",
    },
    ["path", "individual-fits"],
  ],
  study: [study, ["characteristics-1", "characteristics-3", "predictive-1", "type-i-1"]],
};

const TAGS = new Set(
  `html head meta title style body header h1 h2 p nav a main div dl dt dd aside b ul li section figure figcaption pre
  table thead tbody tr th td svg desc rect g path text`.split(/\s+/),
);

function expectInert(markup) {
  const tags = markup.match(/<\w[^>]*>/g);
  expect(tags.filter((tag) => !TAGS.has(tag.match(/\w+/)[0]))).toEqual([]);
  const attributes = tags.join("").replace(/"[^"#][^"]*"/g, '"…"');
  expect(attributes).not.toMatch(/ on\w+=| src=| href="[^#]| style=/);
}

/** What XML asks and HTML does not: a value for every attribute, and no bare ampersand or control character. */
function expectXml(files) {
  for (const [name, svg] of Object.entries(files).filter(([name]) => name.endsWith(".svg"))) {
    expect(svg.replace(/<\/\w+>|<\w+( [\w-]+="[^"<]*")*>/g, ""), name).not.toMatch(/[<\p{Cc}]/u);
    expect(svg, name).not.toMatch(/&(?!lt;|amp;|quot;)/);
  }
}

let client;
beforeAll(async () => {
  client = await startService({ processes: 1 });
});
afterAll(() => client.stop());

async function reported(request, query = "") {
  const { id, result } = await client.job(request);
  const archive = await (await client.send(`/v1/jobs/${id}/report.zip${query}`)).arrayBuffer();
  const entries = Object.entries(unzipSync(new Uint8Array(archive)));
  const files = Object.fromEntries(entries.map(([name, bytes]) => [name, strFromU8(bytes)]));
  const report = Report.parse(JSON.parse(files["report.json"]));
  const blocks = report.sections.flatMap((it) => it.blocks);
  const block = (type, name) => blocks.find((it) => it.type === type && it.id === name);
  const rows = (name) => Papa.parse(files[`tables/${name}.csv`], { header: true, skipEmptyLines: true }).data;
  return { id, result, files, report, blocks, block, rows };
}

test("the archive lists each estimated subject's exposures under its own group", async () => {
  const subgroups = [0, 1].map((SEX) => ({ name: `Sex ${SEX}`, where: { SEX } }));
  const { result, rows } = await reported({
    kind: "exposure",
    ...inputs,
    ...KINDS.exposure[0],
    subgroups,
    subjects: "estimated",
  });
  expect(rows("individual-exposures").map(Object.values)).toEqual(
    result.groups.flatMap(({ regimen, subgroup, individuals }) =>
      individuals.map(({ id, auc, cmax, trough }) => [regimen, subgroup, id, auc, cmax, trough].map(String)),
    ),
  );
});

describe("every kind of job", () => {
  test("is listed here", () => {
    expect(Object.keys(KINDS).sort()).toEqual(JobStatus.shape.kind.options.toSorted());
  });

  test.each(Object.entries(KINDS))("%s has a report and an archive", async (kind, [fields, figures]) => {
    const { id, files, report, blocks } = await reported(kind === "study" ? fields : { kind, ...inputs, ...fields });
    const names = blocks.flatMap(({ type, id }) => {
      return { table: `tables/${id}.csv`, figure: `figures/${id}.svg` }[type] ?? [];
    });
    expect(new Set(names).size).toBe(names.length);
    expect(names).toEqual(expect.arrayContaining(figures.map((name) => `figures/${name}.svg`)));
    expect(Object.keys(files)).toEqual(expect.arrayContaining([...names, "request.json", "result.json"]));
    expect("nonmem/model.mod" in files).toBe(kind !== "study");
    expect(blocks.some((it) => it.main)).toBe(true);

    const html = await (await client.send(`/v1/jobs/${id}/report`)).text();
    expect(html).toBe(files["report.html"]);
    expect(html).not.toMatch(/NaN|undefined|Infinity|\[object/);
    for (const part of [report.job.inputHash, report.job.version, "Seed", "θ[CL]"]) expect(html).toContain(part);
    expectInert(html);
    expectXml(files);

    const { id: again } = await client.call("/v1/jobs", files["request.json"]);
    expect((await client.call(`/v1/jobs/${again}/cancel`, {})).inputHash).toBe(report.job.inputHash);
  });
});

describe("a search's report", () => {
  let search;
  beforeAll(async () => {
    search = await reported({ kind: "scm", ...inputs, effects }, "?units=time:h,DV:mg/L,CL:L/h");
  });

  test("has the residuals that a fit of the final model gives", async () => {
    const { records } = await client.call("/v1/fit", { fit: { job: search.id }, options: { tables: true } });
    const rows = search.rows("records");
    expect(rows).toHaveLength(records.row.length);
    for (const [k, { CWRES }] of rows.entries()) expect(Number(CWRES)).toBeCloseTo(records.cwres[k], 3);
    const { x, y } = search.block("figure", "goodness-of-fit").panels[0].layers[0];
    const observed = (column) => column.filter((_, k) => records.type[k] === "observation");
    expect(y).toEqual(observed(records.dv));
    expect(x).toEqual(observed(records.pred).map((value) => expect.closeTo(value, 3)));
  });

  test("leaves the residuals out if they would take more than its budget", () => {
    const { final } = search.result;
    const read = new Inputs({ ...inputs, fit: final }, {});
    expect([read.tables(1000), read.tables(1e9).ofv]).toEqual([undefined, expect.closeTo(final.ofv, 4)]);
  });

  test("exports a control stream with the final OFV", async () => {
    const { files, result } = search;
    const request = { model: { nonmem: files["nonmem/model.mod"] }, data: { text: files["nonmem/data.csv"] } };
    const { ofv } = await client.call("/v1/fit", { ...request, options: { estimate: false } });
    expect(ofv).toBeCloseTo(result.final.ofv, 4);
  });

  test("passes its effects to the report of a simulation from it", async () => {
    const { files } = await reported({
      kind: "exposure",
      ...inputs,
      ...KINDS.exposure[0],
      effects: [],
      fit: search.result.final,
    });
    expect(search.result.final.relations).not.toEqual([]);
    expect(files["nonmem/model.mod"]).toBe(search.files["nonmem/model.mod"]);
  });

  test("keeps every digit in its CSV tables, and names the units", async () => {
    const { rows, result, block, id } = search;
    expect(rows("estimates")[1]).toMatchObject({
      Parameter: "CL (L/h)",
      Estimate: `${result.final.theta[1].estimate}`,
    });
    expect(block("figure", "observations").panels[0]).toMatchObject({
      x: { label: "Time (h)" },
      y: { label: "DV (mg/L)" },
    });
    expect((await client.send(`/v1/jobs/${id}/report?units=h`)).status).toBe(422);
    expect((await client.send("/v1/jobs/none/report")).status).toBe(404);
  });

  test("shows the steps so far of one that is running, and says that it is", () => {
    const job = { ...search.report.job, state: "running" };
    const { report } = unfinishedReport(job, { steps: search.result.steps.slice(0, 1) });
    expect(report.warnings[0]).toMatch(/running.*so far/);
    expect(report.sections[0].blocks.map(({ id }) => id)).toEqual(["steps", "path"]);
  });
});

test("a running study has its curves so far, on the axes of the whole", async () => {
  const { id } = await client.call("/v1/jobs", { ...study, replicates: 1000, chunkSize: 2 });
  await client.until(id, ({ tasks }) => tasks.done > 0);
  const figureOf = async () => Report.parse(await client.call(`/v1/jobs/${id}/report.json`)).sections[0]?.blocks[0];
  await expect.poll(async () => (await figureOf())?.type, { timeout: 60_000 }).toBe("figure");
  expect((await figureOf()).panels[0].x.ticks).toEqual(study.subjects);
  await client.call(`/v1/jobs/${id}/cancel`, {});
  expect((await client.call(`/v1/jobs/${id}/report.json`)).warnings[0]).toMatch(/cancelled/);
});

test("a fit that did not converge says so first", async () => {
  const { report } = await reported({ kind: "fit", ...inputs, options: { maxIterations: 1 } });
  expect(report.warnings[0]).toMatch(/stopped before it converged/);
});

test("the data have a report before any job", async () => {
  const { sections } = DataReport.parse(await client.call("/v1/report", inputs));
  expect(sections[0].blocks[0].facts).toContainEqual({ label: "Observations", value: "120" });
  const levels = sections[1].blocks.find(({ id }) => id === "categorical-covariates");
  const column = levels.columns.findIndex(({ label }) => label === "Observations");
  expect(levels.rows[0][column] + levels.rows[1][column]).toBe(120);
});

describe("users' text stays text", () => {
  const MARKUP = '"><img src=x onerror=f()></svg></style>&\u0001';
  const FORMULAS = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3"];
  const model = {
    compartments: 1,
    parameters: { KA: {}, CL: { iiv: {} }, V: {} },
    error: { proportional: {} },
    equations: `; ${MARKUP}\nV = V`,
    effects: [effects[1]],
  };
  const rows = Papa.parse(text, { header: true }).data.map((row) => ({
    ...row,
    ID: `${row.ID % 2 ? MARKUP : FORMULAS[(row.ID / 2) % 4]} ${row.ID}`,
    SEX: row.SEX === "1" ? MARKUP : FORMULAS[0],
  }));
  const request = { model, data: { rows } };
  const regimens = FORMULAS.map((name) => ({ name, amount: 100, interval: 12 }));

  test.each([
    { kind: "fit" },
    { kind: "vpc", samples: 20, stratify: ["SEX"] },
    { kind: "forest", draws: 20, subgroups: [{ name: FORMULAS[1], covariates: { SEX: MARKUP } }] },
    { kind: "exposure", regimens, subgroups: [{ name: MARKUP }], subjects: "estimated" },
  ])("in the HTML, SVG and CSV of $kind", async (fields) => {
    const { files } = await reported({ ...request, ...fields }, `?units=${encodeURIComponent("DV:</text><i>")}`);
    const ending = (extension) => Object.entries(files).flatMap(([name, own]) => (name.endsWith(extension) ? own : []));
    expect(Object.keys(files).filter((name) => !/^([a-z]+\/)?[\w-]+(\.[a-z]+)?$/.test(name))).toEqual([]);
    expect(files["report.html"]).toContain("&lt;img src=x");
    expect(ending(".svg").join("")).toContain("&lt;img src=x");
    for (const markup of [...ending(".html"), ...ending(".svg")]) expectInert(markup);
    expectXml(files);
    const cells = ending(".csv").flatMap((csv) => Papa.parse(csv, { delimiter: "," }).data.flat());
    expect(cells).toContain(`'${FORMULAS[0]}`);
    expect(cells.filter((cell) => /^\s*[=+\-@]/.test(cell) && Number.isNaN(Number(cell)))).toEqual([]);
  });
});

test("chosen jobs have one report, and a check's simulations can be fetched in parts", async () => {
  const first = await client.job({ kind: "fit", ...inputs });
  const second = await client.job({ kind: "vpc", fit: { job: first.id }, samples: 20, npde: false });
  const jobs = `?jobs=${first.id},${second.id}`;
  const { sections } = CombinedReport.parse(await client.call(`/v1/runs/report.json${jobs}`));
  expect(sections.map(({ id }) => id).join(" ")).toBe(
    "runs 1-data 1-covariates 1-estimates 1-equations 1-diagnostics 2-vpc 1-rerun 2-rerun",
  );
  const archive = unzipSync(new Uint8Array(await (await client.send(`/v1/runs/report.zip${jobs}`)).arrayBuffer()));
  const html = await (await client.send(`/v1/runs/report${jobs}`)).text();
  expect(strFromU8(archive["report.html"])).toBe(html);
  expectInert(html);
  expect((await client.send(`/v1/runs/report?jobs=${first.id},${"0".repeat(32)}`)).status).toBe(404);

  const linesOf = async (query) =>
    (await (await client.send(`/v1/jobs/${second.id}/simulations.csv${query}`)).text()).trim().split("\r\n").slice(1);
  const all = await linesOf("");
  expect(all).toHaveLength(20 * 144);
  expect(await linesOf("?first=3&count=2")).toEqual(all.slice(3 * 144, 5 * 144));
  expect((await client.send(`/v1/jobs/${first.id}/simulations.csv`)).ok).toBe(false);
});

test("a study's metrics follow from the CSV of its replicates", async () => {
  const request = { ...study, subjects: [20], effects: [0.1], correlations: [0.8], replicates: 6, freshSubjects: 10 };
  const { id, result } = await client.job({ ...request, methods: ["scm"] });
  const csv = await (await client.send(`/v1/studies/${id}/replicates.csv`)).text();
  const rows = Papa.parse(csv, { header: true, dynamicTyping: true, skipEmptyLines: true }).data;
  const percent = (own, of) => expect.closeTo((100 * own.reduce((sum, row) => sum + of(row), 0)) / own.length, 8);
  const { trueEffect, correlate, candidates } = result.study;
  const truth = `${trueEffect.parameter}-${trueEffect.covariate}`;
  const others = candidates.map((it) => `${it.parameter}-${it.covariate}`).filter((it) => it !== truth);
  const noise = candidates.map((it) => it.covariate).filter((it) => ![trueEffect.covariate, correlate].includes(it));
  const share = (names, cell) => names.filter((name) => cell?.split(" ").includes(name)).length / names.length;
  const found = rows.filter((row) => row.found);
  expect(result.scenarios[0].methods.scm).toMatchObject({
    power: percent(rows, (row) => +row.found),
    rbias: percent(found, (row) => row.coefficient / row.effect - 1),
    typeI: percent(rows, (row) => share(noise, row.entered)),
    cov2: percent(rows, (row) => share([correlate], row.selected)),
    exact: percent(rows, (row) => +(row.relations === truth)),
    falseInclusions: percent(rows, (row) => share(others, row.relations)),
    predictionError: percent(rows, (row) => row.predictionError),
    relations: { [truth]: { rbias: percent(found, (row) => row[truth] / row.effect - 1) } },
  });
});
