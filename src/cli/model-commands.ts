// Commands that check, fit or examine one model.
import { type Command, Option } from "commander";
import type { Fields } from "../client/requests.ts";
import { columnNames, count, dvOption, effects, list, number } from "./options.ts";
import { binsOf, withPsnBins } from "./psn-options.ts";
import { analysis, run } from "./run.ts";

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
    ({ samples, idv, stratifyOn, predcorr, lloq, log, ...rest }) => ({
      samples,
      x: idv,
      stratify: stratifyOn,
      bins: binsOf(rest),
      predictionCorrected: predcorr,
      lloq,
      log,
    }),
  )
    .option("--samples <number>", "simulated data sets (default: 1000)", count)
    .option("--idv <name>", "TIME, TAD, PRED or a column (default: TAD after repeated doses, else TIME)")
    .option(
      "--stratify-on <names>",
      "columns, or '' for none (default: dose and route, if they make a few groups)",
      columnNames,
    )
    .addOption(dvOption())
    .option("--no-of-bins, --bins <number>", "(default: found for each stratum)", count)
    .option("--predcorr", "correct for the population predictions (default: if a stratum mixes doses)")
    .option("--no-predcorr", "do not")
    .option("--log", "a logarithmic axis (default: if the observations span a factor of 10)")
    .option("--no-log", "a linear one")
    .option("--save-simulations", "also save every simulated data set, as tables/simulations.csv")
    .option("--lloq <number>", "the limit of quantification", number);
  withPsnBins(vpc);

  examination("forest", "show the covariates' effects on parameters and exposure", ({ uncertainty }) => ({
    uncertainty,
  })).addOption(new Option("--uncertainty <source>", "(default: draws)").choices(["draws", "sir", "bootstrap"]));

  examination("exposure", "simulate exposures by regimen and subgroup, which --set gives", ({ draws }) => ({
    draws,
  })).option("--draws <number>", "of the parameters, for confidence intervals; such as 200 (default: none)", count);
}
