// What runs a job's tasks: run(task, budget) → result | state to resume from. Any lane gives the same answer.

import { InputError } from "../../../schemas/input-error.ts";
import { type Problem, problemOfInput } from "../../../schemas/problem.ts";
import { workDone } from "../../numerics/meter.ts";
import { openJob } from "../../tools/index.ts";
import { decode, encode } from "../../workflow/codec.ts";
import { type Job, kindOf } from "../../workflow/procedure.ts";
import { Budget } from "../../workflow/task.ts";
import { handlingOf } from "./cost.ts";
import { logFault } from "./log.ts";
import { SpecCache } from "./spec-cache.ts";

/** Encoded, so that the coordinator can store and return them without reading them. */
export interface SentTask {
  task: string;
  state?: string;
}

export interface Call {
  /** The hash of the job's specification, which goes to a lane only when that asks for it. */
  job: string;
  spec?: string;
  /** Owners share a lane equally. */
  owner?: string;
  tasks: SentTask[];
  /** For all the tasks together. */
  budget: number;
}

/** Empty for a task that the budget did not reach. */
export interface Answer {
  result?: string;
  state?: string;
  problem?: Problem;
  error?: string;
}

export interface Answers {
  answers: Answer[];
  /** In instruction words. */
  work: number;
  /** 0 where the clock stands still during computation. */
  seconds: number;
}

export type Reply = Answers | { needsSpec: true };

/** While jobs take turns on a lane, a turn lasts about 0.1 s, or longer where large data make each one costly. */
const sharedBudget = (characters: number) => Math.max(1e8, 200 * characters);
const CALLS_UNTIL_ALONE = 8;

interface Kept {
  characters: number;
  /** The specification, until a task needs it opened. */
  job: string | Job;
  /** The task that paused last, with its state as it was before encoding. */
  paused?: SentTask & { live: unknown };
}

export class Lane {
  private readonly jobs = new SpecCache<Kept>();
  private turn = { job: "", calls: 0 };

  /** With memory to spare, a lane lets a paused fit go on as it stands. Rebuilding it can take as long as a turn. */
  constructor(private readonly keepsPaused = false) {}

  /** A caller that has opened the job already may lend it. */
  run({ job, spec, tasks, budget }: Call, opened?: Job): Reply {
    const kept =
      this.jobs.get(job) ?? (spec && this.jobs.add(job, { characters: spec.length, job: opened ?? spec }, spec.length));
    if (!kept) return { needsSpec: true };
    const start = performance.now();
    if (this.turn.job !== job) this.turn = { job, calls: 0 };
    const allowed = this.turn.calls++ < CALLS_UNTIL_ALONE ? Math.min(budget, sharedBudget(kept.characters)) : budget;
    let work = 0;
    const answers = tasks.map((task, k) => {
      // Resuming has a cost of its own, so no task is begun on a remnant of the budget.
      if (k > 0 && work > allowed / 2) return {};
      const before = workDone();
      const answer = answerOf(kept, task, allowed - work);
      if (!this.keepsPaused) kept.paused = undefined;
      work += workDone() - before + handlingOf(sizeOf(task) + sizeOf(answer));
      return answer;
    });
    return { answers, work, seconds: (performance.now() - start) / 1000 };
  }

  get isShared(): boolean {
    return this.turn.calls < CALLS_UNTIL_ALONE;
  }

  /** Other work is about to come between, and more may follow, so the next turns are short. */
  interrupt(): void {
    this.turn.calls = 0;
  }

  makeRoom(): void {
    this.jobs.dropLarge();
  }
}

export const sizeOf = ({ task, state, result }: Partial<SentTask> & Answer): number =>
  (task?.length ?? 0) + (state?.length ?? 0) + (result?.length ?? 0);

function answerOf(kept: Kept, { task, state }: SentTask, budget: number): Answer {
  const { paused } = kept;
  kept.paused = undefined;
  try {
    if (typeof kept.job === "string") kept.job = openJob(JSON.parse(kept.job));
    const own = decode<{ kind: string; input: unknown }>(task);
    const from = paused?.task === task && paused.state === state ? paused.live : state && decode(state);
    const slice = kindOf(kept.job, own).run(kept.job.context, own.input, new Budget(budget), from);
    if ("result" in slice) return { result: encode(slice.result) };
    kept.paused = { task, state: encode(slice.state), live: slice.state };
    return { state: kept.paused.state };
  } catch (error) {
    if (error instanceof InputError) return { problem: problemOfInput(error) };
    logFault(error, { in: "lane" });
    return { error: String(error) };
  }
}
