// Keys, tabs and lost connections.
import { expect, test } from "vitest";
import oral from "../../examples/oral.csv";
import nonmem from "../../examples/oral.mod";
import { Covarium } from "../../src/client/index.ts";
import { serve } from "../cli/command.ts";
import { answers, button, choose, client, cwd, download, field, page, see, start, state } from "./page.ts";

const LONG = { kind: "bootstrap", model: { nonmem }, data: { text: oral }, samples: 10_000 };

async function enterKey(key, on = page) {
  await on.getByRole("banner").getByRole("button", { name: /^Key/ }).click();
  await on.getByLabel("Key", { exact: true }).fill(key);
  await on.keyboard.press("Enter");
}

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

test("forgetting a key leaves nothing of its owner, in any tab", async ({ onTestFinished }) => {
  const [ann, bo] = ["a", "b"].map((letter) => letter.repeat(24));
  const env = { COVARIUM_KEY: `ann:${ann},bo:${bo}`, COVARIUM_DATA: "owners", COVARIUM_PROCESSES: "1" };
  const keyed = await serve({ cwd, env });
  onTestFinished(keyed.stop);
  const other = await page.context().newPage();
  await other.goto(keyed.url);
  await enterKey(ann, other);
  await other.getByText("Key: ann").waitFor();
  await page.goto(`${keyed.url}/studies`);
  await enterKey(ann);
  await field("Subjects").fill("77");
  await page.getByRole("link", { name: "Analysis" }).click();
  await choose({ "secret.csv": oral, "secret.mod": nonmem });
  await see("Observations");

  await button("Key: ann").click();
  await button("Forget the key").click();
  await other.getByRole("button", { name: "Key", exact: true }).waitFor();
  await enterKey(bo);
  await see("Key: bo");
  expect(await page.locator("main").innerText()).not.toMatch(/secret|Observations|\$DATA/);
  expect([await page.locator("textarea").count(), await field("Name").inputValue()]).toEqual([0, ""]);
  await page.getByRole("link", { name: "Studies" }).click();
  expect(await field("Subjects").inputValue()).toBe("20, 50, 100, 500");

  await page.evaluate(() => sessionStorage.setItem("covarium-key", "withdrawn"));
  await page.reload();
  await see("Key refused");
});

test("seven tabs of a running job leave the dashboard usable", async ({ onTestFinished }) => {
  const job = await client.submit(LONG);
  onTestFinished(() => job.delete());
  for (let k = 0; k < 7; k++) {
    const tab = await page.context().newPage();
    await tab.goto(job.link);
    await tab.getByRole("progressbar").waitFor();
  }
  await page.goto("/");
  await button("Oral example").click();
  await see("Observations");
});

test("Cancel asks first, and a cancelled job can be saved and run again", async () => {
  await page.goto("/studies");
  const job = await start("Start the paper's study");
  await page.locator(".results svg").first().waitFor({ state: "attached" });
  answers.push(false);
  await button("Cancel").click();
  expect([answers, (await job.status()).state]).toEqual([[], "running"]);
  await button("Cancel").click();
  await state("cancelled");
  await page.reload();
  await page.locator(".results svg").first().waitFor({ state: "attached" });
  expect(await download("Download the report")).toContain("The job is cancelled");
  const again = await (await start("Run again")).cancel();
  expect(again).toMatchObject({ parent: job.id, inputHash: (await job.status()).inputHash });
});

test("open pages go on after a restart of the service", async ({ onTestFinished }) => {
  const env = { COVARIUM_DATA: "restarted", COVARIUM_PROCESSES: "1" };
  let own = await serve({ cwd, env });
  onTestFinished(() => own.stop());
  const job = await new Covarium({ url: own.url }).submit(LONG);
  const watcher = await page.context().newPage();
  await watcher.goto(job.link);
  await watcher.getByRole("progressbar").waitFor();
  await page.goto(own.url, { waitUntil: "networkidle" });
  await own.stop();
  await button("Oral example").click();
  for (const tab of [page, watcher]) await tab.getByText("No connection").waitFor();

  own = await serve({ cwd, env, port: new URL(own.url).port });
  await job.cancel();
  await watcher.locator("h1 .cancelled").waitFor();
  await start("Fit the model");
  await state("done");
});
