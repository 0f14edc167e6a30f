// What usually follows a finished job.
import { batch } from "@preact/signals";
import type { JSX } from "preact";
import { useLocation } from "preact-iso/router";
import type { Job, JobInput, JobStatus } from "../../client/index.ts";
import { merged } from "../../client/requests.ts";
import * as draft from "../analysis/draft.ts";
import { prettyJson } from "../curl.ts";
import { useAction } from "../hooks.ts";
import { useStart } from "../launcher.tsx";
import { ErrorView } from "../parts.tsx";
import { form, own } from "../studies/form.ts";
import { KIND_NAMES } from "./status.tsx";

const EXAMINATIONS = ["forest", "vpc", "bootstrap", "sir"] as const;

/** A frem job has no final fit, so its forest plot starts from its request. */
async function examinationOf(job: Job, { kind: earlier }: JobStatus, kind: (typeof EXAMINATIONS)[number]) {
  if (earlier !== "frem") return { kind, fit: { job: job.id } } as JobInput;
  const { model, data, fit, options, seed, covariates } = await (job as Job<"frem">).request();
  return { kind, model, data, fit, options, seed, frem: covariates } as JobInput;
}

/** Puts the job's model, data and relations in the draft, unless they are there already. */
async function reopen(job: Job, label = "data.csv"): Promise<void> {
  if (draft.isSourceOf(job.id)) return;
  const request = await job.request();
  if (request.kind === "study" || !request.model || !request.data)
    throw new Error("A study has no single model and data set");
  const { model, data, fit, options } = request;
  const fitted = fit && "estimates" in fit ? fit : undefined;
  const effects = [...(fitted?.relations ?? []), ...(("effects" in request && request.effects) || [])];
  const pairs = effects.map(({ parameter, covariate }) => `${parameter}:${covariate}`);
  const isSearch = ["scm", "select", "compare"].includes(request.kind);
  const further = merged(
    {},
    { data: { categories: data.categories }, options: { method: options?.method ?? fitted?.method } },
  );
  if (!("text" in data)) throw new Error("This job's data were sent as rows, which the form cannot show");
  batch(() => {
    draft.setData(label, [{ name: label, text: data.text }]);
    draft.columns.value = data.columns ?? {};
    draft.included.value = isSearch ? [] : pairs;
    draft.candidates.value = isSearch ? pairs : [];
    draft.forms.value = Object.fromEntries(effects.map(({ covariate, form }) => [covariate, form]));
    draft.settings.further.value = Object.keys(further).length ? prettyJson(further) : "";
    draft.setModelText("nonmem" in model ? model.nonmem : prettyJson(model));
  });
}

/** The selected model is the truth, and trials are drawn from the data's subjects. */
async function proposeStudy(job: Job<"select">, label = "Your data"): Promise<void> {
  const [{ effects }, { final }] = await Promise.all([job.request(), job.result()]);
  if (final.relations.length === 0) throw new Error("No effect was selected, so there is none to study");
  const subjects = [0.5, 1, 2].map((factor) => Math.max(2, Math.round(factor * final.subjects)));
  own.value = { label, study: { fit: { job: job.id }, candidates: effects, subjects } };
  form.source.value = "own";
}

export function NextSteps({ job, status }: { job: Job; status: JobStatus }): JSX.Element {
  const { run, error, isBusy } = useAction();
  const { route } = useLocation();
  const start = useStart();
  const { kind, state, label } = status;
  const offered = state !== "done" || kind === "exposure" ? [] : kind === "frem" ? ["forest" as const] : EXAMINATIONS;
  const examine = async (next: (typeof EXAMINATIONS)[number]) => {
    const id = await start(await examinationOf(job, status, next), label);
    if (draft.isSourceOf(job.id)) draft.noteJob(id);
  };
  const edit = (task?: "select") =>
    run(async () => {
      await reopen(job, label);
      if (task) draft.task.value = task;
      route("/");
    });
  return (
    <>
      <div class="row">
        <span class={isBusy ? "busy" : "muted"}>{kind === "compare" ? "Next, for the commonest choice" : "Next"}</span>
        {kind === "fit" && state === "done" && (
          <button type="button" onClick={() => edit("select")}>
            Select covariates
          </button>
        )}
        {offered
          .filter((next) => next !== kind)
          .map((next) => (
            <button key={next} type="button" onClick={() => run(() => examine(next))}>
              {KIND_NAMES[next]}
            </button>
          ))}
        {kind === "select" && state === "done" && (
          <button
            type="button"
            onClick={() => run(() => proposeStudy(job as Job<"select">, label).then(() => route("/studies")))}
          >
            Study this design
          </button>
        )}
        <button type="button" onClick={() => edit()}>
          Edit the model
        </button>
      </div>
      <ErrorView error={error} />
    </>
  );
}
