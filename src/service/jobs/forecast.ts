// A dry run: a short trial of a job on the lanes, scaled to the whole.
import type { JobForecast } from "../../../schemas/job.ts";
import type { Problem } from "../../../schemas/problem.ts";
import type { StudyResult } from "../../../schemas/study.ts";
import { clamp, sum } from "../../numerics/statistics.ts";
import { type JobSpec, openJob } from "../../tools/index.ts";
import { type StudyJob, scenariosOf } from "../../tools/study/specification.ts";
import { sha256 } from "../../workflow/codec.ts";
import { Coordinator } from "./coordinator.ts";
import { Dispatcher, type Executor } from "./dispatcher.ts";
import { Journal, MemoryStore } from "./journal.ts";

const TRIAL = { calls: 500, seconds: 2 };
const TRIAL_BUDGET = 3e8;
const SUBJECTS_PER_TRIAL = 1500;

/** The text is made again when the lane asks. Kept, it would be one copy too many for an isolate that the lane shares. */
async function sourceOf(spec: JobSpec) {
  const read = () => JSON.stringify(spec);
  const text = read();
  return { hash: await sha256(text), characters: text.length, read };
}

/** On one lane, so that a trial's cost does not grow with the deployment. */
async function trial(spec: JobSpec, executor: Executor) {
  const dispatcher = new Dispatcher({ ...executor, lanes: 1, width: 1 }, await sourceOf(spec));
  const coordinator = new Coordinator(openJob(spec), new Journal(new MemoryStore()), dispatcher, TRIAL_BUDGET);
  return { coordinator, ending: await coordinator.advance(TRIAL) };
}

async function forecastAnalysis(spec: JobSpec, executor: Executor): Promise<JobForecast | Problem> {
  const { coordinator, ending } = await trial(spec, executor);
  const { job, progress, cpuSeconds } = coordinator;
  if (ending && "problem" in ending) return ending.problem;
  if (ending) return { fits: job.fits ?? Math.round(progress.done), cpuSeconds, basis: "complete" };
  const basis = progress.done > 0 && (job.fits ?? 0) > progress.done ? "estimate" : "lower-bound";
  return {
    fits: Math.round(progress.expected),
    cpuSeconds: (cpuSeconds * progress.expected) / (progress.done || 1),
    basis,
  };
}

/** The cost of one replicate with so many subjects, from a few in the middle of the grid. */
async function replicateCost(job: StudyJob, subjects: number, executor: Executor) {
  const middle = (values: number[]) => [values[values.length >> 1]];
  const { effects, correlations } = job.study;
  const replicates = clamp(Math.round(SUBJECTS_PER_TRIAL / subjects), 1, 30);
  const grid = { subjects: [subjects], effects: middle(effects), correlations: middle(correlations), replicates };
  const { coordinator, ending } = await trial({ ...job, chunkSize: 1, study: { ...job.study, ...grid } }, executor);
  const { scenarios } = (coordinator.job.partial?.() ?? {}) as StudyResult;
  const count = coordinator.tasks.done || 1;
  return {
    problem: ending && "problem" in ending ? ending.problem : undefined,
    fits: sum(Object.values(scenarios[0].methods).map(({ fits }) => fits)) / count,
    seconds: coordinator.cpuSeconds / count,
    isKnown: coordinator.tasks.done > 0,
  };
}

/** A replicate's cost is taken as linear in its subjects. */
async function forecastStudy(job: StudyJob, executor: Executor): Promise<JobForecast | Problem> {
  openJob(job).plan().next();
  const [fewest, most] = [Math.min(...job.study.subjects), Math.max(...job.study.subjects)];
  // The first trial also pays for the lane's warming up.
  await replicateCost(job, fewest, executor);
  const large = await replicateCost(job, most, executor);
  const small = fewest === most ? large : await replicateCost(job, fewest, executor);
  const shares = scenariosOf(job.study).map(({ subjects }) => (subjects - fewest) / (most - fewest) || 0);
  const total = (field: "fits" | "seconds") =>
    job.study.replicates * sum(shares.map((share) => small[field] + share * (large[field] - small[field])));
  const basis = large.isKnown ? "estimate" : "lower-bound";
  return large.problem ?? small.problem ?? { fits: Math.round(total("fits")), cpuSeconds: total("seconds"), basis };
}

export const forecast = (spec: JobSpec, executor: Executor): Promise<JobForecast | Problem> =>
  spec.kind === "study" ? forecastStudy(spec, executor) : forecastAnalysis(spec, executor);
