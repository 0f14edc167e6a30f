import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { columnName } from "../../schemas/column-name.ts";
import { Name } from "../../schemas/common.ts";
import { ValidateRequest } from "../../schemas/validation.ts";
import { validate } from "../../src/tools/validate/validate.ts";
import { bolusModel, bolusRows, csvOf, effect, fit, ofvAt, refusal } from "../support.ts";

const rows = bolusRows(6).map(({ ID, TIME, AMT, DV, WT, SEX }) => ({ ID, TIME, AMT, DV, WT, SEX }));
const stream = (input, error = "Y = F + F*EPS(1)") => ({
  nonmem: `$PROBLEM\n$INPUT ${input}\n$DATA any.csv IGNORE=@\n$SUBROUTINES ADVAN1 TRANS2\n$PK
CL = THETA(1)*EXP(ETA(1))\nV = THETA(2)*EXP(ETA(2))\nS1 = V\n$ERROR ${error}
$THETA 4 40\n$OMEGA 0.08 0.05\n$SIGMA 0.0225\n$EST METHOD=1 INTER`,
});
const check = (own, model = bolusModel, reading = {}) =>
  validate(ValidateRequest.parse({ model: model ?? undefined, data: { text: csvOf(own), ...reading } }));
const adding = (columns) => rows.map((row, k) => ({ ...row, ...columns(row, k) }));
const renamed = (from, to, own = rows) =>
  own.map((row) => Object.fromEntries(Object.entries(row).map(([name, cell]) => [name === from ? to : name, cell])));
const covariates = ({ data }) => data.covariates.map(({ name }) => name);

describe("a dose record without an amount", () => {
  const stated = adding((row) => ({ EVID: row.AMT ? 1 : 0 }));

  it.each([
    ["a JSON model", bolusModel],
    ["a control stream", stream("ID TIME AMT DV WT SEX EVID")],
  ])("is refused with its row under %s, unless it states 0", (_, model) => {
    const at = (AMT) => () => ofvAt(model, { text: csvOf(stated.with(4, { ...stated[4], AMT })) });
    for (const blank of [".", "", "NA", -99]) expect(refusal(at(blank))).toMatchObject({ row: 6, column: "AMT" });
    expect(check(stated.with(4, { ...stated[4], AMT: 0 }), model).problems.filter((it) => it.column === "AMT")).toEqual(
      [],
    );
  });

  it("shows by its ADDL where the data have no EVID", () => {
    const repeated = adding((row) => ({ MDV: row.AMT ? 1 : 0, II: row.AMT && 24, ADDL: row.AMT && 1 }));
    expect(check(repeated.with(4, { ...repeated[4], AMT: null })).problems).toMatchObject([{ row: 6, column: "AMT" }]);
    const carried = adding((_, k) => ({ RATE: 500, MDV: +(k === 2), ...(k === 2 && { DV: null }) }));
    expect(check(carried).problems).toEqual([]);
  });
});

describe("a dose column under another name", () => {
  const cases = {
    alone: renamed("AMT", "Dose (mg)"),
    "with EVID": renamed(
      "AMT",
      "DOSE",
      adding((row) => ({ EVID: row.AMT ? 1 : 0 })),
    ),
    "with MDV": renamed(
      "AMT",
      "DOSE",
      adding((row) => ({ MDV: row.AMT ? 1 : 0 })),
    ),
    "on every row": renamed(
      "AMT",
      "DOSE",
      adding(() => ({ AMT: 100 })),
    ),
  };
  const onlyProblem = (pattern) => [expect.objectContaining({ detail: expect.stringMatching(pattern) })];

  it.each(Object.entries(cases))("is named once, %s", (_, own) => {
    expect(check(own).problems).toEqual(onlyProblem(/no AMT column. If DOSE holds/));
    expect(refusal(() => ofvAt(bolusModel, { rows: own })).message).toMatch(/"AMT": "DOSE"/);
  });

  it("is known by where it has values, also without a model and under a control stream", () => {
    expect(check(renamed("AMT", "MG"), null).problems).toEqual(onlyProblem(/If MG holds/));
    expect(check(rows, stream("ID TIME MG DV WT SEX")).problems).toEqual(onlyProblem(/MG=AMT in \$INPUT/));
  });

  it("may be a covariate of a model that needs no doses", () => {
    const model = {
      compartments: 0,
      parameters: { K: { initial: 0.1, iiv: {} } },
      odes: [{ name: "R", derivative: "DOSE / 100 - K * R", initial: "1" }],
      prediction: "R",
      error: { additive: { sd: 1 } },
    };
    const observations = cases["on every row"].filter(({ DV }) => DV);
    expect(check(observations, model)).toMatchObject({ problems: [], warnings: [] });
  });
});

describe("a faulty cell in a covariate", () => {
  it.each([
    ["71 kg", (_, k) => k === 9 && { WT: "71 kg" }, 'WT cannot be a covariate: "71 kg" is not a number (row 11).'],
    ["a limit", (_, k) => k === 0 && { WT: "<40" }, 'WT cannot be a covariate: "<40" is not a number (row 2).'],
    [
      "a code among labels",
      (row, k) => ({ SEX: k === 5 ? 1 : "FM"[row.SEX] }),
      'SEX cannot be a covariate: "1" is a number among labels (row 7).',
    ],
  ])("is reported with its row: %s", (_, change, message) => {
    expect(check(adding(change))).toMatchObject({ valid: true, warnings: [message] });
  });

  it("is not looked for in free text, dates or an empty column", () => {
    const many = bolusRows(30).map(({ ID, TIME, AMT, DV }, k) => ({
      ...{ ID, TIME, AMT, DV, NOTE: k === 3 ? 7 : `seen by no. ${k}`, EMPTY: null },
      VISIT: new Date(Date.UTC(2024, 0, k)).toISOString().slice(0, 10),
    }));
    expect(check(many).warnings).toEqual([]);
    const united = many.map((row, k) => ({ ...row, WT: `${50 + k} kg` }));
    expect(check(united).warnings).toEqual([expect.stringMatching(/^WT .*"50 kg" is not a number/)]);
  });
});

describe("a column of another program's format", () => {
  const cases = {
    DUR: (row) => (row.AMT ? 2 : 0),
    TINF: (row) => row.AMT && 0.5,
    CENS: (row) => +(row.TIME === 18),
    DVID: (row) => (row.TIME === 6 ? 2 : 1),
    YTYPE: (row) => (row.TIME === 6 ? "effect" : "conc"),
    ADM: (row) => row.AMT && 1 + (row.ID % 2),
  };

  it.each(Object.entries(cases))("is named by validation and by a fit: %s", (name, cell) => {
    const own = adding((row) => ({ [name]: cell(row) }));
    const warnings = [expect.stringContaining(`does not read ${name}`)];
    for (const model of [bolusModel, stream(`ID TIME AMT DV WT SEX ${name}`)]) {
      expect(check(own, model).warnings).toEqual(warnings);
      expect(fit({ model, data: { rows: own }, options: { estimate: false, covariance: "none" } }).warnings).toEqual(
        warnings,
      );
    }
  });

  it("includes a CMT that tells a JSON model's observations apart", () => {
    const own = adding((row) => ({ CMT: row.AMT ? 1 : cases.DVID(row) }));
    expect(check(own).problems).toMatchObject([{ column: "CMT", detail: expect.stringMatching(/observeByCmt/) }]);
    expect(check(own, { ...bolusModel, prediction: "F * CMT" }).valid).toBe(true);
    expect(check(own, { ...bolusModel, observeByCmt: false }).warnings).toEqual([
      expect.stringMatching(/CMT 1, 2 are pooled/),
    ]);
  });

  it("is passed over where it changes nothing, or the model has it by another way", () => {
    const idle = adding((row) => ({ DUR: cases.DUR(row), RATE: row.AMT && 50, CENS: 0, DVID: row.AMT ? 0 : 1 }));
    expect(check(idle).warnings).toEqual([]);
    const flagged = adding((row) => ({ DVID: cases.DVID(row), FLAG: cases.DVID(row) - 1 }));
    const chooses = stream("ID TIME AMT DV WT SEX DVID FLAG", "Y = F + F*EPS(1)\nIF (FLAG.EQ.1) Y = 2*F + EPS(1)");
    expect(check(flagged, chooses).warnings).toEqual([]);
    const censored = { ...bolusModel, belowLimit: { limit: 0.5, flag: "CENS" } };
    expect(
      check(
        adding((row) => ({ CENS: cases.CENS(row) })),
        censored,
      ).warnings,
    ).toEqual([]);
  });
});

describe("a column with two names", () => {
  const own = renamed("WT", "Weight", renamed("DV", "Conc", renamed("AMT", "Dose")));
  const columns = { DV: "Conc", AMT: "Dose", WT: "Weight" };

  it("is listed once, and not at all if it is a data item", () => {
    expect(covariates(check(own, bolusModel, { columns }))).toEqual(["WT", "SEX"]);
    expect(covariates(check(own, stream("ID TIME DOSE=AMT DV=CONC WT SEX")))).toEqual(["WT", "SEX"]);
  });

  it("is no covariate if it is DV", () => {
    const request = { model: bolusModel, data: { rows: own, columns }, effects: [effect("CL", "CONC", "linear")] };
    expect(refusal(() => fit(request)).message).toMatch(/CONC is the data item DV/);
  });
});

describe("any header", () => {
  const options = { estimate: false, covariance: "none" };
  const withEffect = (data, covariate) =>
    fit({ model: bolusModel, data, options, effects: [effect("CL", covariate, "power", { initial: 0.75 })] });
  const expected = withEffect({ rows }, "WT").ofv;

  it.each([
    ["Body weight (kg)", "BODY_WEIGHT"],
    ['"Body weight\n[kg]"', "BODY_WEIGHT"],
    ["Body weight （kg）", "BODY_WEIGHT"],
    ["Körpergröße", "KORPERGROSSE"],
    ["24h.weight", "X24H_WEIGHT"],
    ["体重", "U4F53U91CD"],
    ["DV*", "DV_"],
  ])("is a covariate, by itself and by its name: %j", (header, name) => {
    const own = renamed("WT", header);
    expect(covariates(check(own))).toEqual([name, "SEX"]);
    for (const covariate of [header.replaceAll('"', ""), name])
      expect(withEffect({ text: csvOf(own) }, covariate)).toMatchObject({
        ofv: expected,
        relations: [{ covariate: name }],
      });
  });

  it("gives a name that code can hold, and that stays itself", () => {
    const holds = (name) => name === "" || (Name.safeParse(name).success && columnName(name) === name);
    fc.assert(
      fc.property(fc.string({ unit: "grapheme", maxLength: 50 }), (header) => holds(columnName(header))),
      { seed: 1 },
    );
  });

  it("may stand in the lower of two tiers", () => {
    const text = `ID,TIME,AMT,DV,Covariates,\n${csvOf(rows)}`;
    expect(withEffect({ text }, "WT").ofv).toBe(expected);
  });
});
