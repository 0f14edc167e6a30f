// Calls to Durable Objects, and what their failures mean.
import { problem } from "../../../schemas/problem.ts";
import { ProblemError } from "../../../schemas/problem-error.ts";
import { logFault } from "../jobs/log.ts";
import { pause } from "../jobs/pool.ts";
import { askLauncher } from "./launcher.ts";

const RETRY_PAUSES_MS = [50, 500];
const DAMAGE = /SQLITE_(CORRUPT|NOTADB)|^SyntaxError/;

/** Local workerd says no more than this of a file that it cannot open, whether for now or for good. */
const isOpaque = (env: Env, error: unknown) => !!env.LAUNCHER && `${error}`.includes("internal error");

export const isStorageFailure = (error: unknown): boolean => /SQLITE_(FULL|IOERR|READONLY|CANTOPEN)/.test(`${error}`);

export const unavailable = () => new ProblemError(problem("unavailable", "Send the request again", { retryAfter: 1 }));

export const isDamaged = (error: unknown): error is ProblemError =>
  error instanceof ProblemError && error.problem.code === "damaged";

async function explained(env: Env, error: unknown, what?: string): Promise<unknown> {
  const fault = await askLauncher(env, "disk");
  if (fault) return new ProblemError(fault);
  if (isStorageFailure(error)) return new ProblemError(problem("no-storage", "The disk has no room for this"));
  if (!what || !(DAMAGE.test(`${error}`) || isOpaque(env, error))) return error;
  logFault(error, { in: what });
  return new ProblemError(problem("damaged", `What is stored of this ${what} cannot be read. It can only be deleted`));
}

/** Objects restart without warning. Every call to one can be repeated, with a new stub. */
export async function callObject<Result>(env: Env, call: () => Promise<Result>, what?: string): Promise<Result> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      const { retryable, overloaded } = error as { retryable?: boolean; overloaded?: boolean };
      const isLast = attempt === RETRY_PAUSES_MS.length;
      if (overloaded || (retryable && isLast)) throw unavailable();
      if (isLast || !(retryable || isOpaque(env, error))) throw await explained(env, error, what);
      await pause(RETRY_PAUSES_MS[attempt]);
    }
  }
}
