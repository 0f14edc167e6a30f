import { describe, expect, it } from "vitest";
import { HASH_VERSION } from "../../src/model/identity.ts";
import { exported, reimportedOfv, rowsOf, validated } from "../model/support.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit, ofvAt, predict, refusal } from "../support.ts";

const returned = (result) => JSON.parse(JSON.stringify(result));
const evaluated = (request) => fit({ ...request, options: { estimate: false, covariance: "none" } });

const rows = bolusRows(12);
const data = { rows };
const weight = effect("CL", "WT", "power", { centre: 70, upper: 0.3 });
const bounded = returned(fit({ model: bolusModel, data, effects: [weight] }));
const inputs = { model: bolusModel, data, fit: bounded };

describe("a fit whose η a descent from 0 does not find", () => {
  const nonmem = `$PROBLEM waves
$INPUT ID X DV
$DATA waves.csv IGNORE=@
$PRED
W = THETA(1) * EXP(ETA(1))
Y = SIN(W * X) + EPS(1)
$THETA (0, 2)
$OMEGA 0.3
$SIGMA 0.02
$ESTIMATION METHOD=1`;
  const frequencies = [2, 1.8, 2.2, 1.9, 2.1, 2.3, 4.4, 0.8];
  const waves = rowsOf(8, (id) =>
    [1, 2, 3, 4, 5].map((k) => ({
      X: 0.6 * k,
      DV: Math.sin(frequencies[id - 1] * 0.6 * k) + 0.1 * Math.sin(7 * id + 13 * k * k),
    })),
  );
  const own = { model: { nonmem }, data: { rows: waves } };
  const found = returned(fit({ ...own, options: { modeStarts: 30 } }));
  // Without further starts, so that only the η can give the OFV.
  const given = { ...own, fit: { ...found, settings: { ...found.settings, modeStarts: 0 } } };

  it("keeps its OFV under every tool", () => {
    expect(ofvAt(own.model, own.data, found.estimates)).toBeGreaterThan(found.ofv + 100);
    const jobs = [
      { kind: "vpc", samples: 20, x: "X" },
      { kind: "bootstrap", samples: 2 },
      { kind: "profile", parameters: ["THETA1"] },
    ];
    for (const job of jobs)
      expect(analyse({ ...given, ...job }).fit).toMatchObject({
        status: "converged",
        ofv: expect.closeTo(found.ofv, 5),
      });
    expectNear([evaluated(given).ofv, fit(given).ofv], [found.ofv, found.ofv], 1e-6);
    expect(evaluated({ ...own, fit: found }).settings.modeStarts).toBe(30);
  });

  it("finds them by ID among other subjects", () => {
    const [early, late] = [waves.slice(0, 20), waves.slice(20)];
    const parts = [late, early].map((part) => evaluated({ ...given, data: { rows: part } }).ofv);
    expectNear(parts[0] + parts[1], found.ofv, 1e-6);
  });

  it("is exported with them, and other fits without", () => {
    expectNear(reimportedOfv(given), found.ofv, 1e-6);
    const { nonmem: stream, phi } = exported(given);
    expect(stream).toMatch(/\$ETAS FILE=etas.phi\s+\$ESTIMATION .*MCETA=1/);
    expect(Number(phi.trim().split("\n").at(-1).trim().split(" ")[2])).toBe(found.etas.columns[0][7]);
    expect(exported(inputs).phi).toBeUndefined();
  });

  it("says so if they were left out", () => {
    const { etas: _, ...bare } = given.fit;
    expect(refusal(() => evaluated({ ...own, fit: bare })).message).toMatch(/lacks its subjects' η/);
    expect(evaluated({ ...own, fit: { ...bare, identity: undefined } }).warnings.join()).toMatch(/without the η/);
  });
});

describe("a fit that is passed on", () => {
  it("keeps its method", () => {
    const first = returned(fit({ model: bolusModel, data, options: { method: "fo" } }));
    const { fit: own } = analyse({ kind: "bootstrap", ...inputs, fit: first, samples: 2 });
    expect(own).toMatchObject({ method: "fo", ofv: expect.closeTo(first.ofv, 6) });
    expect(fit({ ...inputs, fit: first, options: { method: "focei" } }).method).toBe("focei");
  });

  it("keeps its bounds, and its standard errors", () => {
    expect(bounded.onBound).toEqual(["CL-WT"]);
    const { fit: own, runs } = analyse({ kind: "bootstrap", ...inputs, samples: 4 });
    expect(Math.max(...runs.map(({ values }) => values[2]))).toBe(0.3);
    expect(own.onBound).toEqual(["CL-WT"]);
    expect(own.theta.map(({ se }) => se)).toEqual(bounded.theta.map(({ se }) => se && expect.closeTo(se, 3)));
  });

  it("keeps PsN's token for a missing value", () => {
    const gaps = { rows: rows.map((row) => ({ ...row, WT: row.ID === 1 ? -1 : row.WT })) };
    const psnConfig =
      "search_direction=forward\np_forward=1\ncontinuous_covariates=WT\nmissing_data_token=-1\n[test_relations]\nV=WT";
    const { final } = returned(analyse({ kind: "scm", model: bolusModel, data: gaps, psnConfig }));
    const given = { model: bolusModel, data: gaps, fit: final };
    expectNear([evaluated(given).ofv, reimportedOfv(given)], [final.ofv, final.ofv], 1e-6);
    expect(
      predict({
        ...given,
        data: {
          rows: [
            { ID: 1, TIME: 0, AMT: 100, WT: -1 },
            { ID: 1, TIME: 0, WT: -1 },
          ],
        },
      })[1],
    ).toBeCloseTo(100 / final.estimates.theta[1]);
  });

  it("keeps its effects through a search, and a fit may add to them", () => {
    const effects = [effect("CL", "WT", "power"), effect("V", "WT", "power")];
    const { final, steps } = analyse({
      kind: "scm",
      ...inputs,
      effects,
      rules: { direction: "forward", pForward: 0.99 },
    });
    expect(steps[0].baseOfv).toBeCloseTo(bounded.ofv, 3);
    expect(final.relations).toMatchObject([{ centre: 70, upper: [0.3] }, { parameter: "V" }]);
    expect(fit({ ...inputs, effects: [effects[1]] }).ofv).toBeCloseTo(final.ofv, 3);
  });

  it("gives its estimates by name, also if it has no hash", () => {
    const { CL, V } = bolusModel.parameters;
    const model = { ...bolusModel, parameters: { V: { ...V, initial: 30 }, CL } };
    for (const own of [bounded, { ...bounded, identity: undefined }])
      expectNear(predict({ model, data, fit: own }), predict(inputs), 1e-12);
  });

  it("is known in a control stream that is numbered and written otherwise", () => {
    const stream = (pk, thetas, omegas) => ({
      nonmem: `$PROBLEM p\n$INPUT ID TIME AMT DV\n$DATA d.csv\n$SUBROUTINES ADVAN1 TRANS2\n$PK\n${pk}\nS1=V\n$ERROR\nY=F+F*EPS(1)\n$THETA ${thetas}\n$OMEGA ${omegas}\n$SIGMA 0.02\n$EST METHOD=1 INTER`,
    });
    const first = stream("CL=THETA(1)*EXP(ETA(1))\nV=THETA(2)*EXP(ETA(2))", "(0,4) (0,40)", "0.1 0.1");
    const second = stream(
      "tvv = THETA(1)\nv = tvv * exp(ETA(1))\nCL = THETA(2) * EXP(ETA(2))\nHALF = 0.693 * V / CL",
      "(0,30) ; V\n(0,3) ; CL",
      "0.2 0.2",
    );
    const own = returned(fit({ model: first, data }));
    const again = evaluated({ model: second, data, fit: own });
    expectNear([again.ofv, again.estimates.theta], [own.ofv, own.estimates.theta.toReversed()], 1e-9);
  });

  it("is refused on any data if new names would move its effects", () => {
    const stream = (typical) => ({
      nonmem: `$PROBLEM p\n$INPUT ID TIME AMT DV WT\n$DATA d.csv\n$SUBROUTINES ADVAN1 TRANS2\n$PK\n${typical}=THETA(1)\nCL=EXP(${typical}+ETA(1))\nV=THETA(2)\nS1=V\n$ERROR\nY=F+F*EPS(1)\n$THETA 1.4 (0,40)\n$OMEGA 0.1\n$SIGMA 0.02\n$EST METHOD=1 INTER`,
    });
    const own = returned(evaluated({ model: stream("TVCL"), data, effects: [{ ...weight, initial: 0.2 }] }));
    const other = { data: { rows: rows.filter(({ ID }) => ID > 1) }, fit: own };
    expect(predict({ ...other, model: stream("LCL") })).toEqual(predict({ ...other, model: stream("TVCL") }));
    const moved = stream("LCL").nonmem.replace("TRANS2", "").replace("\nCL=", "\nCLR=").replace("\nV=", "\nCL=");
    const model = { nonmem: moved.replace("S1=V", "S1=CL\nK=CLR/CL") };
    expect(refusal(() => predict({ ...other, model })).message).toMatch(/on CL act on another term/);
  });

  it("is refused by a model that fixes its coefficient at another value", () => {
    const modelAt = (initial) => ({ ...bolusModel, effects: [{ ...weight, initial, fixed: true }] });
    const own = returned(evaluated({ model: modelAt(0.25), data }));
    expect(evaluated({ model: modelAt(0.25), data, fit: own }).ofv).toBeCloseTo(own.ofv, 6);
    expect(refusal(() => predict({ model: modelAt(0.1), data, fit: own })).message).toMatch(/differs in `initial`/);
  });

  it.each([
    [{ parameters: { ...bolusModel.parameters, V: { initial: 40 } } }, /it has an η on V/],
    [{ error: { proportional: {}, additive: {} } }, /it lacks the additive error/],
    [{ equations: "V = 2 * V" }, /its equations differ/],
    [{ blocks: [{ parameters: ["CL", "V"] }] }, /blocks of variances/],
    [{ effects: [effect("V", "WT", "power")] }, /lacks the effect V-WT/],
    [{ effects: [{ ...weight, centre: 50 }] }, /CL-WT differs in `centre`/],
    [{ effects: [{ ...weight, initial: 0.25, fixed: true }] }, /CL-WT differs in `fixed`/],
    [{ effects: [{ ...weight, additive: true }] }, /CL-WT differs in `additive`/],
  ])("is refused by a model with %j", (change, cause) => {
    const request = { ...inputs, model: { ...bolusModel, ...change } };
    expect(refusal(() => predict(request))).toMatchObject({ pointer: "/fit", message: expect.stringMatching(cause) });
    expect(validated(request).problems[0].detail).toMatch(cause);
  });

  it("is refused if it was changed, or did not converge", () => {
    const estimates = { ...bounded.estimates, theta: bounded.estimates.theta.with(0, 9) };
    const changed = { ...inputs, fit: { ...bounded, estimates } };
    for (const use of [predict, exported, (own) => analyse({ kind: "frem", ...own, covariates: [{ name: "AGE" }] })])
      expect(refusal(() => use(changed)).message).toMatch(/on its own data/);
    expect(predict({ ...inputs, fit: { estimates, relations: bounded.relations } })).toHaveLength(rows.length);
    const stopped = { ...inputs, fit: returned(fit({ model: bolusModel, data, options: { maxIterations: 1 } })) };
    expect(refusal(() => predict(stopped)).code).toBe("fit-failed");
    expect(fit(stopped).status).toBe("converged");
  });

  it("never gets one of its effects a second time", () => {
    const effects = [{ ...weight, initial: 0.2 }];
    const inModel = { model: { ...bolusModel, effects }, data };
    for (const use of [fit, predict, exported, (own) => analyse({ kind: "vpc", ...own })])
      for (const own of [inputs, inModel])
        expect(refusal(() => use({ ...own, effects })).message).toMatch(/WT acts on CL already/);
    const { steps, final } = analyse({ kind: "scm", ...inModel, effects });
    expect([steps, final.warnings]).toEqual([[], expect.arrayContaining([expect.stringMatching(/CL-WT will not/)])]);
  });

  it("is refused if its relations and its estimates give different coefficients", () => {
    const relations = [{ ...bounded.relations[0], coefficients: [0.1] }];
    const edited = { ...inputs, fit: { estimates: bounded.estimates, relations } };
    expect(refusal(() => predict(edited)).message).toMatch(/CL-WT has the coefficient 0.1 here/);
  });

  it("has the hashes that users have stored", () => {
    // If a change to the lowering of models moves these, raise HASH_VERSION with them.
    expect([HASH_VERSION, bounded.identity.equations, bounded.identity.parameters]).toMatchInlineSnapshot(`
      [
        1,
        "2f0222a61174ebb0",
        "0776ba0009c3a20c",
      ]
    `);
  });
});
