import { app } from "./service/api/app.ts";
import { DEFAULT_OWNER } from "./service/api/keys.ts";
import { isLocal, isMemoryLimited } from "./service/cloudflare/env.ts";
import { quickFits } from "./service/cloudflare/quick-fits.ts";
import { serviceOf } from "./service/cloudflare/service.ts";

export { AccountObject } from "./service/cloudflare/account-object.ts";
export { DatasetObject } from "./service/cloudflare/dataset-object.ts";
export { JobObject } from "./service/cloudflare/job-object.ts";
export { BranchObject, LaneObject } from "./service/cloudflare/lane-object.ts";

export default {
  fetch(request, env, context) {
    const answer = async () =>
      app.fetch(request, {
        service: serviceOf(env, context, DEFAULT_OWNER),
        keys: env.API_KEYS,
        origins: env.ALLOWED_ORIGINS,
        isLocal: isLocal(env),
        isMemoryLimited: isMemoryLimited(env),
      });
    const weight = +(request.method === "POST");
    quickFits.underWay += weight;
    const response = answer().finally(() => {
      quickFits.underWay -= weight;
    });
    // A request that is dropped with its connection would never give back its turn or its share of the memory.
    context.waitUntil(response);
    return response;
  },
} satisfies ExportedHandler<Env>;
