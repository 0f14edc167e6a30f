import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { FOR_WORKERD, filesOf } from "../../src/cli/bundles.ts";
import { analyse, bolusModel, bolusRows, csvOf, effect } from "../support.ts";
import { root, startService } from "./client.ts";

const files = await filesOf({
  entryPoints: [join(root, "test/service/strict-worker.ts")],
  ...FOR_WORKERD,
  define: { PAGE_FILES: "{}", ENGINE_HASH: '"strict"' },
});
const client = await startService({
  bundles: { worker: files["strict-worker.js"], lane: "" },
  processes: 0,
  key: "secret",
  vars: { LANE_COUNT: 70 },
  v8Flags: ["--max-old-space-size=128"],
});
afterAll(async () => {
  await client.stop();
  expect(client.lines.filter((line) => /violation|process-replaced/.test(line))).toEqual([]);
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

it("a study is served whatever KV does, reaches KV after a failed write, and leaves it when deleted", async () => {
  const grid = { subjects: [10], effects: [0.045], correlations: [0], replicates: 80, chunkSize: 1 };
  const { id, result } = await client.job({ kind: "study", preset: "amann-wicha", ...grid });
  expect(await client.call(`/v1/studies/${id}`)).toEqual({ id, scenarios: result.scenarios });
  expect((await client.call("/v1/studies")).studies).toMatchObject([{ id, replicates: 80 }]);
  const kv = join(client.dataFolder, "kv");
  await expect.poll(() => readdirSync(kv), { timeout: 30_000 }).toEqual([expect.stringMatching(`^study.${id}`)]);
  expect(JSON.parse(readFileSync(join(kv, readdirSync(kv)[0]), "utf8"))).toEqual({
    format: 1,
    scenarios: result.scenarios,
  });

  expect(await client.delete(`/v1/studies/${id}`)).toBe(204);
  expect(readdirSync(kv)).toEqual([]);
  expect(filesHolding("fremPosthoc")).toEqual([]);
  expect((await client.send(`/v1/studies/${id}`)).status).toBe(404);
  expect(await client.call("/v1/jobs")).toEqual({ jobs: [] });
});
