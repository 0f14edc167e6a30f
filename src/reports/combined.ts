// One report of several runs, put together from their own: the runs side by side, the data, and then each run.
import { range } from "d3-array";
import type { JobStatus } from "../../schemas/job.ts";
import type { Block, CombinedReport, Report, Section, Table } from "../../schemas/report.ts";
import { deltaOfv, outcomeOf } from "../../schemas/run-log.ts";
import { formatNumber } from "../plots/format.ts";
import { type Field, facts, listed, present, section, table } from "./blocks.ts";

const OF_DATA = ["data", "covariates"];
const OF_FIT = ["estimates", "equations", "diagnostics"];
const APPENDICES = ["candidates", "rerun"];

const nameOf = ({ job }: Report, k: number) => `${k + 1}. ${job.label ?? job.kind}`;

/** The columns of a run log. `parentOf` gives the run that ΔOFV refers to. */
export const runFields = <Row extends { job: JobStatus }>(
  parentOf: (row: Row) => JobStatus | undefined,
): Field<Row>[] => [
  ["Kind", ({ job }) => job.kind],
  ["Status", ({ job }) => outcomeOf(job)],
  ["OFV", ({ job }) => job.run?.fit?.ofv, 2],
  ["ΔOFV", (row) => deltaOfv(row.job.run, parentOf(row)?.run), 2],
  ["Parameters", ({ job }) => job.run?.fit?.parameterCount],
  ["AIC", ({ job }) => job.run?.fit?.aic, 2],
  ["BIC", ({ job }) => job.run?.fit?.bic, 2],
];

function isSameFit({ job: { run: a } }: Report, { job: { run: b } }: Report): boolean {
  const delta = deltaOfv(a, b);
  return (
    delta !== undefined &&
    Math.abs(delta) < 1e-3 &&
    `${a?.model} ${a?.fit?.effects}` === `${b?.model} ${b?.fit?.effects}`
  );
}

/** Each parameter's estimate, with its RSE or as fixed. */
function estimatesOf({ sections }: Report): Map<string, string> {
  const found = sections.flatMap(({ blocks }) => blocks).find((it) => it.type === "table" && it.id === "estimates");
  const { columns = [], rows = [] } = (found ?? {}) as Partial<Table>;
  const places = ["Estimate", "RSE (%)", "Note"].map((label) => columns.findIndex((it) => it.label === label));
  return new Map(
    rows.map((row) => {
      const [estimate, rse, note] = places.map((k) => row[k]);
      const remark =
        typeof rse === "number" ? ` (${formatNumber(rse, 0)}%)` : /^fixed/.test(`${note}`) ? " (fixed)" : "";
      return [`${row[0]}`, formatNumber(estimate as number) + remark];
    }),
  );
}

export function sideBySide(reports: readonly Report[]): Section {
  const parentOf = ({ job }: Report) => reports.find((it) => it.job.id === job.parent)?.job;
  const estimates = reports.map(estimatesOf);
  const fitted = range(reports.length).filter(
    (k) => estimates[k].size && !reports.slice(0, k).some((it) => isSameFit(it, reports[k])),
  );
  const isVariance = (name: string) => +/^(ω²|σ²|cov) /.test(name) + +name.startsWith("σ²");
  const names = [...new Set(estimates.flatMap((own) => [...own.keys()]))].sort((a, b) => isVariance(a) - isVariance(b));
  const caption = "ΔOFV is against the run's parent, if that is here and was fitted to the same observations.";
  return section("runs", "Runs", [
    table({ id: "runs", title: "Runs", caption, main: true }, reports, [["Run", nameOf], ...runFields(parentOf)]),
    table({ id: "models", title: "Their models and data", main: true }, reports, [
      ["Run", nameOf],
      ["Model", ({ job }) => job.run?.model],
      ["Effects", ({ job }) => job.run?.fit?.effects && listed(job.run.fit.effects)],
      ["Data", ({ job }) => job.dataName],
      ["Note", ({ job }) => job.note],
    ]),
    table(
      {
        id: "side-by-side",
        title: "Estimates side by side",
        caption: "With relative standard errors, of the kind that each run's own table names. Each fit stands once.",
        main: true,
      },
      names,
      [
        ["Parameter", (name) => name],
        ...fitted.map((k): Field<string> => [nameOf(reports[k], k), (name) => estimates[k].get(name) ?? "–"]),
      ],
    ),
  ]);
}

function ownSection({ id, title, blocks }: Section, k: number, name?: string): Section {
  const prefixed = (block: Block) =>
    "id" in block ? { ...block, id: `${k + 1}-${block.id}`, main: undefined } : block;
  return { id: `${k + 1}-${id}`, title: name ? `${name}: ${title}` : title, blocks: blocks.map(prefixed) };
}

/** What an earlier run has shown already, of the data or of the fit, is left out. */
export function combinedReport(reports: readonly Report[]): CombinedReport {
  const dataKeys = reports.map(({ sections }) => JSON.stringify(sections.find(({ id }) => id === "data")?.blocks));
  const hasOneDataSet = new Set(present(dataKeys)).size === 1;
  const parts = reports.map((report, k) => {
    const name = nameOf(report, k);
    const isShown = (id: string) =>
      OF_FIT.includes(id) &&
      reports.slice(0, k).some((it) => isSameFit(it, report) && it.sections.some((own) => own.id === id));
    const among = (ids: string[]) => report.sections.filter(({ id }) => ids.includes(id));
    const [first, ...rest] = report.sections.filter(
      ({ id }) => ![...OF_DATA, ...APPENDICES].includes(id) && !isShown(id),
    );
    const headline: Block = { type: "facts", facts: report.headline };
    const opening = first
      ? { ...first, blocks: [headline, ...first.blocks] }
      : section("fit", report.title, [headline]);
    const data = dataKeys.indexOf(dataKeys[k]) === k ? among(OF_DATA) : [];
    return {
      data: data.map((it) => ownSection(it, k, hasOneDataSet ? undefined : name)),
      body: [opening, ...rest].map((it) => ownSection(it, k, name)),
      appendices: among(APPENDICES).map((it) => ownSection(it, k, name)),
      warnings: report.warnings.map((text) => `${name}: ${text}`),
    };
  });
  const named = (of: (job: JobStatus) => string | undefined) => [
    ...new Set(present(reports.map(({ job }) => of(job)))),
  ];
  return {
    title: "Analysis report",
    jobs: reports.map(({ job }) => job),
    inputs: facts({ Model: named((job) => job.run?.model).join("; "), Data: named((job) => job.dataName).join("; ") }),
    headline: [],
    warnings: parts.flatMap((it) => it.warnings),
    sections: [
      sideBySide(reports),
      ...(["data", "body", "appendices"] as const).flatMap((key) => parts.flatMap((it) => it[key])),
    ],
  };
}
