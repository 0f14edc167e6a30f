import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { changed, exported, oralData, reimportedOfv } from "../model/support.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit, ofvAt, predict } from "../support.ts";

const rows = bolusRows(12).map((row) => ({
  ...row,
  ID: `S-${row.ID}`,
  SEX: row.SEX ? "F" : "M",
  WT: row.ID === 2 ? null : row.WT,
  AGE: row.TIME ? null : row.AGE,
}));
const data = { rows };

describe("an export", () => {
  it("of a fit with every form of effect has the fit's OFV", () => {
    const model = { ...bolusModel, effects: [effect("V", "WT", "power", { initial: 1, fixed: true })] };
    const effects = [
      effect("CL", "WT", "hockey-stick"),
      effect("CL", "SEX", "categorical"),
      effect("CL", "AGE", "custom", { code: "PARCOV = 1\nIF (.NOT.MISSING(COV)) PARCOV = (COV / MEDIAN)**THETA(1)" }),
      effect("V", "RACE", "categorical"),
      effect("V", "AGE", "exponential"),
    ];
    const result = fit({ model, data, effects, options: { covariance: "none" } });
    expect(reimportedOfv({ model, data, fit: result })).toBeCloseTo(result.ofv, 6);
    const { nonmem, equations } = exported({ model, data, fit: result });
    expect(nonmem).toContain("; SEX: 0 = F, 1 = M");
    expect(equations).toContain(`(WT / ${Number(result.relations[0].centre.toPrecision(8))})^θ[V-WT]`);
  });

  it("of a search's final model has its OFV", () => {
    const effects = [effect("CL", "WT", "power"), effect("V", "WT", "power"), effect("CL", "SEX", "categorical")];
    const { final } = analyse({ kind: "scm", model: bolusModel, data, effects, rules: { direction: "forward" } });
    expect(final.relations.length).toBeGreaterThan(0);
    expect(reimportedOfv({ model: bolusModel, data, fit: final })).toBeCloseTo(final.ofv, 6);
  });

  it("brings the members of a block together, and keeps their covariance free", () => {
    const iiv = { variance: 0.1 };
    const parameters = {
      KA: { initial: 1, iiv },
      CL: { initial: 3, iiv: { variance: 0.2 } },
      V: { initial: 30, iiv },
      K: { initial: 2 },
    };
    const model = {
      compartments: 1,
      parameters,
      blocks: [{ parameters: ["KA", "V"] }],
      error: { additive: { sd: 0.4 } },
      prediction: "F * K / 2",
    };
    const { nonmem, data: text } = exported({ model, data: oralData });
    expect(ofvAt({ nonmem }, { text })).toBeCloseTo(ofvAt(model, oralData), 7);
    expect(fit({ model: { nonmem }, data: { text } }).estimates.omega[1][0]).not.toBe(0);
  });

  it("holds a column twice if the code and an effect read it differently", () => {
    const model = changed("TVV = THETA(3)", "TVV = THETA(3) + WT / 100");
    const blanked = { text: oralData.text.replace(/^(\d+,2,[^,]+,[^,]+),[^,]+/gm, "$1,.") };
    const effects = [effect("CL", "WT", "power", { initial: 0.7 })];
    const { ofv } = fit({ model, data: blanked, effects, options: { estimate: false } });
    expect(reimportedOfv({ model, data: blanked, effects })).toBeCloseTo(ofv, 9);
  });

  it("keeps the meaning of any code, in the forms that NM-TRAN takes", () => {
    const { code } = fc.letrec((tie) => {
      const small = { maxDepth: 3 };
      const pair = (part, ...operators) =>
        fc.tuple(tie(part), fc.constantFrom(...operators), tie(part)).map((it) => `(${it.join(" ")})`);
      return {
        value: fc.oneof(
          small,
          fc.constantFrom("CL", "X", "TIME", "2", "0.5"),
          pair("value", "+", "-", "*"),
          tie("value").map((it) => `(-${it})`),
          tie("test"),
        ),
        test: fc.oneof(
          small,
          fc.constantFrom("(TIME > 1)", "(X < 2)", "AMT"),
          pair("value", "<", ">=", "/="),
          pair("test", "&&", "||"),
          tie("test").map((it) => `(.NOT.${it})`),
        ),
        code: fc.oneof(
          small,
          tie("value").map((it) => `X = ${it}`),
          fc.tuple(tie("code"), tie("code")).map((it) => it.join("\n")),
          fc
            .tuple(tie("test"), tie("code"), tie("code"))
            .map(([test, yes, no]) => `IF (${test}) THEN\n${yes}\nELSE\n${no}\nENDIF`),
        ),
      };
    });
    const few = { rows: rows.slice(0, 4) };
    const property = fc.property(code, (text) => {
      const model = { ...bolusModel, error: { additive: { sd: 1 } }, prediction: `X = F\n${text}\nIPRED = X` };
      const { nonmem, data: file } = exported({ model, data: few });
      expectNear(predict({ model: { nonmem }, data: { text: file } }), predict({ model, data: few }), 1e-12);
      expect(nonmem).not.toMatch(/\.NOT\.|^ +IF.*\b(X|IPRED) =|^.{161}/m);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });
});
