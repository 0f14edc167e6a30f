// Global, as `wrangler types` would declare it: the objects name each other through these bindings.
import type { AccountObject } from "./account-object.ts";
import type { DatasetObject } from "./dataset-object.ts";
import type { JobObject } from "./job-object.ts";
import type { BranchObject, LaneObject } from "./lane-object.ts";

declare global {
  /** wrangler.toml explains the variables. A number set in Cloudflare's dashboard arrives as text. */
  interface Env {
    ACCOUNTS: DurableObjectNamespace<AccountObject>;
    DATASETS: DurableObjectNamespace<DatasetObject>;
    JOBS: DurableObjectNamespace<JobObject>;
    BRANCHES: DurableObjectNamespace<BranchObject>;
    LANES: DurableObjectNamespace<LaneObject>;
    STUDIES: KVNamespace;
    LANE_COUNT: number | string;
    REQUESTS_PER_MINUTE: number | string;
    CPU_SECONDS_PER_DAY: number | string;
    ACTIVE_JOBS: number | string;
    STORED_MEGABYTES: number | string;
    RETENTION_DAYS: number | string;
    ALLOWED_ORIGINS: string;
    JURISDICTION?: string;
    /** A secret. */
    API_KEYS?: string;
    /** Set only by the local launcher. Without fit processes, jobs run on lane objects as they do when deployed. */
    FIT_PROCESSES?: string;
    TOKEN?: string;
    SMALL_HEAP?: string;
    LAUNCHER?: Fetcher;
    [fitProcess: `FIT_${number}`]: Fetcher;
  }
}
