// From --parameters and --covariates to candidate effects, with what the engine finds in the files.
import type { Command } from "commander";
import type { ValidateInput } from "../client/index.ts";
import { type Covariate, continuousForm, type Fields } from "../client/requests.ts";
import { Failure } from "./failure.ts";
import type { Inputs } from "./inputs.ts";
import { columnNames, effects, list, names } from "./options.ts";
import type { Runner } from "./runner.ts";
import { problemsText } from "./validation.ts";

export interface CovariateOptions {
  covariates?: string[];
  categorical?: string[];
  continuous?: string[];
  parameters?: string[];
}

export interface SpaceOptions extends CovariateOptions {
  forms?: string[];
  effects?: Fields[];
}

export const withCovariates = (command: Command): Command =>
  command
    .option(
      "--covariates <names>",
      "such as WT,AGE,SEX; the data and the model tell which are categorical",
      columnNames,
    )
    .option("--categorical <names>", "covariates that are categorical", columnNames)
    .option("--continuous <names>", "covariates that are continuous", columnNames)
    .option("--parameters <names>", "such as CL,V (default: those with an η)", names);

export const withSpace = (command: Command): Command =>
  withCovariates(command)
    .option("--forms <forms>", "of continuous covariates (default: power, or exponential unless positive)", list)
    .option("--effects <effects>", "single candidates, such as CL:WT:power,V:SEX:categorical", effects);

export const namesOf = ({ covariates = [], categorical = [], continuous = [] }: CovariateOptions): string[] => [
  ...new Set([...covariates, ...categorical, ...continuous]),
];

function isCategorical({ name, levels }: Covariate, { categorical, continuous }: CovariateOptions): boolean {
  if (categorical?.includes(name)) return true;
  if (continuous?.includes(name) || !levels) return false;
  // As in PsN, a list of the categorical ones is complete, unless a covariate can be nothing else.
  return !categorical || levels.length <= 2 || levels.some(({ level, label }) => label !== `${level}`);
}

export async function covariatesOf({ fields, sources }: Inputs, options: CovariateOptions, runner: Runner) {
  const request = { model: fields.model, data: fields.data, fit: fields.fit } as ValidateInput;
  const result = await runner.validate(request);
  const { valid, model, data } = result;
  if (!valid || !model || !data) throw new Failure(problemsText(result, sources));
  const covariates = namesOf(options).map((name) => {
    const covariate = data.covariates.find((it) => it.name === name);
    if (covariate) return { ...covariate, categorical: isCategorical(covariate, options) };
    const fault = data.unreadable.find(({ column }) => column === name);
    if (fault) throw new Failure(fault.detail);
    throw new Failure(`${name} is not among the covariates: ${data.covariates.map((it) => it.name).join(", ")}`);
  });
  return { covariates, model };
}

export async function candidatesOf(inputs: Inputs, options: SpaceOptions, runner: Runner) {
  if (namesOf(options).length === 0) return options.effects;
  const { covariates, model } = await covariatesOf(inputs, options, runner);
  const parameters = options.parameters ?? model.parameters.filter(({ eta }) => eta).map(({ name }) => name);
  if (parameters.length === 0) throw new Failure("No parameter has an η, so list them in --parameters");
  const grid = parameters.flatMap((parameter) =>
    covariates.flatMap((covariate) => {
      const forms = covariate.categorical ? ["categorical"] : (options.forms ?? [continuousForm(covariate)]);
      return forms.map((form) => ({ parameter, covariate: covariate.name, form }));
    }),
  );
  return [...grid, ...(options.effects ?? [])];
}
