// Each kind of model three ways: as JSON, as the control stream that a NONMEM user would write, and as our export.
import { describe, expect, it } from "vitest";
import { expectNear, fit, ofvAt, predict, refusal, simulate } from "../support.ts";
import { exported, reimportedOfv, rowsOf, scatter } from "./support.ts";

const iiv = { variance: 0.1 };
const values = (given) => Object.fromEntries(Object.entries(given).map(([name, initial]) => [name, { initial }]));
const model = (parameters, rest = {}) => ({
  compartments: 1,
  parameters: { CL: { initial: 3, iiv }, V: { initial: 30, iiv }, ...values(parameters) },
  error: { proportional: { sd: 0.2 } },
  ...rest,
});
const withEndpoints = (parameters, second, rest = {}) =>
  model(parameters, {
    error: undefined,
    endpoints: [
      { name: "PK", value: 1, error: { proportional: { sd: 0.2 } } },
      { name: "PD", value: 2, ...second },
    ],
    ...rest,
  });
const response = { prediction: "RESPONSE", error: { additive: { sd: 1 } } };

const TIMES = [0.5, 2, 5, 12];
const dosed = (dose = {}, observations = (id, TIME) => [{ DV: 2 * scatter(id, TIME) }]) =>
  rowsOf(3, (id) => [
    { TIME: 0, AMT: 100, ...dose },
    ...TIMES.flatMap((TIME) => observations(id, TIME).map((own) => ({ TIME, ...own }))),
  ]);
const paired = (dv) =>
  dosed({}, (id, TIME) => [
    { DV: 2 * scatter(id, TIME), DVID: 1, L2: TIME },
    { DV: dv(id, TIME), DVID: 2, L2: TIME },
  ]);
const responses = paired((id, TIME) => 9 * scatter(TIME, id)).map(({ L2: _, ...row }) => row);

const PROPORTIONAL = "Y = F * (1 + EPS(1))";
const TWO_ENDPOINTS = `${PROPORTIONAL}\nIF (DVID == 2) Y = E + EPS(2)`;
function stream(
  rows,
  { advan, pk = "", des = "", error = PROPORTIONAL, omega = "", sigma = "0.04", method = "INTER" },
) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  return {
    nonmem: `$PROBLEM\n$INPUT ${columns.join(" ")}\n$DATA x\n$SUBROUTINES ${advan}
$PK\nCL = THETA(1) * EXP(ETA(1))\nV = THETA(2) * EXP(ETA(2))\n${pk}\n${des && `$DES\n${des}`}\n$ERROR\n${error}
$THETA 3 30\n$OMEGA 0.1 0.1\n${omega}\n$SIGMA ${sigma}\n$ESTIMATION METHOD=1 ${method}`,
  };
}
const odes = (count, central = 1) =>
  `ADVAN13 TOL=9\n$MODEL ${Array.from({ length: count }, (_, k) => (k + 1 === central ? "COMP=CENTRAL" : `COMP=C${k}`)).join(" ")}`;
const indirect = (type, derivative) => [
  `an indirect response: ${type}`,
  withEndpoints({ E0: 10, KOUT: 0.3, EMAX: 0.8, EC50: 1.5 }, response, { response: type }),
  responses,
  {
    advan: odes(2),
    pk: "S1 = V\nA_0(2) = 10",
    des: `DADT(1) = -CL / V * A(1)\nC = A(1) / V\nD = 0.8 * C / (1.5 + C)\nDADT(2) = ${derivative}`,
    error: `E = A(2)\n${TWO_ENDPOINTS}`,
    sigma: "0.04 1",
  },
];
const likelihood = (title, second, dv, code, des = "") => [
  title,
  withEndpoints({}, second),
  paired(dv).map(({ L2: _, ...row }) => row),
  {
    advan: des ? odes(2) : "ADVAN1 TRANS2",
    pk: "S1 = V",
    des,
    error: `F_FLAG = 0\n${PROPORTIONAL}\n${des && "IF (NEWIND /= 2) OLD = 0"}\nIF (DVID == 2) THEN\n${code}\nENDIF`,
    method: "INTER LAPLACE",
  },
];
const censoring = (test, y = "PHI((1.8 - F) / SQRT(0.04 * F**2 + 0.09))") => ({
  advan: "ADVAN1 TRANS2",
  pk: "S1 = V",
  error: `F_FLAG = 0\n${PROPORTIONAL} + EPS(2)\nIF (${test}) THEN\nF_FLAG = 1\nY = ${y}\nENDIF`,
  sigma: "0.04 0.09",
  method: "INTER LAPLACE",
});
const urine = rowsOf(3, (id) => [
  { TIME: 0, AMT: 100, EVID: 1 },
  { TIME: 1, CMT: 2, EVID: 2 },
  { TIME: 2, DV: 3 * scatter(id, 1), EVID: 0 },
  { TIME: 4, CMT: -2, DV: 2, EVID: 0 },
]);
const combined = { proportional: { sd: 0.2 }, additive: { sd: 0.3 } };

const KINDS = [
  ["a lag", model({ KA: 1, LAG: 0.3 }), dosed(), { advan: "ADVAN2 TRANS2", pk: "KA = 1\nALAG1 = 0.3\nS2 = V" }],
  [
    "two compartments with an oral dose",
    model({ KA: 1, Q: 4, V2: 50 }, { compartments: 2 }),
    dosed(),
    { advan: "ADVAN4 TRANS3", pk: "KA = 1\nQ = 4\nVSS = V + 50\nS2 = V" },
  ],
  [
    "zero-order absorption",
    model({ DUR: 3 }, { absorption: "zero-order" }),
    dosed(),
    { advan: "ADVAN1 TRANS2", pk: "D1 = 3\nS1 = V" },
    dosed({ RATE: -2 }),
  ],
  [
    "transit absorption",
    model({ MTT: 1.5, KA: 2 }, { absorption: "transit", transitCompartments: 2 }),
    dosed(),
    {
      advan: "ADVAN5\n$MODEL COMP=DEPOT COMP=T1 COMP=T2 COMP=GUT COMP=CENTRAL",
      pk: "K12 = 2\nK2T3 = 2\nK34 = 2\nK45 = 2\nK50 = CL / V\nS5 = V",
    },
  ],
  [
    "Michaelis-Menten elimination",
    model({ KM: 2 }, { elimination: "michaelis-menten", equations: "VMAX = 3 * CL" }),
    dosed(),
    { advan: "ADVAN10", pk: "VM = 3 * CL\nKM = 2 * V\nS1 = V" },
  ],
  [
    "mixed elimination at steady state",
    model({ VMAX: 4, KM: 2 }, { elimination: "mixed" }),
    dosed({ SS: 1, II: 24 }),
    { advan: odes(1), pk: "S1 = V", des: "DADT(1) = -CL / V * A(1) - 4 * A(1) / (2 * V + A(1))" },
  ],
  [
    "flows to a metabolite",
    model(
      {},
      {
        odes: [{ name: "MET" }],
        flows: [
          { from: "CENTRAL", to: "MET", rate: 0.2 },
          { from: "MET", rate: "CL / 20" },
        ],
        prediction: "F + MET / 50",
      },
    ),
    dosed(),
    {
      advan: "ADVAN7\n$MODEL NCOMP=2",
      pk: "K13 = CL / V\nK12 = 0.2\nK20 = CL / 20",
      error: "Y = (A(1) / V + A(2) / 50) * (1 + EPS(1))",
    },
  ],
  [
    "free equations with an initial amount",
    model(
      {},
      {
        compartments: 0,
        odes: [{ name: "BODY", derivative: "-NOW * BODY / V", initial: "V / 2" }],
        odeEquations: "NOW = CL * (1 + T / 10)",
        prediction: "IPRED = BODY / V + NOW / 100",
      },
    ),
    dosed(),
    {
      advan: odes(1),
      pk: "A_0(1) = V / 2",
      des: "DADT(1) = -CL * (1 + T / 10) * A(1) / V",
      error: "Y = (A(1) / V + CL * (1 + TIME / 10) / 100) * (1 + EPS(1))",
    },
  ],
  [
    "a sigmoid Emax response",
    withEndpoints({ E0: 5, EMAX: 8, EC50: 1.5, HILL: 2 }, response, { response: "emax" }),
    responses,
    {
      advan: "ADVAN1 TRANS2",
      pk: "S1 = V",
      error: `E = 5 + 8 * F**2 / (2.25 + F**2)\n${TWO_ENDPOINTS}`,
      sigma: "0.04 1",
    },
  ],
  [
    "an effect compartment",
    withEndpoints({ EMAX: 18, EC50: 1.5, KE0: 0.7 }, response, { response: "emax" }),
    responses,
    {
      advan: odes(2),
      pk: "S1 = V",
      des: "DADT(1) = -CL / V * A(1)\nDADT(2) = 0.7 * (A(1) / V - A(2))",
      error: `E = 18 * A(2) / (1.5 + A(2))\n${TWO_ENDPOINTS}`,
      sigma: "0.04 1",
    },
  ],
  indirect("inhibit-input", "3 * (1 - D) - 0.3 * A(2)"),
  indirect("inhibit-output", "3 - 0.3 * (1 - D) * A(2)"),
  indirect("stimulate-input", "3 * (1 + D) - 0.3 * A(2)"),
  indirect("stimulate-output", "3 - 0.3 * (1 + D) * A(2)"),
  [
    "variability between occasions",
    model({}, { parameters: { CL: { initial: 3, iiv, iov: { variance: 0.05 } }, V: { initial: 30, iiv } } }),
    dosed({ OCC: 1 }, (id, TIME) => [{ DV: 2 * scatter(id, TIME), OCC: TIME < 4 ? 1 : 2 }]),
    {
      advan: "ADVAN1 TRANS2\n$ABBR REPLACE ETA(OCC_CL)=ETA(3 TO 4)",
      pk: "CL = CL * EXP(ETA(OCC_CL))\nS1 = V",
      omega: "$OMEGA BLOCK(1) 0.05\n$OMEGA BLOCK SAME",
    },
  ],
  [
    "correlated residuals",
    withEndpoints(
      {},
      { prediction: "4 * F", error: { proportional: { sd: 0.3 } } },
      { errorBlocks: [{ endpoints: ["PK", "PD"], correlation: 0.5 }] },
    ),
    paired((id, TIME) => 9 * scatter(TIME, id)),
    {
      advan: "ADVAN1 TRANS2",
      pk: "S1 = V",
      error: `${PROPORTIONAL}\nIF (DVID == 2) Y = 4 * F * (1 + EPS(2))`,
      sigma: "BLOCK(2) SD CORR 0.2 0.5 0.3",
    },
  ],
  [
    "a value carried between records",
    model({}, { equations: "IF (NEWIND /= 2) COUNT = 0\nCOUNT = COUNT + 1\nCL = CL * COUNT" }),
    dosed(),
    { advan: "ADVAN1 TRANS2", pk: "CL = CL * (1 + (TIME > 0) + (TIME > 1) + (TIME > 3) + (TIME > 6))\nS1 = V" },
  ],
  [
    "a urine collection",
    model({}, { observeByCmt: true, equations: "S2 = 10" }),
    urine,
    { advan: "ADVAN1 TRANS2", pk: "S1 = V\nS0 = 10" },
  ],
  [
    "a fraction of the dose in urine",
    model({}, { observeByCmt: true, equations: "S2 = 10 / 0.4" }),
    urine,
    { advan: "ADVAN1 TRANS2", pk: "S1 = V\nS2 = 10\nF0 = 0.4" },
  ],
  ["values below a limit", model({}, { error: combined, belowLimit: { limit: 1.8 } }), dosed(), censoring("DV < 1.8")],
  [
    "flagged values below a limit, which need no DV",
    model({}, { error: combined, belowLimit: { limit: "LLOQ", flag: "BLQ" } }),
    dosed({ LLOQ: 1.8 }, (id, TIME) => [TIME === 5 ? { BLQ: 1, DV: "NA" } : { DV: 2 * scatter(id, TIME) }]),
    censoring("BLQ == 1"),
  ],
  likelihood(
    "a binary endpoint",
    { likelihood: "binary", prediction: "F / (2 + F)" },
    (id, TIME) => +(scatter(id, TIME) > 1),
    "F_FLAG = 1\nY = 2 / (2 + F)\nIF (DV == 1) Y = 1 - Y",
  ),
  likelihood(
    "a count",
    { likelihood: "poisson", prediction: "2 * F" },
    (id, TIME) => Math.floor((id * TIME) % 5),
    "F_FLAG = 1\nY = (2 * F)**DV * EXP(-2 * F - GAMLN(DV + 1))",
  ),
  likelihood(
    "repeated events",
    { likelihood: "time-to-event", prediction: "0.1 * F * (1 + TIME / 10)" },
    (_, TIME) => +(TIME < 12),
    "F_FLAG = 1\nY = EXP(OLD - A(2)) * (0.1 * F * (1 + TIME / 10))**DV\nOLD = A(2)",
    "DADT(1) = -CL / V * A(1)\nDADT(2) = 0.1 * A(1) / V * (1 + T / 10)",
  ),
  likelihood(
    "a likelihood of the user's",
    { likelihood: "custom-2ll", prediction: "2 * (LOG(F) + DV / F)" },
    scatter,
    "F_FLAG = 1\nY = EXP(-DV / F) / F",
  ),
];

describe.each(KINDS)("%s", (_, json, rows, code, streamRows = rows) => {
  it("has one objective as JSON, as a control stream and as an export", () => {
    const ofv = ofvAt(json, { rows });
    expect(ofv).toBeTypeOf("number");
    // Fits solve differential equations to 1e-6.
    expectNear(ofvAt(stream(streamRows, code), { rows: streamRows }), ofv, 2e-5);
    expectNear(reimportedOfv({ model: json, data: { rows } }), ofv, 2e-5);
  });
});

it("an output fraction is exported with its compartment", () => {
  const own = stream(urine, { advan: "ADVAN1 TRANS2", pk: "S1 = V\nS0 = 10\nF0 = CL / (CL + TIME)" });
  expectNear(reimportedOfv({ model: own, data: { rows: urine } }), ofvAt(own, { rows: urine }), 1e-9);
});

describe("a model without compartments", () => {
  const rows = rowsOf(12, (id) => [1, 2, 3].map((TIME) => ({ TIME, DV: +(scatter(id, TIME) > 1.05) })));
  const json = {
    compartments: 0,
    parameters: { B: { initial: -0.3, iiv: { variance: 0.5, distribution: "normal" } } },
    likelihood: "binary",
    prediction: "1 / (1 + EXP(-B))",
  };

  it.each([
    ["LIKELIHOOD", "P**DV * (1 - P)**(1 - DV)"],
    ["-2LL", "-2 * (DV * LOG(P) + (1 - DV) * LOG(1 - P))"],
  ])("is $PRED with %s", (option, y) => {
    const nonmem = `$PROB\n$INPUT ID TIME DV\n$DATA x\n$PRED\nP = 1 / (1 + EXP(-THETA(1) - ETA(1)))\nY = ${y}\n$THETA -0.3\n$OMEGA 0.5\n$EST METHOD=COND LAPLACE ${option}`;
    expect(ofvAt({ nonmem }, { rows })).toBeCloseTo(ofvAt(json, { rows }), 7);
  });

  it("is exported so that NM-TRAN takes the data for a population's", () => {
    expect(exported({ model: json, data: { rows } }).nonmem).toContain("METHOD=1 LAPLACE LIKELIHOOD");
    expect(reimportedOfv({ model: json, data: { rows } })).toBeCloseTo(ofvAt(json, { rows }), 7);
  });

  it("gives a constant hazard its closed-form estimate", () => {
    const events = rowsOf(10, (id) => [
      { TIME: 0, EVID: 2 },
      { TIME: id, DV: +(id % 3 > 0) },
    ]);
    const survival = { compartments: 0, parameters: { H: { lower: 0 } }, likelihood: "time-to-event", prediction: "H" };
    const { theta, ofv } = fit({ model: survival, data: { rows: events } });
    const least = 14 * (1 - Math.log(7 / 55));
    // That is 2% of the estimate's standard error.
    expectNear(theta[0].estimate, 7 / 55, 3e-3);
    expect(ofv).toBeCloseTo(least, 3);
    expect(
      reimportedOfv({ model: survival, data: { rows: events }, options: { initial: { theta: [7 / 55] } } }),
    ).toBeCloseTo(least, 6);
    expect(refusal(() => ofvAt(survival, { rows: events.slice(1) }))).toMatchObject({ row: 1, column: "TIME" });
  });
});

describe("transit absorption", () => {
  it("delays the dose by a gamma distribution with the mean MTT", () => {
    const json = model({ MTT: 2 }, { absorption: "transit", transitCompartments: 1, equations: "CL = 0" });
    const absorbed = (t) => 1 - Math.exp(-t) * (1 + t);
    expectNear(
      predict({ model: json, data: { rows: dosed().slice(0, 5) } }),
      [0, ...TIMES].map((t) => (absorbed(t) * 100) / 30),
      1e-7,
    );
  });
});

describe("a fit without starting values", () => {
  const rows = rowsOf(12, (id) =>
    [
      { TIME: 0, AMT: 5000 * (1 + (id % 3)) },
      ...[0.5, 1, 2, 4, 8, 16, 30].map((TIME) => ({ TIME, DVID: 1 })),
      ...[0, 3, 8, 16, 30, 60].map((TIME) => ({ TIME, DVID: 2 })),
    ].sort((a, b) => a.TIME - b.TIME),
  );
  const pd = { prediction: "RESPONSE", error: { additive: { sd: 20 } } };
  const blank = (json) =>
    JSON.parse(JSON.stringify(json, (key, value) => (["initial", "sd", "variance"].includes(key) ? undefined : value)));

  it.each([
    ["emax", { KA: 1, E0: 700, EMAX: -400, EC50: 80 }, {}],
    ["inhibit-input", { MTT: 1, E0: 700, KOUT: 0.1, IMAX: 0.7, IC50: 80 }, { absorption: "transit" }],
  ])("ends where one from the truth does, for the response %s", (type, parameters, rest) => {
    const truth = withEndpoints(parameters, pd, { response: type, ...rest });
    const { dv } = simulate({ model: truth, data: { rows } });
    const data = { rows: rows.map((row, k) => ({ ...row, DV: dv[k] })) };
    const [known, found] = [truth, blank(truth)].map((own) =>
      fit({ model: own, data, options: { covariance: "none" } }),
    );
    expect(found.status).toBe("converged");
    expect(found.ofv).toBeCloseTo(known.ofv, 2);
  });
});

describe("a JSON model is refused", () => {
  it.each([
    [
      "for an absorption without its parameter",
      model({}, { absorption: "transit" }),
      dosed(),
      { pointer: "/model/parameters" },
    ],
    [
      "for a flow from nowhere",
      model({}, { flows: [{ from: "GUT", rate: 1 }] }),
      dosed(),
      { pointer: "/model/flows/0/from" },
    ],
    [
      "for an unknown name in a derivative",
      model({}, { odes: [{ name: "X", derivative: "-KX * X" }] }),
      dosed(),
      { pointer: "/model/odes/0/derivative" },
    ],
    [
      "for a compartment named like a parameter",
      model({}, { odes: [{ name: "CL" }] }),
      dosed(),
      { pointer: "/model/odes/0/name" },
    ],
    [
      "for an observation of no endpoint",
      withEndpoints({}, { error: combined }),
      responses.with(2, { ...responses[2], DVID: null }),
      { row: 3, column: "DVID" },
    ],
    [
      "for a count of 2.5",
      withEndpoints({}, { likelihood: "poisson", prediction: "F" }),
      paired(() => 2.5),
      { row: 3, column: "DV" },
    ],
    [
      "for a switch that it would not act on",
      model({}),
      dosed().with(2, { ID: 1, TIME: 2, DV: 1, CMT: -1 }),
      { row: 3, column: "CMT" },
    ],
    [
      "for a lacking DV that is not flagged",
      model({}, { belowLimit: { limit: 1, flag: "BLQ" } }),
      dosed({ BLQ: 0 }).with(2, { ID: 1, TIME: 2 }),
      { row: 3, column: "DV" },
    ],
  ])("%s", (_, json, rows, where) => expect(refusal(() => ofvAt(json, { rows }))).toMatchObject(where));
});
