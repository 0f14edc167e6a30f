import type { Inline } from "../../../schemas/fit.ts";
import type { ReplicateResult, StudyRequest, StudyResult } from "../../../schemas/study.ts";
import { sharedCompiler } from "../../prediction/compiler.ts";
import { sha256 } from "../../workflow/codec.ts";
import type { Job } from "../../workflow/procedure.ts";
import { chunkTask } from "./chunk.ts";
import { Chunking, chunkKey } from "./chunking.ts";
import { ScenarioTally } from "./metrics.ts";
import { PowerCurves } from "./power-curves.ts";
import { type StudyJob, specificationOf } from "./specification.ts";
import { Study } from "./study.ts";

export function studyHash(study: StudyJob["study"]): Promise<string> {
  // A replicate is the same however many others there are, and whatever order the request's fields came in.
  const sortKeys = (_: string, value: unknown) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const orders = [
    study.methods,
    ...[study.model, study.analysisModel].map((model) => (model && "parameters" in model ? model.parameters : {})),
  ];
  return sha256(
    JSON.stringify([{ ...study, replicates: 0, furtherSizes: undefined }, orders.map(Object.keys)], sortKeys),
  );
}

export async function studyJob(request: Inline<StudyRequest, never>, chunkSize?: number): Promise<StudyJob> {
  const study = specificationOf(request);
  return { kind: "study", study, hash: await studyHash(study), chunkSize };
}

export function openStudy(job: StudyJob): Job<StudyResult, Study> {
  const study = new Study(job.study, sharedCompiler);
  const task = chunkTask(job.hash);
  let tallies: ScenarioTally[] = [];
  let curves = new PowerCurves(study);
  const soFar = () => {
    const scenarios = tallies.map((tally) => tally.metrics());
    return { study: { ...job.study, data: undefined }, scenarios, sampleSizes: curves.sampleSizes(scenarios) };
  };
  return {
    context: study,
    tasks: [task],
    partial: soFar,
    *plan() {
      study.check();
      const chunking = new Chunking(job);
      tallies = study.scenarios.map((_, scenario) => new ScenarioTally(study, scenario));
      curves = new PowerCurves(study);
      yield chunking.order().map((index) => {
        const input = chunking.chunk(index);
        const take = (results: ReplicateResult[]) => tallies[input.scenario].add(results);
        return { kind: task.name, input, take, key: chunkKey(index) };
      });
      if (!job.isPosted) yield* curves.extend(soFar().scenarios, task.name);
      return soFar();
    },
  };
}
