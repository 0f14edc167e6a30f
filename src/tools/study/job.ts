import type { ReplicateResult, StudyRequest, StudySpec } from "../../../schemas/study.ts";
import { range } from "../../numerics/statistics.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { sha256 } from "../../workflow/codec.ts";
import type { OpenJob } from "../../workflow/job.ts";
import { type Chunk, type ChunkState, runChunk } from "./chunk.ts";
import { Chunking } from "./chunking.ts";
import { ScenarioTally } from "./metrics.ts";
import { sampleSizesOf } from "./sample-size.ts";
import { specificationOf } from "./specification.ts";
import { Study } from "./study.ts";

export interface StudyJob {
  kind: "study";
  study: StudySpec;
  hash: string;
  chunkSize?: number;
}

export async function studyJob(request: StudyRequest, chunkSize?: number): Promise<StudyJob> {
  const study = specificationOf(request);
  // A replicate is the same however many others there are, and whatever order the request's fields came in.
  const sortKeys = (_: string, value: unknown) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const orders = [
    study.methods,
    ...[study.model, study.analysisModel].map((model) => (model && "parameters" in model ? model.parameters : {})),
  ];
  const hash = await sha256(JSON.stringify([{ ...study, replicates: 0 }, orders.map(Object.keys)], sortKeys));
  return { kind: "study", study, hash, chunkSize };
}

function failedReplicates(job: StudyJob, { scenario, first, count }: Chunk, reason: string): ReplicateResult[] {
  const outcome = { status: "failed", fits: 0, failedFits: 0, reason } as const;
  const methods = Object.fromEntries(Object.keys(job.study.methods).map((name) => [name, outcome]));
  return range(count).map((k) => ({ study: job.hash, scenario, index: first + k, methods }));
}

export function openStudy(job: StudyJob): OpenJob {
  const study = new Study(job.study, new Compiler());
  let tallies: ScenarioTally[] = [];
  const soFar = () => {
    const scenarios = tallies.map((tally) => tally.metrics());
    return { study: { ...job.study, data: undefined }, scenarios, sampleSizes: sampleSizesOf(job.study, scenarios) };
  };
  return {
    partial: soFar,
    *plan() {
      study.check();
      const chunking = new Chunking(job);
      tallies = study.scenarios.map((_, scenario) => new ScenarioTally(study, scenario));
      yield {
        count: chunking.count,
        order: chunking.order(),
        task: (index) => chunking.chunk(index),
        take: (index, results) => tallies[chunking.chunk(index).scenario].add(results as ReplicateResult[]),
        lost: (index, reason) => failedReplicates(job, chunking.chunk(index), reason),
      };
      return soFar();
    },
    run: (task, budget, state) => runChunk(study, job.hash, task as Chunk, budget, state as ChunkState | undefined),
  };
}
