// The real coordinator and branches over lanes that compute nothing, on a simulated clock.
import { setImmediate } from "node:timers/promises";
import { Branch, FAN_OUT, treeOf } from "../../../src/service/jobs/branch.ts";
import { Coordinator } from "../../../src/service/jobs/coordinator.ts";
import { Dispatcher } from "../../../src/service/jobs/dispatcher.ts";
import { Journal, MemoryStore } from "../../../src/service/jobs/journal.ts";

/** The clock's step, and the time of each hop. */
const TICK_MS = 10;

/** Tasks take `taskMs`, give or take a fifth. */
export async function onStandIns(job, lanes, taskMs, resultOf, store = new MemoryStore()) {
  const sleepers = [];
  let tick = 0;
  const sleep = (ms) =>
    new Promise((resolve) => {
      const due = tick + Math.ceil(ms / TICK_MS);
      sleepers[due] ??= [];
      sleepers[due].push(resolve);
    });
  const informed = new Set();
  const totals = { deliveries: 0, tasks: 0, ms: 0 };
  const lanesOf = (branch) => ({
    lanes: FAN_OUT,
    width: 1,
    async run(lane, { spec, tasks }) {
      await sleep(TICK_MS);
      if (spec) informed.add(`${branch}/${lane}`);
      totals.deliveries += +!!spec;
      if (!informed.has(`${branch}/${lane}`)) return { needsSpec: true };
      const ms = tasks.reduce((total) => total + taskMs * (0.8 + ((totals.tasks++ * 0.618) % 1) * 0.4), 0);
      totals.ms += ms;
      await sleep(ms + TICK_MS);
      return { answers: tasks.map(({ task }) => ({ result: resultOf(task) })), work: ms * 1e6, seconds: ms / 1000 };
    },
  });
  const branches = Array.from({ length: lanes / FAN_OUT }, (_, branch) => new Branch(lanesOf(branch)));
  const tree = treeOf(lanes, (branch, call) => sleep(2 * TICK_MS).then(() => branches[branch].run(call)));
  const dispatcher = new Dispatcher(tree, { hash: "job", characters: 2, read: () => "{}" });
  let isOver = false;
  const ending = new Coordinator(job, new Journal(store), dispatcher)
    .advance({ calls: Infinity, seconds: Infinity })
    .finally(() => {
      isOver = true;
    });
  for (await setImmediate(); !isOver; await setImmediate()) for (const wake of sleepers[++tick] ?? []) wake();
  const ms = tick * TICK_MS;
  return { ending: await ending, seconds: ms / 1000, busyLanes: totals.ms / ms, deliveries: totals.deliveries };
}
