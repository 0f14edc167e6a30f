import { type Call, Lane } from "../jobs/lane.ts";
import { LoadingLane } from "./loading-lane.ts";
import "./local-compiler.ts";

/** Lanes that share an isolate share its memory, and so one copy of each job. */
const lane = new Lane();
const loading = new LoadingLane(lane);

/** Calls travel by HTTP, since a fit's tables can outgrow an RPC message. */
export async function runCall(request: Request, loader?: WorkerLoader): Promise<Response> {
  const call = await request.json<Call>();
  return Response.json(loader ? await loading.run(call, loader) : lane.run(call));
}
