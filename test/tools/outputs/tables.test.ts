import { describe, expect, test } from "vitest";
import { describedLine, formatted, readDescriptors, readField } from "../../../src/formats/nonmem/results/fortran.ts";
import { dot } from "../../../src/numerics/linear.ts";
import { mean, range, sum } from "../../../src/numerics/statistics.ts";
import { csvOf, expectNear, fit } from "../../support.ts";
import { nmfe, streamOf, tableOf, text } from "./support.ts";

const EVALUATE = "$ESTIMATION METHOD=1 INTERACTION MAXEVAL=0";
const tabled = async (items, { step = EVALUATE, ...parts } = {}) =>
  tableOf((await nmfe(streamOf(`${step}\n$TABLE ID MDV DV ${items} NOAPPEND FORMAT=s1PE17.10 FILE=t`, parts))).t);
const observed = (table, values) => values.filter((_, k) => !table.MDV[k]);

/** Y = θ + η₁ + η₂·X + ε is linear, so every kind of residual has one exact value. */
const linear = (table, rest = "") => `$PROBLEM
$INPUT ID X DV ${rest}
$DATA data.csv IGNORE=@
$PRED
Y = THETA(1) + ETA(1) + ETA(2) * X + EPS(1)
$THETA 1
$OMEGA 0.5 0.2
$SIGMA 0.3
${EVALUATE}
$TABLE ${table} NOAPPEND FILE=t`;
const points = (subjects, each) => ({
  "data.csv": csvOf(
    range(subjects * each).map((k) => ({
      ID: 1 + Math.floor(k / each),
      X: (k % each) / each,
      DV: 1 + Math.sin(k * k),
      L2: k >> 1,
    })),
  ),
});

describe("a table's items", () => {
  test("agree with a fit's records", async () => {
    for (const step of [EVALUATE, "$ESTIMATION METHOD=1 MAXEVAL=0"]) {
      const table = await tabled("PRED IPRED CIPREDI CIWRESI CWRES OBJI CL", { step });
      const { records, individuals } = fit({
        model: { nonmem: streamOf(step) },
        data: { text },
        options: { tables: true },
      });
      const wanted = [records.pred, records.ipred, records.ipred, records.iwres, records.cwres];
      expectNear([table.PRED, table.IPRED, table.CIPREDI, table.CIWRESI, table.CWRES], wanted, { absolute: 1e-4 });
      expectNear([table.OBJI[4], table.CL[4]], [individuals[1].ofv, individuals[1].parameters.CL], 1e-4);
    }
  });

  test("have Y's derivatives, also along an η without variance", async () => {
    const table = await tabled("TIME IPRED CL V G011 G021 H011 CPRED ETA1", { omega: "$OMEGA 0.1 0 FIX" });
    const decay = table.TIME.map((time, k) => (time * table.CL[k]) / table.V[k]);
    expectNear(
      table.G011,
      table.IPRED.map((f, k) => -f * decay[k]),
      { absolute: 1e-6 },
    );
    expectNear(
      table.G021,
      table.IPRED.map((f, k) => f * (decay[k] - 1)),
      { absolute: 1e-6 },
    );
    expectNear(table.H011, table.IPRED, 1e-9);
    expectNear(
      table.CPRED,
      table.IPRED.map((f, k) => f - table.G011[k] * table.ETA1[k]),
      1e-8,
    );
  });

  test("weight by a variance that interaction widens", async () => {
    const stream = linear("WRES NWRES").replace("+ EPS(1)", "+ EXP(ETA(1)) * EPS(1)");
    const table = tableOf((await nmfe(stream, { "data.csv": "ID,X,DV\n1,0,3" })).t);
    expectNear([table.NWRES, table.WRES], [2 / Math.sqrt(0.5 + 0.3), 2 / Math.sqrt(0.5 + 0.3 * (1 + 0.5))], 1e-4);
  });

  test("are the same by linearisation and by simulation, if the model is linear", async () => {
    const table = tableOf(
      (await nmfe(linear("EPRED WRES CWRES EWRES ECWRES NPDE NPD X DV ESAMPLE=3000"), points(3, 4))).t,
    );
    expectNear(table.CWRES, table.WRES, { absolute: 1e-3 });
    for (const name of ["EWRES", "ECWRES", "NPDE"]) expectNear(table[name], table.WRES, { absolute: 0.15 });
    expectNear(
      table.NPD,
      table.DV.map((y, k) => (y - 1) / Math.sqrt(0.8 + 0.2 * table.X[k] ** 2)),
      { absolute: 0.06 },
    );
    expectNear(mean(table.EPRED), 1, 0.05);
  });

  test("have residuals of one length under either root, with L2, and for a subject with many records", async () => {
    const squares = async (stream, data) => {
      const { WRES, OBJI } = tableOf((await nmfe(stream, data)).t);
      return { WRES, length: dot(WRES, WRES), ofv: OBJI[0] };
    };
    const [symmetric, cholesky] = await Promise.all(
      ["", "WRESCHOL"].map((it) => squares(linear(`WRES OBJI ${it}`), points(1, 5))),
    );
    expectNear(cholesky.length, symmetric.length, 1e-3);
    expect(Math.abs(cholesky.WRES[1] - symmetric.WRES[1])).toBeGreaterThan(0.01);
    // The OFV of a linear model is ln |V| + WRES′WRES, and V does not depend on θ.
    const shared = linear("WRES OBJI", "L2").replace("EPS(1)", "EPS(1) + X * EPS(2)").replace("0.3", "0.3 0.4");
    for (const [stream, data] of [
      [shared, points(1, 6)],
      [linear("WRES OBJI"), points(1, 301)],
    ]) {
      const [a, b] = await Promise.all([stream, stream.replace("$THETA 1", "$THETA 3")].map((it) => squares(it, data)));
      expectNear(b.length - a.length, b.ofv - a.ofv, 0.01);
    }
  });

  test("leave out a record whose Y is a likelihood, apart from its NPDE", async () => {
    const error =
      "Y = F + F * EPS(1)\nF_FLAG = 0\nIF (MDV == 0 .AND. DV < 0.5) THEN\nF_FLAG = 1\nY = PHI((0.5 - F) / (F * SQRT(SIGMA(1,1))))\nENDIF";
    const table = await tabled("CWRES NPDE ESAMPLE=50", { error, step: `${EVALUATE} LAPLACE` });
    const below = observed(table, table.DV).map((y) => y < 0.5);
    expect(below).toContain(true);
    expect(observed(table, table.CWRES).map((it) => it === 0)).toEqual(below);
    expect(sum(observed(table, table.NPDE).filter((_, k) => below[k]))).toBeLessThan(0);
  });

  test("keep what the pass at η = 0 has set, and are 0 where no line sets them", async () => {
    const error =
      "IF (COMACT == 1) TYPICAL = F\nIF (TIME > 10) LATE = 1\nIF (ICALL == 4) THEN\nCALL RANDOM(2, R)\nDRAWN = R\nENDIF\nY = F + F * EPS(1)";
    const table = await tabled("PRED TYPICAL LATE DRAWN", { error });
    expect(table.TYPICAL).toEqual(table.PRED);
    expect([table.LATE.slice(0, 4), table.DRAWN.slice(0, 2)]).toEqual([
      [0, 0, 0, 1],
      [0, 0],
    ]);
  });

  test("have η under FO only with POSTHOC", async () => {
    const [plain, posthoc] = await Promise.all(
      ["", "POSTHOC"].map((it) => tabled("ETA1", { step: `$ESTIMATION MAXEVAL=0 ${it}` })),
    );
    expect([plain.ETA1.some(Boolean), posthoc.ETA1.every(Boolean)]).toEqual([false, true]);
  });
});

describe("a table's layout", () => {
  test("follows its options", async () => {
    const files = await nmfe(
      streamOf(`${EVALUATE}
$TABLE id PRED CONC=DV ETA(2) FIRSTONLY FILE=a
$TABLE ID TIME LASTONLY NOAPPEND NOTITLE FORMAT=,F6.1 IDFORMAT=I3 FILE=b
$TABLE TIME BY SEX EXCLUDE_BY AMT NOAPP NOHEADER IDFORMAT=I FILE=c
$TABLE ID DV FIRSTLASTONLY OMITTED FILE=d
$TABLE ID DV FORMAT=c1PE9.2 FILE=e`),
    );
    const lines = (name) => files[name].split("\n");
    expect(lines("a").slice(0, 2)).toEqual([
      "TABLE NO.  1",
      " ID          CONC        ETA2        DV          PRED        RES         WRES",
    ]);
    expect(lines("a")[2]).toMatch(
      /^ {2}1\.0000E\+00 {2}0\.0000E\+00 [ -]\d\.\d{4}E-0\d {2}0\.0000E\+00 {2}2\.5000E\+00/,
    );
    expect(lines("a")).toHaveLength(2 + 12 + 1);
    expect(lines("b").slice(0, 2)).toEqual([" ID    ,TIME", "   1,  18.0"]);
    const sorted = lines("c").slice(0, -1);
    expect([sorted.length, sorted[0], sorted[35]]).toEqual([36, "    0.0,   1.0", "    1.0,  18.0"]);
    expect(files.d).toBeUndefined();
    expect(lines("e").slice(0, 3)).toEqual([
      "TABLE NO.  5",
      "ID,DV,PRED,RES,WRES",
      "1,0.00E+00,2.50E+00,0.00E+00,0.00E+00",
    ]);
  });

  test("repeats its labels every 900 rows, unless ONEHEADER", async () => {
    const { t, u } = await nmfe(`${linear("X")}\n$TABLE X NOAPPEND ONEHEADER FILE=u`, points(451, 2));
    const labelled = (file) => file.split("\n").flatMap((line, k) => (line === " X" ? [k] : []));
    expect([labelled(t), labelled(u)]).toEqual([[1, 902], [1]]);
    expect(tableOf(t).X).toEqual(tableOf(u).X);
  });

  test("has Fortran's formats", () => {
    const cells = (value) => ["1PE11.4", "E11.4", "F8.2", "1PG12.4", "I4"].map((it) => formatted(value, readField(it)));
    expect(cells(-12.345)).toEqual(["-1.2345E+01", "-0.1235E+02", "  -12.35", "  -12.35    ", " -12"]);
    expect(cells(1e-120).slice(0, 4)).toEqual(["1.0000E-120", "0.1000E-119", "    0.00", " 1.0000E-120"]);
    const descriptors = readDescriptors("(F4.0,2X,300(',',1PE9.2))");
    expect(describedLine([7, 0.5, -2], descriptors)).toBe("   7  , 5.00E-01,-2.00E+00");
  });
});
