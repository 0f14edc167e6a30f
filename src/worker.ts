import { app } from "./service/api/app.ts";
import { DEFAULT_OWNER } from "./service/api/keys.ts";
import { isLocal } from "./service/cloudflare/env.ts";
import { serviceOf } from "./service/cloudflare/service.ts";

export { AccountObject } from "./service/cloudflare/account-object.ts";
export { DatasetObject } from "./service/cloudflare/dataset-object.ts";
export { JobObject } from "./service/cloudflare/job-object.ts";
export { BranchObject, LaneObject } from "./service/cloudflare/lane-object.ts";

export default {
  fetch: (request, env, context) =>
    app.fetch(request, {
      service: serviceOf(env, context, DEFAULT_OWNER),
      keys: env.API_KEYS,
      origins: env.ALLOWED_ORIGINS,
      isLocal: isLocal(env),
    }),
} satisfies ExportedHandler<Env>;
