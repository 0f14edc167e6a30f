// A run of one scenario's replicates: the unit of a study's work.
import { InputError } from "../../../schemas/input-error.ts";
import type { ReplicateResult } from "../../../schemas/study.ts";
import { range } from "../../numerics/statistics.ts";
import { type Checkpoint, LocalRun } from "../../workflow/local.ts";
import type { Batch, Slice, TaskKind, Turns } from "../../workflow/task.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { onModel } from "../develop/tasks.ts";
import { SEARCH_TASKS } from "../search/tasks/index.ts";
import { Replicate } from "./replicate.ts";
import type { Study } from "./study.ts";

export interface Chunk extends Batch {
  scenario: number;
  /** Default: all. */
  methods?: string[];
}

function simulated(study: Study, scenario: number, index: number): Workspace | InputError {
  try {
    return study.simulate(scenario, index);
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

function failed({ spec }: Study, reason: string): ReplicateResult["methods"] {
  const outcome = { status: "failed", fits: 0, failedFits: 0, reason } as const;
  return Object.fromEntries(Object.keys(spec.methods).map((name) => [name, outcome]));
}

/** `hash` names the study in each result. */
export const chunkTask = (
  hash: string,
): TaskKind<Study, Chunk, ReplicateResult[], Turns<ReplicateResult, Checkpoint>> => ({
  name: "replicates",
  run: (study, { scenario, methods, ...batch }, whole, from) =>
    whole.inTurn(batch, from, (index, budget, checkpoint): Slice<ReplicateResult, Checkpoint> => {
      const own = { study: hash, scenario, index };
      const context = simulated(study, scenario, index);
      if (context instanceof InputError) return { result: { ...own, methods: failed(study, context.message) } };
      const plan = () => new Replicate(study, context, scenario, index).run(methods);
      const run = new LocalRun({ context, tasks: [...SEARCH_TASKS, onModel], plan }, checkpoint);
      const ending = run.advance(budget);
      return ending ? { result: { ...own, methods: ending.result } } : { state: run.checkpoint };
    }),
  lost: (study, { scenario, first, count }, reason) =>
    range(count).map((k) => ({ study: hash, scenario, index: first + k, methods: failed(study, reason) })),
});
