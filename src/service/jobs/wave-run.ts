// One wave under way: which tasks are open, which go into the next call, and what becomes of those that fail.
import { type Problem, problem } from "../../../schemas/problem.ts";
import { range } from "../../numerics/statistics.ts";
import { decode, encode } from "../../workflow/codec.ts";
import type { Wave } from "../../workflow/job.ts";
import { FAILED_KEY, resultKey, type Store, stateKey } from "./journal.ts";
import type { Answer, Task } from "./lane.ts";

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
  private readonly order: readonly number[];
  /** How many of `order` the wave has been given. */
  private taken = 0;
  /** Calls lost since a task last got anywhere. */
  private readonly crashes = new Map<number, number>();
  private readonly thrown = new Set<number>();

  constructor(
    readonly wave: Wave,
    private readonly number: number,
    private readonly store: Store,
    private readonly tally: Tally,
  ) {
    this.order = wave.order ?? range(wave.count);
    this.open = this.order.filter((task) => !store.has(resultKey(number, task))).reverse();
    tally.planned += wave.count;
    tally.done += wave.count - this.open.length;
    this.handOver();
  }

  readonly read = (task: number): unknown => decode(this.store.get(resultKey(this.number, task)) ?? "");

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

  taskOf(task: number): Task {
    return { task: encode(this.wave.task(task)), state: this.store.get(stateKey(this.number, task)) };
  }

  accept(task: number, answer: Answer): void {
    this.crashes.delete(task);
    if ("problem" in answer) this.problem ??= answer.problem;
    else if ("result" in answer) this.finish(task, answer.result);
    else if ("state" in answer) {
      this.store.put(stateKey(this.number, task), answer.state);
      this.open.push(task);
    } else if (this.thrown.has(task)) this.giveUp(task, `The task failed twice. ${answer.error}`);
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
    const standIn = this.wave.lost?.(task, reason.slice(0, 500));
    if (standIn === undefined) {
      this.problem ??= problem("internal", reason);
      return;
    }
    this.tally.failed = (this.tally.failed ?? 0) + 1;
    this.store.put(FAILED_KEY, String(this.tally.failed));
    this.finish(task, encode(standIn));
  }

  private finish(task: number, result: string): void {
    const state = stateKey(this.number, task);
    if (this.store.has(state)) this.store.delete(state);
    this.store.put(resultKey(this.number, task), result);
    this.tally.done++;
    this.handOver();
  }

  private handOver(): void {
    const { wave, order } = this;
    for (; wave.take && this.taken < order.length; this.taken++) {
      const text = this.store.get(resultKey(this.number, order[this.taken]));
      if (text === undefined) return;
      wave.take(order[this.taken], decode(text));
    }
  }
}
