// Commands that check, fit or examine one model.
import { type Command, Option } from "commander";
import type { ValidateInput } from "../client/index.ts";
import type { Fields } from "../client/requests.ts";
import { EXIT } from "./failure.ts";
import { readInputs } from "./inputs.ts";
import { columnNames, count, dvOption, effects, list, number, withData, withUrl } from "./options.ts";
import { binsOf, withPsnBins } from "./psn-options.ts";
import { analysis, run, withModel, withRunner } from "./run.ts";
import { printValidation } from "./validation.ts";

const withEffects = (command: Command) =>
  command
    .option("--effects <effects>", "covariate effects to add, such as CL:WT:power:70,CL:SEX:categorical", effects)
    .option("--method <name>", "in place of the model's: fo, foce, focei, laplace or exact");

export function addModelCommands(program: Command): void {
  const fit = withEffects(program.command("fit"))
    .description("fit a model")
    .addOption(new Option("--covariance <kind>", "the covariance step").choices(["sandwich", "r", "s", "none"]))
    .option("--no-estimate", "only evaluate, as with MAXEVAL=0")
    .option("--tables", "add each subject's estimates and each record's residuals to --json");
  analysis(fit, (inputs, options) => {
    const { method, covariance, estimate } = options;
    // A report's diagnostics are drawn from the tables.
    const tables = options.tables || !options.json || undefined;
    return run("fit", inputs, options, () => ({
      effects: options.effects,
      options: { method, covariance, tables, estimate: estimate && undefined },
    }));
  });

  const examination = (kind: string, description: string, fieldsOf: (options: Fields) => Fields) =>
    analysis(withEffects(program.command(kind)).description(description), (inputs, options) =>
      run(kind, inputs, options, () => ({
        effects: options.effects,
        options: { method: options.method },
        ...fieldsOf(options),
      })),
    ).optionsGroup("Options:");

  examination("bootstrap", "find intervals by resampling subjects", ({ samples, stratifyOn, dofv }) => ({
    samples,
    stratify: stratifyOn,
    deltaOfv: dofv,
  }))
    .option("--samples <number>", "(default: 1000)", count)
    .option("--stratify-on <names>", "columns whose combinations keep their numbers of subjects", columnNames)
    .option("--dofv", "also evaluate each sample's estimates on the original data");

  examination("sir", "find intervals by sampling importance resampling", ({ samples }) => ({
    schedule: samples,
  })).option("--samples <numbers>", "of each iteration (default: 1000,1000,1000,2000,2000)", (text) =>
    list(text).map(count),
  );

  examination("profile", "find intervals from likelihood profiles", ({ parameters }) => ({ parameters })).option(
    "--parameters <names>",
    "such as CL,THETA(2),OMEGA(1,1) (default: all)",
    (text) => text.split(/,(?!\d+\))/),
  );

  const vpc = examination(
    "vpc",
    "make a visual predictive check",
    ({ samples, idv, stratifyOn, predcorr, lloq, ...rest }) => ({
      samples,
      x: idv,
      stratify: stratifyOn,
      bins: binsOf(rest),
      predictionCorrected: predcorr,
      lloq,
    }),
  )
    .option("--samples <number>", "simulated data sets (default: 1000)", count)
    .option("--idv <name>", "TIME, TAD, PRED or a column (default: TIME)")
    .option("--stratify-on <names>", "columns", columnNames)
    .addOption(dvOption())
    .option("--no-of-bins, --bins <number>", "(default: found for each stratum)", count)
    .option("--predcorr", "correct for the population predictions")
    .option("--lloq <number>", "the limit of quantification", number);
  withPsnBins(vpc);

  examination("forest", "show the covariates' effects on parameters and exposure", ({ uncertainty }) => ({
    uncertainty,
  })).addOption(new Option("--uncertainty <source>", "(default: draws)").choices(["draws", "sir", "bootstrap"]));

  examination("exposure", "simulate exposures by regimen and subgroup, which --set gives", () => ({}));

  withUrl(withData(withModel(program.command("validate"))))
    .description("list every problem of a model and its data, without fitting")
    .option("--json", "print the result as JSON")
    .action(async (modelPath: string | undefined, dataPath: string | undefined, options) => {
      const { fields, sources } = await readInputs(modelPath, dataPath, options);
      await withRunner(options, sources, async (runner) => {
        const request = {
          model: fields.model,
          data: fields.data,
          fit: fields.fit,
          effects: fields.effects,
        } as ValidateInput;
        const result = await runner.validate(request);
        if (options.json) console.log(JSON.stringify(result));
        else printValidation(result, sources);
        if (!result.valid) process.exitCode = EXIT.badInput;
      });
    });
}
