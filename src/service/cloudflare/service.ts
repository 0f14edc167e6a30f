// The service on Durable Objects and KV. An object's name begins with its owner's, which keeps owners apart.
import type { DatasetEntry } from "../../../schemas/account.ts";
import { isOver, type JobStatus, type RunList } from "../../../schemas/job.ts";
import type { Problem } from "../../../schemas/problem.ts";
import { ProblemError } from "../../../schemas/problem-error.ts";
import { chunks } from "../../numerics/statistics.ts";
import { WORDS_PER_SECOND } from "../../workflow/budgets.ts";
import { sha256 } from "../../workflow/codec.ts";
import { forecast } from "../jobs/forecast.ts";
import type { Call } from "../jobs/lane.ts";
import { checkJobFits, checkTablesFit } from "../jobs/memory.ts";
import type { Paging, Service } from "../jobs/service.ts";
import type { JobEntry } from "./account-object.ts";
import { answerOf } from "./answering.ts";
import { version } from "./build.ts";
import { isMemoryLimited, objectOf } from "./env.ts";
import { executorOf } from "./executors.ts";
import { askLauncher } from "./launcher.ts";
import { Index } from "./lost-index.ts";
import { callObject, isDamaged } from "./object-calls.ts";
import { type Payload, pack, unpack } from "./payload.ts";
import { deleteStudy, getStudy } from "./study-store.ts";

const OPENED_AT_ONCE = 4;

const parsed = (text?: string) => (text === undefined ? undefined : JSON.parse(text));

export function serviceOf(env: Env, context: ExecutionContext, owner: string): Service {
  const account = () => objectOf(env, env.ACCOUNTS, owner);
  const job = (id: string) => objectOf(env, env.JOBS, `${owner}/${id}`);
  const dataset = (id: string) => objectOf(env, env.DATASETS, `${owner}/${id}`);
  const index = new Index(env, context, owner);
  const ofAccount = <Result>(call: () => Promise<Result>) => index.ask(call);
  const ofJob = <Result>(call: () => Promise<Result>) => ofStored(call, "job");
  const ofDataset = <Result>(call: () => Promise<Result>) => ofStored(call, "data set");
  const jobBody: Service["jobBody"] = (id, part) => ofJob<Payload | undefined>(() => job(id).read(part));
  const jobText: Service["jobText"] = (id, part) => ofJob(async () => unpack(await job(id).read(part)));
  const entryOf = async (id: string): Promise<JobEntry | undefined> =>
    parsed(await ofAccount(() => account().entry(id)));
  let due = 0;

  /** Jobs and data sets write to the index, so the damage that they report may be its. */
  function ofStored<Result>(call: () => Promise<Result>, what: string): Promise<Result> {
    return callObject(env, call, what).catch(async (error) => {
      if (!isDamaged(error) && !index.isRenewed) throw error;
      await ofAccount(() => account().usage());
      if (!index.isRenewed) throw error;
      return callObject(env, call, what);
    });
  }

  /** What the index knows of a job whose own storage is damaged. */
  async function remainsOf(id: string, error: unknown): Promise<JobEntry> {
    const entry = isDamaged(error) && (await entryOf(id));
    if (!entry) throw error;
    return { ...entry, status: { ...entry.status, state: "failed", problem: error.problem } };
  }

  const jobStatus = (id: string, seconds = 0) =>
    ofJob<JobStatus | undefined>(() => job(id).wait(seconds)).catch(
      async (error) => (await remainsOf(id, error)).status,
    );

  /** A list must be there when its jobs are not, since it names what can be deleted. */
  const currentOf = (listed: JobStatus) =>
    jobStatus(listed.id).catch((error) => (error instanceof ProblemError ? listed : Promise.reject(error)));

  /** Removes the files of an object that cannot delete itself. */
  async function erase(binding: "JOBS" | "DATASETS", id: string, error: unknown): Promise<void> {
    const isStuck = isDamaged(error) || (error instanceof ProblemError && error.problem.code === "no-storage");
    if (!isStuck || !env.LAUNCHER || !(await entryOf(id))) throw error;
    const stub = binding === "JOBS" ? job(id) : dataset(id);
    await stub.close().catch(() => undefined);
    await askLauncher(env, `erase/${binding}/${stub.id}`);
  }

  async function requireRoom(): Promise<void> {
    const fault = await askLauncher(env, "disk");
    if (fault) throw new ProblemError(fault);
  }

  async function list<Entry>(paging: Paging, kind?: string) {
    const { entries, cursor } = await ofAccount(() => account().list(paging, kind));
    return { entries: entries.map((json): Entry => JSON.parse(json)), cursor };
  }

  /** Without its record an unconverged fit would pass for a good one. A job that is damaged stays as it is listed. */
  async function recordOldJobs(): Promise<void> {
    for (const ids of chunks(await ofAccount<string[]>(() => account().withoutRecord()), OPENED_AT_ONCE))
      await Promise.allSettled(ids.map((id) => job(id).annotate({})));
  }

  /** The index learns only of a job's start and its end. */
  async function listJobs(paging: Paging, kind?: string) {
    const { entries, cursor } = await list<JobEntry>(paging, kind);
    const current = entries.map(async (entry) => {
      const status = isOver(entry.status) ? entry.status : await currentOf(entry.status);
      return status ? [{ ...entry, status }] : [];
    });
    return { entries: (await Promise.all(current)).flat(), cursor };
  }

  return {
    of: (other) => serviceOf(env, context, other),
    fault: () => askLauncher(env, "health"),
    makeRoom: async () => void (await askLauncher(env, "make-room")),
    admit: (needsWork) => ofAccount<Problem | undefined>(() => account().admit(needsWork)),
    charge(work) {
      if (due + work > 0) context.waitUntil(account().charge((due + work) / WORDS_PER_SECOND));
    },
    usage: async () => ({ name: owner, ...(await ofAccount(() => account().usage())) }),

    async answer(name, inputOf, { jobId, isSmall } = {}) {
      async function ask() {
        const input = await inputOf();
        if (isMemoryLimited(env)) checkTablesFit(name, input as object);
        return { name, input };
      }
      const outcome = await answerOf(env, owner, ask, {
        isSmall,
        read: jobId ? (part) => jobBody(jobId, part) : undefined,
      });
      due += outcome.work;
      return outcome;
    },

    async putDataset(data) {
      await requireRoom();
      const json = JSON.stringify(data);
      const id = await sha256(json);
      const refusal = await ofDataset<Problem | undefined>(() => dataset(id).put(owner, id, pack(json)));
      if (refusal) throw new ProblemError(refusal);
      return id;
    },
    getDataset: async (id) => parsed(await ofDataset(async () => unpack(await dataset(id).get()))),
    async listDatasets(paging) {
      const { entries, cursor } = await list<DatasetEntry>(paging, "dataset");
      return { datasets: entries, cursor };
    },
    deleteDataset: (id) =>
      ofDataset(() => dataset(id).delete(owner, id)).catch(async (error) => {
        await erase("DATASETS", id, error);
        return ofAccount(() => account().forget(id));
      }),

    async createJob(spec, { label, lineage, idempotencyKey = crypto.randomUUID(), results }) {
      await requireRoom();
      if (isMemoryLimited(env)) checkJobFits(spec);
      const id = (await sha256(`${owner}/${idempotencyKey}`)).slice(0, 32);
      // Each text is made anew, and so is not held while the job, perhaps in this isolate, reads its data.
      const [inputHash, postedHash] = [
        await sha256(JSON.stringify(spec)),
        results && (await sha256(JSON.stringify(results))),
      ];
      const given = { owner, id, label, ...lineage, inputHash, postedHash, version };
      return ofJob<JobStatus | Problem>(() =>
        job(id).create(given, pack(JSON.stringify(spec)), results && pack(JSON.stringify(results))),
      );
    },
    forecast(spec) {
      if (isMemoryLimited(env)) checkJobFits(spec);
      const lanes = executorOf(env, owner);
      async function run(lane: number, call: Call) {
        const reply = await lanes.run(lane, call);
        if ("work" in reply) due += reply.work;
        return reply;
      }
      return forecast(spec, { ...lanes, run });
    },
    jobStatus,
    async listJobs(paging, kind) {
      const { entries, cursor } = await listJobs(paging, kind);
      return { jobs: entries.map(({ status }) => status), cursor };
    },
    async listRuns(query) {
      if (query.search || query.verdict) await recordOldJobs();
      const { runs, total }: RunList = JSON.parse(await ofAccount(() => account().runs(query)));
      // A job of an earlier release gets its record when it is opened.
      const current = runs.map(async (row) => {
        const job = isOver(row.job) && row.job.run ? row.job : await currentOf(row.job);
        return job ? [{ ...row, job }] : [];
      });
      return { runs: (await Promise.all(current)).flat(), total };
    },
    annotateJob: (id, annotations) => ofJob<JobStatus | undefined>(() => job(id).annotate(annotations)),
    cancelJob: (id) =>
      ofJob<JobStatus | undefined>(() => job(id).cancel()).catch(async (error) => {
        const entry = await remainsOf(id, error);
        await ofAccount(() => account().noteJob(entry));
        return entry.status;
      }),
    async deleteJob(id) {
      if (await ofJob(() => job(id).delete()).catch((error) => erase("JOBS", id, error).then(() => false))) return true;
      // The job's own storage is gone, and only its copies are left.
      const entry = await entryOf(id);
      if (entry?.study) await deleteStudy(env.STUDIES, entry.status).catch(() => undefined);
      if (entry) await ofAccount(() => account().forget(id));
      return !!entry;
    },
    jobSpec: async (id) => parsed(await jobText(id, "spec")),
    jobText,
    jobBody,

    replicates: async (id, offset, limit) =>
      parsed(await ofJob(async () => unpack(await job(id).replicates(offset, limit)))),
    async studyMetrics(id) {
      // KV may take a minute to show a new key, or to stop showing a deleted one.
      const status = await jobStatus(id);
      if (status?.kind !== "study" || status.state !== "done") return undefined;
      const copy = env.JURISDICTION ? undefined : await getStudy(env.STUDIES, status).catch(() => undefined);
      return copy ?? parsed(await jobText(id, "result"))?.scenarios;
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
