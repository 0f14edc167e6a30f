// How much a body may hold, alone and with the others that are in memory.
import type { MiddlewareHandler } from "hono";
import { LIMITS } from "../../../schemas/limits.ts";
import { problem } from "../../../schemas/problem.ts";
import { type Api, Refusal } from "./router.ts";

/** Of all bodies at once, in an isolate of 128 MB and in a larger one. Small ones have further room of their own. */
const ROOM = { limited: LIMITS.bodyBytes, ample: 10 * LIMITS.bodyBytes, forSmall: 5_000_000, small: 500_000 };
/** A request that the platform has ended gives nothing back, so its share lapses. */
const LEASE_MS = 180_000;
const MAX_DISCARDED = 20 * LIMITS.bodyBytes;

const tooLarge = () => new Refusal(problem("too-large", `A request may hold ${LIMITS.bodyBytes} bytes`));

const leases = new Set<{ bytes: number; until: number }>();
let leased = 0;

function release(lease: { bytes: number; until: number }): void {
  if (leases.delete(lease)) leased -= lease.bytes;
}

export const size: MiddlewareHandler<Api> = async ({ req, env }, next) => {
  if (!req.raw.body) return next();
  const bytes = Number(req.header("content-length") ?? ROOM.small);
  if (bytes > LIMITS.bodyBytes) throw tooLarge();
  for (const lease of leases) {
    if (lease.until > Date.now()) break;
    release(lease);
  }
  if (leased + bytes > (env.isMemoryLimited ? ROOM.limited : ROOM.ample) + (bytes <= ROOM.small ? ROOM.forSmall : 0))
    throw new Refusal(problem("unavailable", "Other requests fill the memory", { retryAfter: 3 }));
  const lease = { bytes, until: Date.now() + LEASE_MS };
  leases.add(lease);
  leased += bytes;
  await next().finally(() => release(lease));
};

/** False if there are more than `most` bytes. The rest can still be read. */
async function readUpTo(body: ReadableStream<Uint8Array>, most: number, parts?: Uint8Array[]): Promise<boolean> {
  let bytes = 0;
  for await (const part of body.values({ preventCancel: true })) {
    bytes += part.length;
    if (bytes > most) return false;
    parts?.push(part);
  }
  return true;
}

export async function bodyBytes(request: Request): Promise<ArrayBuffer> {
  if (!request.body || request.headers.has("content-length")) return request.arrayBuffer();
  const parts: Uint8Array[] = [];
  if (!(await readUpTo(request.body, LIMITS.bodyBytes, parts))) throw tooLarge();
  return new Blob(parts as Uint8Array<ArrayBuffer>[]).arrayBuffer();
}

/** Most clients read no answer until they have sent all, and see only a broken pipe if the connection closes first. */
export async function discardRest({ body }: Request): Promise<void> {
  if (body && !body.locked) await readUpTo(body, MAX_DISCARDED).catch(() => undefined);
}
