import type { ReplicateResult, StudyRequest, StudySpec } from "../../../schemas/study.ts";
import { range } from "../../numerics/statistics.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { type Chunk, type ChunkState, runChunk } from "../../studies/chunk.ts";
import { scenarioMetrics } from "../../studies/metrics.ts";
import { specificationOf } from "../../studies/specification.ts";
import { Study } from "../../studies/study.ts";
import { Chunking } from "../chunking.ts";
import { sha256 } from "../codec.ts";
import type { OpenJob } from "./kind.ts";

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

export function openStudy(job: StudyJob): OpenJob {
  const study = new Study(job.study, new Compiler());
  return {
    *plan() {
      study.check();
      const chunking = new Chunking(job);
      const read = yield { count: chunking.count, task: (index) => chunking.chunk(index) };
      const resultsOf = (scenario: number) =>
        chunking.tasksOf(scenario).flatMap((index) => read(index) as ReplicateResult[]);
      return {
        study: job.study,
        scenarios: range(study.scenarios.length).map((scenario) =>
          scenarioMetrics(study, scenario, resultsOf(scenario)),
        ),
      };
    },
    run: (task, budget, state) => runChunk(study, job.hash, task as Chunk, budget, state as ChunkState | undefined),
  };
}
