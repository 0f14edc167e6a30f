// How a route is declared, once for its validation, its handler's types and the OpenAPI document.

import type { OpenAPIHono, RouteConfig } from "@hono/zod-openapi";
import type { Context } from "hono";
import * as z from "zod";
import { bounded } from "../../../schemas/parse.ts";
import { Problem, problem } from "../../../schemas/problem.ts";
import type { Outcome } from "../jobs/answers.ts";
import type { Service } from "../jobs/service.ts";

export interface Api {
  Bindings: { service: Service; keys?: string; origins?: string; isLocal: boolean; isMemoryLimited: boolean };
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

export interface Call<Body = unknown, Query = unknown> {
  c: Context<Api>;
  service: Service;
  /** The path's `{id}`. */
  id: string;
  body: Body;
  query: Query;
}

/** The response to stateless work, which may have been done in another process. */
export function respond({ c }: Pick<Call, "c">, outcome: Outcome, headers?: Record<string, string>): Response {
  if ("problem" in outcome) throw new Refusal(outcome.problem);
  return c.body(outcome.body, 200, { "content-type": "application/json", ...headers });
}

export interface Operation<Body, Query, Answer> {
  operationId: string;
  summary: string;
  description?: string;
  security?: [];
  params?: z.ZodObject;
  query?: z.ZodType<Query> & z.ZodObject;
  headers?: z.ZodObject;
  body?: z.ZodType<Body>;
  /** A media type in which the body may be sent as plain text instead. */
  textBody?: string;
  /** A JSON schema or a media type, and what the answer is. Without one the status is 204. */
  answer?: [z.ZodType<Answer> | string, string];
  /** The first is sent, unless the handler makes its own response. */
  statuses?: (200 | 201 | 202)[];
  handle(call: Call<Body, Query>): NoInfer<Answer> | Response | Promise<NoInfer<Answer> | Response>;
}

export type Route = (app: OpenAPIHono<Api>) => void;

const Id = z.object({ id: z.string().max(100) });

function contentOf(form: z.ZodType | string) {
  if (typeof form !== "string") return { "application/json": { schema: form } };
  return { [form]: { schema: z.string().meta(form.startsWith("text/") ? {} : { format: "binary" }) } };
}

export function route<Body, Query, Answer>(
  line: `${"GET" | "POST" | "PATCH" | "DELETE"} /${string}`,
  {
    params,
    query,
    headers,
    body,
    textBody,
    answer,
    statuses = [200],
    handle,
    ...about
  }: Operation<Body, Query, Answer>,
): Route {
  const [method, path] = line.split(" ");
  const content = body && { ...contentOf(bounded(body)), ...(textBody && contentOf(textBody)) };
  const success = answer
    ? Object.fromEntries(statuses.map((status) => [status, { description: answer[1], content: contentOf(answer[0]) }]))
    : { 204: { description: "It is gone" } };
  const config: RouteConfig = {
    ...about,
    method: method.toLowerCase() as RouteConfig["method"],
    path,
    request: {
      params: path.includes("{id}") ? Id : params,
      query,
      headers,
      body: content && { required: true, content },
    },
    responses: {
      ...success,
      default: { description: "A problem", content: { "application/problem+json": { schema: Problem } } },
    },
  };
  const handler = async (c: Context<Api>) => {
    const [body, query] = [c.req.valid("json" as never), c.req.valid("query" as never)];
    const value = await handle({ c, service: c.env.service, id: c.req.param("id") ?? "", body, query });
    if (value instanceof Response) return value;
    return answer ? c.json(value as object, statuses[0]) : c.body(null, 204);
  };
  return (app) => app.openapi(config, handler as never);
}

export const paging = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, "Expected a page's cursor")
    .optional()
    .describe("From the page before."),
});

export const idempotency = z.object({
  "idempotency-key": z.string().min(1).max(255).optional().describe("The same key and request give the same id."),
});
