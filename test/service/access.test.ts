import { afterAll, expect, it } from "vitest";
import { bolusModel, bolusRows } from "../support.ts";
import { startService } from "./client.ts";

const FRIEND = "https://dashboard.example";
const vars = { REQUESTS_PER_MINUTE: 200, CPU_SECONDS_PER_DAY: 1000, ACTIVE_JOBS: 2, ALLOWED_ORIGINS: FRIEND };
const client = await startService({ processes: 1, key: "ann:a1, ann:a2, bob:b, c, d, e", vars });
afterAll(() => client.stop());

const as = (key) => ({ authorization: `Bearer ${key}` });
const statusOf = async (...args) => (await client.send(...args)).status;
const fit = { model: bolusModel, data: { rows: bolusRows(4) } };
const grid = { subjects: [10], effects: [0.045], correlations: [0] };
const study = (replicates) => ({ kind: "study", preset: "amann-wicha", ...grid, replicates });

it("every route but /health refuses a call without a valid key", async () => {
  const { paths } = await client.call("/openapi.json");
  const calls = Object.entries(paths).flatMap(([path, methods]) => Object.keys(methods).map((verb) => [path, verb]));
  for (const [path, verb] of calls) {
    for (const authorization of ["", "Bearer ", "Bearer a", "Bearer ann:a1", "a1"]) {
      const status = await statusOf(path, undefined, { authorization }, verb.toUpperCase());
      expect(status, `${verb} ${path}`).toBe(path === "/health" ? 200 : 401);
    }
  }
});

it("an owner's jobs, studies and data sets are seen by each of its keys, and by no other", async () => {
  const { id } = await client.job(study(2));
  const data = await client.call("/v1/datasets", fit.data);
  const { paths } = await client.call("/openapi.json");
  for (const [path, methods] of Object.entries(paths).filter(([path]) => path.includes("{id}"))) {
    const url = `${path.replace("{id}", path.includes("datasets") ? data.id : id)}`;
    for (const verb of Object.keys(methods)) {
      const query = url.endsWith("coefficients") ? "?covariates=WT" : "";
      const status = await statusOf(url + query, undefined, as("b"), verb.toUpperCase());
      expect([404, 422], `${verb} ${path}`).toContain(status);
    }
  }
  expect(await statusOf("/v1/fit", { ...fit, data }, as("b"))).toBe(422);
  for (const name of ["jobs", "studies", "datasets"]) {
    expect((await client.call(`/v1/${name}`, undefined, as("b")))[name]).toEqual([]);
    expect((await client.call(`/v1/${name}`, undefined, as("a2")))[name]).toHaveLength(1);
  }
  expect(await statusOf("/v1/fit", { ...fit, data }, as("a2"))).toBe(200);
});

it("a key past its rate is told when to return, and others are served", async () => {
  const responses = await Promise.all(Array.from({ length: 260 }, () => client.send("/v1/usage", undefined, as("c"))));
  const refused = responses.filter(({ ok }) => !ok);
  expect(refused.length).toBeGreaterThan(0);
  expect(refused.length).toBeLessThanOrEqual(60);
  expect(refused[0].headers.get("retry-after")).toBe("1");
  expect(await refused[0].json()).toMatchObject({ status: 429, code: "rate-limited" });
  expect(await statusOf("/v1/usage")).toBe(200);
});

it("a key has only so many unfinished jobs, even if it sends them at once", async () => {
  const statuses = await Promise.all([1, 2, 3, 4].map(() => statusOf("/v1/jobs", study(100_000), as("d"))));
  expect(statuses.sort()).toEqual([202, 202, 429, 429]);
  const { jobs } = await client.call("/v1/jobs", undefined, as("d"));
  expect(await Promise.all(jobs.map(({ id }) => client.delete(`/v1/jobs/${id}`, as("d"))))).toEqual([204, 204]);
  expect((await client.call("/v1/usage", undefined, as("d"))).activeJobs).toEqual({ used: 0, limit: 2 });
});

it("only a listed origin may read answers", async () => {
  const allowed = async (origin, ...rest) =>
    (await client.send("/v1/jobs", undefined, { origin, authorization: "" }, ...rest)).headers.get(
      "access-control-allow-origin",
    );
  expect([await allowed(FRIEND, "OPTIONS"), await allowed(FRIEND)]).toEqual([FRIEND, FRIEND]);
  expect([await allowed(`${FRIEND}.org`, "OPTIONS"), await allowed("null")]).toEqual([null, null]);
});

it("a fit process answers only the service", async () => {
  const response = await fetch(client.service.processes[1].url, { method: "POST", body: "{}" });
  expect(response.status).toBe(403);
});

it("the log has each request's id and route, and nothing that was sent", async () => {
  const model = { ...bolusModel, equations: "CL = PATIENT" };
  await client.send("/v1/jobs?label=PATIENT", { kind: "fit", model, data: { text: "PATIENT" } });
  await client.send("/v1/fit", "{PATIENT");
  await client.send("/PATIENT");
  const { headers } = await client.send("/v1/jobs/PATIENT");
  await expect
    .poll(() => JSON.parse(client.lines.at(-1)))
    .toMatchObject({ request: headers.get("x-request-id"), owner: "ann", route: "/v1/jobs/:id", status: 404 });
  expect(client.lines.filter((line) => /PATIENT|Bearer/.test(line))).toEqual([]);
});

it("past its work quota a key's job waits, with nothing lost, and it can only read, cancel and delete", async () => {
  const { id } = await client.call("/v1/jobs", { ...study(100_000), chunkSize: 5 }, as("e"));
  const read = (path) => client.call(path, undefined, as("e"));
  vars.CPU_SECONDS_PER_DAY = 0.5;
  await expect
    .poll(async () => (await read("/v1/usage")).cpuSeconds.used, { timeout: 60_000, interval: 500 })
    .toBeGreaterThan(2);
  await client.restart();
  await expect
    .poll(() => read(`/v1/jobs/${id}`), { timeout: 30_000, interval: 500 })
    .toMatchObject({
      state: "queued",
      resumes: expect.stringMatching(/T00:00:00/),
    });
  expect(await (await client.send("/v1/fit", fit, as("e"))).json()).toMatchObject({ code: "quota-exceeded" });
  expect((await read(`/v1/studies/${id}/replicates`)).results.length).toBeGreaterThan(0);
  expect(await statusOf(`/v1/jobs/${id}/cancel`, {}, as("e"))).toBe(200);
  expect(await statusOf("/v1/fit", fit, as("b"))).toBe(200);
});
