import { afterEach, describe, expect, it, vi } from "vitest";
import { FitRequest } from "../../schemas/fit.ts";
import { JobRequest } from "../../schemas/job.ts";
import { toMachineCode } from "../../src/language/native.ts";
import { useCompiler } from "../../src/language/register-file.ts";
import { openFit } from "../../src/tools/fit/fit.ts";
import { openScm } from "../../src/tools/search/job.ts";
import { decode, encode } from "../../src/workflow/codec.ts";
import { runWithin } from "../../src/workflow/local.ts";
import { spreading } from "../../src/workflow/spread.ts";
import { inputsOf } from "../prediction/streams.ts";
import { bolusModel, bolusRows, effect, expectNear } from "../support.ts";

const bolus = { model: bolusModel, data: { rows: bolusRows(70) }, effects: [effect("CL", "WT", "power")] };
const censored = inputsOf(
  `$SUBROUTINES ADVAN13\n$MODEL NCOMP=1\n$PK\nVM = THETA(1) * EXP(ETA(1))\nV = THETA(2) * EXP(ETA(2))\nALAG1 = 0.1 * EXP(ETA(1))
$DES\nDADT(1) = -VM * A(1)**0.9 / (200 + ABS(A(1)))\n$ERROR\nC = LOG(A(1) / V)
IF (DV < 0.5) THEN\nF_FLAG = 1\nY = PHI((LOG(0.5) - C) / THETA(3))\nELSE\nF_FLAG = 0\nY = EXP(C) * (1 + THETA(3) * EPS(1))\nENDIF
$THETA (0,40) (0,40) (0,0.2)\n$OMEGA 0.1 0.1\n$SIGMA 1 FIX\n$EST METHOD=1 LAPLACE INTER\n$COV`,
  bolusRows(14).map(({ ID, TIME, AMT, DV }) => ({ ID, TIME, AMT, DV: DV ?? 0 })),
);

const open = (inputs) => openFit(FitRequest.parse(inputs));
const whole = (inputs) => runWithin(open(inputs), Infinity);

describe.each([
  ["a closed form", bolus],
  [
    "FO with tables",
    { ...bolus, model: { ...bolusModel, error: { additive: {} } }, options: { method: "fo", tables: true } },
  ],
  ["an ODE with censored data", censored],
])("a fit of %s", (_, inputs) => {
  const expected = whole(inputs);
  afterEach(() => useCompiler(undefined));

  it("has the same digits when its subjects are spread over lanes", () => {
    const [job, ...lanes] = [0, 1, 2].map(() => spreading(open(inputs), { pass: 0, task: 1 }));
    let shares = 0;
    const tasks = job.tasks.map(({ name }, k) => ({
      name,
      run(_, input, budget) {
        shares += name === "share";
        const lane = lanes[shares % 2];
        return decode(encode(lane.tasks[k].run(lane.context, decode(encode(input)), budget)));
      },
    }));
    expect(expected).toMatchObject({ status: "converged", covariance: { kind: "sandwich" } });
    expect(runWithin({ ...job, tasks }, Infinity)).toEqual(expected);
    expect(shares).toBeGreaterThan(2 * expected.evaluations);
  });

  it("has the same digits as machine code", () => {
    const compile = vi.fn(toMachineCode);
    useCompiler(compile, 10);
    expect(whole(inputs)).toEqual(expected);
    expect(compile).toHaveBeenCalled();
  });
});

describe("where one pass over the subjects is too much for a lane", () => {
  const data = { rows: bolusRows(20) };
  /** The result, and the most subjects that any task has fitted whole. */
  function huge(opened) {
    const job = spreading(opened, { pass: 0, task: 1 }, 0);
    let most = 0;
    const tasks = job.tasks.map((kind) => ({
      ...kind,
      run(context, input, budget) {
        if (kind.name === "fit" || input.from) most = Math.max(most, input.subjects?.length ?? Infinity);
        return kind.run(context, input, budget);
      },
    }));
    return { result: runWithin({ ...job, tasks }, Infinity), most };
  }

  it.each(["focei", "fo"])("the individuals and tables of %s are found in parts", (method) => {
    const rows = [...data.rows, ...Array.from({ length: 30 }, (_, k) => ({ ID: 100 + k, TIME: 0, AMT: 1 }))];
    const inputs = { model: bolusModel, data: { rows }, options: { method, tables: true } };
    const [{ result, most }, expected] = [huge(open(inputs)), whole(inputs)];
    const numbers = ({ records: { pred, ipred, iwres, cwres }, individuals, shrinkage, diagnostics }) => [
      Object.values(shrinkage),
      diagnostics.etaBar.map(({ p }) => p),
      [pred, ipred, iwres, cwres],
      individuals.map(({ id, ofv, eta }) => [Number(id), ofv, eta]),
    ];
    expect(most).toBe(34);
    expect(result.records.subject).toEqual(expected.records.subject);
    expectNear(numbers(result), numbers(expected), { relative: 1e-6, absolute: 1e-4 });
  });

  it("every fit of a search is spread", () => {
    const effects = [effect("CL", "WT", "power"), effect("V", "WT", "power")];
    const request = JobRequest.parse({ kind: "scm", model: bolusModel, data, effects, rules: { maxSteps: 1 } });
    expect(huge(openScm(request))).toEqual({ result: runWithin(openScm(request), Infinity), most: 0 });
  });
});
