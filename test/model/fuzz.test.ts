// Any input gives a result or a located error, quickly.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { ModelInput } from "../../schemas/model.ts";
import { readAnalysis, readModel } from "../../src/formats/analysis.ts";
import { parse } from "../../src/language/parser.ts";
import { bolusModel, fit } from "../support.ts";
import { exported, oralData, oralStream, validated } from "./support.ts";

const RUNS = Number(process.env.FUZZ_RUNS ?? 240);
const SEED = Number(process.env.FUZZ_SEED ?? 1);

const STREAM = `$PROBLEM every record
$INPUT ID TIME AMT DV WT AGE SEX=DROP
$DATA "a b.csv" IGNORE=@ IGNORE=(SEX.EQ.7, WT > 900) TRANSLATE=(TIME/1/4) LAST20=30
$ABBR REPLACE THETA(A,B)=THETA(1:2) REPLACE ETA(ID_X)=ETA(1,2 TO 3) DERIV2=NO
$SUBROUTINES ADVAN13 TOL=6
$MODEL NCOMP=2 COMP=(GUT DEFDOSE) COMP=(BODY, DEFOBS)
$PRIOR NWPRI NTHP=1
$PK
KA = THETA(A) * EXP(ETA(EK))
IF (ICALL == 4) THEN
CALL RANDOM(2, R)
ELSE IF (WT > 70 .AND. AGE /= 3) THEN
KA = KA * &
EXP(ETA(ID_X))
ENDIF
S2 = THETA(V)
$DES
DADT(GUT) = -KA * A(1)
DADT(2) = KA * A(1) - THETA(B) * A(2)
$ERROR (ONLY OBSERVATIONS)
Y = F + EPS(1)
$THETA (0, 0.5, 9)x2 V=30 FIX
$OMEGA BLOCK(2) NAMES(EK, EV) VALUES(0.1, 0.01)
$OMEGA (0.3 SD)
$SIGMA BLOCK(1) 0.5
$THETAP 1 FIX
$THETAPV 4 FIX
$OMEGAP BLOCK(2) 1 0 1 FIX
$OMEGAPD 5
$EST METHOD=1 LAPLACE INTER MAXEVAL=0
$COV MATRIX=R`;
const DATA =
  'ID,DATE,TIME,AMT,DV,WT,SEX,EVID\n1,2024-02-28,23:00,100,.,70,"F",1\n1,2024-02-29,1:30,,2.5,,F,0\n2,2024-03-01,8:00,100,NA,80,M,1\n2,2024-03-01,9:00,0,1e0,-99,m,0\n';
const JSON_MODEL = JSON.stringify({
  ...bolusModel,
  parameters: { ...bolusModel.parameters, E0: { initial: 2, iov: {} }, EC50: {}, KOUT: { initial: 1 } },
  occasions: { column: "SEX" },
  response: "inhibit-input",
  odes: [{ name: "M", derivative: "F - M * T", initial: 1 }],
  flows: [{ from: "CENTRAL", to: "M", rate: "CL / 100" }],
  equations: "IF (SEX == 'F') CL = CL / 2",
  prediction: "IPRED = RESPONSE + M",
  belowLimit: { limit: 1.5 },
});
const ODD = [
  "",
  "(",
  ")",
  "=",
  ",",
  ";",
  '"',
  "'",
  "&",
  "\n",
  "\r",
  "\t",
  "$",
  "-1",
  "0",
  "1E999",
  "99999999999",
  "X3",
  "SAME",
  "__proto__",
  "constructor",
  "\u0000",
  "ß",
];

const mutated = (text) => {
  const words = text.split(/(\W)/).filter(Boolean);
  const edit = fc.tuple(fc.nat(words.length - 1), fc.oneof(fc.constantFrom(...ODD), fc.constantFrom(...words)));
  return fc
    .array(edit, { minLength: 1, maxLength: 3 })
    .map((edits) => edits.reduce((all, [k, word]) => all.with(k, word), words).join(""));
};

function survives(action) {
  try {
    action();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    expect(error.location.pointer ?? error.location.line).toBeDefined();
  }
}

/** Validation never throws; and what it passes can be evaluated. */
function examine(request) {
  const { valid, problems } = validated(request);
  for (const { pointer } of problems) expect(pointer).toMatch(/^\/(model|data)/);
  if (valid) fit({ ...request, options: { estimate: false, covariance: "none" } });
  survives(() => exported(request));
}

describe("whatever is done to", () => {
  const check = (inputs, action, numRuns = RUNS) => fc.assert(fc.property(inputs, action), { seed: SEED, numRuns });
  const few = { text: oralData.text.split("\n").slice(0, 7).join("\n") };

  it("nothing", () => {
    expect(validated({ model: { nonmem: STREAM }, data: few }).problems).toEqual([]);
    expect(validated({ model: JSON.parse(JSON_MODEL), data: { text: DATA } }).problems).toEqual([]);
  });

  it("code", () => {
    const pieces = fc.constantFrom(
      ...ODD,
      "IF",
      "THEN",
      "ELSE",
      "END",
      "ENDIF",
      "X",
      "A(1)",
      ".EQ.",
      "**",
      "+",
      " ",
      ".",
      "1.",
      "D",
    );
    check(
      fc.oneof(
        fc.array(pieces, { maxLength: 30 }).map((all) => all.join("")),
        fc.string({ unit: "binary" }),
      ),
      (text) => survives(() => parse(text)),
      5 * RUNS,
    );
  });

  it("a control stream", () => check(mutated(STREAM), (nonmem) => examine({ model: { nonmem }, data: few })));

  it("a data file", () => {
    const stream = { nonmem: oralStream.replace("ID TIME AMT DV WT AGE SEX", "ID DAT2=DROP TIME AMT DV WT SEX EVID") };
    check(fc.tuple(mutated(DATA), fc.constantFrom(bolusModel, stream)), ([text, model]) =>
      examine({ model, data: { text } }),
    );
  });

  it("a JSON model", () => {
    const wellFormed = mutated(JSON_MODEL).filter((text) => {
      try {
        return ModelInput.safeParse(JSON.parse(text)).success;
      } catch {
        return false;
      }
    });
    check(wellFormed, (text) => examine({ model: JSON.parse(text), data: { text: DATA } }), RUNS / 8);
  });
});

describe("the longest input gives a result or a located error", () => {
  const fillers = [
    "(",
    " ",
    "a",
    "1",
    "1 ",
    "(1)x9",
    "&\n",
    ";",
    '"',
    "IF (ICALL==4) THEN\n",
    "IF(",
    ",",
    "$PK\n",
    "A.",
    "(a",
    "X=1\n",
  ];

  it.each(["$DATA", "$ABBR", "$PK", "$OMEGA"])("in %s", (record) => {
    for (const filler of fillers) {
      const nonmem = STREAM.replace(
        record,
        () => `${record} ${filler.repeat((LIMITS.codeCharacters - 2000) / filler.length)}`,
      );
      survives(() => readModel({ nonmem }));
    }
  });

  it("in a data file", () => {
    for (const filler of [",", "1", '""', '"', " ", "\n", "1\n", "1,1,1\n", "a ", "1:", "1-"]) {
      for (const text of [`ID,TIME,DV\n1,${filler.repeat(30_000)},1\n`, filler.repeat(300_000)]) {
        survives(() => readAnalysis(ModelInput.parse(bolusModel), { text }).dataset.dv);
      }
    }
  });
});
