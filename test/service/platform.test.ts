// The parts that stand between the API and the lanes, with stand-ins for the platform.
import { expect, it, vi } from "vitest";
import { range } from "../../src/numerics/statistics.ts";
import { ofSameBuild, post } from "../../src/service/cloudflare/calls.ts";
import { JobObject } from "../../src/service/cloudflare/job-object.ts";
import { FORMAT } from "../../src/service/cloudflare/migration.ts";
import { QuestionQueue, responseOf } from "../../src/service/cloudflare/questions.ts";
import { jsonParts, storedParts } from "../../src/service/jobs/json-parts.ts";
import { Pool, pause } from "../../src/service/jobs/pool.ts";
import { jsonOf, LazyList } from "../../src/workflow/answer.ts";

vi.hoisted(() => vi.stubGlobal("ENGINE_HASH", "new"));
vi.mock("cloudflare:workers", () => ({
  DurableObject: class {
    constructor(ctx, env) {
      Object.assign(this, { ctx, env });
    }
  },
}));

const laneOf = (answer) => ({ fetch: (url, init) => ofSameBuild(new Request(url, init), answer) });

it("owners get equal work, however many calls one has waiting, and one who was idle has saved up none", async () => {
  const pool = new Pool([0]);
  const served = [];
  const ask = (owner, work) => pool.use(async () => served.push(owner), { owner, workOf: () => work });
  await Promise.all(range(50).map(() => ask("many", 3000)));
  await Promise.all([...range(40).map(() => ask("many", 3000)), ...range(40).map(() => ask("few", 1000))]);
  const first = served.slice(50, 90);
  expect(Math.abs(first.filter((owner) => owner === "few").length - 30)).toBeLessThanOrEqual(3);
});

it("an urgent call goes before its owner's others, but not before another owner who has had less", async () => {
  const pool = new Pool([0]);
  const served = [];
  const ask = (name, owner, isUrgent) => pool.use(async () => served.push(name), { owner, workOf: () => 9, isUrgent });
  await Promise.all([ask("first", "a"), ask("job", "a"), ask("other", "b"), ask("question", "a", true)]);
  expect(served).toEqual(["first", "other", "question", "job"]);
});

it("past its bounds the queue says when to come back, and it loses no request that it took", async () => {
  let isOpen = false;
  const FIT_0 = laneOf(async () => {
    await vi.waitUntil(() => isOpen, { interval: 5 });
    return responseOf({ body: "{}", work: 1 });
  });
  const queue = new QuestionQueue(1, { owner: 2, all: 3, patienceMs: 60_000 });
  const asked = [..."aaaabc"].map((owner) => queue.ask({ FIT_0 }, owner, async () => "{}"));
  isOpen = true;
  const outcomes = (await Promise.all(asked)).map(({ problem }) => problem && [problem.status, problem.retryAfter]);
  expect(outcomes).toEqual([undefined, undefined, undefined, [429, 1], undefined, [503, 1]]);
});

it("a request that waits too long is sent back, and one whose process is lost goes to another", async () => {
  const FIT_0 = { fetch: () => Promise.reject(new Error("Network connection lost")) };
  const FIT_1 = laneOf(() => pause(50).then(() => responseOf({ body: "{}", work: 7 })));
  const ask = (queue, env) => queue.ask(env, "a", async () => "{}");
  expect(await ask(new QuestionQueue(2), { FIT_0, FIT_1 })).toMatchObject({ work: 7 });
  const impatient = new QuestionQueue(1, { owner: 9, all: 9, patienceMs: 1 });
  const both = await Promise.all([0, 1].map(() => ask(impatient, { FIT_0: FIT_1 })));
  expect(both).toMatchObject([{ work: 7 }, { problem: { status: 503 } }]);
});

it("a lane takes no call of another build, and a caller no answer of one", async () => {
  const answer = vi.fn(async () => new Response("result"));
  const call = (lane) => post(lane, "0", { body: "" }, (response) => response.text());
  const older = { fetch: (url) => laneOf(answer).fetch(url, { headers: { "covarium-build": "0.1.0+old" } }) };
  await expect(call(older)).rejects.toThrow(/409/);
  expect(answer).not.toHaveBeenCalled();
  await expect(call({ fetch: answer })).rejects.toThrow(/another build/);
  expect(await call(laneOf(answer))).toBe("result");
});

it.each([
  [null, 1],
  [Date.now() + 60_000, 0],
])("an unfinished job that wakes with the alarm %s sets %i", async (alarm, count) => {
  const text = JSON.stringify({ format: FORMAT, status: { state: "queued" } });
  const storage = {
    sql: { exec: () => ({ toArray: () => [{ text }] }) },
    getAlarm: async () => alarm,
    setAlarm: vi.fn(),
  };
  new JobObject({ storage, blockConcurrencyWhile: (action) => action() }, {});
  await pause(0);
  expect(storage.setAlarm).toHaveBeenCalledTimes(count);
});

it("a long answer is written in short parts, which together are its JSON", () => {
  const column = range(20_000).map((k) => (k === 12_345 ? Number.NaN : k / 7));
  const answer = { ofv: Infinity, none: undefined, records: { column, short: [null] }, rows: [{ k: 0 }] };
  const parts = [...jsonParts(answer)];
  expect(parts.join("")).toBe(jsonOf(answer));
  expect(Math.max(...parts.map(({ length }) => length))).toBeLessThan(jsonOf(answer).length / 3);
  const stored = [...storedParts({ column, warning: "η 😀" })].join("");
  expect([JSON.parse(stored).warning, Buffer.byteLength(stored)]).toEqual(["η 😀", stored.length]);
  const rows = new LazyList(6000, (k) => ({ k }));
  expect([...jsonParts({ rows })].join("")).toBe(JSON.stringify({ rows: range(6000).map((k) => ({ k })) }));
});
