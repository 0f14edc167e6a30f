// Follows a job's plan and hands its tasks to lanes. It never fits a model, and all that it needs to go on after a
// restart is in its journal.
import { InputError } from "../../../schemas/input-error.ts";
import type { JobResult } from "../../../schemas/job.ts";
import { type Problem, problemOfInput } from "../../../schemas/problem.ts";
import { clamp, range, sum } from "../../numerics/statistics.ts";
import { SLICE_BUDGET, WORDS_PER_SECOND } from "../../workflow/budgets.ts";
import type { Job, Procedure } from "../../workflow/procedure.ts";
import type { Task } from "../../workflow/task.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { FAILED_KEY, type Journal } from "./journal.ts";
import { sizeOf } from "./lane.ts";
import { type Tally, WaveRun } from "./wave-run.ts";

export type Ending = { result: JobResult } | { problem: Problem };

/** When to stop making calls. */
export interface Allowance {
  calls: number;
  seconds: number;
}

/** Short tasks travel together until a lane has this much to do, or the call grows this large. */
const BATCH = { work: 3e7, characters: 2_000_000, tasks: 64 };

export class Coordinator {
  readonly tasks: Tally;
  /** Done by lanes since this coordinator was made: as counted, and by their clocks where those move. */
  workDone = 0;
  cpuSeconds = 0;
  /** The lanes that have not been found down in this `advance`. */
  up: number[] = [];
  private readonly plan: Procedure<JobResult>;
  private step: IteratorResult<Task[], JobResult>;
  private plannedFits = 0;
  private run?: WaveRun;
  private isStopped = false;
  private left = { calls: 0, until: 0 };
  /** Of one task of the latest call. */
  private cost = { work: Infinity, characters: 0 };
  private pace?: { since: number; done: number };

  /** Throws an `InputError` if the job's inputs are at fault. */
  constructor(
    readonly job: Job<JobResult>,
    readonly journal: Journal,
    private readonly dispatcher: Dispatcher,
    private readonly budget = SLICE_BUDGET,
  ) {
    const failed = journal.get(FAILED_KEY);
    this.tasks = { done: 0, planned: 0, ...(failed && { failed: Number(failed) }) };
    this.plan = job.plan();
    this.step = this.plan.next();
  }

  /** In fits. */
  get progress(): { done: number; expected: number } {
    const [count, fits] = [this.run?.wave.length, this.run?.fits ?? 1];
    const open = fits === 0 ? 1 : (fits * (this.tasks.planned - this.tasks.done)) / (count || 1);
    return { done: this.plannedFits - open, expected: Math.max(this.plannedFits, this.job.fits ?? 0) };
  }

  /** At the pace so far. */
  get secondsLeft(): number | undefined {
    const { pace, progress } = this;
    if (!pace || progress.done <= pace.done) return undefined;
    return Math.ceil(
      ((progress.expected - progress.done) * (Date.now() - pace.since)) / 1000 / (progress.done - pace.done),
    );
  }

  /** Ends this `advance` once the calls under way are answered. */
  yield(): void {
    this.left.calls = 0;
  }

  /** Nothing is written after this. */
  stop(): void {
    this.isStopped = true;
  }

  /** Returns the job's ending, if that is reached within the allowance. */
  async advance({ calls, seconds }: Allowance): Promise<Ending | undefined> {
    this.left = { calls, until: Date.now() + 1000 * seconds };
    this.up = range(this.dispatcher.executor.lanes);
    try {
      while (!this.step.done) {
        const run = this.run ?? this.enter(this.step.value);
        while (this.mayCall(run) && this.up.length) {
          this.pace ??= { since: Date.now(), done: this.progress.done };
          await Promise.all(this.up.slice(0, run.open.length).map((lane) => this.work(lane, run)));
        }
        if (run.problem) return { problem: run.problem };
        if (run.open.length || this.isStopped) return undefined;
        this.run = undefined;
        this.step = this.plan.next(run.results());
      }
      return { result: this.step.value };
    } catch (error) {
      this.stop();
      if (error instanceof InputError) return { problem: problemOfInput(error) };
      throw error;
    }
  }

  private enter(wave: Task[]): WaveRun {
    this.run = new WaveRun(wave, this.job, this.journal, this.tasks);
    this.plannedFits += this.run.fits;
    return this.run;
  }

  private mayCall(run: WaveRun): boolean {
    const { calls, until } = this.left;
    return run.open.length > 0 && !run.problem && !this.isStopped && calls > 0 && Date.now() < until;
  }

  /** Batches shrink towards the end of a wave, so that the lanes finish together. */
  private batchSize({ wave, open }: WaveRun): number {
    const { lanes, width } = this.dispatcher.executor;
    const share = Math.min(BATCH.work / this.cost.work, open.length / (2 * lanes * width));
    const size = Math.min(width, Math.ceil(wave.length / lanes)) * clamp(Math.floor(share), 1, BATCH.tasks);
    return Math.min(size, Math.ceil(BATCH.characters / this.cost.characters));
  }

  private async work(own: number, run: WaveRun): Promise<void> {
    while (this.mayCall(run) && this.up.includes(own)) {
      this.left.calls--;
      const batch = run.next(this.batchSize(run));
      const tasks = batch.map((task) => run.taskOf(task));
      // After a crash a task goes to another lane, and in a shorter slice, in case it met a limit of time.
      const crashes = run.crashesOf(batch[0]);
      const lane = this.up[(this.up.indexOf(own) + crashes) % this.up.length];
      const reply = await this.dispatcher.send(lane, tasks, this.budget / 4 ** crashes).catch(async (error) => ({
        error,
        isUp: await this.dispatcher.isUp(lane),
      }));
      if (this.isStopped) return;
      if ("answers" in reply) {
        const characters = sum([...tasks, ...reply.answers].map(sizeOf));
        const reached = reply.answers.filter(sizeOf).length || 1;
        this.cost = { work: reply.work / reached, characters: characters / reached };
        this.workDone += reply.work;
        this.cpuSeconds += reply.seconds || reply.work / WORDS_PER_SECOND;
        // From the last, so that tasks that stay open keep their order.
        for (let k = batch.length - 1; k >= 0; k--) run.accept(batch[k], reply.answers[k]);
      } else if (reply.isUp) {
        for (const task of batch) run.crashed(task, reply.error);
      } else {
        // An outage is not the tasks' fault, and must not change the result.
        this.up = this.up.filter((other) => other !== lane);
        run.open.push(...batch.reverse());
      }
      this.journal.flushIfDue();
    }
  }
}
