// The run log. Its page and filters are in the link; the search is in the fragment, which no server sees.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useLocation } from "preact-iso/router";
import type { RunList } from "../../../schemas/job.ts";
import { isActive, type JobKind, type JobStatus, type RunQueryInput } from "../../client/index.ts";
import { formatCount } from "../../plots/format.ts";
import { type Bind, membership, view } from "../form/binding.ts";
import { Check, Input, Select } from "../form/controls.tsx";
import { useAction, useLoad, useTitle } from "../hooks.ts";
import { Busy, Empty, ErrorView, Scroller } from "../parts.tsx";
import { client } from "../session.ts";
import { AnnotationDialog } from "./annotations.tsx";
import { MAX_COMPARED } from "./compare.tsx";
import { FIGURES, summaryOf } from "./record.ts";
import { confirmsCancelling, confirmsDeletion, KIND_NAMES, State, startText, titleOf } from "./status.tsx";

const PAGE = 25;
const REFRESH_MS = 2000;
const TYPING_SECONDS = 0.15;
/** Deeper runs would leave no room for their names. */
const MAX_INDENT = 8;
const VERDICTS = {
  "": "Any status",
  good: "Converged or done",
  unconverged: "Not converged",
  unfinished: "Unfinished",
  failed: "Failed",
  cancelled: "Cancelled",
};

function useLinked(name: "page" | "kind" | "verdict" | "search"): Bind<string | undefined> {
  const { route, path } = useLocation();
  const read = () => ({
    ...Object.fromEntries(new URLSearchParams(location.search)),
    search: new URLSearchParams(location.hash.slice(1)).get("search") ?? undefined,
  });
  return view(
    () => (read() as Record<string, string | undefined>)[name],
    (value) => {
      const { search, ...query } = { ...read(), page: undefined, [name]: value };
      const set = new URLSearchParams(Object.entries(query).filter(([, it]) => it) as string[][]);
      route(
        `${path}${set.size ? `?${set}` : ""}${search ? `#${new URLSearchParams({ search })}` : ""}`,
        name === "search",
      );
    },
  );
}

interface RowProps {
  row: RunList["runs"][number];
  chosen?: Bind<string[]>;
  act(task: () => Promise<unknown>): void;
  annotate(status: JobStatus): void;
}

function Row({ row, chosen, act, annotate }: RowProps) {
  const { job: status, depth } = row;
  const job = client.value.job(status.id);
  const title = titleOf(status);
  return (
    <tr>
      {chosen && (
        <td>
          <Check label={`Compare ${title}`} isBare bind={membership(chosen, status.id)} />
        </td>
      )}
      <th scope="row">
        <div class={depth ? "run child" : "run"} style={{ "--depth": Math.min(depth, MAX_INDENT) }}>
          <a href={`/jobs/${status.id}`}>{title}</a>
          <small>{summaryOf(status, depth > 0)}</small>
          {status.note && <small class="note">{status.note}</small>}
        </div>
      </th>
      <td>
        <State status={status} />
      </td>
      {chosen &&
        Object.entries(FIGURES).map(([name, textOf]) => (
          <td key={name} class="number" data-name={name}>
            {textOf(status.run?.fit, row.deltaOfv)}
          </td>
        ))}
      <td class="muted optional">{startText(status)}</td>
      <td class="end">
        <button type="button" class="quiet" onClick={() => annotate(status)}>
          Rename
        </button>
        {isActive(status) ? (
          <button type="button" class="quiet" onClick={() => confirmsCancelling(status) && act(() => job.cancel())}>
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

function Pages({ total }: { total: number }) {
  const linked = useLinked("page");
  const [page, last] = [Number(linked.value ?? 1), Math.max(1, Math.ceil(total / PAGE))];
  if (page === 1 && last === 1) return null;
  const turn = (to: number) => () => (linked.value = to > 1 ? `${to}` : undefined);
  return (
    <div class="row">
      <button type="button" disabled={page === 1} onClick={turn(Math.min(page - 1, last))}>
        Newer
      </button>
      <button type="button" disabled={page >= last} onClick={turn(page + 1)}>
        Older
      </button>
      <span class="muted">
        Page {page} of {last}, {formatCount(total)} jobs
      </span>
    </div>
  );
}

/** With `chosen`, the runs have their figures and can be ticked. */
export function JobList({ chosen, empty, ...props }: { kind?: JobKind; chosen?: Bind<string[]>; empty: JSX.Element }) {
  const [page, linkedKind, verdict, search] = (["page", "kind", "verdict", "search"] as const)
    .map(useLinked)
    .map((it) => it.value);
  const query = {
    kind: props.kind ?? linkedKind,
    verdict,
    search,
    page: Number(page ?? 1),
    limit: PAGE,
  } as RunQueryInput;
  const [round, setRound] = useState(0);
  const [annotated, setAnnotated] = useState<JobStatus>();
  const action = useAction();
  const { value, error } = useLoad(
    (signal) => client.value.runs(query, { signal }),
    [JSON.stringify(query), round],
    search ? TYPING_SECONDS : 0,
  );
  const refresh = () => setRound((last) => last + 1);
  useEffect(() => {
    const timer = value?.runs.some(({ job }) => isActive(job)) ? setTimeout(refresh, REFRESH_MS) : undefined;
    return () => clearTimeout(timer);
  }, [value]);

  if (!value) return error ? <ErrorView error={error} /> : <Busy>Loading</Busy>;
  if (value.total === 0)
    return linkedKind || verdict || search ? (
      <Empty title="No job matches">Try fewer words, or another filter.</Empty>
    ) : (
      empty
    );
  const act = (task: () => Promise<unknown>) => action.run(() => task().then(refresh));
  const endAnnotation = () => {
    setAnnotated(undefined);
    refresh();
  };
  return (
    <>
      <ErrorView error={error ?? action.error} />
      <Scroller label="Jobs">
        <table class="plain jobs">
          <thead>
            <tr>
              {chosen && <td />}
              <th scope="col">Run</th>
              <th scope="col">Status</th>
              {chosen &&
                Object.keys(FIGURES).map((name) => (
                  <th key={name} scope="col" class="number">
                    {name}
                  </th>
                ))}
              <th scope="col">Started</th>
              <td />
            </tr>
          </thead>
          <tbody>
            {value.runs.map((row) => (
              <Row key={row.job.id} row={row} chosen={chosen} act={act} annotate={setAnnotated} />
            ))}
          </tbody>
        </table>
      </Scroller>
      <Pages total={value.total} />
      {annotated && <AnnotationDialog status={annotated} onClose={endAnnotation} />}
    </>
  );
}

export function JobsPage(): JSX.Element {
  useTitle("Jobs");
  const { route } = useLocation();
  const chosen = useSignal<string[]>([]);
  const { length } = chosen.value;
  const empty = (
    <Empty title="No jobs yet">
      Start an <a href="/">analysis</a> or a <a href="/studies">study</a>, and it will be kept here.
    </Empty>
  );
  return (
    <div class="page wide">
      <header class="heading">
        <h1>Jobs</h1>
        <p>Each stands below the job that it follows from, and its ΔOFV is against that one.</p>
      </header>
      <section class="card stack">
        <div class="row filters">
          <Input
            label="Search"
            isBare
            placeholder="Search names, notes, models and effects"
            bind={useLinked("search")}
            maxLength={200}
          />
          <Select label="Kind" isBare bind={useLinked("kind")} options={{ "": "Any kind", ...KIND_NAMES }} />
          <Select label="Status" isBare bind={useLinked("verdict")} options={VERDICTS} />
          <button
            type="button"
            disabled={length < 2 || length > MAX_COMPARED}
            title={`Tick 2 to ${MAX_COMPARED} runs`}
            onClick={() => route(`/compare?jobs=${chosen.value}`)}
          >
            Compare {length || "ticked"} {length === 1 ? "run" : "runs"}
          </button>
        </div>
        <JobList chosen={chosen} empty={empty} />
      </section>
    </div>
  );
}
