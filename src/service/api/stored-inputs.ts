// Replaces the ids in a request by what is stored under them, since the engine reads no storage.
import type { ZodType } from "zod";
import type { DataInput, InlineData } from "../../../schemas/data.ts";
import { FittedModel, type Inline, type Inputs } from "../../../schemas/fit.ts";
import { refuse } from "../../../schemas/input-error.ts";
import { finalModelOf } from "../../../schemas/results.ts";
import { storedFit } from "../../tools/fit/stored.ts";
import { inlineOnly } from "../../tools/request.ts";
import type { Service } from "../jobs/service.ts";
import type { Call } from "./router.ts";

const SMALL_BYTES = 32_000;

/** Whether a request is short, and stays so since it names nothing stored. */
export const isSmall = ({ c }: Pick<Call, "c">, { data, fit }: Inputs): boolean =>
  Number(c.req.header("content-length")) <= SMALL_BYTES && !(data && "id" in data) && !(fit && "job" in fit);

async function inlineData(service: Service, data?: DataInput): Promise<InlineData | undefined> {
  if (!data || !("id" in data)) return data;
  const { id, ...reading } = data;
  return { ...((await service.getDataset(id)) ?? refuse("/data/id", "No data set has this id")), ...reading };
}

async function inputsOfJob(service: Service, id: string): Promise<Inline<unknown>> {
  const fail = (reason: string) => refuse("/fit/job", reason);
  const { state, kind } = (await service.jobStatus(id)) ?? fail("No job has this id");
  if (state !== "done") fail(`This job is ${state}, so it has no fit`);
  const lacksFit = () => fail(`This ${kind} job has no final fit. Name a fit or a search, or give the model and data`);
  const spec = await service.jobSpec(id);
  if (!spec || spec.kind === "study") return lacksFit();
  const result = JSON.parse((await service.jobText(id, "result")) ?? "{}");
  const model = finalModelOf(spec, result) ?? lacksFit();
  const fit = storedFit({ ...spec, model }, result) ?? lacksFit();
  return { model, data: spec.data, fit };
}

export async function inline<Request extends Inputs, Needed extends "model" | "data" = "model" | "data">(
  service: Service,
  request: Request,
  needed?: Needed[],
  /** How much of a job's fit the request takes. */
  Fit: ZodType<FittedModel> = FittedModel,
): Promise<Inline<Request, Needed>> {
  const job = request.fit && "job" in request.fit ? await inputsOfJob(service, request.fit.job) : undefined;
  // A population takes the place of the job's data.
  const data = (await inlineData(service, request.data)) ?? ("population" in request ? undefined : job?.data);
  const own = { ...(job && { model: request.model ?? job.model, fit: Fit.parse(job.fit) }), ...(data && { data }) };
  return inlineOnly({ ...request, ...own }, needed);
}
