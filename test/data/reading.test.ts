import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { TextSheet } from "../../src/data/sheet.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { bolusModel, bolusRows, csvOf, effect, example, fit, ofvAt, predict, refusal } from "../support.ts";

const rows = bolusRows(6);
const clean = csvOf(rows, ["ID", "TIME", "AMT", "DV", "WT"]);
const model = { ...bolusModel, equations: "CL = CL * WT / 70" };
const stream = (input = "ID TIME AMT DV WT", data = "IGNORE=@", code = "") => ({
  nonmem: `$PROBLEM\n$INPUT ${input}\n$DATA any.csv ${data}\n$SUBROUTINES ADVAN1 TRANS2\n$PK ${code}
CL = THETA(1)*EXP(ETA(1))*WT/70\nV = THETA(2)*EXP(ETA(2))\nS1 = V\n$ERROR Y = F + F*EPS(1)
$THETA 4 40\n$OMEGA 0.08 0.05\n$SIGMA 0.0225\n$EST METHOD=1 INTER`,
});
const expected = ofvAt(model, { rows });
const eachLine = (text, change) => text.split("\n").map(change).join("\n");

describe.each([
  ["a JSON model", model],
  ["a control stream", stream()],
])("a file as people save it, under %s", (_, own) => {
  it.each([
    ["as it is", (text) => text],
    ["with a byte-order mark and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`],
    ["with CR alone and a final Ctrl-Z", (text) => `${text.replaceAll("\n", "\r")}\r\x1a`],
    ["with units in the header", (text) => text.replace("TIME,AMT,DV,WT", "Time (h),AMT [mg],DV (mg/L),WT(kg)")],
    ["with its header repeated", (text) => text.replace("\n3,0,", "\nID,TIME,AMT,DV,WT\n3,0,")],
    ["with -99 for no dose", (text) => text.replace(/^(\d+,\d+),\.,/gm, "$1,-99,")],
    [
      "with a long note at its end",
      (text) => `${eachLine(text, (line, k) => `${line},${k ? "" : "NOTE"}`)}${"so ".repeat(3000)}`,
    ],
    ["with a row of units", (text) => text.replace("\n", "\n,h,mg,mg/L,-\n")],
    ["in lower case", (text) => text.toLowerCase()],
    ["with tabs", (text) => text.replaceAll(",", "\t")],
    ["with semicolons and decimal commas", (text) => text.replaceAll(",", ";").replace(/(\d)\.(\d)/g, "$1,$2")],
    [
      "in aligned columns",
      (text) =>
        eachLine(text, (line) =>
          line
            .split(",")
            .map((cell) => cell.padStart(24))
            .join(""),
        ),
    ],
    ["with spaces after commas", (text) => text.replaceAll(",", ", ")],
    ["quoted", (text) => text.replace(/[^,\n]+/g, '"$&"')],
    ["under a title", (text) => `Study 12; sorted by ID, then time\n2027-01-02\n\n${text}`],
    ["with empty rows", (text) => `${text.replaceAll("\n", "\n\n")}\n,,,,\n,,,,\n`],
    ["with a comment sign before the header", (text) => `#${text}`],
    ["with NA and empty cells", (text) => text.replace(",.,", ",NA,").replaceAll(",.,", ",,")],
    ["with a column of text", (text) => eachLine(text, (line, k) => `${line},${k ? '"ill, but\nstable"' : "NOTE"}`)],
  ])("gives the same result %s", (_, change) => expect(ofvAt(own, { text: change(clean) })).toBeCloseTo(expected, 10));

  it("takes a mapping of other names, wherever those columns stand", () => {
    const renamed = rows.map(({ ID, DV, ...rest }) => ({ ...rest, Subject: ID, "Conc (mg/L)": DV, DV: 7 }));
    const columns = { ID: "subject", DV: "Conc (mg/L)" };
    const text = `Study 1\n${csvOf(renamed, ["DV", "TIME", "AMT", "Subject", "WT", "Conc (mg/L)"])}`;
    for (const data of [{ text }, { rows: renamed }])
      expect(ofvAt(own, { ...data, columns })).toBeCloseTo(expected, 10);
    expect(refusal(() => ofvAt(own, { text, columns: { ...columns, WT: "Weight" } })).pointer).toBe("/data/columns/WT");
  });

  it.each([
    ["text in a covariate", (text) => text.replace(/(\n1,6,.*,).*/, "$1heavy"), { row: 4, column: "WT" }],
    ["text in DV", (text) => text.replace(/\n1,6,\.,[^,]+/, "\n1,6,.,BLQ"), { row: 4, column: "DV" }],
    ["a row of totals", (text) => `${text}\n(Total),150,600,,1700`, { row: 26, column: "ID" }],
    ["time running back", (text) => text.replace("\n2,6,", "\n2,0.5,"), { row: 8, column: "TIME" }],
    ["a negative dose", (text) => text.replace("2,0,100", "2,0,-100"), { row: 6, column: "AMT" }],
    [
      "two decimal marks",
      (text) => text.replaceAll(",", ";").replace("2;0;100", "2;0;1,000"),
      { column: expect.any(String) },
    ],
    ["an open quotation mark", (text) => text.replace("\n2,6,", '\n2,"6,'), { row: 8 }],
  ])("locates %s", (_, change, where) => {
    expect(refusal(() => ofvAt(own, { text: change(clean) }))).toMatchObject({
      code: "invalid-data",
      pointer: "/data",
      ...where,
    });
  });
});

describe("under a JSON model", () => {
  it("a covariate may stand in a subject's first row alone", () => {
    expect(ofvAt(model, { rows: rows.map((row) => (row.TIME ? { ...row, WT: null } : row)) })).toBe(expected);
  });

  it("a missing covariate is never 0", () => {
    const lacking = rows.map((row) => (row.ID === 2 ? { ...row, WT: -99 } : row));
    expect(refusal(() => ofvAt(model, { rows: lacking }))).toMatchObject({ row: 5, column: "WT" });
    const scaled = { ...bolusModel, effects: [effect("CL", "WT", "power", { centre: 70, initial: 1 })] };
    const atCentre = rows.map((row) => (row.ID === 2 ? { ...row, WT: 70 } : row));
    expect(ofvAt(scaled, { rows: lacking })).toBe(ofvAt(scaled, { rows: atCentre }));
  });

  it("an observation needs its DV, unless MDV excuses it", () => {
    expect(refusal(() => ofvAt(model, { rows: rows.with(1, { ...rows[1], DV: null }) }))).toMatchObject({
      row: 2,
      column: "DV",
    });
    expect(ofvAt(model, { rows: rows.with(1, { ...rows[1], DV: null, MDV: 1 }) })).toBeCloseTo(
      ofvAt(model, { rows: rows.toSpliced(1, 1) }),
      10,
    );
  });

  it("an ID that returns, or a row with too many cells, is refused", () => {
    expect(refusal(() => ofvAt(model, { rows: [...rows, rows[3]] }))).toMatchObject({ row: 25, column: "ID" });
    expect(refusal(() => ofvAt(model, { text: clean.replace("\n1,6,", "\n1,6,5,") }))).toMatchObject({ row: 4 });
  });

  it("-99 is no observation", () => {
    expect(refusal(() => ofvAt(model, { rows: rows.with(1, { ...rows[1], DV: -99 }) }))).toMatchObject({
      row: 2,
      column: "DV",
    });
  });

  it("IDs may be text", () =>
    expect(ofvAt(model, { rows: rows.map((row) => ({ ...row, ID: `A-${row.ID}` })) })).toBe(expected));
});

describe("under a control stream", () => {
  const same = (own, text) => expect(ofvAt(own, { text })).toBeCloseTo(expected, 10);
  const flagged = eachLine(clean, (line, k) => (k ? `.,${line}` : `C,${line}`));

  it("columns bind by position, with synonyms on either side", () => {
    same(stream("ID TIME DOSE=AMT DV=CONC WT"), clean.replace("ID,TIME,AMT,DV,WT", "A,B,C,WT,DV"));
  });

  it("a reserved name can be dropped", () =>
    same(stream("EVID=DROP ID TIME AMT DV WT"), flagged.replaceAll("\n.,", "\n7,")));

  it("IGNORE=C looks at the first character only", () => {
    same(stream("C ID TIME AMT DV WT", "IGNORE=C"), `${flagged.replaceAll("\n.,", "\n,")}\nC,6,30,.,9,70`);
  });

  it.each([
    "IGNORE=(TIME.GT.20)",
    "IGNORE(C='X', DV.EQ.BLQ)",
    "IGNORE=(DV==BLQ)",
    "ACCEPT=(TIME<=18)",
    "IGNORE=(TIME.EQN.30.0)",
  ])("%s acts before cells are parsed", (filter) =>
    same(stream("C ID TIME AMT DV WT", `IGNORE=@ ${filter}`), `${flagged}\n.,6,30,.,BLQ,70`),
  );

  it("a dot is 0, and CALLFL=1 reads the first record only", () => {
    const text = csvOf(
      rows.map((row) => (row.TIME ? { ...row, WT: null } : row)),
      ["ID", "TIME", "AMT", "DV", "WT"],
    );
    same(stream(undefined, undefined, "CALLFL=1"), text);
    expect(
      predict({ model: stream(), data: { text } })
        .slice(0, 4)
        .map((value) => value.toFixed(6)),
    ).toEqual(Array(4).fill("2.500000"));
  });

  it.each([
    ["DATE=DROP", "12/31/99", "1/1/00"],
    ["DAT1=DROP", "28.02.2023", "01.03.2023"],
    ["DAT2", "2024-02-29", "2024-03-01"],
    ["DATE=DROP", "3", "4"],
  ])("%s from %s to %s and clock times become hours", (item, first, second) => {
    const clock = { 0: "20:30", 1: "21:30:00", 6: "2.5", 18: "14:30" };
    const dated = rows.map((row) => ({ ...row, DAY: row.TIME < 6 ? first : second, TIME: clock[row.TIME] }));
    const [own, text] = [stream(`ID ${item} TIME AMT DV WT`), csvOf(dated, ["ID", "DAY", "TIME", "AMT", "DV", "WT"])];
    same(own, text);
    expect(refusal(() => ofvAt(own, { text: text.replace(`,${second},`, ",30/30/30,") }))).toMatchObject({ row: 4 });
  });

  it("a note below the records is no subject", () => {
    expect(refusal(() => ofvAt(stream(), { text: `${clean}\n* checked` }))).toMatchObject({ row: 26 });
  });

  it("a header further down takes no record away", () => {
    same(stream(), clean.replace(/.*\n/, "").replace("\n3,0,", "\nID,TIME,AMT,DV,WT\n3,0,"));
  });

  it("NA is not 0", () => {
    expect(refusal(() => ofvAt(stream(), { text: clean.replace(/\n1,6,\.,[^,]+/, "\n1,6,.,NA") }))).toMatchObject({
      row: 4,
      column: "DV",
    });
  });

  it("a header in another order than $INPUT draws a warning", () => {
    const { warnings } = fit({
      model: stream(),
      data: { text: clean.replace("DV,WT", "WT,DV") },
      options: { estimate: false },
    });
    expect(warnings).toEqual([expect.stringMatching(/DV, WT in other places/)]);
  });

  it("a refusal of columns in another order than $INPUT names that cause", () => {
    const text = csvOf(rows, ["ID", "DV", "AMT", "TIME", "WT"]);
    expect(refusal(() => ofvAt(stream(), { text })).message).toMatch(/TIME, DV in other places.*Time runs back/);
    const swapped = csvOf(rows, ["ID", "TIME", "DV", "AMT", "WT"]);
    expect(refusal(() => ofvAt(stream(), { text: swapped })).message).toMatch(
      /^The header has AMT, DV in other places.* variance is 0/,
    );
    const withCmt = csvOf(
      rows.map((row) => ({ ...row, CMT: 1, DV: 5 })),
      ["ID", "TIME", "AMT", "CMT", "WT", "DV"],
    );
    expect(refusal(() => ofvAt(stream("ID TIME AMT DV WT CMT"), { text: withCmt })).message).toMatch(
      /DV, CMT in other places.*CMT is 5/,
    );
  });

  it("rows bind by name", () => expect(ofvAt(stream(), { rows })).toBeCloseTo(expected, 10));

  it("an ID that returns is a new subject, with a warning", () => {
    const result = fit({
      model: { nonmem: example("oral.mod") },
      data: { text: example("oral.csv").replaceAll("\n60,", "\n1,") },
      options: { estimate: false },
    });
    expect(result.subjects).toBe(60);
    expect(result.warnings[0]).toMatch(/ID 1 returns/);
  });
});

describe("a column of text", () => {
  const coded = bolusRows(12);
  const labelled = coded.map((row, k) => ({ ...row, SEX: row.TIME > 6 ? "" : row.SEX ? (k % 2 ? "m" : "M") : "F" }));
  const bySex = (model, rows, own) =>
    fit({ model, data: { rows }, effects: [effect("CL", "SEX", "categorical", own)] });

  it.each([
    ["a JSON model", bolusModel],
    ["a control stream", stream("ID TIME AMT DV WT SEX")],
  ])("is a categorical covariate under %s, and keeps its labels", (_, own) => {
    const result = bySex(own, labelled, { centre: "m" });
    expect(result.ofv).toBe(bySex(own, coded, { centre: 1 }).ofv);
    expect([result.theta[2].name, result.relations[0].labels.join().toUpperCase()]).toEqual(["CL-SEX=F", "F,M"]);
  });

  it("is compared with its labels in code", () => {
    const halved = (test) => ({ ...bolusModel, equations: `IF (${test}) CL = CL / 2` });
    const ofv = ofvAt(halved("SEX == 0"), { rows: coded });
    expect(ofvAt(halved('SEX == "f"'), { rows: labelled })).toBe(ofv);
    expect(ofvAt(halved("SEX == 1"), { rows: labelled, categories: { SEX: ["M", "F"] } })).toBe(ofv);
    const { warnings } = fit({ model: halved("SEX == 'W'"), data: { rows: labelled }, options: { estimate: false } });
    expect(warnings[0]).toMatch(/SEX is never "W"/);
  });

  it("is never taken for numbers", () => {
    const data = { rows: labelled };
    expect(refusal(() => ofvAt({ ...bolusModel, equations: "CL = CL * SEX" }, data))).toMatchObject({
      row: 1,
      column: "SEX",
    });
    expect(refusal(() => fit({ model: bolusModel, data, effects: [effect("CL", "SEX", "linear")] }))).toMatchObject({
      column: "SEX",
    });
  });

  it("takes an effect that was fitted to data with other labels", () => {
    const effects = [effect("V", "SEX", "categorical", { centre: "F", levels: ["M"], initial: 1 })];
    const patient = (SEX) =>
      predict({ model: bolusModel, effects, data: { rows: [{ ID: 1, TIME: 0, AMT: 80, SEX }] } })[0];
    expect([patient("F"), patient("M")]).toEqual([2, 1]);
    expect(refusal(() => patient("X")).message).toMatch(/SEX is X/);
  });
});

describe("dates and clock times", () => {
  const timesOf = (own, ...cells) => [
    ...readAnalysis(ModelInput.parse(own), {
      text: `ID,DATE,TIME,AMT,DV,WT\n${cells.map((it) => `1,${it},0,1,70`).join("\n")}`,
    }).dataset.events.time,
  ];
  const dated = (options = "") => stream("ID DATE=DROP TIME AMT DV WT", `IGNORE=@ ${options}`);

  it("have two decimals under a control stream, as NM-TRAN writes them", () => {
    const cells = ["10-1-86,9:15", "10-1-86,14:40", "10-2-86,8:30"];
    expect(timesOf(dated(), ...cells)).toEqual([0, 5.42, 23.25]);
    expect(timesOf(dated("TRANSLATE=(TIME/24/4)"), ...cells)).toEqual([0, 0.2257, 0.9688]);
  });

  it.each([
    ["2024-02-29,11:00 PM", "2024-03-01,12:30 AM"],
    ["29FEB2024,23:00", "01-Mar-2024,0:30"],
    [",2024-02-29T23:00:00", ",2024-03-01 00:30"],
  ])("may be written %s", (...cells) => {
    for (const own of [bolusModel, dated()]) expect(timesOf(own, ...cells)).toEqual([0, 1.5]);
  });

  it("are not guessed under a JSON model", () => {
    expect(timesOf(bolusModel, "29/2/2024,23:00", "1/3/2024,0:30")).toEqual([0, 1.5]);
    expect(refusal(() => timesOf(bolusModel, "1/2/2024,8:00", "2/2/2024,8:00"))).toMatchObject({
      row: 2,
      column: "DATE",
    });
  });
});

describe("the reader", () => {
  it("gives every digit of a number", () => {
    const cell = fc.stringMatching(/^-?\d{0,12}\.\d{1,12}$/);
    const property = fc.property(cell, (text) => new TextSheet(`1,1, ${text} `).plain(0, 2, 46) === Number(text));
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  it("selects subjects as if their rows had been read", () => {
    const read = (own) => readAnalysis(ModelInput.parse(model), { rows: own }).dataset;
    const sparse = rows.map((row) => (row.TIME ? { ...row, WT: null } : row));
    const direct = read(
      [4, 1, 4].flatMap((subject, ID) => sparse.slice(4 * subject, 4 * subject + 4).map((row) => ({ ...row, ID }))),
    );
    const parts = (dataset) => [
      dataset.starts,
      dataset.events,
      dataset.dv,
      dataset.values({ name: "WT", covariate: true, at: "baseline" }),
    ];
    expect(parts(read(sparse).select([4, 1, 4]))).toEqual(parts(direct));
  });
});
