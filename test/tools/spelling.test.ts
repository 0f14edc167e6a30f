// A model is rewritten at random without a change of meaning, and every tool must give the answers that it gave before.

import { describe, expect, it } from "vitest";
import { Purpose, Random } from "../../src/numerics/random.ts";
import { estimateSection } from "../../src/reports/estimates.ts";
import { analyse, bolusModel, bolusRows, effect, expectNear, fit } from "../support.ts";

const rows = bolusRows(24).map(({ ID, TIME, AMT = 0, DV, WT, AGE, SEX }) => {
  return { ID, TIME, AMT, DV: AMT ? 0 : Math.log(DV), WT, AGE, SEX };
});
const data = { rows };
const json = { ...bolusModel, error: { additive: { sd: 0.15 }, logTransformed: true } };

/** Ways to make P of θ (#) and η (@), with `?` for a name of the writer's own. `to` gives θ, and `scale` multiplies η. */
const PARAMETERS = [
  { code: "TV{P} = # | {P} = TV{P} * EXP(@)" },
  { code: "? = @ | {P} = # * EXP(?)" },
  { code: "TV{P} = # | MU_{n} = TV{P} | {P} = EXP(MU_{n} + @)", to: Math.log },
  { code: "MU_{n} = LOG(#) | ? = MU_{n} + @ | {P} = EXP(?) | TV{P} = EXP(MU_{n})" },
  { code: "{P} = 10**# * EXP(0.25 * @)", to: Math.log10, scale: 0.25 },
  { code: "IF (NEWIND.NE.2) TV{P} = # | {P} = TV{P} * EXP(@)" },
  { code: "IF (ID.LE.9) THEN | TV{P} = # | {P} = TV{P} * EXP(@) | ELSE | ? = LOG(#) | {P} = EXP(? + @) | ENDIF" },
  { code: "TV{P} = 1 / # | {P} = EXP(@) / TV{P}" },
];
const KINETICS = [
  { names: ["CL", "V"], advan: "ADVAN1 TRANS2", code: "" },
  { names: ["ELIM", "VOL"], advan: "ADVAN1", code: "K = ELIM / VOL" },
  { names: ["CLR", "VC"], advan: "ADVAN6 TOL=9 | $MODEL COMP=CENTRAL", code: "$DES | DADT(1) = -CLR * A(1) / VC" },
];
const PREDICTIONS = [
  "IPRED = LOG(F) | Y = IPRED + EPS(1)",
  "Y = LOG(A(1)) - LOG({V}) + EPS(1)",
  "C = 1000 * F | LC = -9 | IF (C.GT.0) LC = LOG(C) - LOG(1000) | Y = LC + EPS(1)",
  "Y = LOG(F * EXP(EPS(1)))",
];

/** The seed goes through the lists in turn, so that a few seeds meet every entry; the rest is drawn. */
function spelt(seed) {
  const random = new Random({ seed }, Purpose.effects).at(0);
  const { names, advan, code } = KINETICS[seed % KINETICS.length];
  const [thetas, etas, lines] = [0, 1, 2].map(() => (random.uniform() < 0.5 ? [0, 1] : [1, 0]));
  const parts = Object.values(json.parameters).map(({ initial, iiv }, k) => {
    const { code, to = Number, scale = 1 } = PARAMETERS[(seed + 3 * k) % PARAMETERS.length];
    const words = { "{P}": names[k], "{n}": etas[k] + 1, "#": `THETA(${thetas[k] + 1})`, "@": `ETA(${etas[k] + 1})` };
    return {
      code: code.replace(/\{.\}|[#@?]/g, (word) => words[word] ?? `X${k}`),
      theta: to === Number ? `(0, ${initial})` : to(initial),
      omega: iiv.variance / scale ** 2,
    };
  });
  const listed = (order, field, separator = " ") => order.map((k) => parts[k][field]).join(separator);
  const text = `$PROBLEM | $INPUT ID TIME AMT DV WT AGE SEX | $DATA d | $SUBROUTINES ${advan}
$PK | ${listed(lines, "code", "|")} | S1 = ${names[1]} | ${code}
$ERROR | ${PREDICTIONS[seed % PREDICTIONS.length].replace("{V}", names[1])}
$THETA ${listed(thetas, "theta")} | $OMEGA ${listed(etas, "omega")} | $SIGMA 0.0225 | $ESTIMATION METHOD=1 INTER`;
  return { model: { nonmem: text.replace(/ *\| */g, "\n") }, names, hasSameDraws: etas[0] === 0 };
}

function answersOf({ model, names }) {
  const [cl, v] = names;
  const effects = names.flatMap((name) => [effect(name, "WT", "power"), effect(name, "SEX", "categorical")]);
  const chosen = ({ relations }) => relations.map((it) => `${names.indexOf(it.parameter)} ${it.covariate}`).sort();
  const { final } = analyse({ kind: "scm", model, data, effects });
  const samba = analyse({ kind: "select", method: "samba", model, data, effects, fullModel: false });
  const frem = analyse({ kind: "frem", model, data, covariates: [{ name: "WT" }, { name: "SEX" }], draws: 400 });
  const fitted = { model, data, fit: final };
  const forest = analyse({ kind: "forest", ...fitted, draws: 20 });
  const regimens = [{ amount: 100, interval: 12 }];
  const [group] = analyse({ kind: "exposure", ...fitted, regimens, subjects: 20 }).groups;
  const [{ bins }] = analyse({ kind: "vpc", ...fitted, predictionCorrected: true, samples: 20 }).strata;
  const of = (list, name) => list.filter(({ parameter }) => parameter === name);
  const plotted = [cl, v, "AUC", "Cmax"].map((name) => forest.quantities.findIndex((it) => it.name === name));
  return {
    selected: [chosen(final), chosen(samba.final), forest.quantities.length],
    exact: {
      ofv: final.ofv,
      coefficients: names.map((name) => of(final.relations, name).map((it) => it.coefficients)),
      cv: names.map((name) => of(final.omega, name)[0].cv),
      forest: forest.rows.map(({ ratios }) => plotted.map((k) => ratios[k].ratio)),
      references: plotted.map((k) => forest.quantities[k].reference),
      observed: bins.map(({ percentiles }) => percentiles.map((it) => it.observed)),
    },
    frem: names.map((name) => of(frem.coefficients, name).map((it) => it.effects.map(({ ratio }) => ratio))),
    drawn: [group.auc.median, group.trough.median, bins.map(({ percentiles }) => Math.exp(percentiles[1].median))],
  };
}

describe("a model that is spelt otherwise", () => {
  const wanted = answersOf({ model: json, names: ["CL", "V"] });

  it("has effects to find", () => expect(wanted.selected[0]).toEqual(["0 SEX", "0 WT", "1 WT"]));

  it.each(PARAMETERS.map((_, seed) => seed))("gives the answers of the JSON model, with seed %i", (seed) => {
    const own = spelt(seed);
    const got = answersOf(own);
    expect(got.selected).toEqual(wanted.selected);
    for (const [name, values] of Object.entries(wanted.exact)) expectNear(got.exact[name], values, 2e-3);
    expectNear(got.frem, wanted.frem, 0.03);
    expectNear(got.drawn, wanted.drawn, own.hasSameDraws ? 2e-3 : 0.35);
  });
});

describe("a parameter that is not log-normal", () => {
  const parameters = { ...json.parameters, V: { initial: 40, iiv: { variance: 100, distribution: "normal" } } };
  const model = { ...json, parameters };

  it("has its own CV", () => {
    const { theta, omega } = fit({ model, data });
    expect(omega[1]).toMatchObject({ parameter: "V", distribution: "normal" });
    expectNear(omega[1].cv, (100 * Math.sqrt(omega[1].estimate)) / theta[1].estimate, 1e-6);
  });

  it("has frem's ratios of the forest plot, which computes the model", () => {
    const covariates = [{ name: "WT" }];
    const { effects } = analyse({ kind: "frem", model, data, covariates }).coefficients[1];
    const reference = rows.reduce((total, { WT }) => total + WT, 0) / rows.length;
    const asked = { parameters: ["V"], regimen: null, draws: 20, covariates: [{ name: "WT", reference }] };
    const forest = analyse({ kind: "forest", model, data, frem: covariates, ...asked });
    expectNear(
      effects.map(({ ratio }) => ratio),
      forest.rows.map(({ ratios }) => ratios[0].ratio),
      0.02,
    );
  });
});

it("judges a logarithm near 0 by the value that it stands for", () => {
  const { nonmem } = spelt(0).model;
  const model = { nonmem: nonmem.replace(/TVCL = (\S+)/, "TVCL = 3.2 * EXP($1)").replace("(0, 4)", "0.1") };
  const { theta, diagnostics } = fit({ model, data, options: { covariance: "sandwich" } });
  const { estimate, se, backTransformed } = theta.find(({ scale }) => scale === "log");
  expect(se / Math.abs(estimate)).toBeGreaterThan(0.5);
  expect(backTransformed).toBe(Math.exp(estimate));
  expect(diagnostics.flags.filter(({ kind }) => kind === "imprecise")).toEqual([]);
});

it("reports a logit transformed back, and an effect on it as an odds ratio", () => {
  const code = "S1 = V\nL = THETA(3) + ETA(3)\nF1 = 1 / (1 + EXP(-L))";
  const nonmem = spelt(0)
    .model.nonmem.replace("S1 = V", code)
    .replace("$SIGMA", "$THETA 0 FIX\n$OMEGA 0.1 FIX\n$SIGMA");
  const result = fit({ model: { nonmem }, data, effects: [effect("F1", "SEX", "categorical")] });
  const text = JSON.stringify(estimateSection(result, {}));
  for (const part of ['"logit⁻¹(THETA3)",0.5', "logit-normal η of F1", "odds ratio"]) expect(text).toContain(part);
});
