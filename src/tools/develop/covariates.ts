// The covariate part of model development: any selection method, on the design that the other parts have reached.
import type { DevelopRequest, DevelopResult } from "../../../schemas/develop.ts";
import type { Effect } from "../../../schemas/effect.ts";
import { within } from "../../../schemas/input-error.ts";
import type { MethodSettings } from "../../../schemas/methods.ts";
import { effectOf } from "../../../schemas/results.ts";
import { summariseContinuous } from "../../data/covariates.ts";
import type { Dataset } from "../../data/dataset.ts";
import { isCategorical } from "../../model/covariate-kind.ts";
import { effectKey, fittedRelations, pairKey, resolveEstimable } from "../../model/effects.ts";
import type { Position } from "../../numerics/random.ts";
import { startByName } from "../../workflow/candidate.ts";
import { FitCache, type Fitted } from "../../workflow/fit-cache.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { select } from "../search/methods/index.ts";
import { searchSpaceOf } from "../search/space.ts";
import { parametersOf } from "./design.ts";
import { type Context, jsonOf, valuesOf } from "./json.ts";
import { faultOf, on, plainNames, workspaceOf } from "./tasks.ts";
import { estimated, ofvOf, type Place, type Trial, type Trials } from "./trials.ts";

/** An effect that is still to get its parameter. */
export type Covariate = Omit<Effect, "parameter">;

/** PsN's bound of 5 would bar a level that differs more than sixfold, as poor and extensive metabolisers may. */
const CATEGORICAL = { form: "categorical", upper: 1000 } as const;

export function covariatesOf(listed: DevelopRequest["covariates"], dataset: Dataset): Covariate[] {
  const all = listed.map((given, k) =>
    within(`/covariates/${k}`, () => {
      const { name, categorical = isCategorical(dataset, name) } = typeof given === "string" ? { name: given } : given;
      const isPositive = () => summariseContinuous(dataset, name).minimum > 0;
      const own: Covariate = categorical
        ? { covariate: name, ...CATEGORICAL }
        : { covariate: name, form: isPositive() ? "power" : "exponential" };
      resolveEstimable({ parameter: "", ...own }, dataset);
      return own;
    }),
  );
  return [...new Map(all.map((it) => [it.covariate, it])).values()];
}

export interface Selector {
  workspace: Workspace;
  context: Context;
  trials: Trials;
  covariates: Covariate[];
  /** By `pairKey`. */
  barred: ReadonlySet<string>;
  method: MethodSettings;
  position: Position;
}

export interface Selected {
  chosen: Trial;
  searches: DevelopResult["searches"];
  warnings: string[];
}

/** A covariate may explain a parameter so well that its η goes, so the main ones are tried without an η too. */
function targetsOf({ design }: Trial, listed?: string[]): string[] {
  const [main] = parametersOf(design);
  const isUsual = (name: string) =>
    design.iiv.includes(name) ||
    design.effects.some(({ parameter }) => parameter === name) ||
    (!!design.kinetics && (name === main || name === "V"));
  return parametersOf(design).filter((name) => listed?.includes(name) ?? isUsual(name));
}

const keyOf = (effects: Effect[]) => effects.map(effectKey).join();
const withOneFewer = (effects: Effect[]) => effects.map((_, k) => keyOf(effects.toSpliced(k, 1)));

/** The cache keeps no parents, so a model is listed under the lowest earlier one with one effect fewer, or else one more. */
class Lineage {
  private readonly models = new Map<string, Trial>();
  private readonly containing = new Map<string, Trial>();

  add(effects: Effect[], trial: Trial): void {
    this.models.set(keyOf(effects), trial);
    for (const key of withOneFewer(effects)) this.containing.set(key, trial);
  }

  parentOf(effects: Effect[]): Trial | undefined {
    const smaller = withOneFewer(effects).flatMap((key) => this.models.get(key) ?? []);
    return smaller.sort((a, b) => ofvOf(a) - ofvOf(b) || 0)[0] ?? this.containing.get(keyOf(effects));
  }
}

export function* selectCovariates(selector: Selector, from: Trial, place: Place): Procedure<Selected> {
  const { context, trials, covariates, barred, method, position } = selector;
  const parent = estimated(from);
  const forced = from.design.effects.filter((it) => it.forced);
  const bare = { ...from.design, effects: forced };
  const json = jsonOf(bare, parent, valuesOf(parent.json), context);
  const workspace = workspaceOf(selector.workspace, json);
  const included = from.design.effects.map(effectKey);
  const candidates = targetsOf(from, context.settings.space.parameters)
    .flatMap((parameter) => covariates.map((it) => ({ parameter, ...it })))
    .filter((effect) => !barred.has(pairKey(effect)) && !json.effects.some((own) => pairKey(own) === pairKey(effect)))
    .map((effect) => ({ ...effect, included: included.includes(effectKey(effect)) }));
  if (!candidates.length || !from.fit || !from.model) return { chosen: from, searches: [], warnings: [] };

  const cache = new FitCache(workspace);
  const space = searchSpaceOf(workspace, candidates, () => "/covariates");
  const warnings = new Set<string>();
  const start = { effects: [], fit: { ...from.fit, ...startByName(from.fit, from.model, workspace.model) } };
  yield* on(json, cache.fit([[]], start));
  const { final, searches } = yield* on(json, select({ cache, space, position, warnings }, method));

  const lineage = new Lineage();
  const note = (fitted: Fitted) => {
    const { effects, fit } = fitted;
    // A lasso holds its coefficients shrunken. Here they are estimated freely, so that criteria can be compared.
    const own = fittedRelations(effects, fit.estimates.theta).map((it): Effect => {
      const { parameter, covariate, form, centre, levels } = effectOf(it);
      return { parameter, covariate, form, centre, levels, ...(form === "categorical" && CATEGORICAL) };
    });
    const model = workspace.modelOf(fitted);
    const fault = faultOf(fit, plainNames(model));
    const attempt = { json: { ...json, effects: [...json.effects, ...own] }, model, fit, fault };
    const trial = trials.note({ ...bare, effects: [...forced, ...own] }, attempt, lineage.parentOf(own) ?? from, place);
    lineage.add(own, trial);
    return trial;
  };
  for (const fitted of cache.asked) note(fitted);
  const choice = note(final);
  const [chosen] = yield* trials.fitFrom(choice, [choice.design], place);
  return { chosen, searches, warnings: [...warnings] };
}
