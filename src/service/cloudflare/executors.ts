import { clamp } from "../../numerics/statistics.ts";
import { FAN_OUT, treeOf } from "../jobs/branch.ts";
import type { Executor } from "../jobs/dispatcher.ts";
import type { Call, Reply } from "../jobs/lane.ts";
import { post } from "./calls.ts";
import { objectOf } from "./env.ts";

const send = (target: Pick<Fetcher, "fetch">, number: number, call: Call, authorization?: string) =>
  post(target, `${number}`, { body: JSON.stringify(call), authorization }, (response) => response.json<Reply>());

/** Jobs' calls to each local fit process. */
export const callsUnderWay: number[] = [];

async function sendToProcess(env: Env, process: number, call: Call): Promise<Reply> {
  callsUnderWay[process] = (callsUnderWay[process] ?? 0) + 1;
  try {
    return await send(env[`FIT_${process}`], process, call, env.TOKEN);
  } finally {
    callsUnderWay[process]--;
  }
}

const laneCount = ({ LANE_COUNT }: Env) => clamp(Math.floor(Number(LANE_COUNT)) || 1, 1, FAN_OUT ** 2);

/** All jobs use the same names, which keeps the lanes warm. */
export function lanesOfBranch(env: Env, branch: number): Executor {
  const count = laneCount(env);
  return {
    lanes: Math.ceil(count / Math.ceil(count / FAN_OUT)),
    width: 1,
    run: (lane, call) => send(objectOf(env, env.LANES, `${branch}/${lane}`), lane, call),
  };
}

function lanesOf(env: Env): Executor {
  const processes = Number(env.FIT_PROCESSES);
  if (processes) return { lanes: processes, width: 1, run: (lane, call) => sendToProcess(env, lane, call) };
  if (laneCount(env) <= FAN_OUT) return lanesOfBranch(env, 0);
  return treeOf(laneCount(env), (branch, call) => send(objectOf(env, env.BRANCHES, String(branch)), branch, call));
}

export function executorOf(env: Env, owner: string): Executor {
  const own = lanesOf(env);
  // Each job starts at another lane, so that jobs with one task do not all queue for the first.
  const first = Math.floor(Math.random() * own.lanes);
  return { ...own, run: (lane, call) => own.run((first + lane) % own.lanes, { ...call, owner }) };
}
