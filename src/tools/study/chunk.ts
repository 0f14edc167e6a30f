// A run of one scenario's replicates: the unit of a study's work.
import { InputError } from "../../../schemas/input-error.ts";
import type { ReplicateResult } from "../../../schemas/study.ts";
import { type LocalState, runLocally } from "../../workflow/procedure.ts";
import type { Slice, Workspace } from "../../workflow/workspace.ts";
import { Replicate } from "./replicate.ts";
import type { Study } from "./study.ts";

export interface Chunk {
  kind: "replicates";
  scenario: number;
  first: number;
  count: number;
}

export interface ChunkState {
  results: ReplicateResult[];
  local?: LocalState;
}

function simulated(study: Study, scenario: number, index: number): Workspace | InputError {
  try {
    return study.simulate(scenario, index);
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

/** `hash` names the study in each result. */
export function runChunk(
  study: Study,
  hash: string,
  { scenario, first, count }: Chunk,
  budget: number,
  state?: ChunkState,
): Slice<ReplicateResult[], ChunkState> {
  const results = [...(state?.results ?? [])];
  for (let left = budget, local = state?.local; results.length < count; local = undefined) {
    if (left <= 0) return { state: { results } };
    const index = first + results.length;
    const workspace = simulated(study, scenario, index);
    if (workspace instanceof InputError) {
      const outcome = { status: "failed", fits: 0, failedFits: 0, reason: workspace.message } as const;
      results.push({
        study: hash,
        scenario,
        index,
        methods: Object.fromEntries(Object.keys(study.spec.methods).map((name) => [name, outcome])),
      });
      continue;
    }
    const slice = runLocally(new Replicate(study, workspace, scenario, index).run(), workspace, left, local);
    if ("state" in slice) return { state: { results, local: slice.state } };
    results.push({ study: hash, scenario, index, methods: slice.result });
    left -= workspace.spent;
  }
  return { result: results };
}
