// These store nothing. They are Durable Objects only because those, unlike service bindings, can run on
// other threads than their caller.
import { DurableObject } from "cloudflare:workers";
import { Branch } from "../jobs/branch.ts";
import { ofSameBuild } from "./calls.ts";
import { lanesOfBranch } from "./executors.ts";
import { Turns } from "./lane-handler.ts";

export class LaneObject extends DurableObject<Env> {
  private readonly turns = new Turns();

  override fetch(request: Request): Promise<Response> {
    return ofSameBuild(request, () => this.turns.run(request));
  }
}

export class BranchObject extends DurableObject<Env> {
  private branch?: Branch;

  override fetch(request: Request): Promise<Response> {
    this.branch ??= new Branch(lanesOfBranch(this.env, Number(new URL(request.url).pathname.slice(1))));
    const { branch } = this;
    return ofSameBuild(request, async () => Response.json(await branch.run(await request.json())));
  }
}
