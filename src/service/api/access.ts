// Who may call, from where, and how much.

import type { Context, MiddlewareHandler } from "hono";
import { cors } from "hono/cors";
import { problem } from "../../../schemas/problem.ts";
import { handlingOf } from "../jobs/cost.ts";
import { listOf, ownerOf } from "./keys.ts";
import { type Api, Refusal } from "./router.ts";

const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const isAllowed = (origin: string, { env }: Context<Api>) => listOf(env.origins).includes(origin);

const allowList = cors({
  origin: (origin, c) => (isAllowed(origin, c) ? origin : null),
  allowMethods: ["GET", "POST", "PATCH", "DELETE"],
  allowHeaders: ["authorization", "content-type", "idempotency-key", "prefer", "x-request-id"],
  exposeHeaders: ["content-disposition", "location", "retry-after", "x-request-id"],
  maxAge: 3600,
});

/** A local service needs no key, so it refuses other origins, and other host names (DNS rebinding). */
export const origins: MiddlewareHandler<Api> = (c, next) => {
  const { env, req } = c;
  const origin = req.header("origin");
  if (env.isLocal && !env.keys) {
    const host = req.header("host") ?? "";
    if (!LOOPBACK.test(host))
      throw new Refusal(problem("forbidden", "Without a key, the service answers only as 127.0.0.1 or localhost"));
    if (origin !== undefined && origin !== `http://${host}` && !isAllowed(origin, c))
      throw new Refusal(problem("forbidden", "This origin is not in COVARIUM_ALLOWED_ORIGINS"));
  }
  return env.origins ? allowList(c, next) : next();
};

/** An owner that has used up its work can still read, cancel and delete. */
const needsWork = ({ req }: Context<Api>) => req.method === "POST" && !/\/(cancel|search)$/.test(req.path);

/** A deployment is closed until it has a key. */
export const access: MiddlewareHandler<Api> = async (c, next) => {
  const { env } = c;
  const makeRoom = () => c.req.method === "DELETE" && env.service.makeRoom();
  if (env.keys) {
    const owner = await ownerOf(env.keys, c.req.header("authorization"));
    if (!owner) throw new Refusal(problem("unauthorized", "Send the key as Authorization: Bearer KEY"));
    c.set("owner", owner);
    env.service = env.service.of(owner);
    await makeRoom();
    const refusal = await env.service.admit(needsWork(c));
    if (refusal) throw new Refusal(refusal);
  } else if (!env.isLocal) {
    throw new Refusal(
      problem("forbidden", "This deployment has no key yet. Set one with: npx wrangler secret put API_KEYS"),
    );
  } else await makeRoom();
  await next();
};

/** Charges the reading of the body, and the work that the answer took. */
export const meter: MiddlewareHandler<Api> = async (c, next) => {
  await next();
  if (c.env.keys) c.env.service.charge(needsWork(c) ? handlingOf(Number(c.req.header("content-length") ?? 0)) : 0);
};
