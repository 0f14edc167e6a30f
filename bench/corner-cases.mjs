// The requests of `corners.mjs`. Each takes `simulated`, which answers a request to simulate, and a size.
import { COVARIATES, MODELS, modelOf } from "./models.mjs";

const range = (count) => Array.from({ length: count }, (_, k) => k);
const samples = (times, rest = {}) => times.map((TIME) => ({ TIME, ...rest }));
const normal = (name) => ({ name, mean: 70, sd: 10 });
const NO_COVARIANCE = { covariance: "none" };

function inputsOf(simulated, kind, subjects, { covariates = [], effects = [], change = (model) => model } = {}) {
  const population = { arms: [{ records: kind.records }], covariates };
  const { rows } = simulated({ model: change(modelOf(kind, false)), population, subjects, effects });
  return { model: change(modelOf(kind, true)), data: { rows: rows.slice() } };
}

const fitOf = (kind) => (simulated, subjects) => ({
  kind: "fit",
  ...inputsOf(simulated, kind, subjects),
  options: NO_COVARIANCE,
});

const RATES = {
  K12: 1.2,
  K20: 0.15,
  K23: 0.4,
  K32: 0.2,
  K24: 0.1,
  K40: 0.25,
  K45: 0.3,
  K54: 0.12,
  K50: 0.05,
  K10: 0.1,
};
const TYPICAL = Object.entries({ ...RATES, S2: 30, S4: 20 });
/** A parent and its metabolite, each with a peripheral compartment. */
const GENERAL_LINEAR = `$PROBLEM
$INPUT ID TIME AMT SS II CMT DV
$DATA none IGNORE=@
$SUBROUTINES ADVAN5
$MODEL COMP=(DEPOT,DEFDOSE) COMP=(PARENT,DEFOBS) COMP=(TISSUE) COMP=(METAB) COMP=(STORE)
$PK
${TYPICAL.map(([name], k) => `${name} = THETA(${k + 1}) * EXP(ETA(${k + 1}))`).join("\n")}
$ERROR
Y = F + F * EPS(1)
$THETA ${TYPICAL.map(([, value]) => `(0, ${value})`).join(" ")}
$OMEGA ${TYPICAL.map(() => 0.08).join(" ")}
$SIGMA 0.02
$ESTIMATION METHOD=1 INTER MAXEVAL=0`;

function generalLinear(simulated, subjects) {
  const times = [0.5, 1, 2, 4, 8, 12, 24];
  const records = [
    { TIME: 0, AMT: 100, SS: 1, II: 24, CMT: 1 },
    ...times.flatMap((TIME) => [2, 4].map((CMT) => ({ TIME, AMT: 0, SS: 0, II: 0, CMT }))),
  ];
  const line = (ID, { TIME, AMT, SS, II, CMT }, DV = 1) => [ID, TIME, AMT, SS, II, CMT, DV];
  const design = range(subjects).flatMap((k) => records.map((record) => line(k + 1, record)));
  const model = { nonmem: GENERAL_LINEAR };
  const { dv } = simulated({ model, data: { text: design.join("\n") } });
  return { kind: "fit", model, data: { text: design.map((cells, k) => cells.with(-1, dv[k] ?? 0)).join("\n") } };
}

function occasions(simulated, count) {
  const records = range(count).flatMap((k) => [
    { TIME: 24 * k, AMT: 100, OCC: k + 1 },
    ...samples([24 * k + 1, 24 * k + 4, 24 * k + 12], { OCC: k + 1 }),
  ]);
  const change = (model) => {
    for (const name of ["CL", "KA"]) model.parameters[name].iov = { variance: 0.04 };
    return { ...model, occasions: { levels: range(count).map((k) => k + 1) } };
  };
  const inputs = inputsOf(simulated, { ...MODELS["steady state"], records }, 30, { change });
  return { kind: "fit", ...inputs, options: NO_COVARIANCE };
}

function incompleteFrem(simulated, count) {
  const names = range(count).map((k) => `C${k + 1}`);
  const { model, data } = inputsOf(simulated, MODELS["steady state"], 100, { covariates: names.map(normal) });
  for (const row of data.rows)
    for (const [k, name] of names.entries()) if ((row.ID + 7 * k) % 23 === 0) row[name] = -99;
  return { kind: "frem", model, data, covariates: names.map((name) => ({ name })) };
}

/** Every fourth candidate is a true effect. */
const selection = (method) => (simulated, count) => {
  const names = range(count / 2).map((k) => `C${k + 1}`);
  const effects = ["CL", "V"].flatMap((parameter) =>
    names.map((covariate) => ({ parameter, covariate, form: "power" })),
  );
  const truths = effects.filter((_, k) => k % 4 === 0).map((effect) => ({ ...effect, centre: 70, initial: 0.4 }));
  const inputs = inputsOf(simulated, MODELS["steady state"], 500, { covariates: names.map(normal), effects: truths });
  return { kind: "select", method, ...inputs, effects };
};

function profile(simulated, subjects) {
  const effects = [{ parameter: "CL", covariate: "WT", form: "power", centre: 70, initial: 0.75 }];
  const covariates = COVARIATES.map(normal);
  return { kind: "profile", ...inputsOf(simulated, MODELS["steady state"], subjects, { covariates, effects }) };
}

/** With the sizes at which each is run. */
export const CASES = {
  "general linear": [generalLinear, 1000],
  transit: [fitOf(MODELS.transit), 500],
  "transit, 1000 doses": [fitOf(MODELS["transit, 1000 doses"]), 500],
  occasions: [occasions, 4, 12],
  stiff: [fitOf(MODELS.stiff), 50],
  frem: [incompleteFrem, 10, 20],
  gam: [selection("gam"), 200],
  "closed form": [fitOf(MODELS["closed form"]), 50, 500],
  profile: [profile, 50],
};
