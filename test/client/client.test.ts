import { afterAll, beforeAll, describe, expect, test } from "vitest";
import oral from "../../examples/oral.csv";
import nonmem from "../../examples/oral.mod";
import { MethodName } from "../../schemas/methods.ts";
import { problem } from "../../schemas/problem.ts";
import { ConnectionError, Covarium, ProblemError } from "../../src/client/index.ts";
import { METHOD_NAMES } from "../../src/client/methods.ts";
import { startService } from "../service/client.ts";

const inputs = { model: { nonmem }, data: { text: oral } };
const study = { kind: "study", preset: "amann-wicha", subjects: [20], effects: [0.03], correlations: [0] };
const key = "a-key-of-sufficient-length";

describe("against the service", () => {
  let service;
  const connect = (options) => new Covarium({ url: service.service.url, key, ...options });
  beforeAll(async () => {
    service = await startService({ processes: 1, key });
  });
  afterAll(() => service.stop());

  test("a job gives what the stateless route gives", async () => {
    const client = connect();
    const job = await client.submit({ kind: "fit", model: inputs.model, data: await client.storeData(inputs.data) });
    expect(await job.result()).toEqual(await client.fit(inputs));
  });

  test("a submission whose answer is lost starts one job", async () => {
    let calls = 0;
    const client = connect({
      async fetch(url, init) {
        const response = await fetch(url, init);
        if (++calls <= 2) throw new TypeError("fetch failed");
        return response;
      },
    });
    const job = await client.submit({ kind: "fit", ...inputs }, { label: "once & only" });
    const { jobs } = await client.jobs();
    expect(jobs.filter(({ label }) => label === "once & only").map(({ id }) => id)).toEqual([job.id]);
    calls = 1;
    await job.delete();
    await expect(job.status()).rejects.toMatchObject({ problem: { code: "not-found" } });
  });

  test("progress goes on after a broken stream, and ends with the job", async () => {
    let streams = 0;
    const client = connect({
      async fetch(url, init) {
        const response = await fetch(url, init);
        if (!url.endsWith("/events") || ++streams > 1) return response;
        await response.body.cancel();
        const broken = { start: (it) => it.enqueue(Buffer.from('event: status\ndata: {"i')), pull: (it) => it.error() };
        return new Response(new ReadableStream(broken));
      },
    });
    const job = await client.submit({ ...study, replicates: 100_000 });
    const seen = [];
    for await (const { status, partial } of job.progress()) {
      seen.push(status.state);
      if (partial.scenarios?.length && status.state === "running") await job.cancel();
    }
    expect([streams, seen.at(-2), seen.at(-1)]).toEqual([2, "running", "cancelled"]);
    await expect(job.result()).rejects.toMatchObject({ problem: { code: "no-result" } });
  });

  test("aborting stops the waiting, and leaves the job", async () => {
    const job = await connect().submit({ ...study, replicates: 100_000 });
    await expect(job.result({ signal: AbortSignal.timeout(50) })).rejects.toMatchObject({ name: "TimeoutError" });
    expect((await job.status()).state).toMatch(/queued|running/);
    await job.delete();
  });

  test("a burst keeps to its concurrency, outlasts refusals, and gives a job's metrics", async () => {
    const seen = { calls: 0, open: 0, most: 0, urls: [] };
    const client = connect({
      retries: 0,
      async fetch(url, init) {
        seen.urls.push(url);
        if (!url.endsWith("/replicate")) return fetch(url, init);
        if (++seen.calls % 4 === 0) return refusal("unavailable")();
        seen.most = Math.max(seen.most, ++seen.open);
        return fetch(url, init).finally(() => seen.open--);
      },
    });
    const { kind, ...own } = { ...study, effects: [0.03, 0.06], replicates: 4 };
    const results = await client.burst(own, { concurrency: 3 });
    expect(seen.most).toBe(3);
    const job = await client.submit({ kind, ...own }, { label: "PATIENT" });
    expect((await client.storeStudy(own, results)).scenarios).toEqual((await job.result()).scenarios);
    expect(seen.urls.join()).not.toContain("PATIENT");
    await expect(client.burst({ ...own, correlate: "X" })).rejects.toMatchObject({
      problem: { pointer: "/study/correlate" },
    });
  });

  test("a refusal is a problem that says where", async () => {
    const error = await connect()
      .fit({ ...inputs, data: { text: oral.replace("3.174", "high") } })
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ProblemError);
    expect(error.problem).toMatchObject({ code: "invalid-data", row: 4, column: "DV" });
    await expect(connect({ key: "wrong" }).usage()).rejects.toMatchObject({ problem: { code: "unauthorized" } });
  });
});

const refusal = (code) => () =>
  new Response(JSON.stringify(problem(code, "", { retryAfter: 0 })), {
    status: problem(code, "").status,
    headers: { "content-type": "application/problem+json" },
  });

test.each([
  ["a rate limit", refusal("rate-limited"), 2, ProblemError],
  ["a restart", refusal("unavailable"), 2, ProblemError],
  ["a used-up quota", refusal("quota-exceeded"), 1, ProblemError],
  ["bad input", refusal("invalid-model"), 1, ProblemError],
  ["a gateway's page", () => new Response("<html>", { status: 502 }), 2, ConnectionError],
  ["another server's page", () => new Response("<html>", { status: 404 }), 1, ConnectionError],
  ["an answer cut short", () => new Response('{"name":'), 2, ConnectionError],
])("with one retry, %s takes the right number of attempts", async (_, respond, attempts, kind) => {
  let calls = 0;
  const client = new Covarium({ retries: 1, fetch: async () => ++calls && respond() });
  await expect(client.usage()).rejects.toBeInstanceOf(kind);
  expect(calls).toBe(attempts);
});

test("forms and help texts offer every method", () => {
  expect(METHOD_NAMES.toSorted()).toEqual(MethodName.options.toSorted());
});
