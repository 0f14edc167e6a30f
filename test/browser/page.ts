// A page in Chromium for each test, against the built service.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";
import { launchChromium } from "../../bench/chromium.mjs";
import { Covarium } from "../../src/client/index.ts";
import { serve, workspace } from "../cli/command.ts";

export const cwd = workspace();
let browser;
export let service;
export let client;
export let page;
let faults;
/** To the next questions that the page asks. Default: yes. */
export const answers = [];

beforeAll(async () => {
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
  const context = await browser.newContext({ baseURL: service.url });
  context.setDefaultTimeout(30_000);
  page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security Policy/i.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || faults.push(request.url()));
  page.on("dialog", (dialog) => {
    if (dialog.type() !== "confirm") return faults.push(dialog.message());
    return answers.shift() === false ? dialog.dismiss() : dialog.accept();
  });
});
afterEach(async () => {
  await page.context().close();
  expect(faults).toEqual([]);
});

export const example = (name) => JSON.parse(readFileSync(join(cwd, name), "utf8"));
export const button = (name) => page.getByRole("button", { name, exact: true });
export const see = (text) => page.getByText(text).first().waitFor();
export const state = (name) => page.locator(`h1 .state.${name}`).waitFor();
export const shownJob = () => client.job(page.url().split("/").at(-1));
export const choose = (files) =>
  page
    .locator("input[type=file]")
    .setInputFiles(
      Object.entries(files).map(([name, content]) => ({ name, mimeType: "", buffer: Buffer.from(content) })),
    );

export async function run(name) {
  await start(name);
  await state("done");
  await page.locator(".results svg").first().waitFor({ state: "attached" });
  return shownJob().result();
}

export async function download(name) {
  const [file] = await Promise.all([page.waitForEvent("download"), button(name).click()]);
  return readFileSync(await file.path(), "utf8");
}

/** Presses a button that starts a job, and gives that job without waiting for its end. */
export async function start(name) {
  const before = page.url();
  await button(name).click();
  await page.waitForURL((url) => url.href !== before && url.pathname.startsWith("/jobs/"));
  return shownJob();
}

export const field = (name) => page.getByLabel(name, { exact: true });

export async function finished(request, options = {}) {
  const job = await client.submit(request, options);
  await job.result();
  return job;
}

export const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
