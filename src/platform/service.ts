import type { JobStatus } from "../../schemas/job.ts";
import type { Problem } from "../../schemas/problem.ts";
import { sha256 } from "../jobs/codec.ts";
import type { Service } from "../jobs/service.ts";
import type { Env } from "./env.ts";
import { getStudy, listStudies } from "./study-store.ts";

export function serviceOf({ JOBS, DATASETS, STUDIES }: Env): Service {
  return {
    async putDataset(data) {
      const json = JSON.stringify(data);
      const id = await sha256(json);
      await DATASETS.getByName(id).put(json);
      return id;
    },
    async getDataset(id) {
      const json = await DATASETS.getByName(id).get();
      return json === undefined ? undefined : JSON.parse(json);
    },
    createJob(spec, results) {
      const id = crypto.randomUUID();
      return JOBS.getByName(id).create(id, JSON.stringify(spec), results) as Promise<JobStatus | Problem>;
    },
    jobStatus: (id) => JOBS.getByName(id).status(),
    cancelJob: (id) => JOBS.getByName(id).cancel(),
    async jobSpec(id) {
      const text = await JOBS.getByName(id).spec();
      return text === undefined ? undefined : JSON.parse(text);
    },
    jobResult: (id) => JOBS.getByName(id).result(),
    jobPartial: (id) => JOBS.getByName(id).result(),
    replicates: (id, offset, limit) => JOBS.getByName(id).replicates(offset, limit),
    async studyMetrics(id) {
      // KV may take a minute to show a new key.
      return (await getStudy(STUDIES, id)) ?? JSON.parse((await JOBS.getByName(id).result()) ?? "{}").scenarios;
    },
    listStudies: (cursor) => listStudies(STUDIES, cursor),
  };
}
