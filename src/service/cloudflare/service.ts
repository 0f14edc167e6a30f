// The service on Durable Objects and KV. An object's name begins with its owner's, which keeps owners apart.

import type { DatasetEntry } from "../../../schemas/account.ts";
import { InputError } from "../../../schemas/input-error.ts";
import { isOver, type JobStatus, type RunList } from "../../../schemas/job.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import type { Problem } from "../../../schemas/problem.ts";
import type { JobSpec } from "../../tools/index.ts";
import { WORDS_PER_SECOND } from "../../workflow/budgets.ts";
import { sha256 } from "../../workflow/codec.ts";
import { forecast } from "../jobs/forecast.ts";
import type { Call } from "../jobs/lane.ts";
import { pause } from "../jobs/pool.ts";
import { type Paging, type Service, Unavailable } from "../jobs/service.ts";
import type { JobEntry } from "./account-object.ts";
import { answerOf } from "./answering.ts";
import { isLocal, objectOf } from "./env.ts";
import { executorOf } from "./executors.ts";
import { type Payload, pack, unpack } from "./payload.ts";
import { getStudy } from "./study-store.ts";

const RETRY_PAUSES_MS = [50, 500];

/** Objects restart without warning. Every call to one can be repeated, with a new stub. */
async function retried<Result>(call: () => Promise<Result>): Promise<Result> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      const { retryable, overloaded } = error as { retryable?: boolean; overloaded?: boolean };
      if (!retryable && !overloaded) throw error;
      if (overloaded || attempt === RETRY_PAUSES_MS.length) throw new Unavailable();
      await pause(RETRY_PAUSES_MS[attempt]);
    }
  }
}

const textOf = (call: () => Promise<Payload | undefined>) => retried(async () => unpack(await call()));

async function parsed(call: () => Promise<Payload | undefined>) {
  const text = await textOf(call);
  return text === undefined ? undefined : JSON.parse(text);
}

/** Refuses a job that a deployed isolate could not hold. */
function hashOf(env: Env, spec: JobSpec): Promise<string> {
  const text = JSON.stringify(spec);
  // V8 gives every character two bytes if one needs them.
  if (!isLocal(env) && text.length * (/[\u0100-\uffff]/.test(text) ? 2 : 1) > LIMITS.deployedJobBytes) {
    const reason = `A deployed job may hold ${LIMITS.deployedJobBytes} characters, or half as many if any is beyond Latin-1. Send data as text, without unused columns`;
    throw new InputError("limit-exceeded", reason, { pointer: "/data" });
  }
  return sha256(text);
}

export function serviceOf(env: Env, context: ExecutionContext, owner: string): Service {
  const account = () => objectOf(env, env.ACCOUNTS, owner);
  const job = (id: string) => objectOf(env, env.JOBS, `${owner}/${id}`);
  const dataset = (id: string) => objectOf(env, env.DATASETS, `${owner}/${id}`);
  const statusOf = (id: string, seconds = 0) => retried<JobStatus | undefined>(() => job(id).wait(seconds));
  let due = 0;

  async function list<Entry>(paging: Paging, kind?: string) {
    const { entries, cursor } = await retried(() => account().list(paging, kind));
    return { entries: entries.map((json): Entry => JSON.parse(json)), cursor };
  }

  /** The index learns only of a job's start and its end. */
  async function listJobs(paging: Paging, kind?: string) {
    const { entries, cursor } = await list<JobEntry>(paging, kind);
    const current = entries.map(async (entry) => {
      const status = isOver(entry.status) ? entry.status : await statusOf(entry.status.id);
      return status ? [{ ...entry, status }] : [];
    });
    return { entries: (await Promise.all(current)).flat(), cursor };
  }

  return {
    of: (other) => serviceOf(env, context, other),
    admit: (needsWork) => retried<Problem | undefined>(() => account().admit(needsWork)),
    charge(work) {
      if (due + work > 0) context.waitUntil(account().charge((due + work) / WORDS_PER_SECOND));
    },
    usage: async () => ({ name: owner, ...(await retried(() => account().usage())) }),

    async answer(name, inputOf, jobId) {
      const read = (part: "spec" | "result") => retried<Payload | undefined>(() => job(jobId ?? "").read(part));
      const pending = answerOf(env, owner, async () => ({ name, input: await inputOf() }), jobId ? read : undefined);
      // A request that is dropped with its connection would never pass its turn on.
      context.waitUntil(pending.catch(() => undefined));
      const outcome = await pending;
      due += outcome.work;
      return outcome;
    },

    async putDataset(data) {
      const json = JSON.stringify(data);
      const id = await sha256(json);
      await retried(() => dataset(id).put(owner, id, pack(json)));
      return id;
    },
    getDataset: (id) => parsed(() => dataset(id).get()),
    async listDatasets(paging) {
      const { entries, cursor } = await list<DatasetEntry>(paging, "dataset");
      return { datasets: entries, cursor };
    },
    deleteDataset: (id) => retried(() => dataset(id).delete(owner, id)),

    async createJob(spec, { label, lineage, idempotencyKey = crypto.randomUUID(), results }) {
      const id = (await sha256(`${owner}/${idempotencyKey}`)).slice(0, 32);
      const given = { owner, id, label, ...lineage, inputHash: await hashOf(env, spec) };
      // The text is made anew, and so is not held while the job, perhaps in this isolate, reads its data.
      return retried<JobStatus | Problem>(() =>
        job(id).create(given, pack(JSON.stringify(spec)), results && pack(JSON.stringify(results))),
      );
    },
    forecast(spec) {
      const lanes = executorOf(env, owner);
      async function run(lane: number, call: Call) {
        const reply = await lanes.run(lane, call);
        if ("work" in reply) due += reply.work;
        return reply;
      }
      return forecast(spec, { ...lanes, run });
    },
    jobStatus: statusOf,
    async listJobs(paging, kind) {
      const { entries, cursor } = await listJobs(paging, kind);
      return { jobs: entries.map(({ status }) => status), cursor };
    },
    async listRuns(query) {
      const { runs, total }: RunList = JSON.parse(await retried(() => account().runs(query)));
      // A job of an earlier release gets its record when it is opened.
      const current = runs.map(async (row) => {
        const job = isOver(row.job) && row.job.run ? row.job : await statusOf(row.job.id);
        return job ? [{ ...row, job }] : [];
      });
      return { runs: (await Promise.all(current)).flat(), total };
    },
    annotateJob: (id, annotations) => retried<JobStatus | undefined>(() => job(id).annotate(annotations)),
    cancelJob: (id) => retried<JobStatus | undefined>(() => job(id).cancel()),
    deleteJob: (id) => retried(() => job(id).delete()),
    jobSpec: (id) => parsed(() => job(id).read("spec")),
    jobText: (id, part) => textOf(() => job(id).read(part)),
    jobBody: (id, part) => retried<Payload | undefined>(() => job(id).read(part)),

    replicates: (id, offset, limit) => parsed(() => job(id).replicates(offset, limit)),
    async studyMetrics(id) {
      // KV may take a minute to show a new key, or to stop showing a deleted one.
      const status = await statusOf(id);
      if (status?.kind !== "study" || status.state !== "done") return undefined;
      const copy = await getStudy(env.STUDIES, status).catch(() => undefined);
      return copy ?? (await parsed(() => job(id).read("result")))?.scenarios;
    },
    async listStudies(paging) {
      const { entries, cursor } = await listJobs(paging, "study");
      const studies = entries.flatMap(({ status: { id, created, state }, study }) =>
        study && state === "done" ? [{ id, created, ...study }] : [],
      );
      return { studies, cursor };
    },
  };
}
