// The typed client, for browsers, Node and Workers.
import type { Usage } from "../../schemas/account.ts";
import type { CovariateSummary } from "../../schemas/covariates.ts";
import type { ExportResult } from "../../schemas/export.ts";
import type { ExposureResult, IndividualResult } from "../../schemas/exposure.ts";
import type { FitResult } from "../../schemas/fit.ts";
import type { JobForecast, JobList, JobStatus, RunList } from "../../schemas/job.ts";
import type { OutputsResult } from "../../schemas/outputs.ts";
import type { CombinedReport } from "../../schemas/report.ts";
import type { PredictResult, SimulateResult } from "../../schemas/simulation.ts";
import type { PresetName, ReplicateResult, StudyResult, StudySpec } from "../../schemas/study.ts";
import type * as Api from "../../schemas/types.ts";
import type { ValidateResult } from "../../schemas/validation.ts";
import { type BurstOptions, burst } from "./burst.ts";
import { Job } from "./job.ts";
import { type CallOptions, type ClientOptions, type SendOptions, Transport } from "./transport.ts";

export type { FitResult } from "../../schemas/fit.ts";
export type { JobResult, JobStatus } from "../../schemas/job.ts";
export type { Problem, ProblemCode } from "../../schemas/problem.ts";
export { ProblemError } from "../../schemas/problem-error.ts";
export type { CombinedReport, Report } from "../../schemas/report.ts";
export type * from "../../schemas/types.ts";
export type { BurstOptions } from "./burst.ts";
export { isActive, type Job, type Progress, type ReportOptions } from "./job.ts";
export { type CallOptions, type ClientOptions, ConnectionError } from "./transport.ts";

export interface SubmitOptions extends CallOptions {
  label?: string;
  /** The id of the job that this one follows from. Default: that of `fit`. */
  parent?: string;
  /** Submitting the same request with the same key again gives the same job. Default: a new key. */
  idempotencyKey?: string;
}

// Unlike randomUUID, this also exists on pages that are served without TLS.
const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class Covarium {
  private readonly transport: Transport;

  constructor(options: ClientOptions = {}) {
    this.transport = new Transport(options);
  }

  /** Any route that answers with JSON. */
  call<T = unknown>(method: string, path: string, options?: SendOptions): Promise<T> {
    return this.transport.json(method, path, options);
  }

  private post<Request, Result>(path: string) {
    return (body: Request, options?: CallOptions) => this.call<Result>("POST", path, { ...options, body });
  }

  /** A fit that does not converge is a result, not an error: see its `status`. */
  readonly fit = this.post<Api.FitInput, FitResult>("/v1/fit");
  readonly predict = this.post<Api.PredictInput, PredictResult>("/v1/predict");
  readonly simulate = this.post<Api.SimulateInput, SimulateResult>("/v1/simulate");
  readonly validate = this.post<Api.ValidateInput, ValidateResult>("/v1/validate");
  readonly export = this.post<Api.ExportInput, ExportResult>("/v1/export");
  readonly outputs = this.post<Api.OutputsInput, OutputsResult>("/v1/outputs");
  readonly covariates = this.post<Api.CovariatesInput, CovariateSummary>("/v1/covariates");
  readonly exposure = this.post<Api.ExposureInput, ExposureResult>("/v1/exposure");
  readonly individual = this.post<Api.IndividualInput, IndividualResult>("/v1/individual");
  readonly replicate = this.post<Api.ReplicateInput, ReplicateResult>("/v1/replicate");
  /** Checks a job and estimates its cost, without starting it. */
  readonly dryRun = this.post<Api.JobInput, JobForecast>("/v1/jobs/dry-run");
  /** One page of the tree of jobs. */
  readonly runs = this.post<Api.RunQueryInput, RunList>("/v1/runs/search");
  /** Stores a data set. What it returns can be sent as `data`. */
  readonly storeData = this.post<Exclude<Api.Data, { id: string }>, { id: string }>("/v1/datasets");

  deleteData(id: string, options?: CallOptions): Promise<void> {
    return this.transport.delete(`/v1/datasets/${encodeURIComponent(id)}`, options);
  }

  async submit<Kind extends Api.JobKind>(
    request: Api.JobInput & { kind: Kind },
    { label, parent, idempotencyKey = randomKey(), signal }: SubmitOptions = {},
  ): Promise<Job<Kind>> {
    const options = {
      body: label === undefined ? request : { ...request, label },
      query: { parent },
      headers: { "idempotency-key": idempotencyKey },
      signal,
    };
    return this.job<Kind>((await this.call<JobStatus>("POST", "/v1/jobs", options)).id);
  }

  /** A job that was submitted earlier. */
  job<Kind extends Api.JobKind = Api.JobKind>(id: string): Job<Kind> {
    return new Job(this.transport, id);
  }

  /** One page, the newest first. */
  jobs(query: { kind?: Api.JobKind; limit?: number; cursor?: string } = {}, options?: CallOptions): Promise<JobList> {
    return this.call("GET", "/v1/jobs", { ...options, query });
  }

  /** Runs all replicates of a study as stateless calls, and returns them by scenario and index. */
  burst(study: Api.ReplicateInput["study"], options: BurstOptions = {}): Promise<ReplicateResult[]> {
    return burst(this.transport, study, options);
  }

  /** Turns replicates into the study's metrics, and stores both. */
  storeStudy(
    study: Api.ReplicateInput["study"],
    results: ReplicateResult[],
    { idempotencyKey = randomKey(), signal }: Pick<SubmitOptions, "idempotencyKey" | "signal"> = {},
  ): Promise<Pick<StudyResult, "scenarios"> & { id: string }> {
    const headers = { "idempotency-key": idempotencyKey };
    return this.call("POST", "/v1/studies", { body: { study, results }, headers, signal });
  }

  /** One report of several finished jobs, as data. */
  report(ids: readonly string[], options?: CallOptions): Promise<CombinedReport> {
    return this.call("GET", "/v1/runs/report.json", { ...options, query: { jobs: ids.join() } });
  }

  /** The same as one HTML file, or as an archive with its tables and figures. */
  downloadReport(ids: readonly string[], format: "html" | "zip", options?: CallOptions): Promise<ArrayBuffer> {
    const path = `/v1/runs/${format === "zip" ? "report.zip" : "report"}`;
    return this.transport.send("GET", path, { ...options, query: { jobs: ids.join() } }, (it) => it.arrayBuffer());
  }

  study(id: string, options?: CallOptions): Promise<StudyResult> {
    return this.call("GET", `/v1/studies/${encodeURIComponent(id)}`, options);
  }

  preset(name: PresetName, options?: CallOptions): Promise<StudySpec> {
    return this.call("GET", `/v1/presets/${encodeURIComponent(name)}`, options);
  }

  usage(options?: CallOptions): Promise<Usage> {
    return this.call("GET", "/v1/usage", options);
  }
}
