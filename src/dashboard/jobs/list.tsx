import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { isActive, type JobKind, type JobStatus } from "../../client/index.ts";
import { shareDone } from "../../client/progress.ts";
import { useAction, useLoad, useTitle } from "../hooks.ts";
import { Busy, Empty, ErrorView, Scroller } from "../parts.tsx";
import { client } from "../session.ts";
import { confirmsDeletion, KIND_NAMES, lengthText, State, startText } from "./status.tsx";

const PAGE = 25;
const REFRESH_MS = 2000;

function Row({ status, act }: { status: JobStatus; act(task: () => Promise<unknown>): void }) {
  const job = client.value.job(status.id);
  return (
    <tr>
      <th scope="row">
        <a href={`/jobs/${status.id}`}>{KIND_NAMES[status.kind]}</a> <span class="muted label">{status.label}</span>
      </th>
      <td>
        <State status={status} />
      </td>
      <td class="optional">{startText(status)}</td>
      <td class="optional">
        {isActive(status) ? <progress value={shareDone(status)} aria-label="Progress" /> : lengthText(status)}
      </td>
      <td class="end">
        {isActive(status) ? (
          <button type="button" class="quiet" onClick={() => act(() => job.cancel())}>
            Cancel
          </button>
        ) : (
          <button type="button" class="quiet" onClick={() => confirmsDeletion(status) && act(() => job.delete())}>
            Delete
          </button>
        )}
      </td>
    </tr>
  );
}

export function JobList({ kind, empty }: { kind?: JobKind; empty: JSX.Element }): JSX.Element {
  const [cursors, setCursors] = useState<string[]>([]);
  const [round, setRound] = useState(0);
  const action = useAction();
  const { value, error } = useLoad(
    (signal) => client.value.jobs({ kind, limit: PAGE, cursor: cursors.at(-1) }, { signal }),
    [cursors, round],
  );
  const refresh = () => setRound((last) => last + 1);
  useEffect(() => {
    const timer = value?.jobs.some(isActive) ? setTimeout(refresh, REFRESH_MS) : undefined;
    return () => clearTimeout(timer);
  }, [value]);

  if (!value) return error ? <ErrorView error={error} /> : <Busy>Loading</Busy>;
  const { jobs, cursor } = value;
  if (jobs.length === 0 && cursors.length === 0) return empty;
  return (
    <>
      <ErrorView error={action.error} />
      <Scroller label="Jobs">
        <table class="plain jobs">
          <thead>
            <tr>
              <th scope="col">Job</th>
              <th scope="col">State</th>
              <th scope="col" class="optional">
                Started
              </th>
              <th scope="col" class="optional">
                Took
              </th>
              <th scope="col">
                <span class="unseen">Actions</span>
              </th>
            </tr>
          </thead>
          <tbody>
            {jobs.map((status) => (
              <Row key={status.id} status={status} act={(task) => action.run(() => task().then(refresh))} />
            ))}
          </tbody>
        </table>
      </Scroller>
      {(cursor || cursors.length > 0) && (
        <div class="row">
          <button type="button" disabled={cursors.length === 0} onClick={() => setCursors(cursors.slice(0, -1))}>
            Newer
          </button>
          <button type="button" disabled={!cursor} onClick={() => cursor && setCursors([...cursors, cursor])}>
            Older
          </button>
        </div>
      )}
    </>
  );
}

export function JobsPage(): JSX.Element {
  useTitle("Jobs");
  const empty = (
    <Empty title="No jobs yet">
      Start an <a href="/">analysis</a> or a <a href="/studies">study</a>, and it will be kept here.
    </Empty>
  );
  return (
    <div class="page">
      <header class="heading">
        <h1>Jobs</h1>
        <p>Each keeps its link, its data and its results until it is deleted.</p>
      </header>
      <section class="card stack">
        <JobList empty={empty} />
      </section>
    </div>
  );
}
