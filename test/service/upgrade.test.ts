// state-0.1.0.zip is a state folder that release 0.1.0 wrote, from the first 20 subjects of examples/oral.csv. Its
// answers.json holds what that release answered for each job. A change to what is stored belongs in migration.ts.
import { readFileSync } from "node:fs";
import { strFromU8, unzipSync } from "fflate";
import { afterAll, expect, it } from "vitest";
import { JobRequest, JobResult } from "../../schemas/job.ts";
import { example } from "../support.ts";
import { startService } from "./client.ts";

const { "answers.json": json, ...state } = unzipSync(readFileSync(new URL("state-0.1.0.zip", import.meta.url)));
const { unfinished, waiting, ...ended } = JSON.parse(strFromU8(json));

const client = await startService({ processes: 1, state, vars: { RETENTION_DAYS: 0 } });
afterAll(() => client.stop());

/** Whatever the fields are now called. */
const valuesOf = (value) => (value && typeof value === "object" ? Object.values(value).flatMap(valuesOf) : [value]);

function lost(before, after) {
  const kept = new Set(valuesOf(after));
  return valuesOf(before).filter((value) => !kept.has(value));
}

it("lists the jobs, studies and data sets, and fits the stored data", async () => {
  const ids = (all) => all.map(({ id }) => id).sort();
  const statuses = [...Object.values(ended), unfinished, waiting].map(({ status }) => status);
  expect(ids((await client.call("/v1/jobs")).jobs)).toEqual(ids(statuses));
  expect(ids((await client.call("/v1/studies")).studies)).toEqual(
    expect.arrayContaining([ended.study.status.id, ended.posted.status.id]),
  );
  const [{ id }] = (await client.call("/v1/datasets")).datasets;
  const { effects } = await client.call(`/v1/jobs/${ended.fit.status.id}/request`);
  const { ofv } = await client.call("/v1/fit", { model: { nonmem: example("oral.mod") }, data: { id }, effects });
  expect(ofv).toBeCloseTo(ended.fit.result.ofv, 3);
});

it("finds a job by its record before it has been opened, and shows it in the run log", async () => {
  const [{ covariate, parameter }] = ended.scm.result.final.relations;
  const found = await client.call("/v1/runs/search", { search: `${covariate} on ${parameter}`, kind: "scm" });
  const { runs } = await client.call("/v1/runs/search", {});
  const { job } = runs.find(({ job }) => job.id === ended.scm.status.id);
  expect(job.run.fit).toMatchObject({ status: "converged", ofv: ended.scm.result.final.ofv });
  expect(found.runs).toContainEqual({ job, depth: 0 });
});

it.each(Object.keys(ended))("opens the %s job, with its request, result, report and archive", async (name) => {
  const { status, result, sections, headline } = ended[name];
  const path = `/v1/jobs/${status.id}`;
  expect(await client.call(path)).toMatchObject(status);
  const request = await client.call(`${path}/request`);
  expect(JobRequest.parse(request).kind).toBe(status.kind);
  if (result) {
    const current = await client.call(`${path}/result`);
    expect(lost(result, current)).toEqual([]);
    // The schema would drop a field under its old name.
    expect(JobResult.parse(current)).toEqual(current);
  }
  const report = await client.call(`${path}/report.json`);
  expect(lost(sections, report.sections)).toEqual([]);
  expect(lost(headline, report.headline)).toEqual([]);
  const files = unzipSync(new Uint8Array(await (await client.send(`${path}/report.zip`)).arrayBuffer()));
  expect(strFromU8(files["report.html"])).not.toMatch(/undefined|NaN/);
  expect("result.json" in files).toBe(result !== undefined);
});

it.each(["study", "posted", "cancelled"])("keeps the replicates and metrics of the %s job", async (name) => {
  const { status, result, replicates } = ended[name];
  expect(replicates.length).toBeGreaterThan(1);
  expect((await client.call(`/v1/studies/${status.id}/replicates`)).results).toEqual(replicates);
  if (result) expect((await client.call(`/v1/studies/${status.id}`)).scenarios).toEqual(result.scenarios);
});

it("finishes the jobs that were under way, as if they had been sent today", async () => {
  for (const { status } of [unfinished, waiting]) {
    const result = await client.result(status.id);
    expect(result).toEqual((await client.job(await client.call(`/v1/jobs/${status.id}/request`))).result);
  }
});

it.each(["fit", "scm", "select"])("takes the fit of the %s job by its id", async (name) => {
  const { status, result } = ended[name];
  const again = await client.call("/v1/fit", { fit: { job: status.id }, options: { estimate: false } });
  expect([again.ofv, again.warnings]).toEqual([expect.closeTo((result.final ?? result).ofv, 4), []]);
});
