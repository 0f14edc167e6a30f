import { beforeAll, describe, expect, test } from "vitest";
import { ExportRequest } from "../../../schemas/export.ts";
import { OutputsRequest } from "../../../schemas/outputs.ts";
import { withIterate } from "../../../src/estimation/estimators/history.ts";
import { multiply } from "../../../src/numerics/linear.ts";
import { mean, sum } from "../../../src/numerics/statistics.ts";
import { Compiler } from "../../../src/prediction/compiler.ts";
import { nonmemFiles } from "../../../src/reports/nonmem-files.ts";
import { exportModel } from "../../../src/tools/export/export.ts";
import { outputFiles } from "../../../src/tools/outputs/request.ts";
import { bolusModel, bolusRows, effect, expectNear, fit, refusal } from "../../support.ts";
import { nmfe, resultRow, streamOf, tableOf, text } from "./support.ts";

const outputs = (request) => outputFiles(OutputsRequest.parse(request) as never, new Compiler(), new Date(0));
const matrixOf = (file) => tableOf(file).rows.map((row) => row.slice(1).map(Number));
const PRINTED = 1e-5;

describe("each file of a run, read back,", () => {
  const stream = streamOf("$ESTIMATION METHOD=1 INTERACTION\n$COVARIANCE PRINT=E", {
    omega: "$OMEGA BLOCK(2) 0.1 0.02 0.1",
  });
  const own = fit({ model: { nonmem: stream }, data: { text }, options: { tables: true } });
  const listed = [...own.theta, ...own.sigma, ...own.omega];
  let files;
  beforeAll(async () => {
    files = await nmfe(stream);
  });

  test("has the iterations, the estimates and their errors in .ext", () => {
    const ext = tableOf(files["run.ext"]);
    expect(ext.labels.join(" ")).toBe("ITERATION THETA1 THETA2 SIGMA(1,1) OMEGA(1,1) OMEGA(2,1) OMEGA(2,2) OBJ");
    expect(ext.rows[0].slice(0, -1).map(Number)).toEqual([0, 4, 40, 0.02, 0.1, 0.02, 0.1]);
    const final = ext.ITERATION.indexOf(-1e9);
    expect(ext.ITERATION.slice(0, final)).toEqual([...Array(own.iterations + 1).keys()]);
    expect([ext.OBJ[final - 1], ext.OBJ[final]]).toEqual([own.ofv, own.ofv]);
    expectNear(
      resultRow(ext, 0),
      listed.map(({ estimate }) => estimate),
      PRINTED,
    );
    expectNear(
      resultRow(ext, 1),
      listed.map(({ se }) => se),
      PRINTED,
    );
    expectNear(sum(resultRow(ext, 2)), 6, PRINTED);
    expectNear(resultRow(ext, 3)[0], own.diagnostics.conditionNumber, PRINTED);
    expect([...resultRow(ext, 6), ...resultRow(ext, 7)]).toEqual(Array(12).fill(0));
  });

  test("has the standard error of a correlation that differences of the covariance give", () => {
    const [ext, covariance] = [tableOf(files["run.ext"]), matrixOf(files["run.cov"])];
    const values = resultRow(ext, 0);
    const correlation = (x) => x[4] / Math.sqrt(x[3] * x[5]);
    const slopes = values.map((x, k) => (correlation(values.with(k, x + 1e-8)) - correlation(values)) / 1e-8);
    const variance = sum(covariance.flatMap((row, i) => row.map((c, j) => slopes[i] * c * slopes[j])));
    expectNear([resultRow(ext, 4)[4], resultRow(ext, 5)[4]], [correlation(values), Math.sqrt(variance)], 1e-3);
  });

  test("has matrices that agree in .cov, .cor and .coi", () => {
    const [cov, cor, coi] = ["cov", "cor", "coi"].map((it) => matrixOf(files[`run.${it}`]));
    expectNear(
      cor.map((row, k) => row[k]),
      listed.map(({ se }) => se),
      PRINTED,
    );
    expectNear(cor[0][1] * cor[0][0] * cor[1][1], cov[1][0], 1e-4);
    const product = multiply(new Float64Array(cov.flat()), new Float64Array(coi.flat()), 6);
    expectNear(
      product.filter((_, k) => k % 7 === 0),
      Array(6).fill(1),
      1e-3,
    );
  });

  test("has each subject in .phi, and their shrinkage in .shk", () => {
    const [phi, shk] = [tableOf(files["run.phi"]), tableOf(files["run.shk"])];
    expectNear(
      phi["ETA(2)"],
      own.individuals.map(({ eta }) => eta[1]),
      PRINTED,
    );
    expectNear(
      phi.OBJ,
      own.individuals.map(({ ofv }) => ofv),
      { absolute: 1e-4 },
    );
    expect(phi["ETC(2,1)"].every((value) => value !== 0)).toBe(true);
    const kept = 1 - mean(phi["ETC(1,1)"]) / own.estimates.omega[0][0];
    expect(shk.TYPE).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
    const [etaBar, , , eta, epsilon, ebv, count, , ebvVariance] = shk["ETA(1)"];
    const wanted = [
      mean(phi["ETA(1)"]),
      own.shrinkage.eta[0],
      own.shrinkage.epsilon,
      own.shrinkage.ebv[0],
      12,
      100 * (1 - kept),
    ];
    expectNear([etaBar, eta, epsilon, ebv, count, ebvVariance], wanted, { absolute: 0.01 });
  });

  test("has a gradient that falls in .grd, the results in .xml and the parameters in FCON", () => {
    const gradients = matrixOf(files["run.grd"]).map((row) => Math.hypot(...row));
    expect(gradients.at(-1)).toBeLessThan(gradients[0] / 100);
    const inner = (name) => new RegExp(`<nm:${name}>(.*?)</nm:${name}>`, "s").exec(files["run.xml"])[1];
    expect([+inner("final_objective_function"), inner("termination_status")]).toEqual([own.ofv, "0"]);
    expect([inner("correlation").match(/<nm:col /g).length, inner("eigenvalues").match(/<nm:val /g).length]).toEqual([
      21, 6,
    ]);
    expect(files.FCON).toContain("STRC       2   2   1   0   0   0   1   0   1\n");
    expect(files.FCON).toContain("LOWR    0,0\nUPPR    1000000,1000000\nBLST     0.1,0.02,0.1\nBLST     0.02\nESTM");
  });

  test("has the lines that tools look for in the listing, in their order", () => {
    const lines = files["run.lst"].split("\n");
    const wanted = [
      /^Tue May {2}7 10:09:15 UTC 2024 Written by Covarium, not by NONMEM$/,
      /^\$PROBLEM Bolus$/,
      /^NM-TRAN MESSAGES$/,
      /^1NONLINEAR MIXED EFFECTS MODEL PROGRAM \(NONMEM\) VERSION 7\.5\.1\+covarium$/,
      /^ PROBLEM NO\.: {9}1$/,
      /^ NO\. OF DATA RECS IN DATA SET: +48$/,
      /^ TOT\. NO\. OF OBS RECS: +36$/,
      /^ TOT\. NO\. OF INDIVIDUALS: +12$/,
      /^ #TBLN: {6}1$/,
      /^ #METH: First Order Conditional Estimation with Interaction$/,
      /^0ITERATION NO\.: +0 +OBJECTIVE VALUE: +\S+ +NO\. OF FUNC\. EVALS\.: +1$/,
      /^ #TERM:$/,
      /^0MINIMIZATION SUCCESSFUL$/,
      /^ NO\. OF SIG\. DIGITS IN FINAL EST\.: {2}[2-9]\.\d$/,
      /^ #TERE:$/,
      /^ Elapsed covariance {2}time/,
      /^ #OBJT:/,
      new RegExp(`^ #OBJV:\\*+ +${own.ofv.toFixed(3)} +\\*+$`),
      /EIGENVALUES OF COR MATRIX/,
    ];
    const places = wanted.map((pattern) => lines.findIndex((line) => pattern.test(line)));
    expect(places[0]).toBe(0);
    expect(places).toEqual(places.toSorted((a, b) => a - b));
    expect(lines.slice(-4).join("\n")).toMatch(/^ #CPUT:.*\nStop Time:\nTue May.*2024\n$/);
  });
});

test("a long search keeps some fifty of its iterations, and always the first and the last", () => {
  const surface = { objective: { evaluations: 1, current: { lift: [] } } };
  let path = [];
  for (let k = 0; k <= 999; k++) path = withIterate(path, k, { value: k } as never, surface as never);
  expect(path.length).toBeLessThanOrEqual(51);
  expect([path[0].iteration, path.at(-1).iteration]).toEqual([0, 999]);
});

describe("the files of a request", () => {
  const data = { rows: bolusRows(12) };

  test("are those that nmfe writes for its export, whose parameters stand in another order", async () => {
    const { CL, V } = bolusModel.parameters;
    const parameters = { CL, BIO: { initial: 1, fixed: true, iiv: { variance: 0.01, fixed: true } }, V };
    const model = { ...bolusModel, parameters, blocks: [{ parameters: ["CL", "V"] }] };
    const own = fit({ model, data, effects: [effect("CL", "WT", "power")], options: { covariance: "r" } });
    const tables = [{ file: "t", items: ["ID", "AGE", "CL", "IWRES", "CWRES", "ETAS(1:LAST)", "G021"] }];
    const { files } = outputs({ model, data, fit: own, tables });
    const again = await nmfe(files["model.mod"].replace("MAXEVAL=9999", "MAXEVAL=0"), files);
    const numbers = (file) => tableOf(file).rows.flat().map(Number);
    expectNear(numbers(files.t), numbers(again.t), { absolute: 2e-3, relative: 1e-3 });
    expectNear(numbers(files["model.phi"]), numbers(again["run.phi"]), { absolute: 1e-3 });
    const [ours, theirs] = [files["model.ext"], again["run.ext"]].map(tableOf);
    for (const n of [0, 1, 6]) expectNear(resultRow(ours, n), resultRow(theirs, n), 0.02);
  });

  test("have a usual table for a JSON model, and say that a fit did not converge", () => {
    const { status, files } = outputs({ model: bolusModel, data, options: { maxIterations: 1, retries: 0 } });
    expect(status).toBe("exhausted");
    expect(tableOf(files.sdtab).labels.join(" ")).toBe(
      "ID TIME AMT EVID MDV DV PRED RES WRES CWRES IWRES IPRED CL V ETA1 ETA2",
    );
    expect(files["model.lst"]).toContain("0MINIMIZATION TERMINATED\n DUE TO MAX. NO. OF FUNCTION EVALUATIONS EXCEEDED");
    expect(files["model.lst"]).toContain("0COVARIANCE STEP ABORTED");
    expect(resultRow(tableOf(files["model.ext"]), 1)).toBeUndefined();
    expect(files["model.cov"]).toBeUndefined();
  });

  test("have the fit's predictions and residuals under a log-normal error", () => {
    const model = { ...bolusModel, error: { logNormal: { sd: 0.2 } } };
    const { records, ...own } = fit({ model, data, options: { estimate: false, tables: true } });
    const table = tableOf(outputs({ model, data, fit: own }).files.sdtab);
    const residuals = records.dv.map((dv, k) => (dv === null ? 0 : dv - records.pred[k]));
    expectNear(
      [table.PRED, table.RES, table.CWRES, table.IWRES],
      [records.pred, residuals, records.cwres, records.iwres],
      { absolute: 1e-3 },
    );
  });

  test("are refused for other data, for a fit whose parts disagree, and beyond their size", () => {
    const request = { model: bolusModel, data, fit: fit({ model: bolusModel, data }) };
    const pointerOf = (change) => refusal(() => outputs({ ...request, ...change })).pointer;
    expect(pointerOf({ data: { rows: data.rows.slice(4) } })).toBe("/data");
    const covariance = { ...request.fit.covariance, matrix: [] };
    expect(pointerOf({ fit: { ...request.fit, covariance } })).toBe("/fit/covariance");
    const tables = Array(50).fill({ file: "t", items: Array(500).fill("ID") });
    expect(pointerOf({ tables, fit: undefined, data: { rows: bolusRows(21) } })).toBe("/tables");
  });

  test("refuse an item by name, which a fit only warns of", () => {
    const tables = [{ file: "t", items: ["ID", "EIWRES"] }];
    expect(refusal(() => outputs({ model: bolusModel, data, tables }))).toMatchObject({
      message: "The $TABLE item EIWRES is not supported",
      pointer: "/tables/0",
    });
    const request = { model: { nonmem: streamOf("$TABLE ID CLL FILE=t") }, data: { text } };
    expect(refusal(() => outputs(request))).toMatchObject({ line: 16, message: expect.stringContaining("CLL") });
    expect(fit(request).warnings.join()).toContain("A table is not written: CLL");
  });

  test("stay within an archive's folder, and say what its budget has left out", () => {
    const tables = "$TABLE ID NPDE FILE=../../model.lst\n$TABLE NONE FILE=b";
    const request = { model: { nonmem: streamOf(`$ESTIMATION METHOD=1\n${tables}`) }, data: { text } };
    const own = fit(request);
    const filesOf = (budget) =>
      new Map(nonmemFiles({ ...request, fit: own }, own, { created: "2024-05-07" } as never, budget));
    expect([...filesOf(Infinity).keys()]).toContain("nonmem/table-model.lst");
    const short = filesOf(2e5);
    expect([short.has("nonmem/model.ext"), short.has("nonmem/table-model.lst")]).toEqual([true, false]);
    expect([...short.get("nonmem/not-written.txt")].join("")).toMatch(
      /^No tables are written.*\nA table is not written: NONE/,
    );
  });
});

test("an export keeps a stream's tables, its comments and the columns that it does not read", () => {
  const omega = "$OMEGA BLOCK(2)\n0.1 ; IIV on CL\n0.01 ; between\n0.1 ; IIV on V [-]";
  const nonmem = streamOf("$TABLE ID CP=DV SEX ETAS(1:LAST) IPRED CWRES NOPRINT FORMAT=,F9.3 FILE=sdtab1", {
    omega,
  }).replace("$THETA (0, 4) (0, 40)", "$THETA (0, 4) ; 1. Clearance (L/h)\n(0, 40) ; Volume");
  const exported = exportModel(ExportRequest.parse({ model: { nonmem }, data: { text } }) as never);
  expect(exported.nonmem).toContain("$TABLE ID CP=DV SEX ETA1 ETA2 IPRED CWRES NOPRINT FORMAT=,F9.3 FILE=sdtab1");
  expect(exported.nonmem).toContain("$THETA (0, 4) ; 1. Clearance (L/h)\n$THETA (0, 40) ; Volume");
  expect(exported.nonmem).toContain("0.1 ; IIV on CL\n  0.01 0.1 ; IIV on V [-]");
  expect(exported.data).toMatch(/^ID,TIME,EVID,AMT,DV,MDV,WT,SEX\n/);
});
