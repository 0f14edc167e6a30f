// Starting a draft's job, or first asking what it would cost.
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useLocation } from "preact-iso/router";
import type { JobForecast } from "../../../schemas/job.ts";
import type { JobInput, JobStatus } from "../../client/index.ts";
import { durationText } from "../../client/progress.ts";
import type { Fields } from "../../client/requests.ts";
import { formatCount } from "../../plots/format.ts";
import { useAction, useLoad } from "../hooks.ts";
import { titleOf } from "../jobs/status.tsx";
import { ErrorView } from "../parts.tsx";
import { client, isMissing } from "../session.ts";
import { fieldOf } from "./binding.ts";
import { Input, Remove } from "./controls.tsx";
import type { About, Draft } from "./draft.ts";
import { unreadable } from "./typed.tsx";

/** Submits a job, and goes to its page. */
export function useStart(): (request: Fields, about: About) => Promise<JobStatus> {
  const { route } = useLocation();
  return async (request, { label, parent, dataName }) => {
    const job = await client.value.submit(request as JobInput, { label: label || undefined, parent });
    const status = await (dataName ? job.annotate({ dataName: dataName.slice(0, 200) }) : job.status());
    route(`/jobs/${job.id}`);
    return status;
  };
}

function forecastText({ fits, cpuSeconds, basis }: JobForecast): string {
  const count = `${formatCount(fits)} ${fits === 1 ? "fit" : "fits"}`;
  return `${basis === "lower-bound" ? "At least" : "About"} ${count} and ${durationText(cpuSeconds)} on one core`;
}

export function Parent({ draft }: { draft: Draft }): JSX.Element | null {
  const parent = fieldOf<string>(draft.about, "parent");
  const id = parent.value;
  const { value: status, error } = useLoad(async (signal) => id && client.value.job(id).status({ signal }), [id]);
  const unlink = () => {
    parent.value = undefined;
  };
  useEffect(() => (isMissing(error) ? unlink() : undefined), [error]);
  if (!id) return null;
  return (
    <p>
      Follows from <a href={`/jobs/${id}`}>{status ? titleOf(status) : "an earlier job"}</a>{" "}
      <Remove what="the link to that job" onClick={unlink} />
    </p>
  );
}

interface Props {
  draft: Draft;
  text: string;
  /** Why the job cannot start yet. */
  obstacle?: string;
}

export function Launcher({ draft, text, ...props }: Props): JSX.Element {
  const start = useStart();
  const starting = useAction();
  const request = draft.request.value;
  // A forecast or a refusal holds only for the request as it stood.
  const [asked, setAsked] = useState<{ request: Fields }>();
  const isAsked = asked?.request === request;
  const forecast = useLoad(
    async (signal) => (isAsked ? client.value.dryRun(request as JobInput, { signal }) : undefined),
    [isAsked && asked],
  );
  useEffect(starting.clear, [request]);
  const obstacle = unreadable.value.length ? `Correct “${unreadable.value[0]}” first` : props.obstacle;
  const isBusy = starting.isBusy || (isAsked && forecast.isBusy);
  const launch = async () => draft.noteStart(await start(draft.request.value, draft.about.value));
  return (
    <div class="launcher stack">
      <ErrorView error={starting.error ?? forecast.error} request={request} />
      <div class="row">
        <button type="button" class="primary" disabled={!!obstacle} onClick={() => starting.run(launch)}>
          {text}
        </button>
        <button type="button" disabled={!!obstacle} onClick={() => setAsked({ request })}>
          Estimate the cost
        </button>
        <span role="status" class={isBusy ? "busy" : "muted"}>
          {isBusy ? "Checking" : (obstacle ?? (isAsked && forecast.value && forecastText(forecast.value)))}
        </span>
        <Input label="Name" isBare placeholder="Name this run" bind={fieldOf(draft.about, "label")} maxLength={200} />
      </div>
    </div>
  );
}
