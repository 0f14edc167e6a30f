// The run log. Users' words travel in bodies, since URLs end up in logs.
import { JobStatus, RunList, RunQuery } from "../../../schemas/job.ts";
import { Annotations } from "../../../schemas/run.ts";
import { noJob } from "./job-routes.ts";
import { route } from "./router.ts";

export const runRoutes = [
  route("PATCH /v1/jobs/{id}", {
    operationId: "annotateJob",
    summary: "Rename a job, or set its note or units",
    description: "Fields that are left out stay, and an empty text removes one.",
    body: Annotations,
    answer: [JobStatus, "The job"],
    handle: async ({ service, id, body }) => (await service.annotateJob(id, body)) ?? noJob(),
  }),
  route("POST /v1/runs/search", {
    operationId: "searchRuns",
    summary: "List or search your jobs as a tree",
    body: RunQuery,
    answer: [RunList, "Each job below its parent. The family with the newest job comes first."],
    handle: ({ service, body }) => service.listRuns(body),
  }),
];
