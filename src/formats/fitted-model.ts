// A fit that is passed back, read together with its model and with the data that it now meets.
import type { Estimates } from "../../schemas/common.ts";
import type { Effect, FittedRelation } from "../../schemas/effect.ts";
import type { EstimationOptions, FittedModel, Inline } from "../../schemas/fit.ts";
import { InputError, refuse, within } from "../../schemas/input-error.ts";
import type { ModelInput } from "../../schemas/model.ts";
import { effectOf } from "../../schemas/results.ts";
import { throwFault } from "../data/cells.ts";
import type { Dataset } from "../data/dataset.ts";
import { cached } from "../data/table.ts";
import {
  effectKey,
  pairKey,
  type ResolvedEffect,
  resolveEffect,
  resolveEstimable,
  withEffects,
} from "../model/effects.ts";
import { dataHashOf, HASH_VERSION, identityOf, siteHashOf } from "../model/identity.ts";
import { assemble, blockValues, type Model, withInitial } from "../model/model.ts";
import { isActive, type Matrix } from "../model/slots.ts";
import { entry, triangle } from "../numerics/linear.ts";
import { range } from "../numerics/statistics.ts";
import { type Analysis, readAnalysis } from "./analysis.ts";
import { lowerJson } from "./json/lower.ts";
import { unpackSamples } from "./samples.ts";

type Request = Pick<Inline<unknown>, "model" | "fit"> & { options?: Partial<EstimationOptions> };
type Kind = Matrix | "theta";

const KINDS = ["theta", "omega", "sigma"] as const;

const otherModel = (cause: string) => refuse("/fit", `This fit is of another model: ${cause}`);

/** What a model's effect states otherwise than the fit's. As for any θ, initial values and bounds do not count. */
function differenceOf(effect: Effect, relation: FittedRelation): string | undefined {
  const { centre, initial, fixed = false, additive = false } = effect;
  if (typeof centre === "number" && !relation.labels && centre !== relation.centre) return "centre";
  if (additive !== !!relation.additive) return "additive";
  if (fixed !== !!relation.fixed) return "fixed";
  const isOther = [initial ?? []].flat().some((value, k) => value !== relation.coefficients[k]);
  return fixed && isOther ? "initial" : undefined;
}

/** The model to which a fit's relations are added. They include the model's own effects. */
export function baseOf({ model, fit, options }: Request): ModelInput {
  if (fit && options?.initial) refuse("/fit", "A fit holds its estimates; give it or options.initial, not both");
  if (!fit || "nonmem" in model) return model;
  for (const effect of fit.identity ? model.effects : []) {
    const own = fit.relations.find((it) => pairKey(it) === pairKey(effect) && it.form === effect.form);
    const field = differenceOf(effect, own ?? otherModel(`it lacks the effect ${effectKey(effect)}`));
    if (field) otherModel(`its effect ${pairKey(effect)} differs in \`${field}\``);
  }
  return { ...model, effects: [] };
}

function resolve(relation: FittedRelation, dataset: Dataset, estimate: boolean): ResolvedEffect {
  const { covariate, form, code, coefficients, lower, upper, fixed = false, additive = false } = relation;
  if (estimate || form === "categorical")
    return (estimate ? resolveEstimable : resolveEffect)(effectOf(relation), dataset);
  // Nothing is searched, so the data need not span the covariate: they may be one patient's.
  const count = form === "custom" && code ? coefficients.length : form === "hockey-stick" ? 2 : 1;
  if (coefficients.length !== count || (form === "custom") !== (code !== undefined))
    throw new InputError("invalid-request", "Give the relation as the fit returned it");
  if (!dataset.table.has(covariate)) throwFault(`The data have no column ${covariate}`, { pointer: "/data" });
  within("/data", () => dataset.table.numbers(covariate));
  const bounded = coefficients.map((initial, k) => ({
    initial,
    lower: lower?.[k] ?? -Infinity,
    upper: upper?.[k] ?? Infinity,
  }));
  return { ...relation, fixed, additive, coefficients: bounded };
}

/** What the fit calls the model's parameters. A control stream's comments and numbering may have changed since. */
function namesIn({ identity, relations }: FittedModel, written: Model): (kind: Kind, name: string) => string {
  if (identity?.version !== HASH_VERSION) return (_, name) => name;
  const own = identityOf(written);
  if (KINDS.some((kind) => own[kind].length !== identity[kind].length)) {
    const [theirs, ours] = [identity, own].map(({ theta, omega, sigma }) => [
      ...theta,
      ...omega.map((it) => `an η on ${it}`),
      ...sigma.map((it) => `the ${it} error`),
    ]);
    const [more, fewer] = [theirs.filter((it) => !ours.includes(it)), ours.filter((it) => !theirs.includes(it))];
    otherModel(more.length ? `it has ${more.join(", ")}` : `it lacks ${fewer.join(", ")}`);
  }
  if (own.equations !== identity.equations) otherModel("its equations differ");
  if (own.parameters !== identity.parameters) otherModel("its fixed values, blocks of variances or priors differ");
  for (const { parameter } of relations) {
    const site = identity.sites?.[parameter];
    if (site && site !== siteHashOf(written, parameter))
      otherModel(`its effects on ${parameter} act on another term. Use the name ${parameter} as its model did`);
  }
  return (kind, name) => identity[kind][own[kind].indexOf(name)] ?? name;
}

/** Where each of the model's parameters stands in the fit; −1 for the η of an occasion that the fit's data lacked. */
function placesIn(
  fit: FittedModel,
  input: ModelInput,
  model: Model,
  written: Model,
  kind: Kind,
  nameOf: ReturnType<typeof namesIn>,
): number[] | undefined {
  const own = kind === "theta" ? written.theta.map(({ name }) => name) : model[kind].names;
  let names = fit[kind]?.filter((it) => it.row === it.column).map(({ name }) => name);
  if (!names && kind === "omega" && "parameters" in input) {
    // Values alone are in the model's order, with an η for each occasion that their data had.
    const varying = Object.values(input.parameters).filter(({ iov }) => iov).length;
    const occasions = 1 + (fit.estimates.omega.length - written.omega.names.length) / varying;
    if (Number.isInteger(occasions) && occasions > 0) names = lowerJson(input, range(occasions)).model.omega.names;
  }
  if (!names) return undefined;
  if (names.length !== fit.estimates[kind].length)
    refuse(`/fit/estimates/${kind}`, `Expected ${names.length} values, as the fit names`);
  const places = own.map((name) => names.indexOf(nameOf(kind, name)));
  const lacking = own.filter((name, k) => places[k] < 0 && (kind !== "omega" || written.omega.names.includes(name)));
  return !lacking.length
    ? places
    : "nonmem" in input && !fit.identity
      ? undefined
      : otherModel(`it lacks ${lacking.join(", ")}`);
}

/** A fit states each coefficient twice. If only one was edited, or the relations were reordered, either could be meant. */
function checkCoefficients({ estimates, relations }: FittedModel, written: Model): void {
  const stated = relations.flatMap(({ coefficients }, k) => coefficients.map((value) => ({ value, k })));
  const last = estimates.theta.slice(written.theta.length);
  // A wrong number of values has its own message.
  if (last.length !== stated.length) return;
  for (const [index, { value, k }] of stated.entries())
    if (Math.abs(value - last[index]) > 1e-6 * Math.abs(value))
      refuse(
        `/fit/relations/${k}/coefficients`,
        `${pairKey(relations[k])} has the coefficient ${value} here, but ${last[index]} in estimates.theta. That ends with the relations' coefficients, in their order`,
      );
}

/** The fit's estimates in the order of `model`, with the effects' coefficients last, and the places of its η. */
export function estimatesFor(
  fit: FittedModel,
  input: ModelInput,
  { model, written }: Pick<Analysis, "model" | "written">,
) {
  const nameOf = namesIn(fit, written);
  const [thetas, etas, errors] = KINDS.map((kind) => placesIn(fit, input, model, written, kind, nameOf));
  checkCoefficients(fit, written);
  const matrixOf = (kind: Matrix, places?: number[]) => {
    const values = fit.estimates[kind];
    if (!places || values.some((row, i) => row.length !== i + 1)) return values;
    return assemble(model[kind], (block) => {
      const own = model[kind].blocks[block].members.map((k) => places[k]);
      return triangle(own.length, (i, j) => entry(values, own[i], own[j]));
    });
  };
  const { theta } = fit.estimates;
  const estimates = {
    theta: theta.map((value, k) => theta[thetas?.[k] ?? -1] ?? value),
    omega: matrixOf("omega", etas),
    sigma: matrixOf("sigma", errors),
  };
  return { estimates, etas };
}

/** On other data by ID, with 0 for a subject that is new. Under a control stream an ID may return, as another subject. */
function etasFor(
  { ids, columns }: NonNullable<FittedModel["etas"]>,
  places: number[],
  dataset: Dataset,
  isOwn: boolean,
) {
  const rows = new Map<string, number[]>();
  for (const [row, id] of ids.entries()) cached(rows, id, (): number[] => []).push(row);
  const etas = new Float64Array(dataset.subjects * places.length);
  for (let subject = 0; subject < dataset.subjects; subject++) {
    const row = isOwn ? subject : (rows.get(dataset.id(subject))?.shift() ?? -1);
    etas.set(
      places.map((k) => columns[k]?.[row] ?? 0),
      subject * places.length,
    );
  }
  return etas;
}

/** Each subject's subpopulation, and its η in one after the other. */
function subpopulationsFor(
  given: NonNullable<FittedModel["etas"]>,
  places: number[],
  { model, dataset }: Analysis,
  isOwn: boolean,
): Analysis["subpopulations"] {
  const { ids, subpopulation, bySubpopulation } = given;
  if (!model.mixture || !subpopulation || !bySubpopulation) return undefined;
  const count = model.mixture.names.length;
  if (bySubpopulation.length !== count || subpopulation.some((k) => k > count))
    refuse("/fit/etas", `The model has ${count} subpopulations`);
  const columns = bySubpopulation.flatMap((own) => places.map((k) => own[k] ?? []));
  const classes = etasFor({ ids, columns: [subpopulation.map((k) => k - 1)] }, [0], dataset, isOwn);
  return { classes: [...classes], etas: etasFor({ ids, columns }, range(columns.length), dataset, isOwn) };
}

/** A search takes its scale from the initial values, and from a variance that has vanished it would never move. */
function searchable(model: Model, estimates: Estimates): Estimates {
  const { theta, initial } = model;
  const matrixOf = (kind: Matrix) =>
    assemble(model[kind], (index) => {
      const block = model[kind].blocks[index];
      return blockValues((block.fixed || !isActive(model, kind, block) ? estimates : initial)[kind], block);
    });
  return {
    theta: estimates.theta.map((value, k) => (theta[k].fixed || value > theta[k].lower ? value : initial.theta[k])),
    omega: matrixOf("omega"),
    sigma: matrixOf("sigma"),
  };
}

/**
 * Adds the request's fit to the analysis of `baseOf(request)`. Its estimates become the model's values, unless the
 * caller is to `search` or sample around them.
 */
export function withFit(analysis: Analysis, { model: input, fit, options }: Request, search = false): Analysis {
  if (!fit) return analysis;
  const { dataset, settings } = analysis;
  const effects = fit.relations.map((relation, k) =>
    within(`/fit/relations/${k}`, () => resolve(relation, dataset, search)),
  );
  const twice = effects.findIndex((effect, k) => effects.findIndex((it) => pairKey(it) === pairKey(effect)) < k);
  if (twice >= 0) refuse(`/fit/relations/${twice}`, `${pairKey(effects[twice])} is given twice`);
  const { estimates, etas: places } = estimatesFor(fit, input, analysis);
  const model = within("/fit/relations", () => withEffects(analysis.model, effects));
  const fitted = withInitial(model, estimates, "/fit/estimates");
  const { method = settings.method, identity } = fit;
  const ofvError = fit.settings?.ofvError;
  const isOwn =
    (options?.method ?? method) === method &&
    (options?.ofvError ?? ofvError) === ofvError &&
    fit.observations === dataset.observations &&
    (!identity || identity.data === dataHashOf(model, dataset));
  return {
    ...analysis,
    effects,
    model: { ...model, method, ofvError, initial: search ? searchable(model, estimates) : fitted.initial },
    settings: {
      ...settings,
      ...(fit.method && { method, foreign: undefined }),
      modeStarts: fit.settings?.modeStarts ?? settings.modeStarts,
    },
    etas: fit.etas && places ? etasFor(fit.etas, places, dataset, isOwn && !!identity) : analysis.etas,
    subpopulations: fit.etas && places && subpopulationsFor(fit.etas, places, analysis, isOwn && !!identity),
    given: {
      fit,
      estimates,
      ofv: isOwn ? (fit.ofv ?? undefined) : undefined,
      samples: isOwn ? unpackSamples(fit.samples, dataset.subjects) : undefined,
    },
  };
}

/** A request's model and data, with its `fit` if it has one. */
export function readFitted(request: Inline<Request>, search = false, missingValue?: number): Analysis {
  const analysis = readAnalysis(baseOf(request), request.data, missingValue ?? request.fit?.settings?.missingValue);
  return withFit(analysis, request, search);
}
