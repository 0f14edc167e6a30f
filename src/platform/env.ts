import type { DatasetObject } from "./dataset-object.ts";
import type { JobObject } from "./job-object.ts";
import type { LaneObject } from "./lane-object.ts";

export interface Env {
  JOBS: DurableObjectNamespace<JobObject>;
  LANES: DurableObjectNamespace<LaneObject>;
  DATASETS: DurableObjectNamespace<DatasetObject>;
  STUDIES: KVNamespace;
  LANE_COUNT: number;
  /** A secret. */
  API_KEY?: string;
  /** Set only by the local launcher. Without fit processes, jobs run on lane objects as they do when deployed. */
  LOCAL?: { fitProcesses: string[]; token: string };
}
