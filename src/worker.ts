import { app } from "./api/app.ts";
import { DEFAULT_OWNER } from "./api/keys.ts";
import { type Env, isLocal } from "./platform/env.ts";
import { serviceOf } from "./platform/service.ts";

export { AccountObject } from "./platform/account-object.ts";
export { DatasetObject } from "./platform/dataset-object.ts";
export { JobObject } from "./platform/job-object.ts";
export { BranchObject, LaneObject } from "./platform/lane-object.ts";

export default {
  fetch: (request, env, context) =>
    app.fetch(request, {
      service: serviceOf(env, context, DEFAULT_OWNER),
      keys: env.API_KEYS,
      origins: env.ALLOWED_ORIGINS,
      isLocal: isLocal(env),
    }),
} satisfies ExportedHandler<Env>;
