import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { Command, CommanderError } from "commander";
import { description, version } from "../../package.json";
import { addDataCommands } from "./data-commands.ts";
import { addDevelopCommand } from "./develop-command.ts";
import { EXIT, Failure, failureOf } from "./failure.ts";
import { readInputs, readReport, readText } from "./inputs.ts";
import { addModelCommands } from "./model-commands.ts";
import { count, withData, withOutput, withPsnSpelling, withRun } from "./options.ts";
import { withPsnHousekeeping } from "./psn-options.ts";
import { folderFor, type OutputOptions, present, run } from "./run.ts";
import { interruptible } from "./runner.ts";
import { addSelectionCommands } from "./selection-commands.ts";
import { note, printReport } from "./terminal.ts";

async function report(source: string, options: OutputOptions & { url?: string; state?: string }): Promise<void> {
  if (statSync(source, { throwIfNoEntry: false })?.isDirectory()) {
    if (options.json) console.log(readText(join(source, "result.json")));
    else printReport(readReport(source), options.all);
    return;
  }
  const [, linked, id = source] = /^(https?:\/\/.+?)(?:\/v1)?\/jobs\/([^/?#]+)/.exec(source) ?? [];
  const url = linked ?? options.url;
  const state = options.state ?? (process.env.COVARIUM_DATA || ".covarium");
  if (!url && !existsSync(state))
    throw new Failure(`${source} is no folder. For a job, give its link, or its id with --url or --state`);
  await interruptible({}, async (signal) => {
    const own = url ? undefined : await (await import("./serve.ts")).startOnState(state);
    try {
      // An address that came with a link may be anyone's.
      const isNamed = url && url === options.url?.replace(/\/$/, "");
      const { clientAt, follow } = await import("./remote.ts");
      const job = clientAt(own?.url ?? url, Boolean(isNamed)).job(id);
      const folder = folderFor((await job.status({ signal })).kind, options);
      await present(await follow(job, signal), folder, options);
    } finally {
      // This was its only client, whose stream of progress may still be open.
      await own?.stop(0);
    }
  });
}

const program = new Command("covarium")
  .description(description)
  .version(version)
  .exitOverride()
  .addHelpText(
    "after",
    `
Examples:
  covarium fit run1.mod
  covarium scm config.scm
  covarium frem run1.mod --covariates=WT,SEX
  covarium select run1.mod --method=lasso --covariates=WT,AGE,SEX
  covarium forest run1.mod --from=scm_dir1
  covarium runs

Exit codes: 0 done, 1 failure, 2 bad input, 3 no convergence, 4 no service or key, 130 interrupted.`,
  );

program
  .command("serve")
  .description("serve the API and the dashboard on this machine")
  .option("--port <number>", "(default: PORT, or 8787)", count)
  .option("--state <folder>", "for jobs and data sets (default: COVARIUM_DATA, or .covarium)")
  .option("--processes <number>", "fit processes (default: COVARIUM_PROCESSES, or one per core)", count)
  .action(async ({ port, state, processes }) => {
    for (const [name, value] of Object.entries({ PORT: port, COVARIUM_DATA: state, COVARIUM_PROCESSES: processes }))
      if (value !== undefined) process.env[name] = value;
    await (await import("./serve.ts")).serve();
  });

addModelCommands(program);
addSelectionCommands(program);
addDevelopCommand(program);
for (const command of program.commands.filter((it) => it.name() !== "serve")) withPsnHousekeeping(command);
addDataCommands(program);

program
  .command("nmfe")
  .description("run a control stream as NONMEM's nmfe does, and write NONMEM's files into this folder")
  .argument("[arguments...]", "the control stream and the listing; nmfe's options are passed over, but for -rundir")
  .allowUnknownOption()
  .action(async (args: string[]) => (await import("./nmfe.ts")).nmfe(args));

program
  .command("nmfe-setup")
  .description("lay out a folder that PsN, Pharmpy and pyDarwin take for an installation of NONMEM")
  .argument("<folder>")
  .action(async (folder: string) => (await import("./nmfe-setup.ts")).setUpNmfe(folder));

withRun(withData(program.command("run")))
  .description("run a job's request of any kind, such as the request.json of an earlier run")
  .argument("<request>", "a JSON file")
  .argument("[data]", "in place of the request's")
  .action(async (path: string, dataPath: string | undefined, options) => {
    const inputs = await readInputs(path, dataPath, options);
    const { kind = "fit" } = inputs.fields;
    if (typeof kind !== "string" || !/^[a-z]+$/.test(kind)) throw new Failure(`${path} names no kind of job`);
    await run(kind, inputs, options);
  });

withOutput(program.command("report"))
  .description("print an earlier run's tables, or fetch and save a job's report")
  .argument("<run>", "a results folder, or a job's link or id")
  .option("--state <folder>", "of a service that is not running, to find the id in (default: .covarium)")
  .action(report);

// Such as when the output goes to `head`.
process.stdout.on("error", () => undefined);

program.parseAsync(process.argv.slice(2).map(withPsnSpelling), { from: "user" }).catch((error) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode && EXIT.badInput;
  else {
    const { message, exitCode } = failureOf(error);
    note(message);
    process.exitCode = exitCode;
  }
});
