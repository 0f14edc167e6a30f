// A call to a fit process costs the API as much as a small question costs the process. So the small questions of an
// owner who has a long queue anyway travel together.
import { workDone } from "../../numerics/meter.ts";
import { TURN_BUDGET } from "../../workflow/budgets.ts";
import { type Outcome, outcomeOf, type Question } from "../jobs/answers.ts";

const PARCEL_SIZE = 8;

async function asText(outcome: Outcome): Promise<Outcome> {
  if (!("body" in outcome) || typeof outcome.body === "string") return outcome;
  return { ...outcome, body: await new Response(outcome.body).text() };
}

/** Answers the first few questions, for about one turn. The body lists their outcomes. */
export async function outcomeOfParcel(questions: Question[]): Promise<Outcome> {
  const before = workDone();
  const pending: Promise<Outcome>[] = [];
  for (const question of questions)
    if (workDone() - before < TURN_BUDGET) pending.push(outcomeOf(question).then(asText));
  const work = workDone() - before;
  return { work, body: JSON.stringify(await Promise.all(pending)) };
}

export class Parcel {
  readonly questions: Question[] = [];
  private readonly callers: ((outcome?: Outcome) => void)[] = [];

  constructor(readonly owner: string) {}

  get hasRoom(): boolean {
    return this.questions.length < PARCEL_SIZE;
  }

  /** Undefined if the question has been left unanswered. */
  add(question: Question, patienceMs: number): Promise<Outcome | undefined> {
    this.questions.push(question);
    return new Promise((resolve) => {
      // workerd ends a request that waits for nothing of its own.
      const timer = setTimeout(resolve, patienceMs);
      this.callers.push((outcome) => {
        clearTimeout(timer);
        resolve(outcome);
      });
    });
  }

  /** After a fault or a refusal none is answered: any of them may have been the cause, and some have waited less. */
  async deliver(sent: Promise<Outcome>): Promise<void> {
    const outcomes = await sent
      .then((all) => ("body" in all ? new Response(all.body).json<Outcome[]>() : []))
      .catch(() => []);
    for (const [k, answer] of this.callers.entries()) answer(outcomes[k]);
  }
}
