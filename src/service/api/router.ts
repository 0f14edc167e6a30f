// What all routes share.
import { OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import * as z from "zod";
import type { DataInput, InlineData } from "../../../schemas/data.ts";
import { refuse } from "../../../schemas/input-error.ts";
import { Problem, problem, problemOfIssues } from "../../../schemas/problem.ts";
import type { StudyRequest } from "../../../schemas/study.ts";
import { type StudyJob, studyJob } from "../../tools/study/job.ts";
import type { Service } from "../jobs/service.ts";
import { bounded } from "./validation.ts";

export interface Api {
  Bindings: { service: Service; keys?: string; origins?: string; isLocal: boolean };
  Variables: { request: string; owner?: string };
}

/** Ends a request with a problem document. */
export class Refusal extends Error {
  constructor(readonly problem: Problem) {
    super(problem.detail);
  }
}

export function notFound(what: string): never {
  throw new Refusal(problem("not-found", `There is no ${what}`));
}

export function router(): OpenAPIHono<Api> {
  return new OpenAPIHono<Api>({
    defaultHook(result) {
      if (!result.success) throw new Refusal(problemOfIssues(result.error.issues));
    },
  });
}

export const json = <T extends z.ZodType>(schema: T, description: string) => ({
  description,
  content: { "application/json": { schema } },
});

export const body = <T extends z.ZodType>(schema: T) => ({
  body: { required: true, content: { "application/json": { schema: bounded(schema) } } },
});

export const problems = {
  default: { description: "A problem", content: { "application/problem+json": { schema: Problem } } },
};

export const deleted = { 204: { description: "It is gone" }, ...problems };

export const params = z.object({ id: z.string().max(100) });

export const paging = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, "Expected a page's cursor")
    .optional()
    .describe("From the page before."),
});

export async function inline({ env }: Context<Api>, data: DataInput): Promise<InlineData> {
  if (!("id" in data)) return data;
  const { id, ...reading } = data;
  return { ...((await env.service.getDataset(id)) ?? refuse("/data/id", "No data set has this id")), ...reading };
}

export async function studyOf(c: Context<Api>, study: StudyRequest, chunkSize?: number): Promise<StudyJob> {
  return studyJob({ ...study, ...(study.data && { data: await inline(c, study.data) }) }, chunkSize);
}
