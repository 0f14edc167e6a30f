// How a study's replicates are cut into tasks. A task never spans two scenarios.
import { refuse } from "../../../schemas/input-error.ts";
import type { ReplicateResult } from "../../../schemas/study.ts";
import { range } from "../../numerics/statistics.ts";
import type { Chunk } from "./chunk.ts";
import { type StudyJob, scenariosOf } from "./specification.ts";

/** A task of about this many records outweighs its dispatch. */
const RECORDS_PER_TASK = 6000;
const MAX_REPLICATES = 50;
/** Enough for the lanes to finish together, and few enough for the coordinator to list. */
const TASKS = { least: 64, most: 50_000 };
/** Of a subject in a data set, which is not read for this. */
const USUAL_RECORDS = 20;

/** Where a job stores the replicates of a chunk. */
export const chunkKey = (task: number): string => `0/${task}`;

export class Chunking {
  readonly replicates: number;
  readonly total: number;
  private readonly sizes: number[];
  /** The first task of each scenario, and then the number of tasks. */
  private readonly starts = [0];

  constructor(private readonly job: StudyJob) {
    const { study, chunkSize } = job;
    const records = Math.max(...(study.population?.arms.map((arm) => arm.records.length) ?? [USUAL_RECORDS]));
    this.replicates = study.replicates;
    const scenarios = scenariosOf(study);
    this.total = scenarios.length * this.replicates;
    const [least, most] = [TASKS.most, TASKS.least].map((tasks) => Math.ceil(this.total / tasks));
    const usual = (subjects: number) =>
      Math.min(Math.round(RECORDS_PER_TASK / (subjects * records)), MAX_REPLICATES, most);
    this.sizes = scenarios.map(({ subjects }) => Math.max(chunkSize ?? usual(subjects), least));
    for (const size of this.sizes) this.starts.push(this.count + Math.ceil(this.replicates / size));
  }

  get count(): number {
    return this.starts[this.starts.length - 1];
  }

  chunk(task: number): Chunk {
    const scenario = this.starts.findLastIndex((start) => start <= task);
    const first = (task - this.starts[scenario]) * this.sizes[scenario];
    return { scenario, first, count: Math.min(this.sizes[scenario], this.replicates - first) };
  }

  /** All scenarios advance together, so that partial metrics cover the grid and the pace so far foretells the rest. */
  order(): number[] {
    const progress = new Float64Array(this.count);
    for (const [scenario, size] of this.sizes.entries()) {
      const start = this.starts[scenario];
      for (let task = start; task < this.starts[scenario + 1]; task++) progress[task] = (task - start) * size;
    }
    return range(this.count).sort((a, b) => progress[a] - progress[b]);
  }

  /** The task that holds a replicate, counted through all scenarios. */
  private taskOf(position: number): number {
    const scenario = Math.floor(position / this.replicates);
    return this.starts[scenario] + Math.floor((position % this.replicates) / this.sizes[scenario]);
  }

  private positionOf({ scenario, index }: Pick<ReplicateResult, "scenario" | "index">): number {
    return scenario * this.replicates + index;
  }

  /** The finished replicates at `limit` positions from `offset`. */
  page(offset: number, limit: number, read: (task: number) => ReplicateResult[]): ReplicateResult[] {
    const end = Math.min(offset + limit, this.total);
    if (offset >= end) return [];
    const first = this.taskOf(offset);
    return range(this.taskOf(end - 1) - first + 1)
      .flatMap((k) => read(first + k))
      .filter((result) => offset <= this.positionOf(result) && this.positionOf(result) < end);
  }

  /** Results that callers ran themselves, as the results of the tasks. Each replicate must be there, and once. */
  collect(results: readonly ReplicateResult[]): ReplicateResult[][] {
    const names = Object.keys(this.job.study.methods);
    const ordered = new Map<number, ReplicateResult>();
    results.forEach((result, k) => {
      const { study, scenario, index, methods } = result;
      if (study !== this.job.hash) refuse(`/results/${k}/study`, "This result belongs to another study or seed");
      if (scenario >= this.sizes.length || index >= this.replicates)
        refuse(`/results/${k}`, `The study has no replicate ${index} of scenario ${scenario}`);
      if (ordered.has(this.positionOf(result)))
        refuse(`/results/${k}`, `Replicate ${index} of scenario ${scenario} is given twice`);
      if (!names.every((name) => Object.hasOwn(methods, name)))
        refuse(`/results/${k}/methods`, `Expected ${names.join(", ")}`);
      ordered.set(this.positionOf(result), result);
    });
    return range(this.count).map((task) => {
      const { scenario, first, count } = this.chunk(task);
      const lacks = (index: number) =>
        `${this.total - ordered.size} of ${this.total} replicates are lacking, the first being ${index} of scenario ${scenario}`;
      return range(count).map(
        (k) => ordered.get(this.positionOf({ scenario, index: first + k })) ?? refuse("/results", lacks(first + k)),
      );
    });
  }
}
