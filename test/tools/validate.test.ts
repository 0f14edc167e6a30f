import { describe, expect, it } from "vitest";
import { changed, oralData, oralStream, validated } from "../model/support.ts";
import { bolusModel, effect } from "../support.ts";

const places = ({ problems }) =>
  problems.map(({ pointer, line, row, column }) => [pointer, line ?? row, column].filter(Boolean).join(" "));
const text = `Study 7
ID,TIME,AMT,DV,MDV,WT (kg),SEX,NOTE
1,0,100,.,1,70,F,first
1,1,.,2.5,0,.,F,2
# haemolysed
1,2,.,9,1,.,F,
2,0,100,.,1,80,M,
2,1,.,2,0,82,M,
3,0,100,.,1,NA,f,`;

describe("validation", () => {
  it("counts and describes data without a model", () => {
    const result = validated({ data: { text } });
    expect(result).toMatchObject({ valid: true, model: null });
    expect(result.data).toMatchObject({
      subjects: 3,
      subjectsWithoutObservations: 1,
      records: 6,
      doses: 3,
      observations: 2,
      excludedRows: 2,
      units: { WT: "kg" },
    });
    expect(result.data.exclusions).toEqual([
      { reason: "Comment", count: 1, rows: [5] },
      { reason: "MDV=1", count: 1, rows: [6] },
    ]);
    expect(result.data.covariates).toMatchObject([
      { name: "WT", missing: 1, timeVarying: true, median: 75.5 },
      {
        name: "SEX",
        kind: "categorical",
        levels: [
          { label: "F", subjects: 2 },
          { label: "M", subjects: 1 },
        ],
      },
    ]);
  });

  it("reports every problem of the model, the data and the effects at once", () => {
    const faulty = text.replace("2.5", "BLQ").replace("2,0,100", "2,0,-5").replace("2,1,.,2,", "2,-1,.,.,");
    const model = { ...bolusModel, equations: "CL = CL * HEIGHT\nV = V * AGE" };
    const effects = [effect("KA", "WT", "power"), effect("CL", "BMI", "linear"), effect("V", "SEX", "categorical")];
    expect(places(validated({ model, data: { text: faulty }, effects }))).toEqual([
      "/effects/0/parameter",
      "/effects/1",
      "/model/equations 1",
      "/model/equations 2",
      "/data 4 DV",
      "/data 7 AMT",
      "/data 8 TIME",
      "/data 8 DV",
    ]);
  });

  it("reports each faulty record of a control stream, and still reads its data", () => {
    const nonmem = oralStream
      .replace("(0, 3)", "(4, 3)")
      .replace("S2 = V", "S2 = (V")
      .replace("$COVARIANCE", "$AES")
      .replace("IGNORE=@", "IGNORE=@ IGNORE=(ID.EQ.2)");
    const result = validated({ model: { nonmem }, data: oralData });
    expect(places(result)).toEqual(["/model/nonmem 11", "/model/nonmem 15", "/model/nonmem 20"]);
    expect(result.data).toMatchObject({ subjects: 5, exclusions: [{ reason: "IGNORE=(ID.EQ.2)", count: 6 }] });
  });

  it("finds each record that has no likelihood", () => {
    const lagged = changed("S2 = V", "S2 = V\nALAG1 = 1");
    expect(validated({ model: lagged, data: oralData }).problems.map(({ row }) => row)).toEqual([3, 9, 15, 21, 27, 33]);
  });

  it("lists some of many problems and counts all", () => {
    const rows = Array.from({ length: 500 }, (_, k) => ({ ID: k, TIME: 1, DV: "x" }));
    const { problems, problemCount } = validated({ data: { rows } });
    expect([problems.length, problemCount]).toEqual([20, 500]);
  });

  it("gives the header of a file that needs a mapping, and what an effect can act on", () => {
    const result = validated({ model: { nonmem: oralStream } });
    expect(result.model.parameters).toEqual(["KA", "CL", "V"].map((name) => ({ name, eta: true })));
    expect(validated({ data: { text: "Title\nSubject,Hours,Conc\n1,0,2" } })).toMatchObject({
      valid: false,
      header: ["Subject", "Hours", "Conc"],
    });
  });
});

it("lists a fault in the code of a stream that chooses among compartments", () => {
  const nonmem = oralStream.replace(/^\$ERROR.*/m, "$&\nBOTH = A(1) + NOSUCH(A(2))");
  expect(validated({ model: { nonmem }, data: oralData }).problems).toMatchObject([
    { detail: expect.stringMatching(/NOSUCH/) },
  ]);
});
