// scm, select, frem and study.
import { type Command, Option } from "commander";
import { METHOD_NAMES } from "../client/methods.ts";
import { isModelText } from "../formats/model-file.ts";
import { Failure } from "./failure.ts";
import { type Inputs, readInputs, readPsnConfig, readText } from "./inputs.ts";
import { columnNames, count, dvOption, list, number, numbers, withData, withRun } from "./options.ts";
import { analysis, type RunOptions, run } from "./run.ts";
import { candidatesOf, covariatesOf, namesOf, type SpaceOptions, withCovariates, withSpace } from "./search-space.ts";

interface ScmOptions extends RunOptions, SpaceOptions {
  configFile?: string;
  model?: string;
  searchDirection?: string;
  pForward?: number;
  pBackward?: number;
}

function requireSpace({ fields }: Inputs, options: RunOptions & SpaceOptions): void {
  if (!namesOf(options).length && !options.effects && !fields.effects && !options.set?.effects)
    throw new Failure("Name what to search with --covariates or --effects");
}

async function scm(file: string | undefined, dataPath: string | undefined, options: ScmOptions) {
  const isModel = file !== undefined && isModelText(readText(file));
  const modelPath = isModel ? file : options.model;
  const path = options.configFile ?? (isModel ? undefined : file);
  const rules = { direction: options.searchDirection, pForward: options.pForward, pBackward: options.pBackward };
  if (path === undefined) {
    if (!modelPath && !options.from) throw new Failure("Name a PsN configuration, or a model");
    const inputs = await readInputs(modelPath, dataPath, options);
    requireSpace(inputs, options);
    return run("scm", inputs, options, async (own) => ({ effects: await candidatesOf(inputs, options, own), rules }));
  }
  const { effects, parameters, forms } = options;
  if (namesOf(options).length || [effects, parameters, forms, ...Object.values(rules)].some((it) => it !== undefined))
    throw new Failure(`${path} holds the relations and the rules, so change them there`);
  const { text, directory, model } = readPsnConfig(path);
  const named = modelPath ?? model;
  if (!named && !options.from) throw new Failure(`${path} has no line model=FILE, so name the model with --model`);
  const { fields, sources } = await readInputs(named, dataPath, options);
  const inputs = { fields: { ...fields, psnConfig: text }, sources: { ...sources, psnConfig: { path, text } } };
  return run("scm", inputs, { directory: options.json ? undefined : directory, ...options });
}

export function addSelectionCommands(program: Command): void {
  const stepwise = withSpace(program.command("scm"))
    .description("search for covariates stepwise, from a PsN configuration or from options")
    .argument("[file]", "a PsN configuration, or a model")
    .argument("[data]", "default: the file that $DATA names")
    .option("--config-file <file>", "a PsN configuration")
    .option("--model <file>", "in place of the configuration's")
    .addOption(new Option("--search-direction <direction>").choices(["forward", "backward", "both"]))
    .option("--p-forward <p>", "(default: 0.05)", number)
    .option("--p-backward <p>", "(default: 0.01)", number);
  withRun(withData(stepwise)).action(scm);

  const select = withSpace(program.command("select"))
    .description("select covariates by any method, or compare several methods")
    .requiredOption("--method <names>", `one, several, or all: ${METHOD_NAMES.join(", ")}`, list);
  analysis(select, async (inputs, options) => {
    const methods: string[] = options.method.includes("all") ? METHOD_NAMES : options.method;
    const unknown = methods.find((name) => !(METHOD_NAMES as string[]).includes(name));
    if (unknown) throw new Failure(`${unknown} is not among the methods: ${METHOD_NAMES.join(", ")}`);
    requireSpace(inputs, options);
    const chosen = methods.length === 1 ? { method: { method: methods[0] } } : { methods };
    await run(methods.length === 1 ? "select" : "compare", inputs, options, async (runner) => ({
      effects: await candidatesOf(inputs, options, runner),
      ...chosen,
    }));
  });

  const frem = withCovariates(program.command("frem"))
    .description("estimate all covariates' effects at once, as a full random effects model")
    .option("--log <names>", "covariates to take the logarithm of", columnNames)
    .addOption(dvOption())
    .option("--run-sir", "take the intervals from SIR, and not from the covariance step");
  analysis(frem, async (inputs, options) => {
    const all = { ...options, continuous: [...(options.continuous ?? []), ...(options.log ?? [])] };
    const isNamed = namesOf(all).length > 0;
    if (!isNamed && !inputs.fields.covariates) throw new Failure("Name the covariates, as in --covariates=WT,SEX");
    await run("frem", inputs, options, async (runner) => ({
      covariates: isNamed
        ? (await covariatesOf(inputs, all, runner)).covariates.map(({ name, categorical }) => ({
            name,
            categorical,
            log: options.log?.includes(name),
          }))
        : undefined,
      parameters: options.parameters,
      uncertainty: options.runSir && "sir",
    }));
  });

  const study = program
    .command("study")
    .description("compare selection methods on simulated data")
    .argument("[specification]", "a JSON file")
    .argument("[data]", "for a study of your own design")
    .option("--preset <name>", "amann-wicha or amann-wicha-categorical; the other options replace its fields")
    .option("--subjects <numbers>", "such as 20,50,100", numbers)
    .option("--effects <numbers>", "coefficients of the true effect", numbers)
    .option("--correlations <numbers>", "between the true covariate and its correlate", numbers)
    .option("--methods <names>", "in place of those of the specification or the search", list)
    .option("--replicates <number>", "of each scenario", count);
  withRun(withData(study)).action(async (file: string | undefined, dataPath: string | undefined, options) => {
    const { preset, subjects, effects, correlations, replicates, methods } = options;
    if (!file && !preset && !options.from)
      throw new Failure("Name a specification, a search with --from, or a preset: --preset amann-wicha");
    const inputs = await readInputs(file, dataPath, options, "study");
    await run("study", inputs, options, () => ({ preset, subjects, effects, correlations, replicates, methods }));
  });
}
