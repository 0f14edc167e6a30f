// What a search starts from: the first model, and the options of each choice.
import type { DevelopRequest, DevelopSettings } from "../../../schemas/develop.ts";
import { InputError, refuse } from "../../../schemas/input-error.ts";
import { JsonModel } from "../../../schemas/model.ts";
import type { Dataset } from "../../data/dataset.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { inputsOf, type Options, optionsOf } from "./choices.ts";
import { covariatesOf } from "./covariates.ts";
import { type Design, parametersOf, settled } from "./design.ts";
import type { Brief } from "./development.ts";
import { type Context, jsonOf, type Specimen, valuesOf, withEstimates } from "./json.ts";
import { designOf, withUsualNames } from "./recognition.ts";
import { startsOf } from "./starts.ts";
import { type Survey, surveyOf } from "./survey.ts";

/** One compartment with an η on every parameter. The engine finds its starting values. */
function simplest({ route, ignoreZerosBeforeDose }: Survey): JsonModel {
  const names = route === "intravenous" ? ["CL", "V"] : ["CL", "V", "KA"];
  return JsonModel.parse({
    compartments: 1,
    ignoreZerosBeforeDose,
    parameters: Object.fromEntries(names.map((name) => [name, { iiv: {} }])),
    error: { proportional: {}, additive: {} },
  });
}

/** The model with what the request and the data add to its observations. */
function observed(model: JsonModel, { endpoints }: DevelopSettings, survey: Survey): JsonModel {
  const { prediction, error, likelihood, parameters, occasions, ...rest } = model;
  const { belowLimit, occasion = occasions.column } = survey;
  const own = { ...model, occasions: { ...occasions, column: occasion } };
  if (model.endpoints.length)
    return { ...own, endpoints: model.endpoints.with(0, { ...model.endpoints[0], belowLimit }) };
  if (!endpoints) return { ...own, belowLimit };
  // A response that the drug does not move leaves the kinetics to be found undisturbed.
  const { baseline, change, isPositive } = survey.endpoints[1];
  const iiv = { distribution: isPositive ? "log-normal" : "proportional" };
  return JsonModel.parse({
    ...rest,
    occasions: own.occasions,
    belowLimit: undefined,
    parameters: { ...parameters, E0: { initial: baseline || change / 10, iiv } },
    endpointColumn: endpoints.column,
    endpoints: [
      { name: "PK", value: endpoints.concentration, prediction, error, likelihood, belowLimit },
      { name: "PD", value: endpoints.response, prediction: "E0", error: { additive: { sd: Math.abs(change) } } },
    ],
  });
}

/** The design, with the first option of each choice in place of one that the user has ruled out. */
function allowed(design: Design, options: Options): Design {
  const { kinetics, response, errors } = design;
  const among = <T>(own: T, all: readonly T[]) => (all.includes(own) ? own : all[0]);
  const inputs = inputsOf(options);
  const isOwn = (it: (typeof inputs)[number]) =>
    Object.entries(it).every(([field, value]) => kinetics?.[field as keyof typeof it] === value);
  return {
    ...design,
    kinetics: kinetics && {
      compartments: among(kinetics.compartments, options.compartments),
      ...(inputs.find(isOwn) ?? inputs[0]),
      bioavailability: among(kinetics.bioavailability, options.bioavailability),
      elimination: among(kinetics.elimination, options.elimination),
    },
    response: response && {
      ...response,
      link: among(response.link, options.response),
      shape: among(response.shape, options.shape),
    },
    errors: errors.map((form, k) => form && among(form, k ? options.responseError : options.error)),
  };
}

/** What the user's model has is among the options, unless the space says otherwise. */
function withOwn(options: Options, { kinetics, errors, response }: Design, { space }: DevelopSettings): Options {
  const own: Record<string, unknown> = {
    ...kinetics,
    error: errors[0],
    responseError: errors[1],
    response: response?.link,
  };
  const widened = Object.entries(options).map(([name, all]) => {
    const isLacking = Array.isArray(all) && !(name in space) && own[name] != null && !all.includes(own[name] as never);
    return [name, isLacking ? [...all, own[name]].sort((a, b) => Number(a) - Number(b) || 0) : all];
  });
  return Object.fromEntries(widened);
}

function checkNames({ space }: DevelopSettings, design: Design): void {
  const known = /^(CL|V|Q|V2|Q3|V3|KA|DUR|MTT|LAG|BIO|VMAX|KM|E0|EMAX|IMAX|SLOPE|EC50|HILL|KOUT|KE0|RUV2?)$/;
  const listed = { iiv: Object.keys(space.iiv), iov: Object.keys(space.iov), parameters: space.parameters ?? [] };
  for (const [field, names] of Object.entries(listed)) {
    const unknown = names.find((name) => !known.test(name) && !parametersOf(design).includes(name));
    if (unknown) refuse(`/space/${field}`, `No model of the search has a parameter ${unknown}`);
  }
}

/** `open` gives the workspace of a model on the data, which finds the starting values that the model lacks. */
export function briefOf(
  settings: DevelopSettings & Pick<DevelopRequest, "covariates">,
  dataset: Dataset,
  open: (json: JsonModel) => Workspace,
  given?: JsonModel,
): Brief {
  if (given?.subpopulations?.length)
    throw new InputError("unsupported", "develop cannot change a mixture model", { pointer: "/model/subpopulations" });
  const survey = surveyOf(dataset, settings, given);
  const base = observed(given ? withUsualNames(given) : simplest(survey), settings, survey);
  const { model } = open(base);
  const parent: Specimen = {
    design: designOf(base),
    json: withEstimates(base, model, { estimates: model.initial, onBound: [] }),
  };
  checkNames(settings, parent.design);
  const depotless = settings.space.absorption?.find((it) => it === "bolus" || it === "zero-order");
  if (survey.route === "both" && depotless)
    refuse("/space/absorption", `With both routes CMT 1 must be a depot, which ${depotless} absorption lacks`);
  const usual = optionsOf(settings.space, survey);
  const options = given ? withOwn(usual, parent.design, settings) : usual;
  const wanted = allowed(parent.design, options);
  const { kinetics } = wanted;
  if (kinetics && !given) kinetics.bioavailability = options.bioavailability[0];
  const design = settled(parent.design, wanted, options);
  const context: Context = { survey, settings, base };
  const [values] = startsOf(parent.design, design, valuesOf(parent.json), survey.endpoints);
  const json = jsonOf(design, parent, values, context);
  // The blocks' correlations are otherwise carried by the parent's fit.
  for (const block of json.blocks)
    block.correlation = base.blocks.find((it) => it.parameters.includes(block.parameters[0]))?.correlation ?? 0;
  const warnings = kinetics ? [] : ["The model has compartments or equations of its own, so its structure is kept."];
  if (kinetics && base.response && !wanted.response) warnings.push("The model's response is its own, so it is kept.");
  return {
    ...context,
    start: { design, json },
    options,
    covariates: covariatesOf(settings.covariates, dataset),
    warnings,
  };
}
