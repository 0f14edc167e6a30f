// Starting a job from a form, or first asking what it would cost.
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useLocation } from "preact-iso/router";
import type { JobForecast } from "../../schemas/job.ts";
import type { JobInput } from "../client/index.ts";
import { durationText } from "../client/progress.ts";
import { formatCount } from "../plots/format.ts";
import { useAction } from "./hooks.ts";
import { ErrorView } from "./parts.tsx";
import { client } from "./session.ts";

/** Submits a job, goes to its page, and gives its id. */
export function useStart(): (request: JobInput, label?: string) => Promise<string> {
  const { route } = useLocation();
  return async (request, label) => {
    const { id } = await client.value.submit(request, { label: label?.slice(0, 100) || undefined });
    route(`/jobs/${id}`);
    return id;
  };
}

function forecastText({ fits, cpuSeconds, basis }: JobForecast): string {
  const count = `${formatCount(fits)} ${fits === 1 ? "fit" : "fits"}`;
  return `${basis === "lower-bound" ? "At least" : "About"} ${count} and ${durationText(cpuSeconds)} on one core`;
}

interface Props {
  text: string;
  label?: string;
  /** Why the job cannot start yet. */
  obstacle?: string;
  request(): JobInput;
  onStart?(id: string): void;
}

export function Launcher({ text, label, obstacle, request, onStart }: Props): JSX.Element {
  const start = useStart();
  const { run, clear, error, isBusy } = useAction();
  const [forecast, setForecast] = useState<JobForecast>();
  const estimate = async () => setForecast(await client.value.dryRun(request()));
  // A forecast or a refusal holds only for the form as it stood.
  useEffect(() => {
    const forget = () => {
      setForecast(undefined);
      clear();
    };
    addEventListener("input", forget);
    return () => removeEventListener("input", forget);
  }, []);
  return (
    <div class="launcher stack">
      <ErrorView error={error} />
      <div class="row">
        <button
          type="button"
          class="primary"
          disabled={!!obstacle}
          onClick={() => run(() => start(request(), label).then(onStart))}
        >
          {text}
        </button>
        <button type="button" disabled={!!obstacle} onClick={() => run(estimate)}>
          Estimate the cost
        </button>
        <span role="status" class={isBusy ? "busy" : "muted"}>
          {isBusy ? "Checking" : (obstacle ?? (forecast && forecastText(forecast)))}
        </span>
      </div>
    </div>
  );
}
