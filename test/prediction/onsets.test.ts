import { expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { runSteps } from "../../src/estimation/estimators/passes.ts";
import { LikelihoodSurface } from "../../src/estimation/estimators/surface.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { range } from "../../src/numerics/statistics.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { expectNear } from "../support.ts";
import { inputsOf } from "./streams.ts";

const OCCASIONS = range(4).map((k) => k + 1);
/** WT holds the occasion. The subjects have theirs in order, backwards, and in part. */
const ROWS = [OCCASIONS, OCCASIONS.toReversed(), [1, 3], [2, 1, 2]].flatMap((occasions, subject) =>
  occasions.flatMap((WT, day) =>
    [{ AMT: 100 }, { DV: 30 + WT }, { DV: 20 - day }].map((own, k) => ({
      ID: subject + 1,
      TIME: 12 * day + [0, 1.5, 7][k],
      WT,
      ...own,
    })),
  ),
);
const SPELLINGS = {
  if: (name, first, one) =>
    [`${name} = 0`, ...OCCASIONS.map((k) => `IF (WT == ${k} * ${one}) ${name} = ETA(${first + k})`)].join("\n"),
  factor: (name, first, one) =>
    [
      ...OCCASIONS.map((k) => `Q${k} = 0\nIF (WT == ${k} * ${one}) Q${k} = 1`),
      `${name} = ${OCCASIONS.map((k) => `Q${k} * ETA(${first + k})`).join(" + ")}`,
    ].join("\n"),
};
const KINETICS = {
  closed: ["ADVAN2", ""],
  lagged: ["ADVAN2", "ALAG1 = 0.2 * THETA(2) * EXP(IOVA)"],
  stiff: [
    "ADVAN13\n$MODEL NCOMP=2",
    "$DES\nDADT(1) = -30 * KA * A(1)\nDADT(2) = 30 * KA * A(1) - K * A(2) * 90 / (60 + A(2))",
  ],
};

/** With `one` a parameter, the conditions no longer depend on the data alone. */
function evaluated(spelling, kinetics, method, one) {
  const [advan, rest] = KINETICS[kinetics];
  const { model: input, data } = inputsOf(
    `$SUBROUTINES ${advan}\n$PK\n${SPELLINGS[spelling]("IOVK", 1, one)}\n${SPELLINGS[spelling]("IOVA", 5, one)}
K = THETA(1) * EXP(ETA(1) + IOVK)\nKA = THETA(2) * EXP(IOVA)\n${rest}\n$ERROR\nY = A(2) / THETA(3) * (1 + EPS(1))
$THETA (0, 0.1) (0, 1) (0, 2.5) 1 FIX\n$OMEGA ${"0.05 ".repeat(9)}\n$SIGMA 0.05\n$ESTIMATION ${method}`,
    ROWS,
  );
  const { model, dataset } = readAnalysis(ModelInput.parse(input), data);
  const surface = new LikelihoodSurface(model, dataset, new Compiler());
  const point = surface.coordinates.toPoint(model.initial);
  const gradient = new Float64Array(point.length);
  const ofv = runSteps(surface, surface.sweep(point, { kind: "start", tolerance: 1e-15 }, gradient));
  return { values: [ofv, ...gradient], work: surface.objective.work };
}

it.each([
  ["if", "closed", "METHOD=1 INTER"],
  ["factor", "closed", "METHOD=1"],
  ["if", "closed", "METHOD=0"],
  ["factor", "closed", "METHOD=1 INTER LAPLACE"],
  ["factor", "lagged", "METHOD=1 INTER"],
  ["if", "stiff", "METHOD=1 INTER"],
])("the η of later occasions are left out at no loss: by %s, %s, %s", (...given) => {
  const [short, whole] = ["1", "THETA(4)"].map((one) => evaluated(...given, one));
  expect(whole.values[0]).toBeLessThan(Infinity);
  expectNear(short.values, whole.values, { relative: 1e-9, absolute: 1e-9 });
  expect(short.work).toBeLessThan(0.95 * whole.work);
});
