// What runs a job's tasks: run(task, budget) → result | state to resume from. Any lane gives the same answer.
import { InputError } from "../../schemas/input-error.ts";
import { type Problem, problemOfInput } from "../../schemas/problem.ts";
import { decode, encode } from "./codec.ts";
import type { OpenJob } from "./kinds/kind.ts";
import { openJob } from "./spec.ts";

export interface Call {
  /** The hash of the job's specification, which goes to a lane only when that asks for it. */
  job: string;
  spec?: string;
  /** Encoded, so that the coordinator can store and return them without reading them. */
  task: string;
  state?: string;
  budget: number;
}

export type Reply = { result: string } | { state: string } | { problem: Problem } | { needsSpec: true };

/** Parsed data are large, and lanes may share an isolate's memory. */
const OPEN_JOBS = 4;

export class Lane {
  /** The least recently used comes first. */
  private readonly runners = new Map<string, OpenJob>();

  run({ job, spec, task, state, budget }: Call): Reply {
    try {
      const runner = this.runners.get(job) ?? (spec && openJob(JSON.parse(spec)));
      if (!runner) return { needsSpec: true };
      this.runners.delete(job);
      this.runners.set(job, runner);
      if (this.runners.size > OPEN_JOBS) this.runners.delete([...this.runners.keys()][0]);
      const slice = runner.run(decode(task), budget, state && decode(state));
      return "result" in slice ? { result: encode(slice.result) } : { state: encode(slice.state) };
    } catch (error) {
      if (error instanceof InputError) return { problem: problemOfInput(error) };
      throw error;
    }
  }
}
