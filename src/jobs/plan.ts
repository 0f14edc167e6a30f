// A job as waves of independent tasks.
import type { JobResult } from "../../schemas/job.ts";
import type { ReplicateResult } from "../../schemas/study.ts";
import type { Outcome } from "../estimation/workspace.ts";
import { range } from "../numerics/statistics.ts";
import { Compiler } from "../prediction/compiler.ts";
import type { Procedure } from "../selection/procedure.ts";
import { scenarioMetrics } from "../studies/metrics.ts";
import { Study } from "../studies/study.ts";
import { Chunking } from "./chunking.ts";
import type { Task } from "./lane.ts";
import { type AnalysisJob, type JobSpec, openAnalysis, type StudyJob } from "./spec.ts";

export interface Wave {
  count: number;
  task(index: number): Task;
}

/** After each wave a plan gets a reader of that wave's results, which may be too many to hold at once. */
export type Plan = Generator<Wave, JobResult, (index: number) => unknown>;

function* analysisPlan(job: AnalysisJob): Plan {
  const procedure: Procedure<JobResult> = openAnalysis(job).procedure;
  for (let step = procedure.next(); ; ) {
    if (step.done) return step.value;
    const works = step.value;
    const read = yield { count: works.length, task: (index) => works[index] };
    step = procedure.next(works.map((_, index) => read(index) as Outcome));
  }
}

function* studyPlan(job: StudyJob): Plan {
  const study = new Study(job.study, new Compiler());
  study.check();
  const chunking = new Chunking(job);
  const read = yield { count: chunking.count, task: (index) => chunking.chunk(index) };
  const resultsOf = (scenario: number) =>
    chunking.tasksOf(scenario).flatMap((index) => read(index) as ReplicateResult[]);
  return {
    study: job.study,
    scenarios: range(study.scenarios.length).map((scenario) => scenarioMetrics(study, scenario, resultsOf(scenario))),
  };
}

/** The first step of a plan checks the job's inputs. */
export const planOf = (spec: JobSpec): Plan => (spec.kind === "study" ? studyPlan(spec) : analysisPlan(spec));
