// Stateless work on the local fit processes. It waits here for the first that is free, so the API's thread only routes.
import { problem } from "../../../schemas/problem.ts";
import { range, sum } from "../../numerics/statistics.ts";
import type { Body, Outcome, Question } from "../jobs/answers.ts";
import { Busy, Pool, pause, type Share } from "../jobs/pool.ts";
import { DEADLINE_MS, post } from "./calls.ts";
import { callsUnderWay } from "./executors.ts";
import { Parcel } from "./parcels.ts";

/** How many requests may wait, of one owner and of all, and for how long. */
const QUEUE = { owner: 2048, all: 3072, patienceMs: 120_000 };
/** A kept connection may just have closed, or the process be restarting. */
const RETRY_PAUSES_MS = [0, 200, 1000];
const [WORK, KIND] = ["covarium-work", "covarium-outcome"];

/** Without an outcome, the work has thrown. */
export function responseOf(outcome?: Outcome): Response {
  if (!outcome) return new Response();
  const [kind, body] = "body" in outcome ? ["body", outcome.body] : ["problem", JSON.stringify(outcome.problem)];
  return new Response(body, { headers: { [WORK]: `${outcome.work}`, [KIND]: kind } });
}

async function outcomeIn(response: Response): Promise<Outcome | undefined> {
  const [work, kind] = [Number(response.headers.get(WORK)), response.headers.get(KIND)];
  if (kind === "problem") return { work, problem: await response.json() };
  return kind ? { work, body: response.body ?? "" } : undefined;
}

const refusal = (code: "rate-limited" | "unavailable", detail: string): Outcome => ({
  work: 0,
  problem: problem(code, detail, { retryAfter: 1 }),
});

type Terms = Pick<Share<Outcome>, "isUrgent" | "patienceMs"> & { tries?: number };

export class QuestionQueue {
  private readonly places: Pool<number>;
  private readonly free: Set<number>;
  /** Those that wait, and so can take more. */
  private parcels: Parcel[] = [];

  constructor(
    private readonly processes: number,
    private readonly limits = QUEUE,
  ) {
    this.places = new Pool(range(processes));
    this.free = new Set(range(processes));
  }

  /** `bodyOf` is called only when a process is free, so that a waiting request holds none of the data that it names. */
  async ask(env: Env, owner: string, bodyOf: () => Promise<Body>): Promise<Outcome> {
    return this.overflow(owner) ?? this.inTurn(env, owner, bodyOf);
  }

  /** A small question goes in a parcel if its owner has enough others waiting to keep every process busy. */
  async askSmall(env: Env, owner: string, question: Question): Promise<Outcome> {
    const bodyOf = async () => JSON.stringify(question);
    if (this.places.waiting(owner) < this.processes) return this.ask(env, owner, bodyOf);
    const latest = Date.now() + this.limits.patienceMs;
    const outcome = this.overflow(owner) ?? (await this.inParcel(env, owner, question));
    return outcome ?? this.inTurn(env, owner, bodyOf, { isUrgent: true, patienceMs: Math.max(latest - Date.now(), 1) });
  }

  /** Of one owner, or of all. A parcel has one place in the line. */
  private waiting(owner?: string): number {
    const own = this.parcels.filter((parcel) => parcel.owner === (owner ?? parcel.owner));
    return this.places.waiting(owner) + sum(own.map(({ questions }) => questions.length - 1));
  }

  private overflow(owner: string): Outcome | undefined {
    const { limits } = this;
    if (this.waiting(owner) >= limits.owner)
      return refusal("rate-limited", `${limits.owner} of your requests are waiting already`);
    return this.waiting() >= limits.all ? refusal("unavailable", "Too many requests are waiting") : undefined;
  }

  private inParcel(env: Env, owner: string, question: Question): Promise<Outcome | undefined> {
    const last = this.parcels.findLast((parcel) => parcel.owner === owner);
    const parcel = last?.hasRoom ? last : new Parcel(owner);
    const outcome = parcel.add(question, this.limits.patienceMs + DEADLINE_MS);
    if (parcel === last) return outcome;
    this.parcels.push(parcel);
    const close = () => {
      this.parcels = this.parcels.filter((other) => other !== parcel);
    };
    const bodyOf = async () => {
      close();
      return JSON.stringify(parcel.questions);
    };
    const sent = this.inTurn(env, owner, bodyOf, { tries: 1 });
    return parcel.deliver(sent.finally(close)).then(() => outcome);
  }

  private async inTurn(
    env: Env,
    owner: string,
    bodyOf: () => Promise<Body>,
    { tries, ...terms }: Terms = {},
  ): Promise<Outcome> {
    const { places, limits } = this;
    const share = { owner, patienceMs: limits.patienceMs, workOf: ({ work }: Outcome) => work, ...terms };
    try {
      return await places.use(() => this.send(env, owner, bodyOf, tries), share);
    } catch (error) {
      if (error instanceof Busy) return refusal("unavailable", "No fit process became free in time");
      throw error;
    }
  }

  private async send(env: Env, owner: string, bodyOf: () => Promise<Body>, tries?: number): Promise<Outcome> {
    const failed = new Set<number>();
    for (const ms of RETRY_PAUSES_MS.slice(0, tries)) {
      const init = { body: await bodyOf(), authorization: env.TOKEN };
      // The first of those that are idle, since its code is the warmest.
      const load = (process: number) => (callsUnderWay[process] ?? 0) + (failed.has(process) ? 1e6 : 0);
      const [process] = [...this.free].sort((a, b) => load(a) - load(b) || a - b);
      this.free.delete(process);
      const outcome = await post(env[`FIT_${process}`], `question/${owner}`, init, outcomeIn).catch(() => null);
      this.free.add(process);
      if (outcome) return outcome;
      if (outcome === undefined) throw new Error("A fit process has logged a fault");
      failed.add(process);
      await pause(ms);
    }
    return refusal("unavailable", "No fit process answered. Send the request again");
  }
}
