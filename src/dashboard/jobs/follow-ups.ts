// The requests that usually follow a finished job.
import type { FitResult } from "../../../schemas/fit.ts";
import { finalFitOf, finalModelOf } from "../../../schemas/results.ts";
import type { JobResult, JobStatus, Model } from "../../client/index.ts";
import type { Fields } from "../../client/requests.ts";
import { firstSelected, isSearch, searchOf, sizesAround } from "../../formats/follow-ups.ts";
import { withKind, withoutFit } from "../analysis/requests.ts";
import { fieldsIn } from "../form/binding.ts";
import { variableEffects, varying } from "../studies/truth.ts";

/** The examinations that the job's result allows. */
export function examinationsOf({ kind, run }: JobStatus): string[] {
  const { status, covariates, effects } = run?.fit ?? {};
  if (status !== "converged" && status !== "evaluated") return [];
  if (kind === "frem") return ["forest"];
  const hasCovariates = (covariates ?? effects ?? []).length > 0;
  return [...(hasCovariates ? ["forest"] : []), "vpc", "bootstrap", "sir"].filter((it) => it !== kind);
}

/** Each examination has its own default, which only a choice other than the usual one replaces. */
const chosen = (covariance: unknown) => (covariance === "r" || covariance === "s" ? covariance : undefined);

export const examinationOf = ({ id, run }: JobStatus, kind: string): Fields => ({
  kind,
  fit: { job: id },
  options: { covariance: chosen(run?.fit?.covariance) },
});

function finalOf(request: Fields, result: JobResult): { model?: Model; fit: FitResult } {
  const fit = finalFitOf(result);
  if (!fit) throw new Error("This job has no final model");
  return { model: finalModelOf(request, result), fit };
}

/** A fit of the model that a search has arrived at. */
export function finalRequestOf(request: Fields, result: JobResult): Fields {
  const { data, seed, options } = request;
  const own = { ...fieldsIn(options), initial: undefined };
  const { model, fit } = finalOf(request, result);
  // The effects that a development found become ticked relations, like those of any other search.
  const bare = request.kind === "develop" ? { ...model, effects: undefined } : model;
  return withoutFit(withKind({ model: bare, fit, data, seed, options: own }, "fit"));
}

/** The selected model is the truth, trials are drawn from the data's subjects, and the search is made as it was. */
export function studyOf(request: Fields, result: JobResult): Fields {
  const { model, fit: whole } = finalOf(request, result);
  const { records, individuals, ...fit } = whole;
  const search = isSearch(request) ? searchOf(request, result) : undefined;
  const varied = firstSelected(search?.candidates ?? [], whole) ?? variableEffects({ model, fit })[0];
  if (!varied) throw new Error("The search selected no effect with a single coefficient, so there is none to study");
  return {
    kind: "study",
    model,
    data: request.data,
    fit,
    ...search,
    ...varying(varied),
    subjects: sizesAround(fit.subjects),
    replicates: 100,
    options: { method: fit.method, ...fieldsIn(request.options), initial: undefined },
    seed: request.seed,
  };
}
