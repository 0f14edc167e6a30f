// Follows a job's plan and hands its tasks to lanes. It never fits a model, and all that it needs to go on after a
// restart is in its store.
import { InputError } from "../../schemas/input-error.ts";
import type { JobResult } from "../../schemas/job.ts";
import { type Problem, problem, problemOfInput } from "../../schemas/problem.ts";
import { range } from "../numerics/statistics.ts";
import { SLICE_BUDGET } from "./budgets.ts";
import { decode, encode } from "./codec.ts";
import type { Plan, Wave } from "./kinds/kind.ts";
import type { Call, Reply } from "./lane.ts";
import { openJob } from "./spec.ts";

export interface Store {
  get(key: string): string | undefined;
  has(key: string): boolean;
  put(key: string, value: string): void;
  delete(key: string): void;
}

export interface Executor {
  /** How many calls may be under way at once. */
  lanes: number;
  run(lane: number, call: Call): Promise<Reply>;
}

export type Ending = { result: JobResult } | { problem: Problem };

const ATTEMPTS = 6;
const FIRST_PAUSE_MS = 100;

export const resultKey = (wave: number, task: number): string => `result/${wave}/${task}`;
const stateKey = (wave: number, task: number) => `state/${wave}/${task}`;

export class Coordinator {
  readonly tasks = { done: 0, planned: 0 };
  private readonly plan: Plan;
  private step: IteratorResult<Wave, JobResult>;
  private wave = 0;
  /** The wave's unfinished tasks, the next one last. */
  private open?: number[];
  private problem?: Problem;
  private isStopped = false;

  /** Throws an `InputError` if the job's inputs are at fault. */
  constructor(
    private readonly spec: { text: string; hash: string },
    private readonly store: Store,
    private readonly executor: Executor,
    private readonly budget = SLICE_BUDGET,
  ) {
    this.plan = openJob(JSON.parse(spec.text)).plan();
    this.step = this.plan.next();
  }

  stop(): void {
    this.isStopped = true;
  }

  /** Makes up to `calls` calls to lanes, and returns the job's ending if that is reached. */
  async advance(calls: number): Promise<Ending | undefined> {
    const allowance = { calls };
    while (!this.step.done) {
      const wave = this.step.value;
      const open = this.open ?? this.enter(wave);
      await Promise.all(
        range(Math.min(this.executor.lanes, open.length)).map((lane) => this.work(lane, wave, open, allowance)),
      );
      if (this.problem) return { problem: this.problem };
      if (open.length || this.isStopped) return undefined;
      const finished = this.wave++;
      this.open = undefined;
      try {
        this.step = this.plan.next((task) => decode(this.store.get(resultKey(finished, task)) ?? ""));
      } catch (error) {
        if (error instanceof InputError) return { problem: problemOfInput(error) };
        throw error;
      }
    }
    return { result: this.step.value };
  }

  private enter({ count }: Wave): number[] {
    this.open = range(count)
      .filter((task) => !this.store.has(resultKey(this.wave, task)))
      .reverse();
    this.tasks.planned += count;
    this.tasks.done += count - this.open.length;
    return this.open;
  }

  private async work(lane: number, wave: Wave, open: number[], allowance: { calls: number }): Promise<void> {
    const { store } = this;
    while (allowance.calls > 0 && !this.problem && !this.isStopped) {
      const task = open.pop();
      if (task === undefined) return;
      allowance.calls--;
      const state = store.get(stateKey(this.wave, task));
      const reply = await this.call(lane, {
        job: this.spec.hash,
        task: encode(wave.task(task)),
        state,
        budget: this.budget,
      });
      if ("problem" in reply) this.problem = reply.problem;
      else if ("state" in reply) {
        store.put(stateKey(this.wave, task), reply.state);
        open.push(task);
      } else {
        store.put(resultKey(this.wave, task), reply.result);
        if (state) store.delete(stateKey(this.wave, task));
        this.tasks.done++;
      }
    }
  }

  /** A task is a pure function, so a call that may have been lost is simply made again, on the next lane. */
  private async call(first: number, call: Call): Promise<Exclude<Reply, { needsSpec: true }>> {
    for (let attempt = 0; ; attempt++) {
      const lane = (first + attempt) % this.executor.lanes;
      try {
        let reply = await this.executor.run(lane, call);
        if ("needsSpec" in reply) reply = await this.executor.run(lane, { ...call, spec: this.spec.text });
        if ("needsSpec" in reply) throw new Error("The lane did not take the job's specification");
        return reply;
      } catch (error) {
        if (attempt + 1 === ATTEMPTS)
          return { problem: problem("internal", `A task failed ${ATTEMPTS} times. ${error}`) };
        await new Promise((resolve) => setTimeout(resolve, FIRST_PAUSE_MS * (2 ** attempt - 1)));
      }
    }
  }
}
