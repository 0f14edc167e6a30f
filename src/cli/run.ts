// What every analysis does: run, print and save.
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Command, OptionValues } from "commander";
import { finalFitOf, isUsable } from "../../schemas/results.ts";
import type { JobInput } from "../client/index.ts";
import { type Fields, merged } from "../client/requests.ts";
import { EXIT, Failure, failureOf, type Sources } from "./failure.ts";
import { type DataOptions, type Inputs, readInputs, readReport } from "./inputs.ts";
import { withData, withRun } from "./options.ts";
import { claimFolder, type FolderOptions, saveFiles } from "./results-folder.ts";
import { isResults, readRun, recordRun } from "./run-record.ts";
import { type Finished, interruptible, type Runner, type RunnerOptions } from "./runner.ts";
import { note, printReport, progressBar } from "./terminal.ts";

export interface OutputOptions extends FolderOptions {
  json?: boolean;
  all?: boolean;
  units?: string;
  /** The results folder of the run that this one follows from. */
  parent?: string;
  saveSimulations?: boolean;
}

export interface RunOptions extends RunnerOptions, DataOptions, OutputOptions {
  seed?: number;
  set?: Fields;
  name?: string;
}

/** With --json the output is the result, so a folder is made only on request. */
export const folderFor = (kind: string, options: OutputOptions): string | undefined =>
  options.json && options.directory === undefined && !options.saveSimulations ? undefined : claimFolder(kind, options);

export async function present({ result, files }: Finished, folder: string | undefined, options: OutputOptions) {
  progressBar.clear();
  if (options.json) console.log(JSON.stringify(result, null, process.stdout.isTTY ? 2 : undefined));
  if (folder) {
    // First, so that the result outlasts a report that fails or is interrupted.
    writeFileSync(join(folder, "result.json"), JSON.stringify(result));
    await saveFiles(folder, await files(options.units));
    const report = readReport(folder);
    await recordRun(folder, report.job, options.parent);
    if (options.saveSimulations) await (await import("./simulate.ts")).saveSimulations(folder);
    if (!options.json) printReport(report, options.all);
    note(`\nThe report, tables and figures are in ${folder}; open ${join(folder, "report.html")}`);
  }
  const fit = finalFitOf(result);
  if (fit && !isUsable(fit))
    throw new Failure(`The fit did not converge: its status is ${fit.status}`, EXIT.notConverged);
}

/** `fieldsOf` gives what the command's own options add to the files. It may ask the runner about them. */
export async function run(
  kind: string,
  { fields, sources }: Inputs,
  options: RunOptions,
  fieldsOf: (runner: Runner) => Fields | Promise<Fields> = () => ({}),
): Promise<void> {
  const { from = "", parent = isResults(from) && from ? from : undefined } = options;
  const earlier = parent === undefined ? undefined : await readRun(parent);
  const folder = folderFor(kind, options);
  await withRunner(options, sources, async (runner) => {
    const own = { kind, seed: options.seed, ...(await fieldsOf(runner)) };
    const request = [own, options.set ?? {}].reduce(merged, fields) as JobInput;
    const file = sources.psnConfig ?? sources.model;
    const [label, dataName] = [file, sources.data].map((it) => it && basename(it.path).slice(0, 100));
    const names = {
      label: options.name?.slice(0, 200) ?? label,
      dataName: dataName ?? (from ? earlier?.dataName : undefined),
    };
    const finished = await runner.run(request, names).catch((error) => {
      throw failureOf(error, { ...sources, options: own });
    });
    await present(finished, folder, { ...options, parent });
  });
}

export const withModel = (command: Command): Command =>
  command
    .argument("[model]", "a NONMEM control stream or a JSON model (default: that of --from)")
    .argument("[data]", "CSV, text or xlsx (default: the file that $DATA names)");

/** Completes a command that takes a model and its data. */
export const analysis = (command: Command, action: (inputs: Inputs, options: OptionValues) => Promise<void>): Command =>
  withRun(withData(withModel(command))).action(
    async (modelPath: string | undefined, dataPath: string | undefined, options) =>
      action(await readInputs(modelPath, dataPath, options, command.name()), options),
  );

export const withRunner = (
  { url, processes }: RunnerOptions,
  sources: Sources,
  use: (runner: Runner) => Promise<void>,
) =>
  interruptible(sources, async (signal) =>
    use(
      url
        ? (await import("./remote.ts")).remoteRunner(url, signal)
        : (await import("./local.ts")).localRunner(signal, processes),
    ),
  );
