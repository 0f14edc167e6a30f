import type { Executor } from "../jobs/coordinator.ts";
import type { Reply } from "../jobs/lane.ts";
import type { Env } from "./env.ts";

/** Far above a slice, even behind the slices of other jobs. */
const DEADLINE_MS = 300_000;

function withDeadline(reply: Promise<Reply>): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("The lane did not answer")), DEADLINE_MS);
    reply.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

function processExecutor(urls: string[], token: string): Executor {
  const post = async (url: string, body: string) => {
    const response = await fetch(url, { method: "POST", headers: { authorization: token }, body });
    if (!response.ok) throw new Error(`The fit process answered ${response.status}`);
    return response.json<Reply>();
  };
  return { lanes: urls.length, run: (lane, call) => withDeadline(post(urls[lane], JSON.stringify(call))) };
}

/** All jobs use the same names, which keeps the lanes warm. */
function objectExecutor({ LANES, LANE_COUNT }: Env): Executor {
  return {
    lanes: Number(LANE_COUNT),
    run: (lane, call) => withDeadline(LANES.getByName(`lane-${lane}`).run(call) as Promise<Reply>),
  };
}

export function executorOf(env: Env): Executor {
  const own = env.LOCAL?.fitProcesses.length
    ? processExecutor(env.LOCAL.fitProcesses, env.LOCAL.token)
    : objectExecutor(env);
  // Each job starts at another lane, so that jobs with one task do not all queue for the first.
  const first = Math.floor(Math.random() * own.lanes);
  return { lanes: own.lanes, run: (lane, call) => own.run((first + lane) % own.lanes, call) };
}
