import { Lane } from "../jobs/lane.ts";

/** Lanes that share an isolate share its memory, and so one copy of each job. */
const lane = new Lane();

/** Calls travel by HTTP, since a fit's tables can outgrow an RPC message. */
export const runCall = async (request: Request): Promise<Response> => Response.json(lane.run(await request.json()));
