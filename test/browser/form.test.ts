// What runs is what the form shows, and a job that is opened again is that job.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import oral from "../../examples/oral.csv";
import nonmem from "../../examples/oral.mod";
import { finalFitOf } from "../../schemas/results.ts";
import { EXAMPLES } from "../../src/dashboard/reference/examples.ts";
import {
  button,
  choose,
  client,
  cwd,
  download,
  example,
  field,
  finished,
  page,
  run,
  see,
  shownJob,
  start,
} from "./page.ts";

const { model } = example("fit.json");
const data = { text: oral };
const psnConfig = readFileSync(join(cwd, "oral.scm"), "utf8");
const weight = { parameter: "CL", covariate: "WT", form: "power" };
const age = { parameter: "V", covariate: "AGE", form: "linear" };
const tab = (name) => page.getByRole("radio", { name, exact: true }).check();
const effectsOf = async (job) => (await job.request()).effects;

async function startedRequest(text) {
  const job = await start(text);
  await job.cancel();
  return job.request();
}

test("any job's request, opened in the form and sent unchanged, has the same hash", async () => {
  const search = await finished({ kind: "scm", model, data, effects: [weight, age] });
  const { id } = await client.storeData({ text: oral.replace("DV", "Level") });
  const { rows } = await client.simulate({ ...example("simulate.json"), subjects: 10 });
  const staged = [
    { ...weight, centre: 70, initial: 0.75, fixed: true, forced: true },
    { ...age, stage: 2, lower: -0.01 },
    { ...age, form: "hockey-stick", stage: 2 },
  ];
  const requests = [
    ...EXAMPLES["POST /v1/jobs"].map(({ body }) => body),
    { kind: "fit", model, data: { id, columns: { DV: "Level" } }, options: { method: "fo", covariance: "r" }, seed: 9 },
    { kind: "fit", model: { nonmem: nonmem.replaceAll("\n", "\r\n") }, data: { rows } },
    { kind: "scm", model: { nonmem }, data, psnConfig },
    { kind: "scm", model, data, effects: staged, rules: { pForward: 0.1, direction: "forward" } },
    {
      kind: "compare",
      model,
      data,
      effects: [weight],
      methods: { strict: { method: "scm", pBackward: 0.001 }, l1: "lasso" },
    },
    { kind: "vpc", fit: { job: search.id }, x: "TAD", bins: [1, 4] },
    { kind: "study", fit: { job: search.id }, candidates: [weight], methods: ["scm"], subjects: [20], replicates: 1 },
  ];
  for (const request of requests) {
    const job = await client.submit(request);
    const { inputHash } = await job.cancel();
    await page.goto(job.link);
    await page.getByRole("button", { name: /^Edit the (model|search|study)$/ }).click();
    const again = await start(await page.locator(".launcher .primary").innerText());
    expect(await again.cancel(), request.kind).toMatchObject({ inputHash, parent: job.id, run: { changes: [] } });
  }
});

test("an earlier fit comes back as itself, whatever was fitted since, and a name is used once", async () => {
  await page.goto("/");
  await button("Oral example").click();
  await field("WT on CL").check();
  await field("Initial value of WT on CL").fill("0.50");
  await field("Fix WT on CL").check();
  await field("Name").fill("Weight");
  const { ofv } = await run("Fit the model");
  const first = shownJob();
  await page.getByRole("link", { name: "Analysis" }).click();
  await field("WT on CL").uncheck();
  await field("AGE on V").check();
  const second = await (await start("Fit the model")).status();
  expect(second).toMatchObject({ parent: first.id, run: { changes: ["+ AGE on V (power)", "− WT on CL"] } });
  expect(second.label).toBeUndefined();

  await page.getByRole("link", { name: "Weight" }).click();
  await page.getByRole("heading", { name: "Weight" }).waitFor();
  await button("Edit the model").click();
  await field("WT on CL").waitFor();
  await page.reload();
  expect((await run("Fit the model")).ofv).toBe(ofv);

  await button("Select covariates").click();
  await field("AGE on V").check();
  for (const name of ["frem", "Select covariates"]) await tab(name);
  expect((await startedRequest("Start the search")).effects).toEqual([
    { ...weight, initial: 0.5, fixed: true, forced: true },
    { ...age, form: "power" },
  ]);
});

test("a search's VPC stays one of the final model, when it is stratified or its model edited", async () => {
  const search = await finished({ kind: "scm", model, data, effects: [weight] });
  const { final } = await search.result();
  const vpc = await finished({ kind: "vpc", fit: { job: search.id }, samples: 20 });
  await page.goto(vpc.link);
  await field("SEX").check();
  const { fit, strata } = await run("Run the VPC with these choices");
  expect([fit.ofv, strata.length]).toEqual([expect.closeTo(final.ofv, 3), 2]);
  expect((await download("Simulations")).split("\n").length).toBeGreaterThan(20 * 300);
  await button("Edit the model").click();
  await see(/earlier fit.*with WT on CL/);
  await field("KA varies between subjects").uncheck();
  const edited = await startedRequest("Run the VPC");
  expect([edited.fit, edited.stratify, edited.effects]).toMatchObject([undefined, ["SEX"], [weight]]);
});

test("a form whose job has been deleted still starts", async () => {
  await page.goto("/");
  await button("Oral example").click();
  await (await start("Fit the model")).delete();
  await page.getByRole("link", { name: "Analysis" }).click();
  await see("Fit a population model");
  expect((await (await start("Fit the model")).status()).parent).toBeUndefined();
});

test("follow-ups keep the units and the kind of covariance", async () => {
  await page.goto((await finished({ kind: "fit", model, data, effects: [weight], options: { covariance: "r" } })).link);
  await button("Name, note and units").click();
  await page.getByLabel(/^Units/).fill("CL: L/h");
  await button("Save").click();
  await see("CL (L/h)");
  expect((await run("Forest plot")).fit.covariance.kind).toBe("r");
  expect(await download("Download the report")).toContain("CL (L/h)");
});

test("effects that a development found are ticked, and those that a model lists are not shown as tested", async () => {
  const parts = ["covariates"];
  await page.goto((await finished({ kind: "develop", model, data, covariates: ["WT"], parts })).link);
  await button("Edit the final model").click();
  await field("Form of WT on CL").waitFor();
  expect((await startedRequest("Fit the model")).model.effects).toEqual([]);

  await page.goto((await finished({ kind: "fit", model: { ...model, effects: [weight] }, data })).link);
  await button("Select covariates").click();
  await field("WT on CL").check();
  await see("In the model already, so not tested");
});

test("a study says that a forced effect is always found", async () => {
  await page.goto((await finished({ kind: "scm", model, data, effects: [{ ...weight, forced: true }, age] })).link);
  await button("Study this design").click();
  await see("WT on CL (power) always in");
  await see("It is always in, so its power is 100%");
});

test("a missing column is to be chosen on the page", async () => {
  await page.goto("/");
  await choose({ "pk.csv": oral.replace("ID", "Patient") });
  await see("The data have no ID column; choose it below");
});

test("each dropped file replaces its own part of the request", async () => {
  const renamed = oral.replace("DV", "Level (mg/L)");
  await page.goto("/");
  await choose({ "pk.csv": renamed.replace("3.174", "high") });
  await page.getByRole("combobox", { name: "DV", exact: true }).selectOption("Level (mg/L)");
  await see("column Level");
  await choose({ "pk.csv": renamed, "request.json": JSON.stringify({ model, effects: [weight, age] }) });
  expect(await startedRequest("Fit the model")).toMatchObject({
    data: { text: renamed, columns: { DV: "Level (mg/L)" } },
    effects: [weight, age],
  });

  await page.goBack();
  await choose({ "run2.mod": nonmem });
  await page.getByRole("textbox", { name: "A NONMEM control stream" }).waitFor();
  expect(await effectsOf(await start("Fit the model"))).toEqual([]);

  await page.goBack();
  await choose({ "search.scm": psnConfig });
  expect(await startedRequest("Start the search")).toMatchObject({ kind: "scm", psnConfig, data: { text: renamed } });
});

test("frem's scale is frem's alone, and a fault is named as the form names it", async () => {
  await page.goto("/");
  await button("Oral example").click();
  await tab("frem");
  await field("WT").check();
  await field("Scale of WT").selectOption("Continuous");
  await tab("Select covariates");
  await field("WT on CL").check();
  expect(await field("Form of WT on CL").inputValue()).toBe("power");
  await field("p to enter").fill("0,05");
  await see("Correct “p to enter” first");
  await field("p to enter").fill("5");
  await field("Stage of WT on CL").fill("12");
  await button("Start the search").click();
  expect(await page.getByRole("alert").innerText()).toMatch(/^[^/]*WT on CL › Stage: [^/]*p to enter: [^/]*$/);
});

test("a study refuses a decimal comma, outlasts a reload, starts during an estimate and gives its replicates", async () => {
  await page.goto("/studies");
  await field("True effects").fill("0,045");
  await see("could be one number or several");
  expect(await button("Start the study").isDisabled()).toBe(true);
  for (const [name, text] of Object.entries({
    Subjects: "20",
    "True effects": "0.04",
    Correlations: "0",
    Replicates: "3",
  }))
    await field(name).fill(text);
  await field("all-subsets").check();
  await page.reload();
  await button("Estimate the cost").click();
  await see(/fits and .* on one core/);
  // This estimate never comes.
  await page.route("**/dry-run", () => {});
  await button("Estimate the cost").click();
  const { scenarios } = await run("Start the study");
  expect(scenarios).toMatchObject([{ subjects: 20, effect: 0.04, methods: { "all-subsets": { replicates: 3 } } }]);
  expect((await download("Replicates")).match(/,all-subsets,/g)).toHaveLength(3);
});

test.each([
  [{ kind: "scm", effects: [weight, age], rules: { pBackward: 0.02 } }, { scm: { pBackward: 0.02 } }],
  [{ kind: "scm", psnConfig: psnConfig.replace("0.01", "0.02") }, { scm: { pBackward: 0.02 } }],
  [{ kind: "select", effects: [weight], method: { method: "wam", refits: 2 } }, { wam: { refits: 2 } }],
  [
    { kind: "compare", effects: [weight], methods: ["scm", "forward"] },
    { scm: {}, forward: {} },
  ],
])("a search becomes a study with its methods and estimator (%#)", async (search, methods) => {
  const job = await finished({ model: { nonmem }, data, options: { method: "foce" }, ...search });
  await page.goto(job.link);
  await button("Study this design").click();
  const studied = await page.getByLabel("Studied effect").inputValue();
  await page.reload();
  await page.waitForLoadState("networkidle");
  const study = await startedRequest("Start the study");
  const { parameter, covariate, form } = study.trueEffect;
  expect(studied).toBe(`${covariate} on ${parameter} (${form})`);
  expect(study).toMatchObject({ methods, data, options: { method: "foce" }, subjects: [30, 60, 120] });
  const { relations } = finalFitOf(await job.result());
  expect(study.trueEffects.map(({ initial }) => initial)).toEqual(relations.map((it) => it.coefficients));
});
