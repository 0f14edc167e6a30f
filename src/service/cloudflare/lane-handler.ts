// What a lane object or a fit process does with a call. Calls travel by HTTP, since tables can outgrow an RPC message.
import { type Call, Lane, type Reply } from "../jobs/lane.ts";
import { Pool, pause, type Share } from "../jobs/pool.ts";
import { keepSpecimens } from "../jobs/specimens.ts";
import { DEADLINE_MS } from "./calls.ts";

keepSpecimens();

/** Lanes that share an isolate share its memory, and so one copy of each job. */
export const lane = new Lane();

/** One thread, shared among owners. */
export class Turns {
  private readonly thread = new Pool([0]);

  take<Result>(action: () => Result | Promise<Result>, share: Share<Result>): Promise<Result> {
    const turn = async () => {
      const result = await action();
      // Calls that came meanwhile are still in their sockets, and must be in the queue before the next is chosen.
      if (this.thread.waiting()) await pause(0);
      return result;
    };
    return this.thread.use(turn, { ...share, patienceMs: DEADLINE_MS });
  }

  async run(request: Request): Promise<Response> {
    const call = await request.json<Call>();
    async function run() {
      // Unless a call gives way once, it ends before the next is read, and no queue ever forms.
      if (lane.isShared) await pause(0);
      return lane.run(call);
    }
    const share = { owner: call.owner, workOf: (reply: Reply) => ("work" in reply ? reply.work : 0) };
    return Response.json(await (call.tasks.length ? this.take(run, share) : run()));
  }
}
