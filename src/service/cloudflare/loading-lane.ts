// A deployed Worker cannot compile during a request, but it can start another whose modules it supplies. A job that has
// been interpreted for long enough moves to such a Worker. That is named by its kernels, so all candidates, lanes and
// jobs with one model structure share it.
import { sha256 } from "../../workflow/codec.ts";
import type { Call, Lane, Reply } from "../jobs/lane.ts";
import { log, logFault } from "../jobs/log.ts";
import { type Interpreted, noting } from "./interpreted.ts";

/** The bundle of loaded-lane.ts, which the build puts here. */
declare const LOADED_LANE: string;

/** Interpreted instructions that take as long as a new isolate's warm-up. The threshold doubles after each move. */
const WORTH_A_MOVE = 3e8;
const MAX = { jobs: 8, bytes: 4_000_000 };

interface Placement extends Interpreted {
  due: number;
  /** The Worker that runs the job, and how many of the kernels it has. */
  worker?: { id: string; size: number };
}

function codeOf(kernels: [string, Uint8Array][]): WorkerLoaderWorkerCode {
  const main = `import { laneWith } from "./lane.js";
import keys from "./keys.json";
${kernels.map((_, k) => `import m${k} from "./${k}.wasm";`).join("\n")}
export default laneWith(new Map([${kernels.map((_, k) => `[keys[${k}], m${k}]`)}]));`;
  const modules = Object.fromEntries(
    kernels.map(([, bytes], k) => [`${k}.wasm`, { wasm: bytes.buffer as ArrayBuffer }]),
  );
  return {
    compatibilityDate: "2026-04-26",
    mainModule: "main.js",
    modules: {
      ...modules,
      "main.js": main,
      "lane.js": LOADED_LANE,
      "keys.json": { json: kernels.map(([key]) => key) },
    },
    globalOutbound: null,
  };
}

export class LoadingLane {
  private readonly placements = new Map<string, Placement>();

  constructor(private readonly lane: Lane) {}

  async run(call: Call, loader: WorkerLoader): Promise<Reply> {
    const own: Placement = this.placements.get(call.job) ?? { kernels: new Map(), words: 0, due: WORTH_A_MOVE };
    this.placements.set(call.job, own);
    if (this.placements.size > MAX.jobs) this.placements.delete([...this.placements.keys()][0]);
    const [reply, { kernels, words }] =
      (await this.runLoaded(call, loader, own)) ??
      noting(() => this.lane.run({ ...call, budget: Math.min(call.budget, own.due) }));
    for (const [key, bytes] of kernels) {
      const held = [...own.kernels].reduce((sum, [key, { length }]) => sum + key.length + length, 0);
      if (held + key.length + bytes.length < MAX.bytes) own.kernels.set(key, bytes);
    }
    own.words += words;
    if (own.words >= own.due) {
      const keys = [...own.kernels.keys()].sort();
      Object.assign(own, { words: 0, due: 2 * own.due });
      if (keys.length > (own.worker?.size ?? 0)) {
        own.worker = { id: await sha256([LOADED_LANE, ...keys].join()), size: keys.length };
        log("worker-loaded", { worker: own.worker.id, kernels: keys.length });
      }
    }
    return reply;
  }

  private async runLoaded(call: Call, loader: WorkerLoader, own: Placement): Promise<[Reply, Interpreted] | undefined> {
    const { worker } = own;
    if (!worker) return undefined;
    try {
      const stub = loader.get(worker.id, () => codeOf([...own.kernels].slice(0, worker.size)));
      return await (stub.getEntrypoint() as unknown as { run(call: Call): Promise<[Reply, Interpreted]> }).run(call);
    } catch (error) {
      logFault(error, { in: "loader" });
      Object.assign(own, { worker: undefined, due: Infinity });
      return undefined;
    }
  }
}
