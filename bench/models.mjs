// The benchmark's models: one of each kind, with its design, its true values, and its equations for nlmixr2.
const samples = (times, rest = {}) => times.map((TIME) => ({ TIME, ...rest }));
const DAY = [0.25, 0.5, 1, 2, 4, 6, 9, 12, 24];
const ORAL = { KA: 1.2, CL: 4, V: 30 };
const TWO = { ...ORAL, Q: 6, V2: 70 };
const oral = "d/dt(depot) <- -KA * depot\nd/dt(central) <- KA * depot";
/** nlmixr2 has a linear model in closed form too, which is not always the quicker. */
const linear = (names, equations) => [`${names}\ncp <- linCmt()`, `${equations}\ncp <- central / V`];

/** `random` names the parameters that vary between subjects. */
export const MODELS = {
  "closed form": {
    structure: { compartments: 2 },
    values: TWO,
    random: ["KA", "CL", "V"],
    records: [{ TIME: 0, AMT: 100 }, ...samples(DAY)],
    peer: linear(
      "ka <- KA\ncl <- CL\nv <- V\nq <- Q\nvp <- V2",
      `${oral} - (CL + Q) / V * central + Q / V2 * tissue\nd/dt(tissue) <- Q / V * central - Q / V2 * tissue`,
    ),
  },
  "steady state": {
    structure: { compartments: 1 },
    values: ORAL,
    random: ["KA", "CL", "V"],
    records: [{ TIME: 0, AMT: 100, SS: 1, II: 12 }, ...samples([0.5, 1, 2, 5, 11])],
    peer: linear("ka <- KA\ncl <- CL\nv <- V", `${oral} - CL / V * central`),
  },
  "1000 doses": {
    structure: { compartments: 1 },
    values: ORAL,
    random: ["KA", "CL", "V"],
    records: [{ TIME: 0, AMT: 100, ADDL: 999, II: 12 }, ...samples([0.5, 1, 2, 5, 11].map((time) => 11_988 + time))],
  },
  "time-varying": {
    structure: { compartments: 1, equations: "CL = CL * FLOW**POWER" },
    values: { CL: 4, V: 30, POWER: 0.7 },
    random: ["CL", "V"],
    records: [0, 1, 2, 3].flatMap((day) =>
      [{ TIME: 24 * day, AMT: 100, RATE: 50 }, ...samples([24 * day + 3, 24 * day + 15])].map((it) => ({
        ...it,
        FLOW: 0.6 + 0.3 * day,
      })),
    ),
    peer: linear("cl <- CL * FLOW^POWER\nv <- V", "d/dt(central) <- -CL * FLOW^POWER / V * central"),
  },
  "many η": {
    structure: { compartments: 3, blocks: [{ parameters: ["CL", "V", "Q", "V2", "Q3", "V3"] }] },
    values: { CL: 4, V: 10, Q: 12, V2: 25, Q3: 2, V3: 90 },
    random: ["CL", "V", "Q", "V2", "Q3", "V3"],
    records: [{ TIME: 0, AMT: 400 }, ...samples([0.1, ...DAY, 48, 96, 168])],
  },
  Laplace: {
    structure: { compartments: 1, belowLimit: { limit: 0.2 } },
    values: ORAL,
    random: ["KA", "CL", "V"],
    records: [{ TIME: 0, AMT: 100 }, ...samples([...DAY, 36])],
  },
  transit: {
    structure: { compartments: 1, absorption: "transit" },
    values: { MTT: 1.5, CL: 4, V: 30 },
    random: ["MTT", "CL", "V"],
    records: [{ TIME: 0, AMT: 100 }, ...samples(DAY)],
    peer: `k <- 4 / MTT\nd/dt(depot) <- -k * depot\nd/dt(t1) <- k * (depot - t1)\nd/dt(t2) <- k * (t1 - t2)
d/dt(t3) <- k * (t2 - t3)\nd/dt(central) <- k * t3 - CL / V * central\ncp <- central / V`,
  },
  "transit, 1000 doses": {
    structure: { compartments: 1, absorption: "transit" },
    values: { MTT: 1.5, CL: 4, V: 30 },
    random: ["MTT", "CL", "V"],
    records: [{ TIME: 0, AMT: 100, ADDL: 999, II: 12 }, ...samples(DAY.map((time) => 11_988 + time))],
  },
  ODE: {
    structure: { compartments: 1, elimination: "michaelis-menten" },
    values: { KA: 1.2, VMAX: 25, KM: 4, V: 30 },
    random: ["KA", "VMAX", "V"],
    records: [{ TIME: 0, AMT: 300 }, ...samples([...DAY, 36])],
    peer: `cp <- central / V\n${oral} - VMAX * cp / (KM + cp)`,
  },
  "ODE, steady state": {
    structure: { compartments: 1, elimination: "mixed" },
    values: { KA: 1.2, CL: 2, VMAX: 10, KM: 2, V: 30 },
    fixed: ["KM"],
    random: ["KA", "CL", "V"],
    records: [{ TIME: 0, AMT: 200, SS: 1, II: 12 }, ...samples([...DAY, 36])],
    peer: `cp <- central / V\n${oral} - (CL + VMAX / (KM + cp)) * cp`,
  },
  stiff: {
    structure: {
      compartments: 0,
      odeEquations: "BINDING = 100 * (DRUG * TARGET - KD * COMPLEX)",
      odes: [
        { name: "DRUG", derivative: "-K * DRUG - BINDING" },
        { name: "TARGET", derivative: "0.2 * (BASE - TARGET) - BINDING", initial: "BASE" },
        { name: "COMPLEX", derivative: "BINDING - 0.5 * COMPLEX" },
      ],
      prediction: "(DRUG + COMPLEX) / V",
    },
    values: { K: 0.03, BASE: 8, V: 10, KD: 1 },
    fixed: ["KD"],
    random: ["K", "BASE", "V"],
    records: [{ TIME: 0, AMT: 100 }, ...samples([1, 4, 8, 16, 24, 32, 40, 48, 60])],
    peer: `b <- 100 * (drug * target - KD * complex)\nd/dt(drug) <- -K * drug - b\nd/dt(target) <- 0.2 * (BASE - target) - b
d/dt(complex) <- b - 0.5 * complex\ntarget(0) <- BASE\ncp <- (drug + complex) / V`,
  },
};

/** The true model; or with `isStart`, one whose values are 40% off, up and down in turn. */
export function modelOf({ structure, values, random, fixed = [] }, isStart) {
  const parameters = Object.entries(values).map(([name, value], k) => [
    name,
    {
      initial: isStart && !fixed.includes(name) ? value * 1.4 ** (k % 2 ? -1 : 1) : value,
      fixed: fixed.includes(name),
      ...(random.includes(name) && { iiv: { variance: isStart ? 0.15 : 0.08 } }),
    },
  ]);
  const error = { proportional: { sd: isStart ? 0.2 : 0.12 }, additive: { sd: isStart ? 0.05 : 0.03 } };
  return { ...structure, parameters: Object.fromEntries(parameters), error };
}

export const COVARIATES = ["WT", "AGE", "CRCL", "ALB", "HT"];

/** A simulated data set, as CSV. Weight acts on the first parameter that varies. */
export async function dataOf({ call }, kind, subjects, withEffect = false) {
  const covariates = COVARIATES.map((name) => ({ name, mean: 70, sd: 10 }));
  const effects = withEffect ? [{ parameter: "CL", covariate: "WT", form: "power", centre: 70, initial: 0.75 }] : [];
  const population = { arms: [{ records: kind.records }], covariates };
  const { rows } = await call("/v1/simulate", { model: modelOf(kind, false), population, subjects, effects });
  const columns = Object.keys(rows[0]);
  const line = (row) =>
    columns.map((name) => (name === "DV" ? +(row.DV ?? 0).toPrecision(5) : +(row[name] ?? 0).toFixed(2)));
  return [columns, ...rows.map(line)].join("\n");
}
