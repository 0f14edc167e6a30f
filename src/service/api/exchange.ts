// Gives every request an id, logs it, and writes its JSON answer.

import type { MiddlewareHandler } from "hono";
import { jsonOf } from "../../workflow/answer.ts";
import { log } from "../jobs/log.ts";
import { pause } from "../jobs/pool.ts";
import type { Api } from "./router.ts";
import { discardRest } from "./size.ts";

const REQUEST_ID = /^[\w-]{1,64}$/;

export const exchange: MiddlewareHandler<Api> = async (c, next) => {
  const start = Date.now();
  const given = c.req.header("x-request-id") ?? "";
  const request = REQUEST_ID.test(given) ? given : crypto.randomUUID();
  c.set("request", request);
  c.header("x-request-id", request);
  c.json = ((answer: object, status?: 200, headers?: Record<string, string>) =>
    c.body(jsonOf(answer), status, { "content-type": "application/json", ...headers })) as never;
  // Answers hold patients' data, and change. Only the pages set a policy of their own.
  c.header("cache-control", "no-store");
  await next();
  await discardRest(c.req.raw);
  const ms = Date.now() - start;
  // The log gets the route's pattern, since the path may hold a user's text.
  const route = c.req.matchedRoutes.find(({ method }) => method !== "ALL")?.path;
  log("request", { request, owner: c.get("owner"), method: c.req.method, route, status: c.res.status, ms });
  // Local workerd times an idle connection from a clock reading taken before the computation, and so would close it
  // as soon as a slow answer is sent. A pause renews the reading.
  if (c.env.isLocal && ms > 1000) await pause(5);
};
