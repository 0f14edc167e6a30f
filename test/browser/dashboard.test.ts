// npm run test:browser: the dashboard's flows in Chromium, against the built service.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { launchChromium } from "../../bench/chromium.mjs";
import oral from "../../examples/oral.csv";
import nonmem from "../../examples/oral.mod";
import { Covarium } from "../../src/client/index.ts";
import { build, serve, workspace } from "../cli/command.ts";
import { cellsOf, workbook } from "../client/workbook.ts";

const cwd = workspace();
let browser;
let service;
let client;
let page;
let faults;

beforeAll(async () => {
  build();
  [browser, service] = await Promise.all([launchChromium(), serve({ cwd })]);
  client = new Covarium({ url: service.url });
});
afterAll(async () => {
  await Promise.all([browser?.close(), service?.stop()]);
  rmSync(cwd, { recursive: true });
});

// In every test: no exception, no breach of the security policy, and no request to anywhere else.
beforeEach(async () => {
  faults = [];
  page = await browser.newPage({ baseURL: service.url });
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security Policy/i.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || faults.push(request.url()));
  page.on("dialog", (dialog) => (dialog.type() === "confirm" ? dialog.accept() : faults.push(dialog.message())));
});
afterEach(async () => {
  await page.close();
  expect(faults).toEqual([]);
});

const example = (name) => JSON.parse(readFileSync(join(cwd, name), "utf8"));
const button = (name) => page.getByRole("button", { name, exact: true });
const see = (text) => page.getByText(text).first().waitFor();
const state = (name) => page.locator(`h1 .state.${name}`).waitFor();
const shownJob = () => client.job(page.url().split("/").at(-1));
const choose = (files) =>
  page
    .locator("input[type=file]")
    .setInputFiles(
      Object.entries(files).map(([name, content]) => ({ name, mimeType: "", buffer: Buffer.from(content) })),
    );

async function run(name) {
  const before = page.url();
  await button(name).click();
  await page.waitForURL((url) => url.href !== before);
  await state("done");
  await page.locator(".results svg").first().waitFor({ state: "attached" });
  return shownJob().result();
}

async function download(name) {
  const [file] = await Promise.all([page.waitForEvent("download"), button(name).click()]);
  return readFileSync(await file.path(), "utf8");
}

test("from the example to a fit, a search, a forest plot and a report", async () => {
  await page.goto("/");
  await button("Oral example").click();
  const fit = await run("Fit the model");
  expect(await page.locator(".cv-headline").innerText()).toContain(Math.abs(fit.ofv).toFixed(3).slice(0, 4));

  await button("Select covariates").click();
  await page.getByLabel("AGE on V").uncheck();
  await page.getByLabel("p to stay").fill("0.001");
  const search = await run("Start the search");
  expect([search.effects.length, search.settings.pBackward, search.final.relations.length]).toEqual([5, 0.001, 3]);

  const forest = await run("Forest plot");
  expect(forest.fit.ofv).toBeCloseTo(search.final.ofv, 2);
  await page.reload();
  expect(await download("Download the report")).toMatch(/^<!doctype html>[\s\S]*<svg/i);
  await page.getByText("This request with curl").click();
  expect(await page.getByLabel("curl request", { exact: true }).innerText()).toContain('"kind": "forest"');
  expect(await download("Download data.csv")).toBe(oral);

  const { link } = shownJob();
  await button("Delete").click();
  await page.getByRole("link", { name: "Covariate selection" }).waitFor();
  await page.goto(link);
  await see("There is no such job");
});

test.each([
  ["frem", "Run frem", "frem"],
  ["VPC", "Run the VPC", "vpc"],
  ["Bootstrap", "Run the bootstrap", "bootstrap"],
  ["Profiles", "Profile the likelihood", "profile"],
  ["Select covariates", "Start the search", "compare"],
])("%s runs from its form", async (task, start, kind) => {
  await page.goto("/");
  await button("With a control stream").click();
  await page.getByRole("radio", { name: task }).check();
  if (/vpc|bootstrap/.test(kind)) await page.getByLabel("Samples").fill("40");
  if (kind === "compare") await page.getByLabel("wam").check();
  await run(start);
  expect(await shownJob().request()).toMatchObject({ kind, model: { nonmem } });
});

test("problems stand at their rows and lines, and users' text stays text", async () => {
  const markup = "<img src=x onerror=alert(1)>";
  await page.goto("/");
  await choose({ "run1.mod": nonmem });
  await see("$DATA names oral.csv");
  await choose({ [`${markup}.csv`]: oral.replace("3.174", markup).replace("4.532", "high") });
  await see("2 problems in the data");
  expect(await page.locator(".findings code").allInnerTexts()).toEqual([
    expect.stringContaining(`41,2,.,${markup}`),
    expect.stringContaining("102,2,.,high"),
  ]);
  expect(await button("Fit the model").isDisabled()).toBe(true);
  await page.getByRole("textbox", { name: "A NONMEM control stream" }).fill(nonmem.replace("S2 = V", "S2 = VOLUME"));
  await see("11S2 = VOLUME");
  await choose({ "old.xls": "" });
  await see("Save it as CSV or xlsx");
  expect(await page.locator("main img").count()).toBe(0);
});

test("a dropped workbook with other headers gives the CSV's answer", async () => {
  const bytes = workbook({ Notes: [["v2"]], PK: cellsOf(oral.replace("DV", "Level")) });
  await page.goto("/");
  const dataTransfer = await page.evaluateHandle((content) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(content)], "oral.xlsx"));
    return transfer;
  }, Array.from(bytes));
  await page.dispatchEvent("h1", "drop", { dataTransfer });
  await page.getByLabel("Sheet").selectOption("PK");
  await page.getByRole("combobox", { name: "DV", exact: true }).selectOption("Level");
  await page.getByLabel("WT on CL").check();
  const { ofv } = await run("Fit the model");
  const request = example("fit.json");
  expect(ofv).toBeCloseTo((await client.fit({ ...request, data: { text: oral } })).ofv, 3);
});

test("a search's steps arrive while it runs", async () => {
  const { rows } = await client.simulate({ ...example("simulate.json"), subjects: 6000 });
  const job = await client.submit({ ...example("scm.json"), kind: "select", method: "scm", data: { rows } });
  await page.goto(job.link);
  await page.locator("main:has(h1 .running)").getByRole("cell", { name: /^add / }).first().waitFor();
  await job.delete();
  await see("There is no such job");
});

test("the paper's study starts with one click, fills in, and keeps its curves when cancelled", async () => {
  await page.goto("/studies");
  await button("Start the paper's study").click();
  await page.locator(".results svg").first().waitFor({ state: "attached" });
  await state("running");
  await button("Cancel").click();
  await state("cancelled");
  await page.reload();
  await page.locator(".results svg").first().waitFor({ state: "attached" });
});

test("a study of one's own can be costed and run", async () => {
  await page.goto("/studies");
  for (const [name, text] of Object.entries({
    Subjects: "20, 30",
    "True effects": "0.04",
    Correlations: "0",
    Replicates: "3",
  }))
    await page.getByLabel(name).fill(text);
  await page.getByLabel("all-subsets").check();
  await button("Estimate the cost").click();
  await see(/fits and .* on one core/);
  const { scenarios } = await run("Start the study");
  expect(scenarios.map(({ subjects, methods }) => [subjects, methods["all-subsets"].replicates])).toEqual([
    [20, 3],
    [30, 3],
  ]);
});

test("a selection's final model becomes the truth of a study", async () => {
  const search = example("scm.json");
  const job = await client.submit({ ...search, kind: "select", method: "wam", data: { text: oral } });
  await page.goto(job.link);
  await button("Study this design").click();
  await page.getByLabel("Replicates").fill("1");
  const { study, scenarios } = await run("Start the study");
  expect(study.trueEffects.map(({ initial }) => initial)).toEqual(
    (await job.result()).final.relations.map((it) => it.coefficients),
  );
  expect(scenarios.map(({ subjects }) => subjects)).toEqual([30, 60, 120]);
});

test("a fit needs only the keyboard, and no page overflows a phone", async () => {
  const pressOn = async (name) => {
    while (!(await button(name).evaluate((it) => it === document.activeElement))) await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
  };
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  await page.setViewportSize({ width: 360, height: 740 });
  await page.goto("/");
  await pressOn("Oral example");
  await see("Observations");
  expect(await overflow()).toBe(0);
  await pressOn("Fit the model");
  await page.locator(".results").waitFor();
  expect(await overflow()).toBe(0);
  for (const path of ["/jobs", "/studies", "/docs#post-v1-fit"]) {
    await page.goto(path, { waitUntil: "networkidle" });
    expect(await overflow(), path).toBe(0);
  }
});

test("the reference lists every route, and runs its examples", async () => {
  const { paths } = await client.call("GET", "/openapi.json");
  await page.goto("/docs#post-v1-fit");
  await button("Run").click();
  await see('"status": "converged"');
  expect(await page.locator(".route").count()).toBe(Object.values(paths).flatMap(Object.keys).length);
  for (const summary of await page.locator(".route > details:not([open]) > summary").elementHandles())
    await summary.click();
  const route = page.locator("#get-v1-jobs-id-result");
  await route.getByRole("combobox").selectOption("scm");
  await route.getByRole("button", { name: "Run" }).click();
  await see('"direction": "forward"');
  expect(await button("Run").count()).toBe(await page.locator(".route").count());
});

test("a service with a key asks for it, and never shows it", async ({ onTestFinished }) => {
  const key = "a-key-of-sufficient-length";
  const keyed = await serve({ cwd, env: { COVARIUM_KEY: key, COVARIUM_DATA: "keyed", COVARIUM_PROCESSES: "1" } });
  onTestFinished(keyed.stop);
  await page.goto(`${keyed.url}/jobs`);
  await button("Enter a key").click();
  for (const [attempt, answer] of [
    ["wrong", "does not accept this key"],
    [key, "No jobs yet"],
  ]) {
    await page.getByLabel("Key", { exact: true }).fill(attempt);
    await page.keyboard.press("Enter");
    await see(answer);
  }
  await page.goto(`${keyed.url}/docs#get-v1-usage`);
  await button("Run").click();
  await see('"activeJobs"');
  expect(await page.locator("body").innerText()).toContain("Bearer $COVARIUM_KEY");
  expect(await page.content()).not.toContain(key);
  expect(await page.evaluate(() => localStorage.length)).toBe(0);
});

test("pages come with a strict policy, and are revalidated", async () => {
  const { headers } = await fetch(`${service.url}/jobs/any`);
  expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'(?!.*unsafe)/);
  const again = await fetch(service.url, { headers: { "if-none-match": headers.get("etag") } });
  expect(again.status).toBe(304);
  expect((await fetch(`${service.url}/assets/constructor`)).status).toBe(404);
});
