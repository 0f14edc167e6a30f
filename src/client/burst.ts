// A study as stateless calls, one for each replicate.
import type { ReplicateResult, StudyPlan } from "../../schemas/study.ts";
import type { ReplicateInput } from "../../schemas/types.ts";
import type { CallOptions, Transport } from "./transport.ts";

export interface BurstOptions extends CallOptions {
  /** How many calls are under way at once. Default 32. */
  concurrency?: number;
  onProgress?(done: number, total: number): void;
}

/** Among thousands of calls some are asked to wait many times, and one that gave up would cost all the others. */
const LEAST_RETRIES = 30;

export async function burst(
  transport: Transport,
  study: ReplicateInput["study"],
  { concurrency = 32, onProgress, signal: given }: BurstOptions,
): Promise<ReplicateResult[]> {
  if (!(concurrency >= 1)) throw new RangeError("The concurrency must be at least 1");
  const plan = await transport.json<StudyPlan>("POST", "/v1/studies/plan", { body: { study }, signal: given });
  const total = plan.scenarios.length * plan.replicates;
  const results = new Array<ReplicateResult>(total);
  const failure = new AbortController();
  const retries = Math.max(transport.retries, LEAST_RETRIES);
  let [next, done] = [0, 0];

  async function work(): Promise<void> {
    while (next < total) {
      const k = next++;
      const body = { study, scenario: Math.floor(k / plan.replicates), index: k % plan.replicates };
      // One of its own for each call, since `fetch` leaves a listener on a signal.
      const signal = AbortSignal.any([failure.signal, ...(given ? [given] : [])]);
      results[k] = await transport.json("POST", "/v1/replicate", { body, signal, retries });
      onProgress?.(++done, total);
    }
  }

  try {
    await Promise.all(Array.from({ length: Math.min(concurrency, total) }, work));
    return results;
  } finally {
    failure.abort();
  }
}
