import { clamp } from "../../numerics/statistics.ts";
import { FAN_OUT, treeOf } from "../jobs/branch.ts";
import type { Executor } from "../jobs/dispatcher.ts";
import type { Call, Reply } from "../jobs/lane.ts";

/** Far longer than a call takes, even when it waits for other jobs' calls. */
const DEADLINE_MS = 300_000;

async function post(target: Pick<Fetcher, "fetch">, number: number, call: Call, authorization = ""): Promise<Reply> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new Error("The lane did not answer")), DEADLINE_MS);
  try {
    const init = { method: "POST", headers: { authorization }, body: JSON.stringify(call), signal: deadline.signal };
    const response = await target.fetch(`http://lane/${number}`, init);
    if (!response.ok) throw new Error(`The lane answered ${response.status}`);
    return await response.json();
  } finally {
    clearTimeout(timer);
  }
}

const laneCount = ({ LANE_COUNT }: Env) => clamp(Math.floor(Number(LANE_COUNT)) || 1, 1, FAN_OUT ** 2);

/** All jobs use the same names, which keeps the lanes warm. */
export function lanesOfBranch(env: Env, branch: number): Executor {
  const count = laneCount(env);
  return {
    lanes: Math.ceil(count / Math.ceil(count / FAN_OUT)),
    width: 1,
    run: (lane, call) => post(env.LANES.getByName(`${branch}/${lane}`), lane, call),
  };
}

function lanesOf(env: Env): Executor {
  const processes = Number(env.FIT_PROCESSES);
  if (processes)
    return { lanes: processes, width: 1, run: (lane, call) => post(env[`FIT_${lane}`], lane, call, env.TOKEN) };
  if (laneCount(env) <= FAN_OUT) return lanesOfBranch(env, 0);
  return treeOf(laneCount(env), (branch, call) => post(env.BRANCHES.getByName(String(branch)), branch, call));
}

export function executorOf(env: Env): Executor {
  const own = lanesOf(env);
  // Each job starts at another lane, so that jobs with one task do not all queue for the first.
  const first = Math.floor(Math.random() * own.lanes);
  return { ...own, run: (lane, call) => own.run((first + lane) % own.lanes, call) };
}
