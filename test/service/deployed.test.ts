// The deployed shape: wrangler.toml's bindings under miniflare, behind the limits of strict-worker.ts.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { analyse, bolusModel, bolusRows, csvOf, effect } from "../support.ts";
import { startDeployment } from "./deployment.ts";

const client = await startDeployment({ LANE_COUNT: 70 });
afterAll(async () => {
  await client.stop();
  expect(client.lines.filter((line) => /violation/.test(line))).toEqual([]);
});

const filesHolding = (text) =>
  readdirSync(client.dataFolder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text))
    .map(({ parentPath }) => parentPath);

it("a search on data larger than a row runs through a tree of lanes, and its deletion leaves no data", async () => {
  const text = csvOf(bolusRows(20).map((row) => ({ ...row, NOTE: "PATIENTé😀".repeat(row.ID < 15 ? 4000 : 1) })));
  const effects = ["WT", "AGE", "SEX"].map((name) => effect("CL", name, "exponential"));
  const request = { kind: "scm", model: bolusModel, effects };
  const data = await client.call("/v1/datasets", { text });
  const { id, result } = await client.job({ ...request, data });
  const expected = analyse({ ...request, data: { text } });
  expect(result.final.ofv).toBeCloseTo(expected.final.ofv, 6);
  expect((await client.call(`/v1/jobs/${id}/request`)).data).toEqual({ text });
  expect((await client.call("/v1/usage")).cpuSeconds.used).toBeGreaterThan(0);

  expect(filesHolding("PATIENT")).not.toEqual([]);
  expect(await client.delete(`/v1/jobs/${id}`)).toBe(204);
  expect(await client.delete(`/v1/datasets/${data.id}`)).toBe(204);
  expect(filesHolding("PATIENT")).toEqual([]);
});

it("refuses a job that would not fit an isolate", async () => {
  const request = { kind: "fit", model: bolusModel, data: { text: `μ${" ".repeat(10_000_000)}` } };
  expect(await (await client.send("/v1/jobs", request)).json()).toMatchObject({ code: "limit-exceeded" });
});

it("refuses at once tables that would not fit an isolate", async () => {
  const request = {
    model: bolusModel,
    data: { text: `ID,TIME,DV${"\n1,1,1".repeat(210_000)}` },
    options: { tables: true },
  };
  const refusal = { code: "limit-exceeded", detail: expect.stringContaining("200000 records") };
  expect(await (await client.send("/v1/fit", request)).json()).toMatchObject(refusal);
  expect(await (await client.send("/v1/jobs", { kind: "fit", ...request })).json()).toMatchObject(refusal);
  const exposure = {
    ...request,
    kind: "exposure",
    regimens: [{ amount: 1, interval: 1 }],
    subjects: "estimated",
    options: {},
  };
  expect(await (await client.send("/v1/jobs", exposure)).json()).toMatchObject(refusal);
});

it("on a frozen clock, jobs that wait for each other are charged what one alone is", async () => {
  const request = { kind: "bootstrap", model: bolusModel, data: { rows: bolusRows(12) }, samples: 8 };
  const used = async () => (await client.call("/v1/usage")).cpuSeconds.used;
  const costOf = async (count) => {
    const before = await used();
    await Promise.all(Array.from({ length: count }, () => client.job(request)));
    return (await used()) - before;
  };
  const [alone, together] = [await costOf(1), await costOf(4)];
  expect(together / alone).toBeCloseTo(4, 1);
  for (const { id } of (await client.call("/v1/jobs")).jobs) await client.delete(`/v1/jobs/${id}`);
});

it("a study is served whatever KV does, reaches KV after a failed write, and leaves it when deleted", async () => {
  const grid = { subjects: [10], effects: [0.045], correlations: [0], replicates: 80, chunkSize: 1 };
  const { id, result } = await client.job({ kind: "study", preset: "amann-wicha", ...grid });
  expect(await client.call(`/v1/studies/${id}`)).toEqual({ id, scenarios: result.scenarios });
  expect((await client.call("/v1/studies")).studies).toMatchObject([{ id, replicates: 80 }]);
  await expect.poll(client.keysInKv, { timeout: 30_000 }).toEqual([expect.stringMatching(`^study.${id}`)]);
  expect(await (await client.kv()).get((await client.keysInKv())[0], "json")).toEqual({
    format: 1,
    scenarios: result.scenarios,
  });

  expect(await client.delete(`/v1/studies/${id}`)).toBe(204);
  expect(await client.keysInKv()).toEqual([]);
  await expect.poll(() => filesHolding("fremPosthoc")).toEqual([]);
  expect((await client.send(`/v1/studies/${id}`)).status).toBe(404);
  expect(await client.call("/v1/jobs")).toEqual({ jobs: [] });
});

it("with a jurisdiction, every object is reached through it, and KV is left out", async () => {
  await client.redeploy({ LANE_COUNT: 70, JURISDICTION: "eu" });
  const grid = { subjects: [10], effects: [0.045], correlations: [0], replicates: 2 };
  const { id, result } = await client.job({ kind: "study", preset: "amann-wicha", ...grid });
  await client.call("/v1/datasets", { text: "ID" });
  await expect.poll(async () => (await client.call("/v1/usage")).activeJobs.used).toBe(0);
  expect(await client.call(`/v1/studies/${id}`)).toEqual({ id, scenarios: result.scenarios });
  expect(await client.delete(`/v1/studies/${id}`)).toBe(204);
  expect(client.lines.filter((line) => line.includes('"fault"') && line.includes(id))).toEqual([]);
});
