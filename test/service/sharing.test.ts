// One fit process with a deployment's heap, and several callers.
import { afterAll, expect, it } from "vitest";
import { bolusModel, example } from "../support.ts";
import { startService } from "./client.ts";

const client = await startService({ processes: 1, key: "many, few", v8Flags: ["--max-old-space-size=128"] });
afterAll(async () => {
  await client.stop();
  expect(client.lines.filter((line) => /process-replaced|"fault"/.test(line))).toEqual([]);
});

const as = (key) => ({ authorization: `Bearer ${key}` });
const grid = { preset: "amann-wicha", subjects: [10], effects: [0.045], correlations: [0] };

it("an owner's one study is not held up by another's many", async () => {
  const study = (seed, replicates) => ({ kind: "study", ...grid, seed, replicates, chunkSize: 1 });
  const busy = await Promise.all(Array.from({ length: 20 }, (_, k) => client.call("/v1/jobs", study(k + 1, 1000))));
  const used = async (key) => (await client.call("/v1/usage", undefined, as(key))).cpuSeconds.used;
  const doneOfMany = async () => (await client.call("/v1/jobs")).jobs.reduce((all, { tasks }) => all + tasks.done, 0);
  const before = await doneOfMany();
  const { state } = await client.call("/v1/jobs", study(99, 30), { ...as("few"), prefer: "wait=60" });
  const meanwhile = (await doneOfMany()) - before;
  await Promise.all(busy.map(({ id }) => client.delete(`/v1/jobs/${id}`)));
  expect(state).toBe("done");
  // By job, and not by owner, it would be 600 or more.
  expect(meanwhile).toBeLessThan(400);
  expect(await used("few")).toBeLessThan(await used("many"));
});

it("every caller of a burst gets the replicate that it asked for", async () => {
  const ask = (index) => client.call("/v1/replicate", { study: { ...grid, replicates: 60 }, scenario: 0, index });
  const together = await Promise.all(Array.from({ length: 60 }, (_, index) => ask(index)));
  for (const [index, result] of together.entries()) expect(result).toEqual(await ask(index));
});

it("callers who hang up in the queue take no fit process with them", async () => {
  const body = JSON.stringify({ study: { ...grid, replicates: 100 }, scenario: 0, index: 0 });
  const leaving = new AbortController();
  const init = { method: "POST", headers: { ...as("many"), "content-type": "application/json" }, body };
  const calls = Array.from({ length: 30 }, () =>
    fetch(`${client.service.url}/v1/replicate`, { ...init, signal: leaving.signal }),
  );
  await Promise.race(calls);
  leaving.abort();
  await Promise.allSettled(calls);
  expect(await client.call("/v1/replicate", body)).toMatchObject({ index: 0 });
});

it("an answer larger than the heap is streamed", async () => {
  const { population } = JSON.parse(example("simulate.json"));
  const covariates = [0, 1, 2].map((k) => ({ name: `${"X".repeat(39)}${k}`, mean: 0, sd: 1 }));
  const request = { model: bolusModel, population: { arms: population.arms, covariates }, subjects: 80_000 };
  const response = await client.send("/v1/simulate", request);
  let bytes = 0;
  for await (const part of response.body) bytes += part.length;
  expect([response.status, bytes > 128e6]).toEqual([200, true]);
});
