import { describe, expect, it } from "vitest";
import { JobRequest } from "../../schemas/job.ts";
import { StudyRequest } from "../../schemas/study.ts";
import { decode, encode } from "../../src/jobs/codec.ts";
import { Coordinator } from "../../src/jobs/coordinator.ts";
import { studyJob } from "../../src/jobs/kinds/study.ts";
import { Lane } from "../../src/jobs/lane.ts";
import { bolusModel, bolusRows, effect } from "../support.ts";

function storeOf() {
  const map = new Map();
  return Object.assign(map, { put: (key, value) => map.set(key, value) });
}

/** Lanes that answer out of order, and lose each answer for which `loses` holds. */
function executorOf(count, loses = () => false) {
  const lanes = Array.from({ length: count }, () => new Lane());
  const executor = {
    lanes: count,
    calls: 0,
    specs: 0,
    async run(lane, call) {
      const number = executor.calls++;
      executor.specs += +("spec" in call);
      await new Promise((resolve) => setTimeout(resolve, (number * 7) % 4));
      const reply = lanes[lane].run(call);
      if (loses(number)) throw new Error("Network connection lost");
      return reply;
    },
  };
  return executor;
}

const inputs = { model: bolusModel, data: { rows: bolusRows(12) } };
const study = StudyRequest.parse({
  preset: "amann-wicha",
  subjects: [12],
  effects: [0.04, 0.08],
  correlations: [0.5],
  replicates: 5,
});
const textOf = (spec) => ({ text: JSON.stringify(spec), hash: "job" });

describe.each([
  [
    "an scm",
    JobRequest.parse({
      kind: "scm",
      ...inputs,
      effects: ["WT", "AGE", "SEX"].map((name) => effect("CL", name, "exponential")),
    }),
  ],
  ["a frem", JobRequest.parse({ kind: "frem", ...inputs, covariates: [{ name: "WT" }], uncertainty: { draws: 50 } })],
  ["a study", await studyJob(study, 2)],
])("%s", (_, spec) => {
  const plain = () => new Coordinator(textOf(spec), storeOf(), executorOf(1)).advance(Infinity);

  it("gives the same result with many lanes, small slices, lost answers and restarts", async () => {
    const store = storeOf();
    const executor = executorOf(3, (number) => number % 11 === 5);
    let ending = null;
    let restarts = 0;
    for (; !ending; restarts++) ending = await new Coordinator(textOf(spec), store, executor, 150_000).advance(3);
    expect(restarts).toBeGreaterThan(1);
    expect(ending).toHaveProperty("result");
    expect(ending).toEqual(await plain());
    expect(executor.specs).toBeLessThanOrEqual(3);
  });
});

it("a study's metrics do not depend on its chunk size", async () => {
  const [first, ...others] = await Promise.all(
    [1, 3, undefined].map(async (size) =>
      new Coordinator(textOf(await studyJob(study, size)), storeOf(), executorOf(2)).advance(Infinity),
    ),
  );
  expect(others).toEqual([first, first]);
});

it("a task that keeps failing ends its job with a problem", async () => {
  const ending = await new Coordinator(
    textOf(await studyJob(study)),
    storeOf(),
    executorOf(1, () => true),
  ).advance(Infinity);
  expect(ending.problem).toMatchObject({ code: "internal", detail: expect.stringMatching(/connection lost/) });
});

it("the codec keeps every bit", () => {
  const value = {
    point: Float64Array.of(0.1 + 0.2, -0, Number.NaN),
    bounds: [-Infinity, Infinity],
    text: '{"$number"',
  };
  expect(decode(encode(value))).toEqual(value);
});
