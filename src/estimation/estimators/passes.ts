// All heavy work of a fit is passes over the subjects. A fit asks for them, and whoever runs it may cut a pass into
// parts. Sums over subjects are made within fixed blocks and then over the blocks, so no cut changes a digit.
import { BATCH } from "../../language/interpreter-code.ts";
import { workingArray } from "../../numerics/linear.ts";
import { clamp, range } from "../../numerics/statistics.ts";
import type { ModeSearch, ModesFound, Origin } from "../likelihood/estimator.ts";
import { type Range, rowOf } from "../likelihood/evaluation.ts";
import type { Objective } from "../likelihood/objective.ts";

type Purpose =
  /** Fills the trial evaluation, and sums the expected Hessian if asked. */
  | { kind: "sweep"; origin: Origin; informs: boolean }
  | ({ kind: "modes" } & ModeSearch)
  /** Sums the change of the scores from `parameters` to each of `moved`, then what more exact scores add to their products. */
  | { kind: "hessian"; moved: Float64Array[] };

export type Pass = Purpose & { parameters: Float64Array; blocks: Range };

export interface Part {
  isSound: boolean;
  /** For each block. */
  sums: Float64Array[];
  found?: ModesFound;
}

export type Steps<Result> = Generator<Pass, Result, Part[]>;

export class Blocks {
  readonly count: number;
  readonly size: number;
  private readonly subjects: number;

  constructor({ dataset, free, compiled, estimator }: Objective) {
    this.subjects = dataset.subjects;
    // Each block has a matrix of its own, so many parameters allow fewer blocks. Cheap subjects go 16 to a block at least.
    const most = clamp(Math.floor(2 ** 18 / free ** 2), 4, 64);
    const unit = estimator.batches ? BATCH : 1;
    this.size = Math.max(unit * Math.ceil(this.subjects / most / unit), compiled.noise ? 1 : 16);
    this.count = Math.ceil(this.subjects / this.size);
  }

  subjectsOf([first, end]: Range): Range {
    return [first * this.size, Math.min(end * this.size, this.subjects)];
  }

  /** The same pass over fewer of its blocks. */
  narrow(pass: Pass, blocks: Range): Pass {
    if (pass.kind !== "sweep" || pass.origin.kind === "current") return { ...pass, blocks };
    const [from, to] = this.subjectsOf(pass.blocks);
    const cut = (rows: Float64Array) =>
      rows.subarray(...this.subjectsOf(blocks).map((subject) => ((subject - from) * rows.length) / (to - from)));
    const { origin } = pass;
    if (origin.kind === "restore") return { ...pass, blocks, origin: { ...origin, values: cut(origin.values) } };
    const { values, samples } = origin;
    return { ...pass, blocks, origin: { ...origin, values: values && cut(values), samples: samples && cut(samples) } };
  }
}

export function runPass({ objective, blocks }: { objective: Objective; blocks: Blocks }, pass: Pass): Part {
  const { parameters } = pass;
  const subjects = blocks.subjectsOf(pass.blocks);
  if (pass.kind === "modes")
    return { isSound: true, sums: [], found: objective.review(parameters, pass, objective.current, subjects) };
  const own = range(pass.blocks[1] - pass.blocks[0]);
  const blockOf = (subject: number) => Math.floor((subject - subjects[0]) / blocks.size);
  if (pass.kind === "hessian") {
    const { free, current, trial, estimator } = objective;
    const changes = estimator.scoreChanges(parameters, pass.moved, current, trial);
    const sums = own.map(() => workingArray((pass.moved.length + free) * free));
    let isSound = true;
    for (let subject = subjects[0]; isSound && subject < subjects[1]; subject++) {
      const sum = sums[blockOf(subject)];
      if (subject % BATCH === 0 && estimator.batches?.addScoreChanges(sum, subject, pass, current, trial)) {
        subject += BATCH - 1;
        continue;
      }
      if (objective.dataset.observationsOf(subject) === 0) continue;
      const old = rowOf(current, current.scores, subject);
      const score = old.slice();
      isSound = changes.addInto(sum, subject, score);
      for (let i = 0, at = pass.moved.length * free; i < free; i++)
        for (let j = 0; j < free; j++) sum[at++] += score[i] * score[j] - old[i] * old[j];
    }
    return { sums, isSound };
  }
  const sums = pass.informs ? own.map(() => workingArray(objective.free ** 2)) : [];
  const informationOf = pass.informs ? (subject: number) => sums[blockOf(subject)] : undefined;
  return { sums, isSound: objective.sweep(parameters, pass.origin, undefined, subjects, informationOf) };
}

/** Runs each pass whole, here. */
export function runSteps<Result>(surface: Parameters<typeof runPass>[0], steps: Steps<Result>): Result {
  let step = steps.next();
  while (!step.done) step = steps.next([runPass(surface, step.value)]);
  return step.value;
}

export function addSums(total: Float64Array, parts: readonly Part[]): void {
  for (const { sums } of parts) for (const sum of sums) for (let k = 0; k < total.length; k++) total[k] += sum[k];
}
