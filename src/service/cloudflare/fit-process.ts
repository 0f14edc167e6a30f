// The Worker of a local fit process. One workerd runs all its JavaScript on one thread, so there is one per core.

import { type Outcome, outcomeOf, type Question } from "../jobs/answers.ts";
import { logFault } from "../jobs/log.ts";
import { LARGE } from "../jobs/spec-cache.ts";
import { ofSameBuild } from "./calls.ts";
import { lane, Turns } from "./lane-handler.ts";
import { outcomeOfParcel } from "./parcels.ts";
import { responseOf } from "./questions.ts";

const turns = new Turns();

async function answer(request: Request, owner: string): Promise<Response> {
  // A question that is streamed holds a whole job.
  if (Number(request.headers.get("content-length") ?? Infinity) > LARGE) lane.makeRoom();
  const question = await request.json<Question | Question[]>();
  lane.interrupt();
  // A process gets one question at a time, so a turn of each of its owner's jobs would hold up the whole queue.
  const share = { owner, workOf: ({ work }: Outcome) => work, isUrgent: true };
  try {
    const work = () => (Array.isArray(question) ? outcomeOfParcel(question) : outcomeOf(question));
    return responseOf(await turns.take(work, share));
  } catch (error) {
    logFault(error, { in: "lane" });
    return responseOf();
  }
}

export default {
  fetch(request, { TOKEN }, context) {
    if (request.headers.get("authorization") !== TOKEN) return new Response(null, { status: 403 });
    const [, owner] = request.url.split("/question/");
    const response = ofSameBuild(request, () => (owner ? answer(request, owner) : turns.run(request)));
    // A call that is dropped with its connection would never pass its turn on.
    context.waitUntil(response);
    return response;
  },
} satisfies ExportedHandler<{ TOKEN: string }>;
