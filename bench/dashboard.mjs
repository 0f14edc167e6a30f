// How the dashboard bears a large data set: node bench/dashboard.mjs [RECORDS], against COVARIUM_URL.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchChromium } from "./chromium.mjs";

const url = process.env.COVARIUM_URL ?? "http://127.0.0.1:8787";
const design = JSON.parse(readFileSync(new URL("../examples/simulate.json", import.meta.url), "utf8"));
const subjects = Math.ceil(Number(process.argv[2] ?? 100_000) / design.population.arms[0].records.length);
const simulated = await fetch(`${url}/v1/simulate`, {
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify({ ...design, subjects }),
});
const { rows } = await simulated.json();
const names = [...new Set(rows.slice(0, 2).flatMap(Object.keys))];
const lines = rows.map((row) => names.map((name) => (row[name] == null ? "." : +row[name].toPrecision(6))));
const folder = mkdtempSync(join(tmpdir(), "covarium-bench-"));
writeFileSync(join(folder, "large.csv"), [names, ...lines].join("\n"));

const browser = await launchChromium();
const page = await browser.newPage();
page.setDefaultTimeout(300_000);
await page.addInitScript(() => {
  window.stalls = [];
  new PerformanceObserver((list) => stalls.push(...list.getEntries())).observe({ type: "longtask" });
});

const table = {};
async function measure(name, act) {
  const start = performance.now();
  await act();
  const seconds = +((performance.now() - start) / 1000).toFixed(2);
  await page.waitForTimeout(300);
  const own = await page.evaluate(() => ({
    // Browsers report only stalls of over 50 ms.
    "longest stall, ms": Math.max(0, ...stalls.splice(0).map(({ duration }) => duration)),
    elements: document.querySelectorAll("*").length,
  }));
  table[name] = { seconds, ...own };
}

await page.goto(url);
await measure("Choose the file, and see its plot", async () => {
  await page.locator("input[type=file]").setInputFiles(join(folder, "large.csv"));
  await page.locator(".step svg").first().waitFor({ state: "attached" });
});
await measure("Fit", async () => {
  await page.getByRole("button", { name: "Fit the model" }).click();
  await page.locator(".results").waitFor();
});
await measure("Reload the fit's page", async () => {
  await page.reload();
  await page.locator(".results").waitFor();
});
await measure("Scroll through it", async () => {
  for (const figure of await page.locator(".results figure").all()) await figure.scrollIntoViewIfNeeded();
});
await fetch(page.url().replace("/jobs/", "/v1/jobs/"), { method: "DELETE" });
await browser.close();
rmSync(folder, { recursive: true });
console.log(`${rows.length} records of ${subjects} subjects`);
console.table(table);
