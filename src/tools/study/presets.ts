// The studies of Amann & Wicha 2023 (J Pharmacokinet Pharmacodyn 50:315). docs/reproduction.md names the assumptions.
import type * as z from "zod";
import type { PresetName, StudySpec } from "../../../schemas/study.ts";

type Preset = z.input<typeof StudySpec>;

const clearance = { initial: 18, iiv: { variance: 0.1 } };
const error = { proportional: { sd: 0.15 } };
/** 100 mg over half an hour every 12 h; samples 1 h after the sixth dose and 11.5 h after the twelfth. */
const arms: NonNullable<Preset["population"]>["arms"] = [
  { records: [{ TIME: 0, AMT: 100, RATE: 200, II: 12, ADDL: 11 }, { TIME: 61 }, { TIME: 143.5 }] },
];
const others = [
  { name: "COV2", mean: 8, sd: 1.2 },
  { name: "COV3", mean: 8, sd: 1.2 },
];
const exponential = (covariate: string) => ({ parameter: "CL", covariate, form: "exponential" }) as const;

const common = {
  correlate: "COV2",
  noise: ["COV3"],
  freshSubjects: 0,
  subjects: [20, 50, 100, 500],
  // The paper's scenario 1 compares scm with fremPosthoc, 2 scmForward with fremPosthoc, and 3 scm with frem.
  methods: {
    scm: { method: "scm", pForward: 0.05, pBackward: 0.01 },
    scmWithoutCov2: { method: "scm", pForward: 0.05, pBackward: 0.01, without: "COV2" },
    scmForward: { method: "scm", direction: "forward", pForward: 0.1 },
    fremPosthoc: { method: "frem-posthoc", covariance: "r" },
    frem: { method: "frem" },
  },
} satisfies Partial<Preset>;

export const PRESETS: Record<PresetName, Preset> = {
  "amann-wicha": {
    ...common,
    model: { compartments: 1, parameters: { CL: clearance, V: { initial: 400 } }, error },
    population: { arms, covariates: [{ name: "COV1", mean: 28, sd: Math.sqrt(15) }, ...others] },
    trueEffect: exponential("COV1"),
    candidates: ["COV1", "COV2", "COV3"].map(exponential),
    effects: [0.026, 0.032, 0.045],
    correlations: [0, 0.5, 0.8, 0.9],
    replicates: 1000,
  },
  "amann-wicha-categorical": {
    ...common,
    model: { compartments: 1, parameters: { CL: clearance, V: { initial: 400, iiv: { variance: 0.1 } } }, error },
    population: { arms, covariates: [{ name: "COV1", levels: [0, 1], probabilities: [0.5, 0.5] }, ...others] },
    trueEffect: { parameter: "CL", covariate: "COV1", form: "categorical" },
    candidates: [{ parameter: "CL", covariate: "COV1", form: "categorical" }, exponential("COV2"), exponential("COV3")],
    effects: [-0.2, -0.4],
    correlations: [0, 0.8],
    replicates: 500,
  },
};
