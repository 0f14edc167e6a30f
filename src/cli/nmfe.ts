// `covarium nmfe`, which stands in for NONMEM's command of that name.
import { parse } from "node:path";
import type { JobResult } from "../../schemas/job.ts";
import { resultFiles } from "../formats/nonmem/results/files.ts";
import { translatorLines } from "../formats/nonmem/results/listing.ts";
import { RAW_EXTENSIONS } from "../formats/nonmem/results/raw-files.ts";
import type { Run } from "../formats/nonmem/results/run.ts";
import type { Host } from "../tools/nmfe/host.ts";
import { StreamRunner } from "../tools/nmfe/nmfe.ts";
import type { Job } from "../workflow/procedure.ts";
import { EXIT, Failure, failureOf, type Sources } from "./failure.ts";
import { readText, workingFolder } from "./nmfe-folder.ts";
import { interruptible } from "./runner.ts";
import { processCount } from "./settings.ts";
import { note } from "./terminal.ts";
import { onThreads } from "./threads.ts";

function summaryOf({ problems }: Pick<Run, "problems">): string[] {
  return problems.flatMap(({ subproblems, isSimulated }, k) => {
    if (isSimulated) return [`Problem ${k + 1}: ${subproblems.length} simulated`];
    return subproblems[0].map(({ method, result }) =>
      typeof result === "string"
        ? `${method.title}: ${result}`
        : `${method.title}: ${result.status}, OFV ${result.ofv.toFixed(3)}`,
    );
  });
}

/** Like nmfe, it takes the first two arguments that are no options, and passes over options that it does not know. */
export async function nmfe(args: readonly string[]): Promise<void> {
  const [modelPath, listingPath] = args.filter((argument) => argument && !argument.startsWith("-"));
  if (!modelPath) throw new Failure("Name a control stream, as in: covarium nmfe run1.mod run1.lst");
  const directory = args.map((argument) => /^--?rundir=(.+)$/.exec(argument)?.[1]).findLast(Boolean);
  if (directory) process.chdir(directory);
  const [started, stream, stem] = [new Date(), readText(modelPath), parse(modelPath).name];
  const listing = listingPath ?? `${stem}.lst`;
  const sources: Sources = { model: { path: modelPath, text: stream } };
  await interruptible(sources, async (signal) => {
    const folder: Host = {
      ...workingFolder({ path: modelPath, text: stream }, listing, sources),
      drive: (job, spec) => onThreads(spec, { signal }, processCount(), job as Job<JobResult>) as Promise<never>,
      seconds: () => performance.now() / 1000,
    };
    // Results of an earlier run would pass for this one's.
    for (const name of [listing, "FCON", "FREPORT", ...[...RAW_EXTENSIONS, "xml"].map((it) => `${stem}.${it}`)])
      folder.clear(name);
    const runner = new StreamRunner(stream, stem, folder);
    const failure = await runner.runAll().then(
      () => undefined,
      (error) => failureOf(error, sources),
    );
    if (failure?.exitCode === EXIT.interrupted) throw failure;
    const { user, system } = process.cpuUsage();
    const run = {
      ...runner.run,
      refusal: failure?.message,
      started,
      finished: new Date(),
      seconds: (user + system) / 1e6,
    };
    // PsN blames the installation if there is no FDATA, and the control stream if there is no FREPORT.
    folder.write("FDATA", []);
    folder.write(
      "FMSG",
      translatorLines(run).map((line) => `${line}\n`),
    );
    if (!failure) folder.write("FREPORT", ["Written by Covarium, not by NONMEM\n"]);
    for (const [name, parts] of resultFiles(run, listing)) folder.write(name, parts);
    for (const line of summaryOf(run)) console.log(line);
    for (const message of run.messages) note(message);
    if (failure) throw failure;
    if (runner.hasFailed) throw new Failure(`The objective function has no value; see ${listing}`, EXIT.notConverged);
    (process as NodeJS.EventEmitter).emit("covarium:analysed");
  });
}
