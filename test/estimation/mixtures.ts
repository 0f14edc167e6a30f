import { bolusModel, csvOf, simulate } from "../support.ts";

/** A third of the subjects clear the drug at 1.2 and not at 4, and have an η of their own on that. */
export const mixed = {
  ...bolusModel,
  subpopulations: [
    { name: "EM" },
    { name: "PM", probability: { initial: 0.35 }, parameters: { CL: { initial: 1.2, iiv: { variance: 0.05 } } } },
  ],
};

/** The ordinary models of its two subpopulations. */
export const alone = [
  bolusModel,
  { ...bolusModel, parameters: { ...bolusModel.parameters, CL: { initial: 1.2, iiv: { variance: 0.05 } } } },
];

export const population = {
  arms: [{ records: [{ TIME: 0, AMT: 100 }, { TIME: 1 }, { TIME: 6 }, { TIME: 18 }] }],
  covariates: [
    { name: "WT", mean: 4.25, sd: 0.3, log: true },
    { name: "SEX", levels: [0, 1], probabilities: [0.5, 0.5] },
  ],
};

export const drawn = simulate({ model: mixed, population, subjects: 40, seed: 3 });
export const data = { rows: drawn.rows };
export const text = csvOf(drawn.rows, ["ID", "TIME", "AMT", "DV", "WT", "SEX"]);

export const streamWith = ({
  mix = "NSPOP = 2\nP(2) = THETA(4)\nP(1) = 1 - P(2)",
  rest = "$ESTIMATION METHOD=1 INTERACTION",
} = {}) => `$PROBLEM
$INPUT ID TIME AMT DV WT SEX
$DATA data.csv IGNORE=@
$SUBROUTINES ADVAN1 TRANS2
$PK
EST = MIXEST
IF (MIXNUM.EQ.1) CL = THETA(1) * EXP(ETA(1))
IF (MIXNUM.EQ.2) CL = THETA(3) * EXP(ETA(3))
V = THETA(2) * EXP(ETA(2))
S1 = V
$MIX
${mix}
$ERROR
Y = F + F * EPS(1)
$THETA (0,4) (0,40) (0,1.2) (0,0.35,1)
$OMEGA 0.08 0.05 0.05
$SIGMA 0.0225
${rest}
`;
