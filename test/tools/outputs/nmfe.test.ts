import { describe, expect, test } from "vitest";
import { mean, range, standardDeviation, sum } from "../../../src/numerics/statistics.ts";
import { csvOf, expectNear, fit } from "../../support.ts";
import { nmfe, resultRow, streamOf, tableOf, tablesOf, text } from "./support.ts";

const FOCEI = "$ESTIMATION METHOD=1 INTERACTION";
const finalOfv = (ext) => ext.OBJ[ext.ITERATION.indexOf(-1e9)];

describe("a stream's steps", () => {
  test("run in turn, each from the estimates before it and with its own tables", async () => {
    const files = await nmfe(
      streamOf(
        `$ESTIMATION METHOD=0 NOCOV=1\n${FOCEI} NOCOV=0 FORMAT=,1PE16.9\n$ESTIMATION LAPLACE MAXEVAL=0\n$COVARIANCE MATRIX=S`,
      ),
    );
    const [fo, focei, laplace] = tablesOf(files["run.ext"]);
    expect([fo, focei, laplace].map(({ number, title }) => `${number} ${title.split(":")[0]}`)).toEqual([
      "1 First Order",
      "2 First Order Conditional Estimation with Interaction",
      "3 Laplacian Conditional Estimation with Interaction (Evaluation)",
    ]);
    expectNear(focei.rows[0].slice(1, -1).map(Number), resultRow(fo, 0), 1e-5);
    expectNear(finalOfv(focei), fit({ model: { nonmem: streamOf(FOCEI) }, data: { text } }).ofv, { absolute: 1e-3 });
    expect(resultRow(laplace, 0)).toEqual(resultRow(focei, 0));
    expect(tablesOf(files["run.cov"]).map(({ number }) => number)).toEqual([2, 3]);
    expect(tableOf(files["run.phi"])["ETA(1)"].some(Boolean)).toBe(false);
    expect(files["run.lst"].split("#TBLN").map((part) => part.includes("#TERM"))).toEqual([false, true, true, false]);
  });

  test("keep the names of the EM methods, with φ and the subjects' parts of the exact OFV", async () => {
    const steps = "$ESTIMATION METHOD=SAEM INTERACTION\n$ESTIMATION METHOD=IMP EONLY=1";
    const files = await nmfe(streamOf(steps));
    const [[saem, imp], phi] = [tablesOf(files["run.ext"]), tablesOf(files["run.phi"])[1]];
    expect([saem.labels.at(-1), imp.title.split(":")[0]]).toEqual([
      "SAEMOBJ",
      "Objective Function Evaluation by Importance Sampling",
    ]);
    expect(resultRow(imp, 0)).toEqual(resultRow(saem, 0));
    expect(files["run.lst"]).toContain(
      " #TERM:\n STOCHASTIC PORTION WAS COMPLETED\n REDUCED STOCHASTIC PORTION WAS COMPLETED",
    );
    expectNear(sum(phi.OBJ), finalOfv(imp), { absolute: 1e-3 });
    const own = fit({ model: { nonmem: streamOf(steps) }, data: { text }, options: { tables: true } });
    const [mu, { individuals }] = [Math.log(own.theta[0].estimate), own];
    expectNear(
      phi["PHI(1)"],
      individuals.map(({ etaMean }) => mu + etaMean[0]),
      { absolute: 1e-3 },
    );
    expectNear(
      phi["PHC(2,1)"],
      individuals.map(({ etaVariance }) => etaVariance[1][0]),
      { absolute: 1e-4 },
    );
    const figureOf = (label) => Number(files["run.lst"].split(label)[1].trim().split(/\s/)[0]);
    expect(figureOf("NORMALLY DISTRIBUTED (N):")).toBe(own.observations);
    expectNear(figureOf("ETABAR:"), sum(individuals.map(({ etaMean }) => etaMean[0])) / own.subjects, {
      absolute: 5e-4,
    });
  });

  test("name the step that an earlier warning is about", async () => {
    const files = await nmfe(streamOf(`${FOCEI} MAXEVAL=0\n${FOCEI} MAXEVAL=999\n$COVARIANCE\n$THETA 1`));
    expect(files["run.lst"]).toMatch(/^ +Step 1: /m);
  });

  test("end where the objective function has no value", async () => {
    const files = await nmfe(streamOf(`${FOCEI}\n${FOCEI}\n$TABLE ID FILE=t`, { error: "Y = LOG(F - 100) + EPS(1)" }));
    expect(files["run.lst"].match(/^0PROGRAM TERMINATED BY OBJ$/gm)).toHaveLength(1);
    expect([files["run.ext"], files.t]).toEqual([undefined, undefined]);
  });

  test("of a single subject report $OMEGA as it is written", async () => {
    const stream =
      "$PROBLEM\n$INPUT X DV\n$DATA data.csv\n$PRED\nY = THETA(1) + ETA(1)\n$THETA 1\n$OMEGA 1\n$ESTIMATION\n$TABLE X FILE=t";
    const files = await nmfe(stream, { "data.csv": "1,1\n2,2\n3,6" });
    const ext = tableOf(files["run.ext"]);
    expect(ext.labels).toEqual(["ITERATION", "THETA1", "OMEGA(1,1)", "OBJ"]);
    expectNear(resultRow(ext, 0), [3, 14 / 3], 0.01);
    expectNear(tableOf(files.t).RES, [-2, -1, 3], 0.01);
  });

  test("start each subject at the mode that $ETAS or $PHIS gives", async () => {
    const stream = (start) =>
      `$PROBLEM\n$INPUT ID DV\n$DATA data.csv\n$PRED\nMU_1 = THETA(1)\nY = ETA(1)**2 + EPS(1)\n$THETA 10\n$OMEGA 1\n$SIGMA 0.1\n${start}\n${FOCEI} MAXEVAL=0 MCETA=1`;
    const given = { "data.csv": "7,4\n3,4", "a.phi": "TABLE NO. 1\nSUBJECT_NO ID ETA(1)\n1 3 -2\n2 7 2" };
    const signs = async (start) => tableOf((await nmfe(stream(start), given))["run.phi"])["ETA(1)"].map(Math.sign);
    expect(await Promise.all(["$ETAS FILE=a.phi", "$ETAS 2", "$PHIS 8"].map(signs))).toEqual([
      [1, -1],
      [1, 1],
      [-1, -1],
    ]);
  });
});

describe("a simulation", () => {
  const only = (options, table, parts = {}) =>
    nmfe(streamOf(`$SIMULATION ${options} ONLYSIM\n$TABLE ${table} NOAPPEND FILE=t`, parts));

  test("has the model's distributions, and the same numbers from the same seed", async () => {
    const files = await only("(5) NSUB=40", "REP MDV DV IPRED Y ETA1 CL ONEHEADER", {
      error: "REP = IREP\nY = F + F * EPS(1)",
    });
    const tables = tablesOf(files.t);
    expect(tables.map(({ number, REP }) => [number, REP[0]])).toEqual(range(40).map((k) => [1, k + 1]));
    const all = (name, mdv) => tables.flatMap((it) => it[name].filter((_, k) => it.MDV[k] === mdv));
    const errors = (name, mdv) => {
      const predictions = all("IPRED", mdv);
      return all(name, mdv).map((y, k) => y / predictions[k] - 1);
    };
    const spreads = [errors("DV", 0), errors("Y", 1), all("ETA1", 1)].map(standardDeviation);
    expectNear(spreads, [0.02, 0.02, 0.1].map(Math.sqrt), 0.1);
    expectNear(
      all("CL", 1),
      all("ETA1", 1).map((eta) => 4 * Math.exp(eta)),
      1e-3,
    );
    expect(all("DV", 1).some(Boolean)).toBe(false);
    const [same, other] = await Promise.all([5, 6].map(async (seed) => tableOf((await only(`(${seed})`, "DV")).t).DV));
    expect(same).toEqual(tables[0].DV);
    expect(other).not.toEqual(same);
    expect(files["run.lst"]).toContain(
      " PROBLEM NO.:           1      SUBPROBLEM NO.:          40\n \n SIMULATION STEP PERFORMED",
    );
  });

  test("runs the code for ICALL 4, with its random draws and its floor", async () => {
    const stream = `$PROBLEM\n$INPUT ID DV\n$DATA data.csv IGNORE=@\n$PRED
P = THETA(1) + ETA(1)
Y = P**DV * (1 - P)**(1 - DV)
IF (ICALL.EQ.4) THEN
CALL RANDOM(2, R)
DV = 0
IF (R.LT.P) DV = 1
ENDIF
$THETA (0, 0.3, 1)\n$OMEGA 0 FIX
$SIMULATION (1) (2 UNIFORM) SUBPROBLEMS=2\n$ESTIMATION METHOD=1 LAPLACE LIKELIHOOD\n$TABLE DV R NOAPPEND FILE=t`;
    const files = await nmfe(stream, { "data.csv": csvOf(range(400).map((k) => ({ ID: k >> 3, DV: 0 }))) });
    const [tables, steps] = [tablesOf(files.t), tablesOf(files["run.ext"])];
    expect(tables[0].DV).toEqual(tables[0].R.map((draw) => +(draw < 0.3)));
    expect(tables[0].DV).not.toEqual(tables[1].DV);
    expectNear(
      steps.map((ext) => resultRow(ext, 0)[0]),
      tables.map(({ DV }) => mean(DV)),
      0.01,
    );
    expect(steps.map(({ title }) => /Subproblem=\d/.exec(title)[0])).toEqual(["Subproblem=1", "Subproblem=2"]);
    const floored = await only("(1)", "DV MDV", { error: "Y = F + F * EPS(1)\nIF (ICALL == 4 .AND. Y < 1) Y = 1" });
    expect(Math.min(...tableOf(floored.t).DV.filter(Boolean))).toBe(1);
  });

  test("refuses draws in a loop, which would be the same in every pass", async () => {
    const loop = "I = 0\nDO WHILE (I < 3)\nI = I + 1\nCALL RANDOM(1, R)\nY = Y + R\nENDDO";
    const error = `Y = F + F * EPS(1)\nIF (ICALL == 4) THEN\n${loop}\nENDIF`;
    await expect(only("(1)", "DV", { error })).rejects.toThrow(/CALL RANDOM within DO WHILE.*line 17/);
  });

  test("draws a single subject's residual error for each record", async () => {
    const stream = `$PROBLEM\n$INPUT X DV\n$DATA data.csv IGNORE=@\n$PRED\nY = THETA(1) + ETA(1)\n$THETA 3\n$OMEGA 4
$SIMULATION (1)\n$ESTIMATION`;
    const files = await nmfe(stream, { "data.csv": csvOf(range(400).map((X) => ({ X, DV: 0 }))) });
    expectNear(resultRow(tableOf(files["run.ext"]), 0), [3, 4], 0.2);
  });

  test("writes one header in all with ONEHEADERALL", async () => {
    const { t } = await only("(1) NSUBPROBLEMS=3", "ID ONEHEADERALL");
    expect(tablesOf(t).map(({ rows }) => rows.length)).toEqual([3 * 48]);
  });
});

describe("a later problem", () => {
  const first = streamOf(`${FOCEI} MSFO=Run.msf\n$TABLE ID TIME AMT DV WT SEX NOAPPEND FORMAT=s1PE20.12 FILE=kept`);

  test("takes the first one's code, its estimates and its table", async () => {
    const files = await nmfe(`${first}$PROBLEM Again
$INPUT ID TIME AMT DV WT SEX\n$DATA kept IGNORE=@\n$MSFI Run.msf\n${FOCEI} MAXEVAL=0
$PROBLEM Simulate\n$DATA * \n$MSFI = Run.msf\n$SIMULATION (1) ONLYSIM TRUE=FINAL\n$TABLE CL ETA1 NOAPPEND FILE=t`);
    const [fitted, again] = tablesOf(files["run.ext"]);
    expect([again.number, again.title]).toEqual([2, expect.stringContaining("Problem=2 Subproblem=0")]);
    expectNear(finalOfv(again), finalOfv(fitted), { absolute: 1e-4 });
    const { CL, ETA1 } = tableOf(files.t);
    expectNear(CL[0] / Math.exp(ETA1[0]), resultRow(fitted, 0)[0], 1e-3);
  });

  test.each(["", "$DATA *"])("takes the filtered data as the last simulation left them, with '%s'", async (data) => {
    const rest = (file) =>
      `$THETA (0, 4) (0, 40)\n$OMEGA 0.1 0.1\n$SIGMA 0.02\n${FOCEI} MAXEVAL=0\n$TABLE DV NOAPPEND FILE=${file}`;
    const simulation = streamOf(`$SIMULATION (1) NSUB=2\n${FOCEI} MAXEVAL=0\n$TABLE DV NOAPPEND FILE=a`);
    const filtered = simulation.replace("IGNORE=@", "IGNORE=@ IGNORE=(ID.GT.8)");
    const files = await nmfe(`${filtered}$PROBLEM\n${data}\n${rest("b")}\n$PROBLEM\n$DATA data.csv\n${rest("c")}`);
    expect(tableOf(files.b).DV).toEqual(tablesOf(files.a)[1].DV);
    const [, simulated, reused, original] = tablesOf(files["run.ext"]).map(finalOfv);
    expectNear(
      [reused, original],
      [simulated, fit({ model: { nonmem: streamOf(`${FOCEI} MAXEVAL=0`) }, data: { text } }).ofv],
      1e-6,
    );
    const renamed = `${filtered}$PROBLEM\n$INPUT ID TIME AMT DV SEX WT\n${data}\n${rest("b")}`;
    await expect(nmfe(renamed)).rejects.toThrow(/Another \$INPUT/);
  });

  test("is refused with its own line", async () => {
    const later = (records) => nmfe(`${first}$PROBLEM\n${records}`, { foreign: "\u0004binary" });
    await expect(later("$MSFI foreign")).rejects.toThrow(/foreign was not written by Covarium.*line 19/);
    await expect(later("$MSFI Run.msf\n$SIMULATION (1) BOOTSTRAP=-1")).rejects.toThrow(
      /BOOTSTRAP is not supported \(line 20/,
    );
  });
});
