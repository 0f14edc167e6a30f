import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useLocation } from "preact-iso/router";
import { deltaOfv } from "../../../schemas/run-log.ts";
import { isActive, type Job, type JobStatus, ProblemError, type Report } from "../../client/index.ts";
import { progressText, shareDone } from "../../client/progress.ts";
import { ReportView } from "../../plots/report-view.tsx";
import { curlOf } from "../curl.ts";
import { useAction, useLoad, useTitle } from "../hooks.ts";
import { Busy, Code, Disclosure, Empty, ErrorView, save } from "../parts.tsx";
import { client, isMissing, isOutage, key, needsKey } from "../session.ts";
import { AnnotationDialog } from "./annotations.tsx";
import { useLive } from "./live.ts";
import { NextSteps } from "./next-steps.tsx";
import { FIGURES } from "./record.ts";
import { confirmsCancelling, confirmsDeletion, KIND_NAMES, lengthText, State, startText, titleOf } from "./status.tsx";
import { VpcChoices } from "./vpc-choices.tsx";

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

function Head({ job, status, refresh }: Props & { refresh(): void }) {
  const { run, error, isBusy } = useAction();
  const { route } = useLocation();
  const [isAnnotating, setAnnotating] = useState(false);
  const name = `${status.kind}-${job.id.slice(0, 8)}`;
  const download = (format: "html" | "zip") => run(async () => save(`${name}.${format}`, await job.download(format)));
  const replicates = () => run(async () => save(`${name}-replicates.csv`, await job.replicates()));
  const simulations = () => run(async () => save(`${name}-simulations.csv`, await job.simulations()));
  const cancel = () => confirmsCancelling(status) && run(() => job.cancel().then(refresh));
  const remove = () => confirmsDeletion(status) && run(() => job.delete().then(() => route("/jobs")));
  const endAnnotation = () => {
    setAnnotating(false);
    refresh();
  };
  const facts = [status.label && KIND_NAMES[status.kind], status.run?.model, status.dataName];
  return (
    <>
      <header class="heading split">
        <div>
          <h1>
            {titleOf(status)} <State status={status} />
          </h1>
          <p>{[...facts, startText(status), lengthText(status)].filter(Boolean).join(" · ")}</p>
        </div>
        <div class="row" aria-busy={isBusy}>
          {!isActive(status) && (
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
          {status.kind === "study" && status.state === "done" && (
            <button type="button" title="A row for each replicate and method, as CSV" onClick={replicates}>
              Replicates
            </button>
          )}
          {status.kind === "vpc" && status.state === "done" && (
            <button type="button" title="The simulated data sets, as CSV" onClick={simulations}>
              Simulations
            </button>
          )}
          <button type="button" onClick={() => setAnnotating(true)}>
            {status.kind === "study" ? "Name and note" : "Name, note and units"}
          </button>
          {isActive(status) ? (
            <button type="button" onClick={cancel}>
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
      {isAnnotating && <AnnotationDialog status={status} onClose={endAnnotation} />}
    </>
  );
}

function Lineage({ status: { id, parent, run } }: Pick<Props, "status">) {
  const { value: earlier, error } = useLoad(
    async (signal) => client.value.job(`${parent}`).status({ signal }),
    [parent],
  );
  const delta = FIGURES.ΔOFV(undefined, deltaOfv(run, earlier?.run));
  return (
    <p class="lineage">
      Follows from{" "}
      {earlier ? <a href={`/jobs/${parent}`}>{titleOf(earlier)}</a> : isMissing(error) ? "a deleted job" : "…"}
      {!!run?.changes.length && `: ${run.changes.join("; ")}`}
      {delta && ` · ΔOFV ${delta}`}
      {earlier?.run?.fit && run?.fit && (
        <>
          {" · "}
          <a href={`/compare?jobs=${parent},${id}`}>Side by side</a>
        </>
      )}
    </p>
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
  const [round, setRound] = useState(0);
  const refresh = () => setRound((last) => last + 1);
  const { status, report, error } = useLive(job, round);
  // Progress comes several times a second, and must not draw the figures again.
  const results = useMemo(() => (report?.sections.length ? <Results report={report} /> : undefined), [report]);
  useTitle(status ? `${titleOf(status)}, ${status.state}` : "Job");

  if (isMissing(error)) {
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
      {status && <Head job={job} status={status} refresh={refresh} />}
      <ErrorView error={error ?? (status?.problem && new ProblemError(status.problem))} />
      {error !== undefined && !needsKey(error) && !isOutage(error) && (
        <p>
          <button type="button" onClick={refresh}>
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
          {status.parent && <Lineage status={status} />}
          {status.note && <p class="note">{status.note}</p>}
          {!isActive(status) && <NextSteps job={job} status={status} />}
          <div class="folds">
            {status.state === "done" && status.kind === "vpc" && (
              <Disclosure summary="Choices of this VPC" isOpen>
                <VpcChoices job={job as Job<"vpc">} status={status} />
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
