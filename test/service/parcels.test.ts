// Small questions that travel together, between the real queue and the real fit process.
import { expect, it, onTestFinished, vi } from "vitest";
import { FitRequest } from "../../schemas/fit.ts";
import { range, sum } from "../../src/numerics/statistics.ts";
import { isSmall } from "../../src/service/api/stored-inputs.ts";
import fitProcess from "../../src/service/cloudflare/fit-process.ts";
import { QuestionQueue } from "../../src/service/cloudflare/questions.ts";
import { outcomeOf } from "../../src/service/jobs/answers.ts";
import { bolusModel, bolusRows } from "../support.ts";

vi.hoisted(() => vi.stubGlobal("ENGINE_HASH", "new"));

const fitOf = (subjects, options) => ({
  name: "fit",
  input: FitRequest.parse({ model: bolusModel, data: { rows: bolusRows(subjects) }, options }),
});
const textOf = ({ body }) => new Response(body).text();

/** Asks all at once. `sent` has the number of questions in each call, by owner. */
async function burst(questions, { limits, ownerOf = () => "a" } = {}) {
  const sent = [];
  function fetch(url, init) {
    sent.push([url.at(-1), [JSON.parse(init.body)].flat().length]);
    if (init.body.includes("fatal")) return Promise.reject(new Error("The connection was lost"));
    return fitProcess.fetch(new Request(url, init), { TOKEN: "token" }, { waitUntil() {} });
  }
  const queue = new QuestionQueue(1, limits);
  const env = { FIT_0: { fetch }, TOKEN: "token" };
  const settled = await Promise.allSettled(questions.map((question, k) => queue.askSmall(env, ownerOf(k), question)));
  return { outcomes: settled.map(({ value }) => value), sent, sizes: sent.map(([, size]) => size) };
}

it("a long queue goes eight at a time, and each caller gets the answer and the charge of its own question", async () => {
  const questions = range(20).map((k) => fitOf(5 + k, k === 5 ? { initial: { theta: [1] } } : {}));
  const { outcomes, sizes } = await burst(questions);
  expect(sizes).toEqual([1, 1, 8, 8, 2]);
  expect(outcomes[5].problem.status).toBe(422);
  for (const k of range(20).filter((k) => k !== 5)) {
    const alone = await outcomeOf(questions[k]);
    expect([await textOf(outcomes[k]), outcomes[k].work / alone.work]).toEqual([alone.body, expect.closeTo(1, 1)]);
  }
});

it("an answer that would be streamed comes whole", async () => {
  const long = fitOf(1300, { estimate: false, covariance: "none", tables: true });
  const { outcomes, sizes } = await burst([fitOf(5), fitOf(5), fitOf(5), long]);
  const { body } = await outcomeOf(long);
  expect([sizes, typeof body, outcomes[3].body === (await textOf({ body }))]).toEqual([[1, 1, 2], "object", true]);
});

it("owners share no parcel", async () => {
  const { sent } = await burst(Array(11).fill(fitOf(5)), { ownerOf: (k) => (k < 6 ? "a" : "b") });
  expect(["a", "b"].map((name) => sum(sent.map(([owner, size]) => (owner === name ? size : 0))))).toEqual([6, 5]);
});

it("those behind a slow question are sent again, singly and before later ones", async () => {
  const questions = range(18).map((k) => (k === 3 ? fitOf(200, { modeStarts: 1000 }) : fitOf(5)));
  const { outcomes, sizes } = await burst([...questions, ...Array(8).fill(fitOf(5))]);
  expect(sizes).toEqual([1, 1, 8, 8, 1, 1, 1, 1, 1, 1, 8]);
  expect(outcomes.every(({ body }) => body)).toBe(true);
});

it("a fault costs only its own question", async () => {
  const logged = vi.spyOn(console, "log").mockImplementation(() => {});
  const { outcomes } = await burst(range(6).map((k) => (k === 3 ? { name: "fit", input: null } : fitOf(5))));
  logged.mockRestore();
  expect(outcomes.map((outcome) => !!outcome?.body)).toEqual([true, true, true, false, true, true]);
});

it("a question that ends its fit process costs only itself", async () => {
  const { outcomes, sizes } = await burst(range(6).map((k) => (k === 3 ? { name: "fatal" } : fitOf(5))));
  expect(outcomes.map(({ problem }) => problem?.status ?? 200)).toEqual([200, 200, 200, 503, 200, 200]);
  expect(sizes.filter((size) => size > 1)).toEqual([4]);
});

it("each question of a parcel waits as long as one that came alone, and no longer", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const queue = new QuestionQueue(1, { owner: 99, all: 99, patienceMs: 1000 });
  const env = { FIT_0: { fetch: () => new Promise(() => {}) }, TOKEN: "token" };
  const waited = [];
  function ask() {
    const start = Date.now();
    queue.askSmall(env, "a", {}).then(({ problem }) => waited.push([problem.status, Date.now() - start]));
  }
  for (const pause of [0, 0, 900, 200, 0, 2000]) {
    ask();
    await vi.advanceTimersByTimeAsync(pause);
  }
  expect(waited).toEqual(Array(5).fill([503, expect.closeTo(1000, -1)]));
});

it("questions in parcels count towards the queue's bounds", async () => {
  const limits = { owner: 6, all: 9, patienceMs: 60_000 };
  const { outcomes } = await burst(Array(12).fill(fitOf(5)), { limits, ownerOf: (k) => (k < 8 ? "a" : "b") });
  expect(outcomes.map(({ problem }) => problem?.status ?? 200)).toEqual([
    ...Array(7).fill(200),
    429,
    200,
    200,
    200,
    503,
  ]);
});

it.each([
  ["1000", {}, true],
  ["100000", {}, false],
  [undefined, {}, false],
  ["1000", { data: { id: "1" } }, false],
  ["1000", { fit: { job: "1" } }, false],
])("a request of %s bytes with %j is small: %s", (bytes, inputs, expected) => {
  expect(isSmall({ c: { req: { header: () => bytes } } }, inputs)).toBe(expected);
});
