// A VPC's choices, on its own page. Other choices make another job, which follows from this one.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import type { Job, JobStatus, ValidateInput } from "../../client/index.ts";
import type { Covariate, Fields } from "../../client/requests.ts";
import { Settings, VPC_SETTINGS } from "../analysis/settings.tsx";
import { aboutChildOf } from "../form/draft.ts";
import { useStart } from "../form/launcher.tsx";
import { unreadable } from "../form/typed.tsx";
import { useAction, useLoad } from "../hooks.ts";
import { Busy, ErrorView } from "../parts.tsx";
import { client } from "../session.ts";

function Form({ given, covariates, status }: { given: Fields; covariates: Covariate[]; status: JobStatus }) {
  const request = useSignal(given);
  const start = useStart();
  const { run, error, isBusy } = useAction();
  return (
    <>
      <Settings request={request} settings={VPC_SETTINGS} covariates={covariates} />
      <ErrorView error={error} request={request.value} />
      <p>
        <button
          type="button"
          class="primary"
          aria-busy={isBusy}
          disabled={request.value === given || unreadable.value.length > 0}
          onClick={() => run(() => start(request.value, aboutChildOf(status)))}
        >
          Run the VPC with these choices
        </button>
      </p>
    </>
  );
}

export function VpcChoices({ job, status }: { job: Job<"vpc">; status: JobStatus }): JSX.Element {
  const { value, error } = useLoad(
    async (signal) => {
      const [request, { x, stratify, predictionCorrected }] = await Promise.all([
        job.request({ signal }),
        job.result({ signal }),
      ]);
      // What the request left open is shown as it was chosen.
      const given = { ...request, x, stratify: stratify ?? request.stratify, predictionCorrected };
      const { data } = await client.value.validate({ model: given.model, data: given.data } as ValidateInput, {
        signal,
      });
      return { given, covariates: data?.covariates ?? [] };
    },
    [job.id],
  );
  return value ? <Form {...value} status={status} /> : error ? <ErrorView error={error} /> : <Busy>Loading</Busy>;
}
