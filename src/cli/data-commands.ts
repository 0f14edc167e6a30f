// Commands that fit nothing: validate, simulate and runs.
import { basename, join } from "node:path";
import { type Command, Option, type OptionValues } from "commander";
import type { ValidateInput } from "../client/index.ts";
import { merged } from "../client/requests.ts";
import { EXIT, Failure, failureOf } from "./failure.ts";
import { isDataFile, readDataFile, readInputs } from "./inputs.ts";
import { count, effects, withData, withFields, withFolder, withUnits, withUrl } from "./options.ts";
import { claimFolder, saveFiles } from "./results-folder.ts";
import { withModel, withRunner } from "./run.ts";
import { note } from "./terminal.ts";
import { printValidation } from "./validation.ts";

async function validate(first: string | undefined, dataPath: string | undefined, options: OptionValues) {
  const isAlone = first !== undefined && dataPath === undefined && isDataFile(first);
  const { fields, sources } = isAlone ? await readDataFile(first, options) : await readInputs(first, dataPath, options);
  const draws = options.directory !== undefined || (isAlone && !options.json);
  const folder = draws && claimFolder("data", options);
  await withRunner(options, sources, async (runner) => {
    const { effects, ...inputs } = {
      model: fields.model,
      data: fields.data,
      fit: fields.fit,
      effects: fields.effects,
    } as ValidateInput;
    const result = await runner.validate({ ...inputs, effects });
    if (options.json) console.log(JSON.stringify(result));
    else printValidation(result, sources);
    if (!result.valid) process.exitCode = EXIT.badInput;
    if (!folder || !result.valid) return;
    const report = await runner.dataReport(inputs, options.units);
    const named = sources.data ? [{ label: "Data", value: basename(sources.data.path) }] : [];
    const { filesOf } = await import("../reports/files.ts");
    await saveFiles(folder, filesOf({ report: { ...report, title: "The data", inputs: named } }));
    note(`\nThe plots of the data are in ${folder}; open ${join(folder, "report.html")}`);
  });
}

async function simulate(modelPath: string | undefined, dataPath: string | undefined, options: OptionValues) {
  const { samples = 1, seed, subjects, set = {} } = options;
  if (samples === 0) throw new Failure("--samples: Expected 1 or more");
  const { fields, sources } = await readInputs(modelPath, dataPath, options);
  const own = { seed, subjects, effects: options.effects };
  const { kind: _, ...request } = [own, set].reduce(merged, fields);
  try {
    await (await import("./simulate.ts")).simulate(
      request.population ? { ...request, data: undefined } : request,
      samples,
    );
  } catch (error) {
    throw failureOf(error, { ...sources, options: own });
  }
}

export function addDataCommands(program: Command): void {
  withFolder(withUnits(withUrl(withData(program.command("validate")))), "data")
    .description("list every problem of a model and its data, without fitting; or check and plot a data file alone")
    .argument("[file]", "a model, or a data file alone (default: the model of --from)")
    .argument("[data]", "CSV, text or xlsx (default: the file that $DATA names)")
    .option("--json", "print the result as JSON")
    .action(validate);

  withFields(withData(withModel(program.command("simulate"))))
    .description("simulate data sets from a model or a fit, and print them as CSV")
    .option("--samples <number>", "data sets (default: 1)", count)
    .option("--subjects <number>", "of a request that has a population in place of data", count)
    .option("--effects <effects>", "covariate effects to add; give their coefficients with --set", effects)
    .action(simulate);

  withFolder(program.command("runs"), "report")
    .description("show results folders as a tree, name or annotate one, compare them, or make one report of them")
    .argument("[folders...]", "results folders, or folders that hold them (default: this one)")
    .option("--search <words>", "only runs with all these in their folder, name, note, model, changes or effects")
    .option("--kind <kind>", "only runs of this kind, such as fit or scm")
    .addOption(
      new Option("--verdict <verdict>", "only runs that ended so").choices([
        "good",
        "unconverged",
        "failed",
        "cancelled",
      ]),
    )
    .option("--name <text>", "rename the one run that is named")
    .option("--note <text>", "set its note")
    .option("--compare", "print the runs' estimates side by side")
    .option("--report", "save one report of the runs, in the order given")
    .option("--json", "print JSON")
    .action(async (folders: string[], options) => (await import("./runs.ts")).runs(folders, options));
}
