// These store nothing. They are Durable Objects only because those, unlike service bindings, each get a thread.
import { DurableObject } from "cloudflare:workers";
import { Branch } from "../jobs/branch.ts";
import { lanesOfBranch } from "./executors.ts";
import { runCall } from "./lane-handler.ts";

export class LaneObject extends DurableObject<Env> {
  override fetch(request: Request): Promise<Response> {
    return runCall(request, this.env.LOADER);
  }
}

export class BranchObject extends DurableObject<Env> {
  private branch?: Branch;

  override async fetch(request: Request): Promise<Response> {
    this.branch ??= new Branch(lanesOfBranch(this.env, Number(new URL(request.url).pathname.slice(1))));
    return Response.json(await this.branch.run(await request.json()));
  }
}
