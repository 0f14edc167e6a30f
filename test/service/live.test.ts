import { afterAll, expect, it } from "vitest";
import { JobForecast, JobPartial, JobStatus } from "../../schemas/job.ts";
import { bolusModel, bolusRows, effect } from "../support.ts";
import { startService } from "./client.ts";

const vars = {};
const client = await startService({ processes: 1, vars, patienceMs: 8000 });
afterAll(() => client.stop());

const fit = { kind: "fit", model: bolusModel, data: { rows: bolusRows(10) } };
const grid = { subjects: [10, 20], effects: [0.045], correlations: [0] };
const study = (replicates) => ({ kind: "study", preset: "amann-wicha", ...grid, replicates, chunkSize: 5 });
const WAIT = { prefer: "respond-async, wait=60" };

it("an Idempotency-Key gives one job however often it is sent, and refuses another request", async () => {
  const key = { "idempotency-key": "run 1" };
  const ids = await Promise.all([1, 2, 3].map(async () => (await client.call("/v1/jobs", fit, key)).id));
  expect(new Set(ids).size).toBe(1);
  expect(await client.call("/v1/jobs", fit, { ...key, ...WAIT })).toMatchObject({ id: ids[0], state: "done" });
  expect(await (await client.send("/v1/jobs", { ...fit, seed: 2 }, key)).json()).toMatchObject({ code: "key-reused" });
  expect(await client.delete(`/v1/jobs/${ids[0]}`)).toBe(204);
  expect(await client.delete(`/v1/jobs/${ids[0]}`)).toBe(404);
  expect(await client.call("/v1/jobs", { ...fit, seed: 2 }, { ...key, ...WAIT })).toMatchObject({ state: "done" });
});

it("jobs are listed newest first, in pages, and run again from their request", async () => {
  for (const label of ["a", "b", "<c>"]) await client.call(`/v1/jobs?label=${label}`, fit, WAIT);
  const { jobs, cursor } = await client.call("/v1/jobs?limit=2&kind=fit");
  expect(jobs).toMatchObject([{ label: "<c>", state: "done" }, { label: "b" }]);
  expect((await client.call(`/v1/jobs?limit=1&cursor=${cursor}`)).jobs).toMatchObject([{ label: "a" }]);
  const again = await client.job(await client.call(`/v1/jobs/${jobs[0].id}/request`));
  expect(again.result).toEqual(await client.result(jobs[0].id));
});

async function* eventsOf(id) {
  let rest = "";
  for await (const text of (await client.send(`/v1/jobs/${id}/events`)).body.pipeThrough(new TextDecoderStream())) {
    const blocks = (rest + text).split("\n\n");
    rest = blocks.pop();
    for (const [, event, data] of blocks.map((block) => block.match(/^event: (\w+)\ndata: (.*)$/) ?? []))
      if (event) yield { [event]: { status: JobStatus, partial: JobPartial }[event].parse(JSON.parse(data)) };
  }
}

it("a study tells its time left and its metrics so far, lets a small job pass, and keeps them if cancelled", async () => {
  const { id } = await client.call("/v1/jobs", study(100_000));
  const seen = {};
  for await (const event of eventsOf(id)) {
    Object.assign(seen, event);
    const hasBoth = seen.status?.secondsLeft > 0 && seen.partial?.scenarios.every(({ methods }) => methods.scm.fits);
    if (!hasBoth || seen.small) continue;
    seen.small = await client.call("/v1/jobs", fit, WAIT);
    await client.call(`/v1/jobs/${id}/cancel`, {});
  }
  expect(seen).toMatchObject({ small: { state: "done" }, status: { state: "cancelled" } });
  expect(await client.call(`/v1/jobs/${id}/partial`)).toEqual(seen.partial);
  expect((await client.send(`/v1/jobs/${id}/result`)).status).toBe(409);
});

it("a dry run stores nothing, checks the request, and comes near a study's number of fits", async () => {
  const before = await client.call("/v1/jobs");
  const forecast = JobForecast.parse(await client.call("/v1/jobs/dry-run", study(20)));
  expect(await client.call("/v1/jobs/dry-run", fit)).toMatchObject({ fits: 1, basis: "complete" });
  const faulty = { ...fit, effects: [effect("CL", "NONE", "power")] };
  expect(await (await client.send("/v1/jobs/dry-run", faulty)).json()).toMatchObject({ pointer: "/effects/0" });
  expect(await client.call("/v1/jobs")).toEqual(before);
  const { scenarios } = (await client.job(study(20))).result;
  const fits = scenarios.flatMap(({ methods }) => Object.values(methods)).reduce((total, it) => total + it.fits, 0);
  expect(Math.abs(forecast.fits / fits - 1)).toBeLessThan(0.2);
  expect(forecast.cpuSeconds).toBeGreaterThan(0);
});

it.skipIf(process.platform === "win32")(
  "a fit process that hangs is replaced, and the job ends as it would have",
  async () => {
    const { result } = await client.job(fit);
    process.kill(client.service.processes[1].pid, "SIGSTOP");
    expect((await client.job(fit)).result).toEqual(result);
  },
);

it("with a retention period, finished jobs and data sets go by themselves", async () => {
  const { jobs } = await client.call("/v1/jobs");
  vars.RETENTION_DAYS = 1 / 86_400;
  await client.restart();
  const { id } = await client.call("/v1/jobs", fit);
  const data = await client.call("/v1/datasets", fit.data);
  const statuses = async () => [
    (await client.send(`/v1/jobs/${id}`)).status,
    (await client.send("/v1/predict", { model: bolusModel, data })).status,
  ];
  await expect.poll(statuses, { timeout: 30_000, interval: 250 }).toEqual([404, 422]);
  expect(await client.call("/v1/jobs")).toEqual({ jobs });
  expect(await client.call("/v1/datasets")).toEqual({ datasets: [] });
});
