// covarium develop.
import { type Command, Option } from "commander";
import { Failure } from "./failure.ts";
import { type Inputs, readDataFile, readInputs } from "./inputs.ts";
import { list, numbers, withData, withRun } from "./options.ts";
import { run } from "./run.ts";
import { namesOf, withCovariates } from "./search-space.ts";

export function addDevelopCommand(program: Command): void {
  const command = program
    .command("develop")
    .description("find a structural, stochastic and covariate model for a data file")
    .argument("[data]", "CSV, text or xlsx (default: that of --from)")
    .addOption(new Option("--route <route>", "needed without a model").choices(["oral", "intravenous", "both"]))
    .option("--model <file>", "a JSON model to start from")
    .option("--compartments <numbers>", "such as 1,2 (default: 1,2,3)", numbers)
    .option("--absorption <kinds>", "such as first-order,transit (default: all)", list)
    .option("--elimination <kinds>", "of linear, michaelis-menten and mixed (default: all)", list)
    .option("--error <forms>", "of additive, proportional, combined, power and log-normal (default: all)", list)
    .option("--allometry <column>", "scale flows and volumes by this weight, around 70")
    .option("--selection <method>", "of covariates (default: scm)");
  withRun(withData(withCovariates(command))).action(async (dataPath: string | undefined, options) => {
    const { route, compartments, absorption, elimination, error, parameters, allometry, selection } = options;
    if (!dataPath && !options.from) throw new Failure("Name a data file");
    const start = options.model || options.from ? await readInputs(options.model, dataPath, options) : undefined;
    const own = dataPath && !options.model ? await readDataFile(dataPath, options) : undefined;
    const inputs: Inputs = {
      fields: { ...start?.fields, ...own?.fields },
      sources: { ...start?.sources, ...own?.sources },
    };
    const kindOf = (name: string) =>
      options.categorical?.includes(name) || (options.continuous?.includes(name) ? false : undefined);
    const covariates = namesOf(options).map((name) => ({ name, categorical: kindOf(name) }));
    await run("develop", inputs, options, () => ({
      route,
      covariates: covariates.length ? covariates : undefined,
      space: { compartments, absorption, elimination, error, parameters },
      allometry: allometry && { covariate: allometry },
      selection,
    }));
  });
}
