// covarium runs: the log of results folders.

import { existsSync, readdirSync, statSync } from "node:fs";
import { join, normalize } from "node:path";
import type { JobStatus } from "../../schemas/job.ts";
import { MAX_COMBINED } from "../../schemas/report.ts";
import { Annotations, type Verdict } from "../../schemas/run.ts";
import { deltaOfv, matcherOf, treeOf, verdictOf } from "../../schemas/run-log.ts";
import { isSearch } from "../formats/follow-ups.ts";
import { present, table } from "../reports/blocks.ts";
import { combinedReport, runFields } from "../reports/combined.ts";
import { filesOf } from "../reports/files.ts";
import { Failure } from "./failure.ts";
import { readReport } from "./inputs.ts";
import { claimFolder, type FolderOptions, saveFiles } from "./results-folder.ts";
import { annotate, isResults, readRun, requireResults } from "./run-record.ts";
import { note, printReport, tableText } from "./terminal.ts";

export interface RunsOptions extends FolderOptions {
  search?: string;
  kind?: string;
  verdict?: Verdict;
  name?: string;
  note?: string;
  compare?: boolean;
  report?: boolean;
  json?: boolean;
}

interface Entry {
  folder: string;
  job: JobStatus;
}

/** A results folder, or those in a project's folder from the oldest to the newest. */
async function entriesIn(path: string): Promise<Entry[]> {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    // A shell's * names the project's files too.
    if (existsSync(path)) return [];
    throw new Failure(`There is no folder ${path}`);
  }
  const folders = isResults(path) ? [path] : readdirSync(path).map((name) => join(path, name));
  const entries: Entry[] = [];
  for (const folder of folders.filter(isResults)) {
    const isCombined = !existsSync(join(folder, "request.json"));
    if (!isCombined)
      entries.push({ folder: normalize(folder).replace(/(?<=.)[\\/]$/, ""), job: await readRun(folder) });
  }
  return entries.sort(byAge);
}

const byAge = (a: Entry, b: Entry) => Date.parse(a.job.created) - Date.parse(b.job.created);

function printTree(shown: Entry[], all: Entry[], json?: boolean): void {
  // One request may have been run into several folders, which then have one id.
  const firstOf = (entries: Entry[]) =>
    new Map(
      entries
        .toSorted(byAge)
        .reverse()
        .map((it) => [it.job.id as string | undefined, it]),
    );
  const [known, listed] = [firstOf(all), firstOf(shown)];
  const parentOf = ({ job }: Entry) => known.get(job.parent)?.job;
  const nodes = shown
    .toSorted(byAge)
    .map((it) => ({ ...it, id: it.folder, parent: listed.get(it.job.parent)?.folder }));
  const rows = treeOf(nodes).map(({ run: { folder, job }, depth }) => ({
    folder,
    depth,
    deltaOfv: deltaOfv(job.run, parentOf({ folder, job })?.run),
    job,
  }));
  const changesOf = (job: JobStatus) => {
    const { model, changes = [], fit } = job.run ?? {};
    const effects = fit?.effects?.join(", ");
    if (!job.parent) return present([model, effects]).join("; ");
    const isFound = fit && (isSearch(job) || job.kind === "develop");
    return present([...changes, isFound && `Final: ${effects || "no effects"}`]).join("; ");
  };
  const tree = table({ id: "runs", title: `Runs: ${rows.length} of ${all.length}` }, rows, [
    ["Folder", ({ folder, depth }) => `${"  ".repeat(Math.max(depth - 1, 0))}${depth ? "└ " : ""}${folder}`],
    ["Name", ({ job }) => job.label],
    ...runFields(parentOf),
    ["Model or changes", ({ job }) => changesOf(job)],
    ["Note", ({ job }) => job.note?.replace(/\s+/g, " ")],
  ]);
  if (json) console.log(JSON.stringify({ runs: rows, total: rows.length }));
  else console.log(rows.length ? tableText(tree, Infinity) : tree.title);
}

async function combine(entries: Entry[], options: RunsOptions): Promise<void> {
  if (entries.length === 0) throw new Failure("No run matches");
  if (entries.length > MAX_COMBINED)
    throw new Failure(`These are ${entries.length} runs. Choose up to ${MAX_COMBINED}, by name or with --search`);
  // A run without a name of its own has that of its model's file, which says less than its folder's.
  const isUnique = ({ label }: JobStatus) =>
    label && !/\.(mod|ctl|scm|json)$/i.test(label) && entries.filter(({ job }) => job.label === label).length === 1;
  const report = combinedReport(
    entries.map(({ folder, job }) => ({
      ...readReport(folder),
      job: { ...job, label: isUnique(job) ? job.label : folder },
    })),
  );
  if (options.json) console.log(JSON.stringify(options.report ? report : report.sections[0]));
  else printReport({ ...report, title: options.report ? report.title : "Runs side by side" });
  if (!options.report) return;
  const folder = claimFolder("report", options);
  await saveFiles(folder, filesOf({ report }));
  note(`\nThe report, tables and figures are in ${folder}; open ${join(folder, "report.html")}`);
}

export async function runs(paths: string[], options: RunsOptions): Promise<void> {
  if (options.name !== undefined || options.note !== undefined) {
    if (paths.length !== 1) throw new Failure("Name the one folder that --name or --note is for");
    const { data, error } = Annotations.safeParse({ label: options.name, note: options.note });
    if (error)
      throw new Failure(`--${error.issues[0].path[0] === "note" ? "note" : "name"}: ${error.issues[0].message}`);
    await annotate(requireResults(paths[0]), data);
  }
  const found: Entry[] = [];
  for (const path of paths.length ? paths : ["."]) found.push(...(await entriesIn(path)));
  const all = [...new Map(found.map((it) => [it.folder, it])).values()];
  if (all.length === 0) throw new Failure(`There are no results in ${paths.join(", ") || "this folder"}`);
  const matches = matcherOf(options.search ?? "");
  const shown = all.filter(
    ({ folder, job }) =>
      matches({ ...job, label: `${job.label ?? ""} ${folder}` }) &&
      (options.kind ?? job.kind) === job.kind &&
      (options.verdict ?? verdictOf(job)) === verdictOf(job),
  );
  if (options.compare || options.report) await combine(shown, options);
  else printTree(shown, all, options.json);
}
