// The Worker that the Worker Loader starts: a lane, beside the machine code of some kernels.
import { WorkerEntrypoint } from "cloudflare:workers";
import { type Call, Lane } from "../jobs/lane.ts";
import { noting } from "./interpreted.ts";

export function laneWith(modules: ReadonlyMap<string, WebAssembly.Module>) {
  const lane = new Lane();
  return class extends WorkerEntrypoint {
    run(call: Call) {
      return noting(() => lane.run(call), modules);
    }
  };
}
