import { app } from "./api/app.ts";
import type { Env } from "./platform/env.ts";
import { serviceOf } from "./platform/service.ts";

export { DatasetObject } from "./platform/dataset-object.ts";
export { JobObject } from "./platform/job-object.ts";
export { LaneObject } from "./platform/lane-object.ts";

export default {
  fetch: (request, env) =>
    app.fetch(request, { service: serviceOf(env), key: env.API_KEY, isLocal: env.LOCAL !== undefined }),
} satisfies ExportedHandler<Env>;
