// Where stateless work is done. Cloudflare gives a burst as many Workers as it needs, so there each request does its
// own. Locally the API has one thread, and hands the work to the fit processes.

import { refuse } from "../../../schemas/input-error.ts";
import { type InputOf, type Outcome, outcomeOf, type Question } from "../jobs/answers.ts";
import { streamOf } from "../jobs/text-stream.ts";
import { lane } from "./lane-handler.ts";
import { type Payload, unpack } from "./payload.ts";
import { QuestionQueue } from "./questions.ts";
import { quickFits } from "./quick-fits.ts";

const PARTS = ["spec", "result"] as const;
type Read = (part: (typeof PARTS)[number]) => Promise<Payload | undefined>;

const deleted = () => refuse("", "The job has been deleted");

/** A job's parts pass through as they are stored, and are never whole in the API's memory. */
async function* withStored(question: Question, read: Read): AsyncGenerator<string | Uint8Array> {
  yield JSON.stringify(question).slice(0, -1);
  for (const part of PARTS) {
    const payload = (await read(part)) ?? deleted();
    yield `,"${part}":`;
    yield* typeof payload === "string" ? [payload] : payload;
  }
  yield "}";
}

let queue: QuestionQueue | undefined;

export async function answerOf(
  env: Env,
  owner: string,
  ask: () => Promise<Question>,
  { read, isSmall }: { read?: Read; isSmall?: boolean },
): Promise<Outcome> {
  const processes = Number(env.FIT_PROCESSES);
  if (processes) {
    queue ??= new QuestionQueue(processes);
    const own = queue;
    const queued = (question: () => Promise<Question>) =>
      own.ask(env, owner, async () =>
        read ? streamOf(withStored(await question(), read)) : JSON.stringify(await question()),
      );
    if (quickFits.underWay !== 1 && isSmall) return own.askSmall(env, owner, await ask());
    // Only a caller who is alone has the data looked up before a process is free.
    if (quickFits.underWay !== 1 || read) return queued(ask);
    const question = await ask();
    const elsewhere = () => queued(async () => question);
    return question.name === "fit" ? quickFits.answer(question.input as InputOf<"fit">, elsewhere) : elsewhere();
  }
  const question = await ask();
  // A lane may share this isolate, and still hold the job.
  if (read) lane.makeRoom();
  for (const part of read ? PARTS : []) question[part] = JSON.parse((await unpack(await read?.(part))) ?? deleted());
  return outcomeOf(question);
}
