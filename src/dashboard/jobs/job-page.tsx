import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useLocation } from "preact-iso/router";
import { isActive, type Job, type JobStatus, ProblemError, type Report } from "../../client/index.ts";
import { progressText, shareDone } from "../../client/progress.ts";
import { ReportView } from "../../plots/report-view.tsx";
import { Input } from "../controls.tsx";
import { curlOf } from "../curl.ts";
import { useAction, useLoad, useTitle } from "../hooks.ts";
import { Busy, Code, Disclosure, Empty, ErrorView, save } from "../parts.tsx";
import { client, key, needsKey } from "../session.ts";
import { useLive } from "./live.ts";
import { NextSteps } from "./next-steps.tsx";
import { confirmsDeletion, KIND_NAMES, lengthText, State, startText } from "./status.tsx";

const DATA_FILE = "data.csv";

interface Props {
  job: Job;
  status: JobStatus;
}

function Curl({ job }: Pick<Props, "job">) {
  const { value: body, error } = useLoad((signal) => job.request({ signal }), [job.id]);
  const hasKey = key.value !== "";
  const url = `${location.origin}/v1/jobs`;
  const text = useMemo(() => body && curlOf({ method: "POST", url, hasKey, body, dataFile: DATA_FILE }), [body]);
  if (!body || !text) return error ? <ErrorView error={error} /> : <Busy>Loading</Busy>;
  const data = "data" in body && body.data && "text" in body.data ? body.data.text : undefined;
  return (
    <>
      <Code label="curl request" text={text} />
      <Code
        label="curl request for the result"
        text={curlOf({ method: "GET", url: `${url}/${job.id}/result`, hasKey })}
      />
      {data !== undefined && (
        <p class="row">
          <button type="button" onClick={() => save(DATA_FILE, data)}>
            Download {DATA_FILE}
          </button>
        </p>
      )}
    </>
  );
}

/** They are kept in the page's link. */
function UnitsForm() {
  const { route, path, query } = useLocation();
  const units = useSignal(query.units ?? "");
  const apply = (event: Event) => {
    event.preventDefault();
    route(`${path}?units=${encodeURIComponent(units.value.trim().replace(/\s*([,:])\s*/g, "$1"))}`, true);
  };
  return (
    <form class="row units" onSubmit={apply}>
      <Input label="For the axes and tables" bind={units} placeholder="TIME:h, DV:mg/L, CL:L/h" />
      <button type="submit">Apply</button>
    </form>
  );
}

function Head({ job, status }: Props) {
  const { run, error, isBusy } = useAction();
  const { route, query } = useLocation();
  const name = `${status.kind}-${job.id.slice(0, 8)}`;
  const download = (format: "html" | "zip") =>
    run(async () => save(`${name}.${format}`, await job.download(format, { units: query.units || undefined })));
  const remove = () => confirmsDeletion(status) && run(() => job.delete().then(() => route("/jobs")));
  return (
    <>
      <header class="heading split">
        <div>
          <h1>
            {KIND_NAMES[status.kind]} <State status={status} />
          </h1>
          <p>{[status.label, startText(status), lengthText(status)].filter(Boolean).join(" · ")}</p>
        </div>
        <div class="row" aria-busy={isBusy}>
          {status.state === "done" && (
            <>
              <button type="button" class="primary" onClick={() => download("html")}>
                Download the report
              </button>
              <button
                type="button"
                title="Request, result, tables, figures and NONMEM files"
                onClick={() => download("zip")}
              >
                Archive
              </button>
            </>
          )}
          {isActive(status) ? (
            <button type="button" onClick={() => run(() => job.cancel())}>
              Cancel
            </button>
          ) : (
            <button type="button" class="danger" onClick={remove}>
              Delete
            </button>
          )}
        </div>
      </header>
      <ErrorView error={error} />
    </>
  );
}

function Results({ report }: { report: Report }) {
  return (
    <div class="results">
      <nav aria-label="Sections">
        {report.sections.map(({ id, title }) => (
          <a key={id} href={`#section-${id}`}>
            {title}
          </a>
        ))}
      </nav>
      <article class="card">
        <ReportView report={report} />
      </article>
    </div>
  );
}

export function JobPage({ id }: { id: string }): JSX.Element {
  const job = client.value.job(id);
  const units = useLocation().query.units || undefined;
  const [attempt, setAttempt] = useState(0);
  const { status, report, error } = useLive(job, units, attempt);
  // Progress comes several times a second, and must not draw the figures again.
  const results = useMemo(() => (report?.sections.length ? <Results report={report} /> : undefined), [report]);
  useTitle(status ? `${KIND_NAMES[status.kind]}, ${status.state}` : "Job");

  if (error instanceof ProblemError && error.problem.code === "not-found") {
    return (
      <div class="page">
        <Empty title="There is no such job">
          It was deleted, or belongs to another key. <a href="/jobs">See all jobs</a>
        </Empty>
      </div>
    );
  }
  return (
    <div class="page wide">
      {status && <Head job={job} status={status} />}
      <ErrorView error={error ?? (status?.problem && new ProblemError(status.problem))} />
      {error !== undefined && !needsKey(error) && (
        <p>
          <button type="button" onClick={() => setAttempt(attempt + 1)}>
            Try again
          </button>
        </p>
      )}
      {status && (
        <section class="card stack compact" aria-label="Run">
          {isActive(status) && (
            <div class="progress">
              <progress value={status.tasks.done ? shareDone(status) : undefined} aria-label="Progress" />
              <span class="muted">{progressText(status)}</span>
            </div>
          )}
          {!isActive(status) && status.kind !== "study" && <NextSteps job={job} status={status} />}
          <div class="folds">
            {status.state === "done" && status.kind !== "study" && (
              <Disclosure summary="Units">
                <UnitsForm />
              </Disclosure>
            )}
            <Disclosure summary="This request with curl">
              <Curl job={job} />
            </Disclosure>
          </div>
        </section>
      )}
      {error === undefined && !(status && report?.job.state === status.state) && !(status && isActive(status)) && (
        <Busy>{status ? "Drawing the report" : "Loading"}</Busy>
      )}
      {results}
    </div>
  );
}
