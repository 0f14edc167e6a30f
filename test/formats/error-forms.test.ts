import { expect, it } from "vitest";
import { ExportRequest } from "../../schemas/export.ts";
import { sum } from "../../src/numerics/statistics.ts";
import { exportModel } from "../../src/tools/export/export.ts";
import { bolusModel, bolusRows, expectNear, fit, ofvAt, predict, refusal } from "../support.ts";

const rows = bolusRows(10);
const logs = rows.map((row) => (row.AMT ? row : { ...row, DV: Math.log(row.DV) }));
const logNormal = { ...bolusModel, error: { logNormal: { sd: 0.2 } } };
const options = { tables: true, covariance: "none" };

it.each([undefined, { limit: 0.3 }])(
  "a log-normal error is a fit of the logarithms, with their Jacobian (%j)",
  (belowLimit) => {
    const own = fit({ model: { ...logNormal, belowLimit }, data: { rows }, options });
    const error = { additive: { sd: 0.2 }, logTransformed: true };
    const other = fit({ model: { ...bolusModel, error, belowLimit }, data: { rows: logs }, options });
    const measured = logs.filter(({ AMT, DV }) => !AMT && DV >= Math.log(belowLimit?.limit ?? 0));
    expect(own.ofv).toBeCloseTo(other.ofv + 2 * sum(measured.map(({ DV }) => DV)), 3);
    const column = ({ records }, name) => records[name].filter((_, k) => records.type[k] === "observation");
    expectNear(column(own, "pred").map(Math.log), column(other, "pred"), { absolute: 1e-3 });
    expectNear(column(own, "iwres"), column(other, "iwres"), { absolute: 1e-2 });
    const squares = (it) => sum(column(it, "cwres").map((value) => value ** 2));
    expectNear(squares(own), squares(other), 1e-3);
  },
);

it("a log-normal error leaves the predictions as they are, and refuses a DV of 0 by its row", () => {
  expect(predict({ model: logNormal, data: { rows } })).toEqual(predict({ model: bolusModel, data: { rows } }));
  const data = { rows: rows.with(2, { ...rows[2], DV: 0 }) };
  expect(refusal(() => fit({ model: logNormal, data }))).toMatchObject({
    row: 3,
    message: expect.stringMatching(/above 0/),
  });
});

it("a power error is proportional at 1 and additive at 0, and a scale multiplies the SD", () => {
  const at = (error) => ofvAt({ ...bolusModel, error }, { rows });
  const power = (exponent) => at({ proportional: { sd: 0.1 }, power: { exponent, centre: 3 } });
  expectNear(
    [power(1), power(0), at({ proportional: { sd: 0.05 }, additive: { sd: 0.1 }, scale: 2 })],
    [
      at({ proportional: { sd: 0.1 } }),
      at({ additive: { sd: 0.3 } }),
      at({ proportional: { sd: 0.1 }, additive: { sd: 0.2 } }),
    ],
    1e-7,
  );
});

it.each([logNormal.error, { proportional: { sd: 0.1 }, power: { exponent: 0.7, centre: 2 }, scale: 1.5 }])(
  "%j keeps its OFV as a control stream",
  (error) => {
    const model = { ...bolusModel, error };
    const { nonmem, data } = exportModel(ExportRequest.parse({ model, data: { rows } }));
    expect(ofvAt({ nonmem }, { text: data })).toBeCloseTo(ofvAt(model, { rows }), 4);
  },
);

it("a linear response is an Emax response far below its EC50", () => {
  const at = (response, own) => {
    const values = { E0: 10, KOUT: 0.5, ...own };
    const parameters = Object.fromEntries(Object.entries(values).map(([name, initial]) => [name, { initial }]));
    const model = { ...bolusModel, response, parameters: { ...bolusModel.parameters, ...parameters } };
    return predict({ model, data: { rows: rows.slice(0, 4) } });
  };
  for (const response of ["emax", "stimulate-output"])
    expectNear(at(response, { SLOPE: 0.3 }), at(response, { EMAX: 3e5, EC50: 1e6 }), 1e-4);
});
