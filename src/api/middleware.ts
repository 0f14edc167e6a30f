// What every /v1 request passes through.
import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { timingSafeEqual } from "hono/utils/buffer";
import { LIMITS } from "../../schemas/limits.ts";
import { problem } from "../../schemas/problem.ts";
import { type Api, Refusal } from "./router.ts";

const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

/** A deployment is closed until it has a key. A local service needs none, but web pages must not reach it. */
export const access: MiddlewareHandler<Api> = async ({ env, req }, next) => {
  if (env.key) {
    const isValid = await timingSafeEqual(`Bearer ${env.key}`, req.header("authorization") ?? "");
    if (!isValid) throw new Refusal(problem("unauthorized", "Send the key as Authorization: Bearer KEY"));
  } else if (!env.isLocal) {
    throw new Refusal(
      problem("forbidden", "This deployment has no key yet. Set one with: wrangler secret put API_KEY"),
    );
  } else {
    const host = req.header("host") ?? "";
    if (!LOOPBACK.test(host) || (req.header("origin") ?? `http://${host}`) !== `http://${host}`) {
      throw new Refusal(
        problem("forbidden", "Without a key, the service answers only requests for loopback from no other origin"),
      );
    }
  }
  await next();
};

export const size = bodyLimit({
  maxSize: LIMITS.bodyBytes,
  onError() {
    throw new Refusal(problem("too-large", `A request may hold ${LIMITS.bodyBytes} bytes`));
  },
});

/**
 * Local workerd times an idle connection from a clock reading taken before the computation, and so would close it as
 * soon as a slow answer is sent. A pause renews the reading. A deployed Worker's clock stands still, so it never waits.
 */
export const keepAlive: MiddlewareHandler = async (_, next) => {
  const start = Date.now();
  await next();
  if (Date.now() - start > 1000) await new Promise((resolve) => setTimeout(resolve, 5));
};
