// What can be done with a job that is over.
import type { JSX } from "preact";
import { useLocation } from "preact-iso/router";
import type { FremRequest } from "../../../schemas/frem.ts";
import type { Job, JobKind, JobResult, JobStatus } from "../../client/index.ts";
import type { Fields } from "../../client/requests.ts";
import { fremForestOf, isSearch } from "../../formats/follow-ups.ts";
import { withKind, withoutFit } from "../analysis/requests.ts";
import { openRequest } from "../drafts.ts";
import { aboutChildOf } from "../form/draft.ts";
import { useStart } from "../form/launcher.tsx";
import { useAction } from "../hooks.ts";
import { ErrorView } from "../parts.tsx";
import { examinationOf, examinationsOf, finalRequestOf, studyOf } from "./follow-ups.ts";
import { KIND_NAMES } from "./status.tsx";

export function NextSteps({ job, status }: { job: Job; status: JobStatus }): JSX.Element {
  const { run, error, isBusy } = useAction();
  const { route } = useLocation();
  const start = useStart();
  const { kind, state } = status;
  const about = aboutChildOf(status);
  const open = (change: (request: Fields) => Fields) => async () =>
    route(openRequest(change(await job.request()), about));
  const openFrom = (make: (request: Fields, result: JobResult) => Fields) => async () =>
    route(openRequest(make(...(await Promise.all([job.request(), job.result()]))), about));
  const examine = (next: string) => async () =>
    start(kind === "frem" ? fremForestOf((await job.request()) as FremRequest) : examinationOf(status, next), about);

  const isDone = state === "done";
  const hasFinal = isDone && !!status.run?.fit && (isSearch(status) || kind === "develop");
  const select = (request: Fields) => withKind(request.fit ? withoutFit(request) : request, "select");
  const steps = {
    "Select covariates": isDone && kind === "fit" && open(select),
    ...Object.fromEntries(examinationsOf(status).map((next) => [KIND_NAMES[next as JobKind], examine(next)])),
    "Study this design": hasFinal && isSearch(status) && !!status.run?.fit?.effects?.length && openFrom(studyOf),
    "Edit the final model": hasFinal && openFrom(finalRequestOf),
    "Run again": !isDone && (async () => start(await job.request(), { ...about, label: status.label })),
    [kind === "study" ? "Edit the study" : hasFinal ? "Edit the search" : "Edit the model"]: open((request) => request),
  };
  return (
    <>
      <div class="row">
        <span class={isBusy ? "busy" : "muted"}>{kind === "compare" ? "Next, for the commonest choice" : "Next"}</span>
        {Object.entries(steps).map(
          ([text, step]) =>
            step && (
              <button key={text} type="button" onClick={() => run(step)}>
                {text}
              </button>
            ),
        )}
      </div>
      <ErrorView error={error} />
    </>
  );
}
