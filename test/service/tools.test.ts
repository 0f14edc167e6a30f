import { afterAll, expect, it } from "vitest";
import { analyse, bolusModel, bolusRows, effect } from "../support.ts";
import { startService } from "./client.ts";

const client = await startService({ processes: 2 });
afterAll(() => client.stop());

const rows = bolusRows(20);
const inputs = { model: bolusModel, data: { rows } };
const fit = await client.call("/v1/fit", { ...inputs, effects: [effect("CL", "WT", "power")] });
const regimens = [{ amount: 100, interval: 12 }];

it.each([
  { kind: "bootstrap", samples: 60 },
  { kind: "sir", schedule: [200, 200], resamples: 100 },
  { kind: "profile", parameters: ["CL"] },
  { kind: "vpc", samples: 300, predictionCorrected: true },
  { kind: "forest", draws: 40 },
])("runs $kind on workerd as it runs in one process", async (fields) => {
  const request = { ...inputs, fit, ...fields };
  const rounded = (result) => JSON.stringify(result, (_, it) => (typeof it === "number" ? it.toPrecision(3) : it));
  const { fit: _, ...result } = (await client.job(request)).result;
  expect(rounded(result)).toEqual(rounded({ ...analyse(request), fit: undefined }));
});

it("answers exposures and one patient within a request", async () => {
  const request = { ...inputs, fit, regimens, subjects: "estimated" };
  const { groups } = await client.call("/v1/exposure", request);
  expect(groups).toEqual((await client.job({ kind: "exposure", ...request })).result.groups);
  const patient = await client.call("/v1/individual", {
    model: bolusModel,
    fit,
    data: { rows: rows.slice(0, 4) },
    regimens,
  });
  expect(patient.regimens[0].auc.estimate).toBeCloseTo(groups[0].individuals[0].auc, 3);
});

it("a job's id stands for its model, its data and its fit", async () => {
  const effects = [effect("CL", "WT", "power")];
  const { id, result } = await client.job({
    kind: "fit",
    model: bolusModel,
    data: { rows: bolusRows(8) },
    effects,
    options: { method: "fo" },
  });
  const fit = { job: id };
  expect(await client.call("/v1/fit", { fit, options: { estimate: false } })).toMatchObject({
    method: "fo",
    ofv: expect.closeTo(result.ofv, 6),
  });
  for (const route of ["predict", "simulate", "export", "report"]) await client.call(`/v1/${route}`, { fit });
  expect((await client.call("/v1/validate", { fit })).model.thetas).toEqual(["CL", "V", "CL-WT"]);
  expect((await client.call("/v1/covariates", { fit, covariates: [{ name: "AGE" }] })).subjects).toBe(8);
  const patient = { rows: [{ ID: "new", TIME: 0, AMT: 100, WT: result.relations[0].centre }] };
  const { CL } = (await client.call("/v1/individual", { fit, data: patient })).parameters;
  expect(CL.typical).toBeCloseTo(result.estimates.theta[0], 9);

  const frem = await client.job({ kind: "frem", fit, covariates: [{ name: "AGE" }], options: { method: "focei" } });
  for (const [body, cause] of [
    [{ fit: { job: frem.id } }, /frem job has no final fit/],
    [{ fit: { job: "none" } }, /No job/],
    [{}, /Give the model/],
  ])
    expect((await (await client.send("/v1/predict", body)).json()).detail).toMatch(cause);
});
