import * as z from "zod";
import { EVALUATION_REQUESTS, EVALUATION_RESULTS } from "./jobs/evaluation.ts";
import { SELECTION_REQUESTS, SELECTION_RESULTS } from "./jobs/selection.ts";
import { Problem } from "./problem.ts";
import { StudyRequest, StudyResult } from "./study.ts";

const ChunkSize = z.int().min(1).max(1000).optional().describe("Replicates per task. It changes no result.");

export const JobRequest = z
  .discriminatedUnion("kind", [
    ...EVALUATION_REQUESTS,
    ...SELECTION_REQUESTS,
    z.strictObject({ kind: z.literal("study"), ...StudyRequest.shape, chunkSize: ChunkSize }),
  ])
  .meta({ id: "JobRequest" });
export type JobRequest = z.infer<typeof JobRequest>;

export const JobStatus = z
  .object({
    id: z.string(),
    kind: z.enum(JobRequest.options.map(({ shape }) => shape.kind.value)),
    state: z.enum(["queued", "running", "done", "failed", "cancelled"]),
    created: z.string(),
    finished: z.string().optional(),
    tasks: z.object({ done: z.int(), planned: z.int().describe("So far: a search plans one step at a time.") }),
    problem: Problem.optional().describe("Why the job failed."),
  })
  .meta({ id: "JobStatus" });
export type JobStatus = z.infer<typeof JobStatus>;

export const JobResult = z.union([...EVALUATION_RESULTS, ...SELECTION_RESULTS, StudyResult]);
export type JobResult = z.infer<typeof JobResult>;
