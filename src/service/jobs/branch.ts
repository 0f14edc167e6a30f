// Beyond 32 lanes, the coordinator calls branches, each of which shares a call's tasks among lanes of its own.
import { chunks, range, sum } from "../../numerics/statistics.ts";
import { Dispatcher, type Executor } from "./dispatcher.ts";
import type { Call, Reply } from "./lane.ts";
import { Pool } from "./pool.ts";
import { SpecCache } from "./spec-cache.ts";

export const FAN_OUT = 32;
/** With a second call waiting, a branch's lanes need not stand idle until the slowest has answered the first. */
const CALLS_PER_BRANCH = 2;

export function treeOf(lanes: number, run: (branch: number, call: Call) => Promise<Reply>): Executor {
  const branches = Math.ceil(lanes / FAN_OUT);
  return {
    lanes: CALLS_PER_BRANCH * branches,
    width: Math.ceil(lanes / branches),
    run: (lane, call) => run(lane % branches, call),
  };
}

export class Branch {
  private readonly dispatchers = new SpecCache<Dispatcher>();
  private readonly lanes: Pool<number>;

  constructor(private readonly executor: Executor) {
    this.lanes = new Pool(range(executor.lanes));
  }

  async run(call: Call): Promise<Reply> {
    const { job, owner, spec, tasks, budget } = call;
    // A branch is up only if it can reach a lane.
    if (!spec && tasks.length === 0) return this.lanes.use((lane) => this.executor.run(lane, call), { owner });
    const dispatcher = this.dispatchers.get(`${owner}/${job}`) ?? (spec && this.dispatcherOf(call, spec));
    if (!dispatcher) return { needsSpec: true };
    const share = Math.ceil(tasks.length / this.executor.lanes) || 1;
    const replies = await Promise.all(
      chunks(tasks, share).map((own) =>
        this.lanes.use((lane) => dispatcher.send(lane, own, budget), { owner, workOf: ({ work }) => work }),
      ),
    );
    const total = (field: "work" | "seconds") => sum(replies.map((reply) => reply[field]));
    return { answers: replies.flatMap(({ answers }) => answers), work: total("work"), seconds: total("seconds") };
  }

  private dispatcherOf({ job: hash, owner }: Call, spec: string): Dispatcher {
    const executor: Executor = { ...this.executor, run: (lane, call) => this.executor.run(lane, { ...call, owner }) };
    const dispatcher = new Dispatcher(executor, { hash, characters: spec.length, read: () => spec });
    return this.dispatchers.add(`${owner}/${hash}`, dispatcher, spec.length);
  }
}
