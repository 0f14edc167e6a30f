import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, expect, it, vi } from "vitest";
import { range } from "../../src/numerics/statistics.ts";
import { bolusModel, bolusRows } from "../support.ts";
import { startService } from "./client.ts";

vi.mock("node:fs", async (original) => {
  const fs = await original();
  return { ...fs, statfsSync: vi.fn(fs.statfsSync) };
});

const vars = { STORED_MEGABYTES: 1 };
const client = await startService({ processes: 1, key: "a, b, c", vars });
afterAll(() => client.stop());
afterEach(() => {
  vi.unstubAllEnvs();
  statfsSync.mockReset();
});

const as = (key) => ({ authorization: `Bearer ${key}` });
const answerOf = async (...args) => (await client.send(...args)).json();
const fit = { model: bolusModel, data: { rows: bolusRows(4) } };
const study = { preset: "amann-wicha", subjects: [10], effects: [0.045], correlations: [0] };

function filesOf(binding, text) {
  const folder = join(client.dataFolder, "objects", binding);
  const holders = readdirSync(folder).filter((name) => readFileSync(join(folder, name)).includes(text));
  return [...new Set(holders.map((name) => join(folder, name.replace(/-wal$/, ""))))];
}

it("a damaged job is listed as failed, and it and a damaged data set can be deleted", async () => {
  const sound = await client.job({ kind: "fit", ...fit });
  const { id } = await client.call("/v1/jobs", { kind: "study", ...study, replicates: 100_000, label: "Running" });
  const data = await client.call("/v1/datasets", { text: "PATIENT" });
  await client.service.stop();
  const files = [...filesOf("JOBS", id), ...filesOf("DATASETS", data.id)];
  for (const file of files) {
    writeFileSync(file, "damaged ".repeat(1000));
    rmSync(`${file}-wal`, { force: true });
  }
  await client.restart();

  const failed = { id, label: "Running", state: "failed", problem: { code: "damaged" } };
  expect((await client.call("/v1/jobs")).jobs).toMatchObject([failed, { id: sound.id, state: "done" }]);
  expect(await client.call(`/v1/jobs/${id}/cancel`, {})).toMatchObject(failed);
  expect((await client.call("/v1/usage")).activeJobs.used).toBe(0);
  expect(await answerOf("/v1/fit", { ...fit, data })).toMatchObject({ code: "damaged" });
  expect([await client.delete(`/v1/jobs/${id}`), await client.delete(`/v1/datasets/${data.id}`)]).toEqual([204, 204]);
  // An alarm that was waiting may leave an empty file of the same name.
  expect([files.length, ...filesOf("JOBS", "damaged "), ...filesOf("DATASETS", "damaged ")]).toEqual([2]);
  expect((await client.call("/v1/jobs")).jobs).toHaveLength(1);
  expect((await client.send(`/v1/jobs/${id}`)).status).toBe(404);
});

it("a damaged index is made anew, in its order and with only its owner's jobs and data sets", async () => {
  const first = await client.job({ kind: "fit", ...fit });
  const second = await client.job({ kind: "fit", fit: { job: first.id } });
  await answerOf("/v1/jobs", { kind: "fit", ...fit }, as("c"));
  await client.call("/v1/datasets", fit.data);
  const lists = () => Promise.all(["/v1/jobs", "/v1/datasets"].map((path) => client.call(path)));
  const before = await lists();
  await client.service.stop();
  const [file] = filesOf("ACCOUNTS", first.id);
  writeFileSync(file, "damaged ".repeat(1000));
  rmSync(`${file}-wal`, { force: true });
  await client.restart();
  // Callers keep coming while the damage is found and mended.
  const callers = range(150).map((k) => sleep(6 * k).then(lists));
  for (const answer of await Promise.all(callers)) expect(answer).toEqual(before);
  expect(before[0].jobs.slice(0, 2)).toMatchObject([{ id: second.id }, { id: first.id }]);
});

it("a job whose files are lost can still be taken off the list", async () => {
  const { id } = await client.job({ kind: "fit", ...fit });
  await client.service.stop();
  for (const file of filesOf("JOBS", id)) for (const suffix of ["", "-wal"]) rmSync(file + suffix, { force: true });
  await client.restart();
  expect([await client.delete(`/v1/jobs/${id}`), await client.delete(`/v1/jobs/${id}`)]).toEqual([204, 404]);
});

it("a full disk is named, takes nothing new, and gives up its reserve for a deletion", async () => {
  const { id } = await client.job({ kind: "fit", ...fit });
  const reserve = join(client.dataFolder, "reserve");
  statfsSync.mockReturnValue({ bavail: 0, bsize: 4096 });
  const full = { status: 507, detail: expect.stringMatching(/disk .* is full/) };
  expect(await answerOf("/health")).toMatchObject(full);
  expect(await answerOf("/v1/jobs", { kind: "fit", ...fit })).toMatchObject(full);
  expect(await answerOf("/v1/datasets", fit.data)).toMatchObject(full);
  expect(await answerOf("/v1/fit", fit)).toMatchObject({ status: "converged" });
  expect(existsSync(reserve)).toBe(true);
  expect(await client.delete(`/v1/jobs/${id}`)).toBe(204);
  expect(existsSync(reserve)).toBe(false);
  statfsSync.mockReset();
  expect(await answerOf("/health")).toMatchObject({ status: "ok" });
  expect(existsSync(reserve)).toBe(true);
});

it("a folder that cannot be written to fails the health check", async () => {
  // Permissions would not stop an administrator's tests.
  const obstacle = join(client.dataFolder, "objects", ".probe");
  mkdirSync(obstacle);
  const answer = await answerOf("/health");
  rmSync(obstacle, { recursive: true });
  expect(answer).toMatchObject({ code: "no-storage", detail: expect.stringMatching(/cannot be written/) });
});

it("a fit process that cannot restart fails the health check, and returns when it can", async () => {
  for (const name of ["TMPDIR", "TEMP"]) vi.stubEnv(name, join(client.dataFolder, "missing"));
  process.kill(client.service.processes[1].pid, "SIGKILL");
  const health = () => expect.poll(() => answerOf("/health"), { timeout: 30_000 });
  await health().toMatchObject({ status: 503, detail: expect.stringMatching(/1 of 1 fit processes/) });
  vi.unstubAllEnvs();
  await health().toMatchObject({ status: "ok" });
  expect(await answerOf("/v1/fit", fit)).toMatchObject({ status: "converged" });
});

it("an owner stores only so much, and has room again after a deletion", async () => {
  const store = (letter) => answerOf("/v1/datasets", { text: letter.repeat(600_000) }, as("b"));
  const { id } = await store("x");
  expect(await store("x")).toEqual({ id });
  expect(await store("y")).toMatchObject({ code: "quota-exceeded", detail: expect.stringMatching(/1 MB/) });
  const rows = fit.data.rows.map((row) => ({ ...row, NOTE: "z".repeat(30_000) }));
  expect(await answerOf("/v1/jobs", { kind: "fit", ...fit, data: { rows } }, as("b"))).toMatchObject({ status: 429 });
  expect((await answerOf("/v1/usage", undefined, as("b"))).storedMegabytes.used).toBeCloseTo(0.6, 3);
  await client.delete(`/v1/datasets/${id}`, as("b"));
  expect(await store("y")).toHaveProperty("id");
});

it("posted results are stored once under one Idempotency-Key", async () => {
  const own = { ...study, replicates: 2 };
  const results = await Promise.all(
    [0, 1].map((index) => client.call("/v1/replicate", { study: own, scenario: 0, index })),
  );
  const post = (some) => answerOf("/v1/studies", { study: own, results: some }, { ...as("c"), "idempotency-key": "k" });
  const first = await post(results);
  expect(await post(results)).toEqual(first);
  expect(await post(results.slice(1))).toMatchObject({ code: "key-reused" });
  expect((await answerOf("/v1/studies", undefined, as("c"))).studies).toMatchObject([{ id: first.id }]);
});

it("a wrong method gets 405, and no answer may be cached", async () => {
  const allowed = async (path, method) => {
    const { status, headers } = await client.send(path, undefined, {}, method);
    return [status, headers.get("allow")];
  };
  expect(await allowed("/v1/fit", "GET")).toEqual([405, "POST"]);
  expect(await allowed("/v1/studies/x", "PUT")).toEqual([405, "GET, HEAD, DELETE"]);
  for (const path of ["/v1/jobs/dry-run", "/v1/studies/plan"])
    for (const method of ["GET", "DELETE", "PUT"]) expect(await allowed(path, method)).toEqual([405, "POST"]);
  expect(await allowed("/v1/nothing", "PUT")).toEqual([404, null]);
  const { id } = await client.job({ kind: "fit", ...fit });
  for (const path of ["", "/result", "/report", "/report.zip", "/nothing"]) {
    const response = await client.send(`/v1/jobs/${id}${path}`);
    await response.arrayBuffer();
    expect(response.headers.get("cache-control"), path).toBe("no-store");
  }
});

it.each([true, false])("a client that sends all before it reads gets its 413 (length stated: %s)", async (isStated) => {
  const body = Buffer.alloc(40_000_000, " ");
  const headers = {
    ...as("a"),
    "content-type": "application/json",
    ...(isStated && { "content-length": body.length }),
  };
  const call = request(`${client.service.url}/v1/fit`, { method: "POST", headers, agent: false });
  const status = new Promise((resolve) => call.on("response", (answer) => resolve(answer.resume().statusCode)));
  await new Promise((resolve, reject) =>
    call.on("error", reject).write(body, (error) => (error ? reject(error) : resolve())),
  );
  call.end();
  expect(await status).toBe(413);
});
