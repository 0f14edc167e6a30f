// Takes one job's tasks to lanes, and its specification to those that lack it.
import { range } from "../../numerics/statistics.ts";
import type { Answers, Call, Reply, SentTask } from "./lane.ts";
import { Pool, pause } from "./pool.ts";

export interface Executor {
  /** How many calls may be under way at once. */
  lanes: number;
  /** How many tasks of one call run at once. */
  width: number;
  run(lane: number, call: Call): Promise<Reply>;
}

export interface SpecSource {
  hash: string;
  characters: number;
  read(): string;
}

/** Each delivery holds a copy of the specification. */
const CHARACTERS_UNDER_WAY = 8_000_000;
const PROBE_PAUSES_MS = [0, 100, 400, 1500];

export class Dispatcher {
  private readonly deliveries: Pool<number>;

  constructor(
    readonly executor: Executor,
    private readonly spec: SpecSource,
  ) {
    this.deliveries = new Pool(range(Math.min(Math.ceil(CHARACTERS_UNDER_WAY / spec.characters), executor.lanes)));
  }

  async send(lane: number, tasks: SentTask[], budget: number): Promise<Answers> {
    const { executor, spec } = this;
    const call = { job: spec.hash, tasks, budget };
    const deliver = (own: SentTask[]) => executor.run(lane, { ...call, tasks: own, spec: spec.read() });
    let reply = await executor.run(lane, call);
    if ("needsSpec" in reply) {
      // Without tasks the lane answers at once, and the next delivery can leave.
      await this.deliveries.use(() => deliver([]));
      reply = await executor.run(lane, call);
    }
    // Other jobs have pushed it out again.
    if ("needsSpec" in reply) reply = await this.deliveries.use(() => deliver(tasks));
    if ("needsSpec" in reply) throw new Error("The lane did not take the job's specification");
    return reply;
  }

  /** Whether a lane answers a call with nothing to do, given a moment to restart. */
  async isUp(lane: number): Promise<boolean> {
    for (const ms of PROBE_PAUSES_MS) {
      await pause(ms);
      if (await this.executor.run(lane, { job: this.spec.hash, tasks: [], budget: 0 }).catch(() => false)) return true;
    }
    return false;
  }
}
