// What NONMEM's output files report, as plain data.
import type { Estimates } from "../../../../schemas/common.ts";
import type { FitStatus, History } from "../../../../schemas/fit.ts";
import type { Model } from "../../../model/model.ts";
import type { Triangle } from "../../../numerics/linear.ts";
import type { StepRecord } from "./step-record.ts";

export interface Subject {
  id: number;
  ofv: number;
  /** The η, or under an EM method φ = μ + η, and their conditional covariance. */
  location: number[];
  covariance: Triangle;
  /** Of a mixture: the same in each subpopulation, with its probability given the subject's observations. */
  subpopulations?: (Subject & { probability: number })[];
}

/** By η or ε. The shrinkages are on the SD scale, in percent, and null for an effect without variance. */
export interface Shrinkage {
  subjects: number;
  means: { mean: number; se: number; p: number }[];
  eta: (number | null)[];
  ebv: (number | null)[];
  epsilon: (number | null)[];
}

export interface StepResult {
  status: FitStatus;
  ofv: number;
  estimates: Estimates;
  /** These two are in the order of the .ext file. The covariance is 0 for what has no standard error. */
  isEstimated: boolean[];
  covariance?: Triangle;
  isOnBound: boolean;
  history: History;
  evaluations: number;
  /** How many observations are normally distributed. */
  gaussian: number;
  subjects: Subject[];
  /** One for each subpopulation. */
  shrinkage?: Shrinkage[];
}

/** One $ESTIMATION, as it was run. */
export interface Step extends StepRecord {
  /** Or else why the objective function has no value. */
  result: StepResult | string;
  seconds?: number;
}

export interface ProblemRun {
  title: string;
  /** As it stands in the stream. */
  model: Pick<Model, "theta" | "omega" | "sigma" | "initial">;
  records: number;
  observations: number;
  subjects: number;
  isSimulated: boolean;
  /** The steps of each subproblem. A problem without a simulation has one. */
  subproblems: Step[][];
}

export interface Run {
  stream: string;
  /** The name of the control stream's file, without its extension. */
  stem: string;
  messages: string[];
  problems: ProblemRun[];
  /** Why the stream, or the rest of it, was not run. */
  refusal?: string;
  started: Date;
  finished: Date;
  /** Of CPU time, if that was measured. */
  seconds?: number;
}

/** The version of NONMEM whose files these follow. Tools read it to choose a parser. */
export const VERSION = "7.5.1";

export interface PlacedStep extends Step {
  /** The number of its table in each file, which runs on through the problems. */
  table: number;
  problem: number;
  /** 0 without a simulation. */
  subproblem: number;
}

/** By problem and subproblem. */
export function placedSteps({ problems }: Run): PlacedStep[][][] {
  let table = 0;
  return problems.map(({ subproblems, isSimulated }, problem) =>
    subproblems.map((steps, k) =>
      steps.map((step) => ({ ...step, table: ++table, problem: problem + 1, subproblem: isSimulated ? k + 1 : 0 })),
    ),
  );
}
