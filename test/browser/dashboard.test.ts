// npm run test:browser: the dashboard's flows in Chromium, against the built service.
import { expect, test } from "vitest";
import oral from "../../examples/oral.csv";
import nonmem from "../../examples/oral.mod";
import { cellsOf, workbook } from "../client/workbook.ts";
import {
  button,
  choose,
  client,
  download,
  example,
  field,
  finished,
  overflow,
  page,
  run,
  see,
  service,
  shownJob,
  start,
} from "./page.ts";

test("from the example to a fit, a search, a forest plot and a report", async () => {
  await page.goto("/");
  await button("Oral example").click();
  const fit = await run("Fit the model");
  expect(await page.locator(".cv-headline").innerText()).toContain(Math.abs(fit.ofv).toFixed(3).slice(0, 4));
  expect(await button("Forest plot").count()).toBe(0);

  await button("Select covariates").click();
  for (const name of ["CL", "V"]) await field(name).check();
  await field("AGE on V").uncheck();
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
])("%s runs from its form", async (task, text, kind) => {
  await page.goto("/");
  await button("With a control stream").click();
  await page.getByRole("radio", { name: task }).check();
  if (/vpc|bootstrap/.test(kind)) await page.getByLabel("Samples").fill("40");
  const ticks = { frem: ["WT", "SEX"], compare: ["CL", "wam"] }[kind] ?? [];
  for (const name of ticks) await field(name).check();
  await run(text);
  expect(await shownJob().request()).toMatchObject({ kind, model: { nonmem } });
});

test("a data file alone is enough to find a model, which can then be edited", async () => {
  await page.goto("/");
  await choose({ "oral.csv": oral });
  await page.getByRole("radio", { name: "Find a model" }).check();
  await page.locator(".step svg").first().waitFor({ state: "attached" });
  await field("Route").selectOption("Oral");
  await field("WT").check();
  const job = await start("Find a model");
  await page
    .locator("main:has(h1 .running)")
    .getByText(/so far/i)
    .first()
    .waitFor();
  const { final } = await job.result();
  expect(await job.request()).not.toHaveProperty("model");
  await button("Edit the final model").click();
  expect((await run("Fit the model")).ofv).toBeCloseTo(final.ofv, 1);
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
  await field("WT on CL").check();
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

test("a fit needs only the keyboard, and no page overflows a phone", async () => {
  const pressOn = async (name) => {
    while (!(await button(name).evaluate((it) => it === document.activeElement))) await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
  };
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

test("the reference's command is what Run sends, with the id that is given", async () => {
  const job = await finished({ kind: "fit", ...example("fit.json"), data: { text: oral } });
  await page.goto("/docs#patch-v1-jobs-id");
  await field("id").fill(job.id);
  await page.getByText("Edit the body").click();
  await page.getByLabel("The body of PATCH").fill('{ "label": "Mine" }');
  await see(`-d '{ "label": "Mine" }'`);
  expect(await field("curl request").innerText()).toContain(`-X PATCH '${service.url}/v1/jobs/${job.id}'`);
  await button("Run").click();
  await see('"inputHash"');
  expect((await job.status()).label).toBe("Mine");
});

test("pages come with a strict policy, and are revalidated", async () => {
  const { headers } = await fetch(`${service.url}/jobs/any`);
  expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'(?!.*unsafe)/);
  const again = await fetch(service.url, { headers: { "if-none-match": headers.get("etag") } });
  expect(again.status).toBe(304);
  expect((await fetch(`${service.url}/assets/constructor`)).status).toBe(404);
});
