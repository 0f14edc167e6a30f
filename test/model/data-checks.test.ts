import { expect, it } from "vitest";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { bolusModel, predict, refusal } from "../support.ts";

const stream = (advan, code) => ({
  nonmem: `$PROBLEM|$INPUT ID TIME AMT DV AGE KNOWN SS II|$DATA d|$SUBROUTINES ${advan}|$PK|V = 30|S1 = V|${code}
$ERROR|Y = F + EPS(1)|$THETA 3 (-1, 0, 1)|$SIGMA 1`.replaceAll("|", "\n"),
});
const rowsOf = (records) => ({ rows: records.map((it) => ({ AMT: 0, DV: 1, AGE: 1, KNOWN: 1, SS: 0, II: 0, ...it })) });

const aged = (ages, code) => {
  const records = ages.flatMap((AGE, k) =>
    [0, 2].map((TIME) => ({ ID: k + 1, TIME, AMT: TIME ? 0 : 100, AGE: TIME ? AGE : 30, KNOWN: +(!TIME || AGE > 0) })),
  );
  return { model: stream("ADVAN1 TRANS2", code), data: rowsOf(records) };
};
const linear = (age) => `CL = THETA(1) * (1 + THETA(2) * ${age})`;

const warningsOf = ({ model, data }) => readAnalysis(model, data).warnings;

it("computes with −99 as NONMEM does, and says so", () => {
  const request = aged([30, -99], "CL = THETA(1) * (1 + AGE / 198)");
  expect(predict(request)[3]).toBeCloseTo((100 / 30) * Math.exp(-0.1), 9);
  expect(warningsOf(request)).toEqual([expect.stringMatching(/^AGE is -99 in row 4/)]);
  expect(warningsOf(aged([30, -99], linear("(AGE - 40)")))).toHaveLength(1);
});

it("names a −99 that leaves no prediction", () =>
  expect(() => predict(aged([30, -99], "CL = THETA(1) * (AGE / 40)**0.5"))).toThrow(/AGE is -99 in this row/));

it.each([
  [[30, -99], `X = AGE|IF (X.LT.0) X = 40|${linear("X")}`],
  [[30, -99], linear("KNOWN * AGE")],
  [[30, -99], `IF (KNOWN.EQ.1) X = AGE|${linear("X")}`],
  [[30, -99], "CL = 3|SHOWN = AGE / 10"],
  [[-30, -99], linear("AGE")],
])("takes the values %j in %s", (ages, code) => {
  expect(predict(aged(ages, code))[3]).toBeCloseTo(2.7291, 4);
  expect(warningsOf(aged(ages, code))).toEqual([]);
});

it("says where steady states do not add", () => {
  const doses = [1, 2].map((SS) => ({ ID: 1, TIME: 12 * (SS - 1), AMT: 50 * SS, SS, II: 24 }));
  const data = rowsOf([...doses, { ID: 1, TIME: 14 }]);
  const request = (slope) => ({ model: stream("ADVAN6 TOL=9|$MODEL COMP=C", `$DES|DADT(1) = ${slope}`), data });
  const sum = (50 * Math.exp(-1.4) + 100 * Math.exp(-0.2)) / (1 - Math.exp(-2.4)) / 30;
  expect(predict(request("-THETA(1) * A(1) / V")).at(-1)).toBeCloseTo(sum, 6);
  expect(warningsOf(request("-THETA(1) * A(1) / V"))).toEqual([]);
  // The input's own steady state of 20 is in both.
  expect(predict(request("2 - 0.1 * A(1)")).at(-1)).toBeCloseTo(sum + (20 + 20 * Math.exp(-0.2)) / 30, 6);
  for (const slope of ["-30 * A(1) / (100 + A(1))", "2 - 0.1 * A(1)"])
    expect(warningsOf(request(slope))).toEqual([expect.stringMatching(/SS 2 in row 2/)]);
  const saturable = {
    ...bolusModel,
    elimination: "mixed",
    parameters: { ...bolusModel.parameters, VMAX: { initial: 9 }, KM: { initial: 2 } },
  };
  expect(refusal(() => predict({ model: saturable, data }))).toMatchObject({ column: "SS", row: 2 });
});
