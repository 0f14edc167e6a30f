import { expect, test, vi } from "vitest";
import text from "../examples/oral.csv";
import nonmem from "../examples/oral.mod";
import { ProblemError, run } from "../src/engine.ts";

const inputs = { model: { nonmem }, data: { text } };

test("a result is plain JSON, from compiled code, and progress ends complete", async () => {
  const seen = [];
  const compiling = vi.spyOn(WebAssembly, "Module");
  const effects = [{ parameter: "CL", covariate: "WT", form: "power" }];
  const request = { kind: "scm", ...inputs, effects, options: { method: "laplace" } };
  const result = await run(request, { onProgress: (progress) => seen.push(progress) });
  expect(result).toStrictEqual(JSON.parse(JSON.stringify(result)));
  expect(result.final.relations).toMatchObject(effects);
  const { tasks, partial } = seen.at(-1);
  expect([tasks.done, partial().steps]).toEqual([tasks.planned, result.steps]);
  expect(compiling).toHaveBeenCalled();
});

test("an abort ends a run with its reason, also before it starts", async () => {
  const controller = new AbortController();
  const options = { signal: controller.signal, onProgress: () => controller.abort("enough") };
  await expect(run({ kind: "bootstrap", ...inputs }, options)).rejects.toBe("enough");
  await expect(run({ kind: "fit", ...inputs }, options)).rejects.toBe("enough");
});

test.each([
  [undefined, { code: "invalid-request" }],
  [{ kind: "fit", ...inputs, sede: 1 }, { pointer: "/sede" }],
  [{ kind: "fit", ...inputs, data: { id: "0".repeat(64) } }, { pointer: "/data/id" }],
  [
    { kind: "fit", ...inputs, data: { text: text.replace("3.174", "high") } },
    { code: "invalid-data", row: 4 },
  ],
])("bad input %# gives the service's problem", async (request, problem) => {
  const error = await run(request).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ProblemError);
  expect(error.problem).toMatchObject(problem);
});
