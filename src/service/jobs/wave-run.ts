// One wave under way: which tasks are open, which go into the next call, and what becomes of those that fail.
import { type Problem, problem } from "../../../schemas/problem.ts";
import { range, sum } from "../../numerics/statistics.ts";
import { decode, encode } from "../../workflow/codec.ts";
import { hashOf } from "../../workflow/hash.ts";
import { type Job, kindOf } from "../../workflow/procedure.ts";
import type { Task } from "../../workflow/task.ts";
import { FAILED_KEY, resultKey, type Store } from "./journal.ts";
import type { Answer, SentTask } from "./lane.ts";

const ATTEMPTS = 6;

export interface Tally {
  done: number;
  planned: number;
  failed?: number;
}

export class WaveRun {
  /** The unfinished tasks that no lane has, the next one last. */
  readonly open: number[];
  /** Why the job cannot go on. */
  problem?: Problem;
  /** What the wave stands for in the job's time left. */
  readonly fits: number;
  /** By content, so that a plan that has changed never gets the result of another task. */
  private readonly keys: string[];
  /** How many results have been handed to their task's `take`. */
  private taken = 0;
  /** Calls lost since a task last got anywhere. */
  private readonly crashes = new Map<number, number>();
  private readonly thrown = new Set<number>();

  constructor(
    readonly wave: readonly Task[],
    private readonly job: Job,
    private readonly store: Store,
    private readonly tally: Tally,
  ) {
    this.fits = sum(wave.map((task) => kindOf(job, task).fits?.(task.input) ?? 1));
    this.keys = wave.map(({ kind, input, key }) => resultKey(key ?? hashOf([kind, input])));
    this.open = range(wave.length)
      .filter((task) => !store.has(this.keys[task]))
      .reverse();
    tally.planned += wave.length;
    tally.done += wave.length - this.open.length;
    this.handOver();
  }

  /** Once no task is open. */
  results(): unknown[] {
    return this.wave.map(({ take }, task) => (take ? undefined : decode(this.store.get(this.keys[task]) ?? "")));
  }

  crashesOf(task: number): number {
    return this.crashes.get(task) ?? 0;
  }

  /** Up to `most` tasks. One that has crashed a lane goes alone, so that it takes no other with it. */
  next(most: number): number[] {
    const batch = this.open.splice(-1);
    const isClean = (task?: number) => task !== undefined && !this.crashes.has(task);
    while (batch.length < most && isClean(batch[0]) && isClean(this.open.at(-1))) batch.push(...this.open.splice(-1));
    return batch;
  }

  taskOf(task: number): SentTask {
    const { kind, input } = this.wave[task];
    return { task: encode({ kind, input }), state: this.store.get(this.stateKey(task)) };
  }

  accept(task: number, answer: Answer): void {
    this.crashes.delete(task);
    if (answer.problem) this.problem ??= answer.problem;
    else if (answer.result !== undefined) this.finish(task, answer.result);
    else if (answer.state !== undefined) {
      this.store.put(this.stateKey(task), answer.state);
      this.open.push(task);
    } else if (answer.error === undefined) this.open.push(task);
    else if (this.thrown.has(task)) this.giveUp(task, `The task failed twice. ${answer.error}`);
    else {
      this.thrown.add(task);
      this.open.push(task);
    }
  }

  crashed(task: number, error: unknown): void {
    this.crashes.set(task, this.crashesOf(task) + 1);
    if (this.crashesOf(task) < ATTEMPTS) this.open.push(task);
    else this.giveUp(task, `The task was lost ${ATTEMPTS} times. ${error}`);
  }

  private giveUp(task: number, reason: string): void {
    const { job, wave } = this;
    const standIn = kindOf(job, wave[task]).lost?.(job.context, wave[task].input, reason.slice(0, 500));
    if (standIn === undefined) {
      this.problem ??= problem("internal", reason);
      return;
    }
    this.tally.failed = (this.tally.failed ?? 0) + 1;
    this.store.put(FAILED_KEY, String(this.tally.failed));
    this.finish(task, encode(standIn));
  }

  private finish(task: number, result: string): void {
    const state = this.stateKey(task);
    if (this.store.has(state)) this.store.delete(state);
    this.store.put(this.keys[task], result);
    this.tally.done++;
    this.handOver();
  }

  private handOver(): void {
    for (const { wave } = this; this.taken < wave.length; this.taken++) {
      const { take } = wave[this.taken];
      const text = take && this.store.get(this.keys[this.taken]);
      if (take && text === undefined) return;
      if (text) take?.(decode(text));
    }
  }

  private stateKey(task: number): string {
    return `${this.keys[task]}/state`;
  }
}
