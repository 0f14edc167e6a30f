// Runs side by side.
import type { ComponentChildren, JSX } from "preact";
import { useLocation } from "preact-iso/router";
import { finalFitOf } from "../../../schemas/results.ts";
import { deltaOfv } from "../../../schemas/run-log.ts";
import type { FitResult, JobStatus } from "../../client/index.ts";
import { formatNumber } from "../../plots/format.ts";
import { useAction, useLoad, useTitle } from "../hooks.ts";
import { Busy, ErrorView, Scroller, save } from "../parts.tsx";
import { client } from "../session.ts";
import { FIGURES } from "./record.ts";
import { KIND_NAMES, State, startText, titleOf } from "./status.tsx";

/** As many as one report holds. */
export const MAX_COMPARED = 20;

interface Run {
  status: JobStatus;
  fit?: FitResult;
}

async function runOf(id: string, signal: AbortSignal): Promise<Run> {
  const job = client.value.job(id);
  const status = await job.status({ signal });
  return { status, fit: status.run?.fit && finalFitOf(await job.result({ signal })) };
}

/** By each parameter's label, in the three groups. */
function estimatesOf(fit?: FitResult): Map<string, string>[] {
  const textOf = ({ estimate, se, fixed }: FitResult["theta"][number]) =>
    formatNumber(estimate) +
    (fixed ? " fixed" : se && estimate ? ` (${formatNumber((100 * se) / Math.abs(estimate), 1)}%)` : "");
  const elements = (sign: string, all: FitResult["sigma"] = []) =>
    new Map(
      all.flatMap((it) => (it.sameAs ? [] : [[`${it.row === it.column ? sign : "cov"} ${it.name}`, textOf(it)]])),
    );
  return [
    new Map(fit?.theta.map((it) => [it.name, textOf(it)])),
    elements("ω²", fit?.omega),
    elements("σ²", fit?.sigma),
  ];
}

function Table({ runs }: { runs: Run[] }) {
  const row = (label: string, cellOf: (run: Run, k: number) => ComponentChildren) => {
    const cells = runs.map(cellOf);
    return (
      cells.some(Boolean) && (
        <tr key={label}>
          <th scope="row">{label}</th>
          {cells.map((cell, k) => (
            <td key={k}>{cell || "–"}</td>
          ))}
        </tr>
      )
    );
  };
  const estimates = runs.map(({ fit }) => estimatesOf(fit));
  const [first] = runs;
  return (
    <table class="plain compared">
      <thead>
        <tr>
          <td />
          {runs.map(({ status }) => (
            <th key={status.id} scope="col">
              <a href={`/jobs/${status.id}`}>{titleOf(status)}</a> <State status={status} />
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {row("Job", ({ status }) => `${KIND_NAMES[status.kind]}, ${startText(status)}`)}
        {row("Model", ({ status }) => status.run?.model)}
        {row("Effects", ({ status }) => status.run?.fit?.effects?.join(", "))}
        {row("Against its parent", ({ status }) => status.run?.changes.join("; "))}
        {row("Data", ({ status, fit }) =>
          [status.dataName, fit && `${fit.observations} observations`].filter(Boolean).join(", "),
        )}
        {row("Method", ({ fit }) => fit?.method)}
        {row("Standard errors", ({ fit }) => fit?.covariance?.kind)}
        {row("Note", ({ status }) => status.note)}
      </tbody>
      <tbody>
        {Object.entries(FIGURES).map(([name, textOf]) =>
          row(name, ({ status: { run } }, k) => textOf(run?.fit, k ? deltaOfv(run, first.status.run) : undefined)),
        )}
        {row(
          "Condition number",
          ({ fit }) => fit?.diagnostics.conditionNumber && formatNumber(fit.diagnostics.conditionNumber),
        )}
      </tbody>
      <tbody>
        {[0, 1, 2].flatMap((group) =>
          [...new Set(estimates.flatMap((own) => [...own[group].keys()]))].map((name) =>
            row(name, (_, k) => estimates[k][group].get(name)),
          ),
        )}
      </tbody>
    </table>
  );
}

export function ComparePage(): JSX.Element {
  useTitle("Runs side by side");
  const { jobs = "" } = useLocation().query;
  const ids = [...new Set(jobs.split(","))].slice(0, MAX_COMPARED);
  const { value: runs, error } = useLoad((signal) => Promise.all(ids.map((id) => runOf(id, signal))), [jobs]);
  const saving = useAction();
  const download = (format: "html" | "zip") =>
    saving.run(async () => save(`runs.${format}`, await client.value.downloadReport(ids, format)));
  const bases = new Set(runs?.flatMap(({ status }) => (status.run?.fit ? [status.run.fit.basis ?? status.id] : [])));
  return (
    <div class="page wide">
      <header class="heading split">
        <div>
          <h1>Runs side by side</h1>
          <p>ΔOFV is against the first run. Estimates have their relative standard errors.</p>
        </div>
        {runs?.every(({ status }) => status.state === "done") && (
          <div class="row" aria-busy={saving.isBusy}>
            <button type="button" class="primary" onClick={() => download("html")}>
              Download one report of these
            </button>
            <button type="button" title="With its tables and figures as files" onClick={() => download("zip")}>
              Archive
            </button>
          </div>
        )}
      </header>
      <ErrorView error={error ?? saving.error} />
      {bases.size > 1 && (
        <p class="warning">
          These runs are not known to share their observations and method. OFV, AIC and BIC can be compared only between
          runs that do.
        </p>
      )}
      {runs ? (
        <section class="card">
          <Scroller label="Runs">
            <Table runs={runs} />
          </Scroller>
        </section>
      ) : (
        !error && <Busy>Loading</Busy>
      )}
    </div>
  );
}
