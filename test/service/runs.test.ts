import { afterAll, expect, test } from "vitest";
import { Covarium } from "../../src/client/index.ts";
import { example } from "../support.ts";
import { startService } from "./client.ts";

const keys = { ann: "a".repeat(24), bo: "b".repeat(24) };
const service = await startService({ processes: 1, key: `ann:${keys.ann},bo:${keys.bo}` });
afterAll(() => service.stop());
const [client, other] = Object.values(keys).map((key) => new Covarium({ url: service.service.url, key }));

const text = example("oral.csv");
const base = { kind: "fit", model: { nonmem: example("oral.mod") }, data: { text } };
const effects = [{ parameter: "CL", covariate: "WT", form: "power" }];

async function done(request, options = {}) {
  const job = await client.submit(request, options);
  return { id: job.id, job, result: await job.result() };
}

const first = await done(base, { label: "Base" });
await first.job.annotate({ units: "CL:L/h", dataName: "oral.csv" });
const short = await done({ ...base, options: { maxIterations: 1, retries: 0 } });
const second = await done({ ...base, effects }, { parent: first.id });
const third = await done({ kind: "fit", fit: { job: second.id }, options: { estimate: false } });

/** The index learns of a job's end a moment after its client does. */
const rows = (query, describe = ({ job }) => job.id) =>
  expect.poll(async () => (await client.runs(query)).runs.map(describe), { timeout: 10_000 });

test("the log is a tree, with each run's changes and its ΔOFV to its parent", async () => {
  await rows({}, ({ job, depth, deltaOfv }) => [job.id, depth, deltaOfv, job.run.changes]).toEqual([
    [first.id, 0, undefined, []],
    [second.id, 1, second.result.ofv - first.result.ofv, ["+ WT on CL (power)"]],
    [third.id, 2, expect.closeTo(0, 4), ["+ estimate false"]],
    [short.id, 0, undefined, []],
  ]);
  await rows({ limit: 3, page: 2 }).toEqual([short.id]);
  await rows({ verdict: "unconverged" }).toEqual([short.id]);
  await rows({ kind: "vpc" }).toEqual([]);
});

test("a job can be renamed and annotated, and is then found by those words", async () => {
  await short.job.annotate({ label: "Größe 100%", note: "Too few steps" });
  await rows({ search: "größe STEPS" }).toEqual([short.id]);
  expect(await short.job.annotate({ note: "" })).toMatchObject({ label: "Größe 100%" });
  await rows({ search: "steps" }).toEqual([]);
  await expect(short.job.annotate({ units: "hours" })).rejects.toThrow("such as TIME:h");
});

test("units and the data's name pass down while the data are the same", async () => {
  expect(await third.job.status()).toMatchObject({ parent: second.id, units: "CL:L/h", dataName: "oral.csv" });
  expect(JSON.stringify((await third.job.report()).sections)).toContain("(L/h)");
  const { job } = await done({ ...base, data: { text: text.replace("3.174", "3.2") } }, { parent: first.id });
  const { units, dataName, run } = await job.status();
  expect([units, dataName, run.changes]).toEqual([undefined, undefined, ["other data"]]);
});

test("another key can neither see, rename nor continue a job", async () => {
  expect(await other.runs({})).toEqual({ runs: [], total: 0 });
  await expect(other.job(first.id).annotate({ label: "Mine" })).rejects.toThrow("no job");
  await expect(other.submit(base, { parent: first.id })).rejects.toThrow("does not exist");
});
