// What runs a job's tasks: run(task, budget) → result | state to resume from. Any lane gives the same answer.
import { InputError } from "../../schemas/input-error.ts";
import { type Problem, problemOfInput } from "../../schemas/problem.ts";
import type { Slice, Work, WorkState } from "../estimation/workspace.ts";
import { Compiler } from "../prediction/compiler.ts";
import { type Chunk, type ChunkState, runChunk } from "../studies/chunk.ts";
import { Study } from "../studies/study.ts";
import { decode, encode } from "./codec.ts";
import { type JobSpec, openAnalysis } from "./spec.ts";

export type Task = Work | Chunk;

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

type Runner = (task: Task, budget: number, state?: unknown) => Slice<unknown, unknown>;

/** Parsed data are large, and lanes may share an isolate's memory. */
const OPEN_JOBS = 4;

function runnerOf(spec: JobSpec): Runner {
  if (spec.kind === "study") {
    const study = new Study(spec.study, new Compiler());
    return (task, budget, state) => runChunk(study, spec.hash, task as Chunk, budget, state as ChunkState | undefined);
  }
  const { workspace } = openAnalysis(spec);
  return (task, budget, state) => workspace.run(task as Work, budget, state as WorkState | undefined);
}

export class Lane {
  /** The least recently used comes first. */
  private readonly runners = new Map<string, Runner>();

  run({ job, spec, task, state, budget }: Call): Reply {
    try {
      const runner = this.runners.get(job) ?? (spec && runnerOf(JSON.parse(spec)));
      if (!runner) return { needsSpec: true };
      this.runners.delete(job);
      this.runners.set(job, runner);
      if (this.runners.size > OPEN_JOBS) this.runners.delete([...this.runners.keys()][0]);
      const slice = runner(decode(task), budget, state && decode(state));
      return "result" in slice ? { result: encode(slice.result) } : { state: encode(slice.state) };
    } catch (error) {
      if (error instanceof InputError) return { problem: problemOfInput(error) };
      throw error;
    }
  }
}
