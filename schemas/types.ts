// The API's shapes, from the schemas that the service checks with. In a request, fields with a default are optional.
import type * as z from "zod";
import type { CovariateSummaryRequest } from "./covariates.ts";
import type { DataInput } from "./data.ts";
import type { DevelopResult } from "./develop.ts";
import type { ExportRequest } from "./export.ts";
import type { ExposureRequest, ExposureResult, ForestResult, IndividualRequest } from "./exposure.ts";
import type { FitRequest, FitResult } from "./fit.ts";
import type { FremResult } from "./frem.ts";
import type { JobRequest, RunQuery } from "./job.ts";
import type { ModelInput } from "./model.ts";
import type { OutputsRequest } from "./outputs.ts";
import type { ScmResult } from "./scm.ts";
import type { CompareResult, SelectResult } from "./select.ts";
import type { PredictRequest, SimulateRequest } from "./simulation.ts";
import type { ReplicateRequest, StudyRequest, StudyResult } from "./study.ts";
import type { BootstrapResult, ProfileResult, SirResult } from "./uncertainty.ts";
import type { ValidateRequest } from "./validation.ts";
import type { VpcResult } from "./vpc.ts";

export type Model = z.input<typeof ModelInput>;
export type Data = z.input<typeof DataInput>;
export type FitInput = z.input<typeof FitRequest>;
export type PredictInput = z.input<typeof PredictRequest>;
export type SimulateInput = z.input<typeof SimulateRequest>;
export type ValidateInput = z.input<typeof ValidateRequest>;
export type ExportInput = z.input<typeof ExportRequest>;
export type OutputsInput = z.input<typeof OutputsRequest>;
export type CovariatesInput = z.input<typeof CovariateSummaryRequest>;
export type ExposureInput = z.input<typeof ExposureRequest>;
export type IndividualInput = z.input<typeof IndividualRequest>;
export type ReplicateInput = z.input<typeof ReplicateRequest>;
export type RunQueryInput = z.input<typeof RunQuery>;
export type StudyInput = z.input<typeof StudyRequest>;

export type JobKind = JobRequest["kind"];
export type JobInput<Kind extends JobKind = JobKind> = Extract<z.input<typeof JobRequest>, { kind: Kind }>;

export interface JobResults {
  fit: FitResult;
  scm: ScmResult;
  frem: FremResult;
  select: SelectResult;
  compare: CompareResult;
  develop: DevelopResult;
  bootstrap: BootstrapResult;
  sir: SirResult;
  profile: ProfileResult;
  vpc: VpcResult;
  forest: ForestResult;
  exposure: ExposureResult;
  study: StudyResult;
}
