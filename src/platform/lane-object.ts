import { DurableObject } from "cloudflare:workers";
import { type Call, Lane, type Reply } from "../jobs/lane.ts";

/** Stores nothing. It is a Durable Object only because those, unlike service bindings, each get a thread. */
export class LaneObject extends DurableObject {
  private readonly lane = new Lane();

  run(call: Call): Reply {
    return this.lane.run(call);
  }
}
