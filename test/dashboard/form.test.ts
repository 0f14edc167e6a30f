import { expect, test } from "vitest";
import { JobRequest } from "../../schemas/job.ts";
import { beyondChoices, CHOICES, FIRST_MODEL } from "../../src/dashboard/analysis/model-choices.ts";
import { withKind } from "../../src/dashboard/analysis/requests.ts";
import { numbersOf } from "../../src/dashboard/form/numbers.ts";
import { EXAMPLES } from "../../src/dashboard/reference/examples.ts";
import { readModel } from "../../src/formats/analysis.ts";

test("a list of numbers is refused where its commas could be part of a number", () => {
  expect(["0.02,0.04", "0, 1", "0,0.5", "−1; 2,", ""].map((it) => numbersOf(it))).toEqual([
    [0.02, 0.04],
    [0, 1],
    [0, 0.5],
    [-1, 2],
    undefined,
  ]);
  expect(numbersOf("20,50,100", true)).toEqual([20, 50, 100]);
  for (const text of ["0,045", "0,5; 0,8", "-0,2", "0.02,0,045"])
    expect(() => numbersOf(text), text).toThrow("with a point");
  expect(() => numbersOf("500, 2,500", true)).toThrow("thousands");
});

test("any two choices give a model that the engine reads, and that shows as those choices", () => {
  const all = CHOICES.flatMap((choice) => Object.keys(choice.options).map((value) => ({ choice, value })));
  for (const first of all) {
    for (const { choice, value } of all) {
      const written = choice.write(first.choice.write(FIRST_MODEL, first.value), value);
      const { model } = JobRequest.parse(JSON.parse(JSON.stringify({ kind: "fit", model: written })));
      readModel(model);
      expect([choice.read(model), beyondChoices({ value: model })]).toEqual([value, []]);
    }
  }
});

test("what the choices cannot show is named", () => {
  const parameters = { CL: { iov: {}, lower: 1 }, V: {} };
  expect(beyondChoices({ value: { ...FIRST_MODEL, parameters } })).toEqual(["CL iov", "CL lower 1"]);
});

test("a request of any kind becomes one of any other without a field that the other lacks", () => {
  const requests = EXAMPLES["POST /v1/jobs"]
    .map(({ body }) => JobRequest.parse(body))
    .filter(({ kind }) => kind !== "study");
  for (const request of requests) {
    for (const kind of [
      "develop",
      "fit",
      "select",
      "frem",
      "forest",
      "vpc",
      "bootstrap",
      "sir",
      "profile",
      "exposure",
    ]) {
      const { error } = JobRequest.safeParse(JSON.parse(JSON.stringify(withKind(request, kind))));
      // What is still to be ticked or typed.
      const faults = error?.issues.filter(({ path }) => !/^(effects|covariates|regimens)$/.test(path.join()));
      expect(faults ?? [], `${request.kind} to ${kind}`).toEqual([]);
    }
  }
});
