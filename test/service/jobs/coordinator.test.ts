import { afterEach, describe, expect, it, vi } from "vitest";
import { JobRequest } from "../../../schemas/job.ts";
import { StudyRequest } from "../../../schemas/study.ts";
import { workDone } from "../../../src/numerics/meter.ts";
import { range } from "../../../src/numerics/statistics.ts";
import { Coordinator } from "../../../src/service/jobs/coordinator.ts";
import { Dispatcher } from "../../../src/service/jobs/dispatcher.ts";
import { Journal, MemoryStore } from "../../../src/service/jobs/journal.ts";
import { Lane } from "../../../src/service/jobs/lane.ts";
import { logFault } from "../../../src/service/jobs/log.ts";
import { pause } from "../../../src/service/jobs/pool.ts";
import { openFit } from "../../../src/tools/fit/fit.ts";
import { openJob } from "../../../src/tools/index.ts";
import { studyJob } from "../../../src/tools/study/job.ts";
import { jsonOf } from "../../../src/workflow/answer.ts";
import { decode, encode } from "../../../src/workflow/codec.ts";
import { ask } from "../../../src/workflow/procedure.ts";
import { spreading } from "../../../src/workflow/spread.ts";
import { bolusModel, bolusRows, effect } from "../../support.ts";
import { onStandIns } from "./stand-ins.ts";

const ALL = { calls: Infinity, seconds: Infinity };

/** Lanes that answer out of order, and lose each answer for which `loses` holds. */
function executorOf(count, loses = () => false) {
  const lanes = Array.from({ length: count }, () => new Lane());
  const executor = {
    lanes: count,
    width: 1,
    calls: 0,
    specs: 0,
    async run(lane, call) {
      const number = executor.calls++;
      executor.specs += +("spec" in call);
      await pause((number * 7) % 4);
      const reply = lanes[lane].run(call);
      if (loses({ number, lane, ...call })) throw new Error("Network connection lost");
      return reply;
    },
  };
  return executor;
}

const dispatcherOf = (executor, text) =>
  new Dispatcher(executor, { hash: "job", characters: text.length, read: () => text });

const coordinatorOf = (spec, executor, store = new MemoryStore(), budget = undefined) =>
  new Coordinator(openJob(spec), new Journal(store), dispatcherOf(executor, JSON.stringify(spec)), budget);

const inputs = { model: bolusModel, data: { rows: bolusRows(12) } };
const effects = ["WT", "AGE", "SEX"].map((name) => effect("CL", name, "exponential"));
const scm = JobRequest.parse({ kind: "scm", ...inputs, effects });
const grid = { subjects: [12], effects: [0.04, 0.08], correlations: [0.5], replicates: 5 };
const request = StudyRequest.parse({ preset: "amann-wicha", ...grid });
const study = await studyJob(request, 2);
const expected = await coordinatorOf(study, executorOf(1)).advance(ALL);

afterEach(() => vi.useRealTimers());

it.each([
  ["an scm", scm],
  ["a frem", JobRequest.parse({ kind: "frem", ...inputs, covariates: [{ name: "WT" }], draws: 50 })],
  ["a study", study],
])("%s gives the same result with many lanes, small slices, lost answers and restarts", async (_, spec) => {
  const store = new MemoryStore();
  const executor = executorOf(3, ({ number }) => number % 11 === 5);
  let ending = null;
  let restarts = 0;
  for (; !ending; restarts++) {
    const coordinator = coordinatorOf(spec, executor, store, spec === study ? 250_000 : 50_000);
    ending = await coordinator.advance({ ...ALL, calls: 3 });
    // Every third crash takes its unwritten results with it.
    if (restarts % 3) coordinator.journal.flush();
  }
  expect(restarts).toBeGreaterThan(1);
  expect(ending).toHaveProperty("result");
  expect(ending).toEqual(await coordinatorOf(spec, executorOf(1)).advance(ALL));
  expect(executor.specs).toBeLessThanOrEqual(3);
});

it.each([
  ["sir", { kind: "sir", schedule: [60, 60] }],
  ["vpc", { kind: "vpc", samples: 40 }],
  ["a spread fit", { kind: "fit" }],
])("every batch of %s may be lost once, and the result is the same", async (_, own) => {
  const spec = JobRequest.parse({ ...inputs, ...own });
  const job = () => (spec.kind === "fit" ? spreading(openFit(spec), { pass: 0, task: 1 }) : openJob(spec));
  const lost = new Set();
  const loses = ({ tasks }) => tasks.filter(({ task }) => !lost.has(task) && lost.add(task)).length > 0;
  const endingOn = (executor) =>
    new Coordinator(job(), new Journal(new MemoryStore()), dispatcherOf(executor, JSON.stringify(spec))).advance(ALL);
  const ending = await endingOn(executorOf(2, loses));
  expect(lost.size).toBeGreaterThan(1);
  expect(ending).toHaveProperty("result");
  expect(ending).toEqual(await endingOn(executorOf(1)));
});

it.each([1, 3, undefined])("a study's metrics are the same in chunks of %s", async (size) => {
  expect(await coordinatorOf(await studyJob(request, size), executorOf(2)).advance(ALL)).toEqual(expected);
});

it("a study's partial metrics are those of a shorter study, in every scenario", async () => {
  // A coordinator's first call has a single task.
  const first = coordinatorOf(study, executorOf(1));
  await first.advance({ ...ALL, calls: 1 });
  const coordinator = coordinatorOf(study, executorOf(1), first.journal);
  await coordinator.advance({ ...ALL, calls: 1 });
  const shorter = await coordinatorOf(await studyJob({ ...request, replicates: 2 }), executorOf(1)).advance(ALL);
  expect(coordinator.job.partial().scenarios).toEqual(shorter.result.scenarios);
});

it("the time left follows the pace, in fits where a task stands for several", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const kind = { name: "four", fits: () => 4 };
  const job = {
    fits: 100,
    tasks: [kind],
    *plan() {
      yield* ask(kind, range(10));
    },
  };
  const run = async () => {
    vi.setSystemTime(Date.now() + 2000);
    return { answers: [{ result: "0" }], work: 2e9, seconds: 2 };
  };
  const coordinator = new Coordinator(
    job,
    new Journal(new MemoryStore()),
    dispatcherOf({ lanes: 1, width: 1, run }, "{}"),
  );
  expect(coordinator.secondsLeft).toBeUndefined();
  await coordinator.advance({ ...ALL, calls: 5 });
  expect(coordinator.secondsLeft).toBe(40);
});

describe("a task that keeps crashing its lane", () => {
  const holds = (text) => (call) => call.tasks.some(({ task }) => text.test(task));

  it("is counted in a study, whose other tasks go on", async () => {
    const coordinator = coordinatorOf(study, executorOf(2, holds(/"scenario":0,"first":2/)));
    const [hit, spared] = (await coordinator.advance(ALL)).result.scenarios;
    expect(coordinator.tasks).toEqual({ done: 6, planned: 6, failed: 1 });
    expect(hit.methods.scm).toMatchObject({
      replicates: 3,
      failedReplicates: 2,
      failures: [{ count: 2, reason: expect.stringMatching(/connection lost/) }],
    });
    expect(spared).toEqual(expected.result.scenarios[1]);
  });

  it("is a failed candidate of a search", async () => {
    const { result } = await coordinatorOf(scm, executorOf(2, holds(/"AGE"/))).advance(ALL);
    const failed = result.steps[0].candidates.filter(({ status }) => status === "failed");
    expect(failed.map(({ covariate }) => covariate)).toEqual(["AGE"]);
  });

  it("fails a job that has no other", async () => {
    const fit = JobRequest.parse({ kind: "fit", ...inputs });
    const { problem } = await coordinatorOf(fit, executorOf(1, holds(/./))).advance(ALL);
    expect(problem).toMatchObject({ code: "internal", detail: expect.stringMatching(/connection lost/) });
  });
});

/** Runs with timers that take no time. */
async function simulated(action) {
  vi.useFakeTimers();
  let isOver = false;
  const result = action().finally(() => {
    isOver = true;
  });
  while (!isOver) await vi.advanceTimersByTimeAsync(100);
  return result;
}

it("an outage of all lanes, and a lane that stays down, change no result", async () => {
  let isDown = true;
  const coordinator = coordinatorOf(
    study,
    executorOf(3, ({ lane }) => isDown || lane === 1),
  );
  const ending = await simulated(async () => {
    for (let k = 0; k < 10; k++) expect(await coordinator.advance(ALL)).toBeUndefined();
    isDown = false;
    return coordinator.advance(ALL);
  });
  expect(ending).toEqual(expected);
});

it("a tree keeps 1024 stand-in lanes busy, and sends the data to each once", async () => {
  const count = 20_000;
  const kind = { name: "echo" };
  const job = { tasks: [kind], plan: () => ask(kind, range(count)) };
  const { ending, busyLanes, deliveries } = await onStandIns(job, 1024, 2000, (task) => String(decode(task).input));
  expect(ending.result.every((value, index) => value === index)).toBe(true);
  expect(deliveries).toBe(1024);
  expect(busyLanes).toBeGreaterThan(900);
});

it("a plan that has changed gets the stored results of its own tasks only", async () => {
  const kind = { name: "square" };
  const store = new MemoryStore();
  const sent = [];
  const run = async (_, { tasks }) => {
    const inputs = tasks.map(({ task }) => decode(task).input);
    sent.push(...inputs);
    return { answers: inputs.map((input) => ({ result: String(input ** 2) })), work: 1e9, seconds: 1 };
  };
  const squares = async (inputs) => {
    const job = { tasks: [kind], plan: () => ask(kind, inputs) };
    const coordinator = new Coordinator(job, new Journal(store), dispatcherOf({ lanes: 1, width: 1, run }, "{}"));
    const { result } = await coordinator.advance(ALL);
    coordinator.journal.flush();
    return result;
  };
  expect(await squares([2, 3])).toEqual([4, 9]);
  expect(await squares([5, 2, 3])).toEqual([25, 4, 9]);
  expect(sent).toEqual([2, 3, 5]);
});

it("the codec keeps every bit", () => {
  const value = {
    point: Float64Array.of(0.1 + 0.2, -0, Number.NaN),
    part: Float64Array.from({ length: 5000 }, Math.sqrt.bind(null, 2)).subarray(3),
    bounds: [-Infinity, Infinity],
    text: '{"$number"',
    warning: "η 😀 \ud800 100%20",
    posted: { $number: 1, $doubles: 2 },
  };
  expect(decode(encode(value))).toEqual(value);
  expect(Buffer.byteLength(encode(value))).toBe(encode(value).length);
});

it("an answer names its numbers that are not finite", () => {
  const answer = { ofv: null, theta: [{ se: 1 }, { se: Number.NaN }], top: Infinity };
  expect(JSON.parse(jsonOf(answer)).notFinite).toEqual(["/theta/1/se", "/top"]);
  expect(jsonOf({ ofv: null })).toBe('{"ofv":null}');
});

it("a fault is logged with its place, and without its message", () => {
  const printed = vi.spyOn(console, "log").mockImplementation(() => undefined);
  logFault(new TypeError("PATIENT\n    at PATIENT"), {});
  const [line] = printed.mock.lastCall;
  printed.mockRestore();
  expect(JSON.parse(line)).toMatchObject({ error: "TypeError", stack: expect.stringContaining("coordinator.test") });
  expect(line).not.toContain("PATIENT");
});

it("a lane that keeps its paused fit gives the same result for less work", async () => {
  const fit = JobRequest.parse({ kind: "fit", ...inputs });
  const [rebuilding, keeping] = await Promise.all(
    [false, true].map(async (keepsPaused) => {
      const lane = new Lane(keepsPaused);
      let work = 0;
      async function run(_, call) {
        const before = workDone();
        const reply = lane.run(call);
        work += workDone() - before;
        return reply;
      }
      const ending = await coordinatorOf(fit, { lanes: 1, width: 1, run }, undefined, 1).advance(ALL);
      return { ending, work };
    }),
  );
  expect(keeping.ending).toEqual(rebuilding.ending);
  expect(keeping.ending.result.status).toBe("converged");
  expect(keeping.work).toBeLessThan(0.8 * rebuilding.work);
});
