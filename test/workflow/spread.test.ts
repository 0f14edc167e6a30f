import { afterEach, describe, expect, it } from "vitest";
import { FitRequest } from "../../schemas/fit.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { useBackend } from "../../src/language/native.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { candidateOf } from "../../src/tools/fit/fit.ts";
import { decode, encode } from "../../src/workflow/codec.ts";
import { Spreader } from "../../src/workflow/spread.ts";
import { inputsOf } from "../prediction/streams.ts";
import { bolusModel, bolusRows, effect } from "../support.ts";

const bolus = { model: bolusModel, data: { rows: bolusRows(70) }, effects: [effect("CL", "WT", "power")] };
const censored = inputsOf(
  `$SUBROUTINES ADVAN13\n$MODEL NCOMP=1\n$PK\nVM = THETA(1) * EXP(ETA(1))\nV = THETA(2) * EXP(ETA(2))\nALAG1 = 0.1 * EXP(ETA(1))
$DES\nDADT(1) = -VM * A(1)**0.9 / (200 + ABS(A(1)))\n$ERROR\nC = LOG(A(1) / V)
IF (DV < 0.5) THEN\nF_FLAG = 1\nY = PHI((LOG(0.5) - C) / THETA(3))\nELSE\nF_FLAG = 0\nY = EXP(C) * (1 + THETA(3) * EPS(1))\nENDIF
$THETA (0,40) (0,40) (0,0.2)\n$OMEGA 0.1 0.1\n$SIGMA 1 FIX\n$EST METHOD=1 LAPLACE INTER\n$COV`,
  bolusRows(14).map(({ ID, TIME, AMT, DV }) => ({ ID, TIME, AMT, DV: DV ?? 0 })),
);

function open(inputs) {
  const request = FitRequest.parse(inputs);
  return candidateOf(readAnalysis(request.model, request.data), request, new Compiler());
}

const whole = (inputs) => {
  const { workspace, work } = open(inputs);
  return workspace.run(work, Infinity).result;
};

describe.each([
  ["a closed form", bolus],
  ["FO with tables", { ...bolus, options: { method: "fo", tables: true } }],
  ["an ODE with censored data", censored],
])("a fit of %s", (_, inputs) => {
  const expected = whole(inputs);
  afterEach(() => useBackend(undefined));

  it("has the same digits when its subjects are spread over lanes", () => {
    const [plan, ...lanes] = [0, 1, 2].map(() => new Spreader(open(inputs).workspace, { pass: 0, task: 1 }));
    const steps = plan.fit(open(inputs).work);
    const sizes = [];
    let step = steps.next();
    while (!step.done) {
      const results = step.value.map((task, k) => encode(lanes[k % 2].run(decode(encode(task)), Infinity).result));
      sizes.push(results.length);
      step = steps.next((k) => decode(results[k]));
    }
    expect(Math.max(...sizes)).toBeGreaterThan(4);
    expect(expected.report).toMatchObject({ status: "converged", covariance: { kind: "sandwich" } });
    expect(decode(encode(step.value))).toEqual(decode(encode(expected)));
  });

  it("has the same digits as machine code", () => {
    const asked = [];
    useBackend((_, emit) => asked[asked.push(new WebAssembly.Module(emit())) - 1]);
    expect(whole(inputs)).toEqual(expected);
    expect(asked.length).toBeGreaterThan(0);
  });
});
