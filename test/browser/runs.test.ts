// The run log, and runs side by side.
import { expect, test } from "vitest";
import oral from "../../examples/oral.csv";
import { button, client, download, example, field, finished, overflow, page, see } from "./page.ts";

const { model, effects } = example("fit.json");
const base = { kind: "fit", model, data: { text: oral } };
const row = (text) => page.getByRole("row").filter({ hasText: text });
const shown = (value) => value.toFixed(2).replace("-", "−");

test("runs stand in a tree with their figures, and can be renamed, found and compared", async () => {
  const first = await finished(base, { label: "Base" });
  const second = await finished({ ...base, effects }, { parent: first.id });
  await finished({ ...base, options: { maxIterations: 1, retries: 0 } }, { label: "Short", parent: first.id });
  const [before, after] = await Promise.all([first.result(), second.result()]);
  const delta = shown(after.ofv - before.ofv);
  await page.goto("/jobs");
  await row("Short").getByText("not converged").waitFor();
  expect(await row("+ WT on CL").locator(".number").allInnerTexts()).toEqual([
    shown(after.ofv),
    delta,
    "8",
    shown(after.aic),
    shown(after.bic),
  ]);

  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  await row("+ WT on CL").getByRole("button", { name: "Rename" }).click();
  await field("Name").fill("Allometry <b>");
  await field("Note").fill("As planned");
  await button("Save").click();
  for (const name of ["Base", "Allometry <b>"]) await field(`Compare ${name}`).check();
  await field("Search").pressSequentially("as planned");
  await row("Base").waitFor({ state: "detached" });
  expect(await page.locator(".run a").allInnerTexts()).toEqual(["Allometry <b>"]);
  expect(urls.join()).not.toMatch(/planned|Allometry/);

  await page.setViewportSize({ width: 360, height: 740 });
  expect(await overflow()).toBe(0);
  await button("Compare 2 runs").click();
  await row("ΔOFV").getByText(delta).waitFor();
  expect(await overflow()).toBe(0);
  expect(await download("Download one report of these")).toContain("Allometry &lt;b");
  await page.goBack();
  await field("Search").waitFor();
  expect(await field("Search").inputValue()).toBe("as planned");
  await field("Search").fill("");
  await field("Status").selectOption("Not converged");
  await expect.poll(() => page.locator(".run a").allInnerTexts()).toEqual(["Short"]);
});

test("the list's page is in its link", async () => {
  const data = { text: oral.split("\n").slice(0, 30).join("\n") };
  for (let k = 0; k < 26; k++)
    await client.submit({ ...base, data, options: { estimate: false, covariance: "none" } }, { label: `Many ${k}` });
  await page.goto("/jobs#search=many");
  await button("Older").click();
  await see("Page 2 of 2, 26 jobs");
  await page.reload();
  await see("Page 2 of 2, 26 jobs");
  expect(await page.locator(".run a").allInnerTexts()).toEqual(["Many 0"]);
});
