// The relations of a PsN scm configuration, as effects.
import type { Form, SearchEffect } from "../../../schemas/effect.ts";
import { InputError } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import { statisticsOf } from "../../data/covariates.ts";
import type { Dataset } from "../../data/dataset.ts";
import { resolveEstimable } from "../../model/effects.ts";
import { type Entry, listOf, numberOf, type PsnFile, reject } from "./file.ts";

const FORMS: Record<string, Form | undefined> = { 2: "linear", 3: "hockey-stick", 4: "exponential", 5: "power" };

/** A covariate on the parameter that is its entry's key. */
interface Listed {
  entry: Entry;
  covariate: string;
}

function isCategorical(file: PsnFile, { entry, covariate }: Listed): boolean {
  if (listOf(file.find("CATEGORICAL_COVARIATES")).includes(covariate)) return true;
  if (listOf(file.find("CONTINUOUS_COVARIATES")).includes(covariate)) return false;
  return reject(entry, `${covariate} is listed as neither continuous nor categorical`);
}

function statesOf(file: PsnFile, listed: Listed): string[] {
  const [kind, usual] = isCategorical(file, listed) ? ["CATEGORICAL", "12"] : ["CONTINUOUS", "123"];
  const stated = file.find(kind, "valid_states");
  const [first, ...states] = stated ? listOf(stated) : usual;
  return first === "1" ? states : reject(stated, "The valid states must start with 1");
}

function at<T>(entry: Entry, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof InputError && !error.location.pointer) reject(entry, error.reason, error.code);
    throw error;
  }
}

/** PsN rounds the centre to two decimals. That is kept, unless it carries the centre out of the data or to 0. */
export function psnCentre(centre: number, { MINIMUM, MAXIMUM }: Record<string, number>): number {
  const rounded = Number(centre.toFixed(2));
  return rounded !== 0 && MINIMUM <= rounded && rounded <= MAXIMUM ? rounded : centre;
}

/** None for a state that [code] turns off. */
function effectOf(file: PsnFile, dataset: Dataset, listed: Listed, state: string): SearchEffect[] {
  const { entry, covariate } = listed;
  const parameter = entry.key;
  // The most specific key wins.
  const keys = [`${parameter}:${covariate}`, `*:${covariate}`, `${parameter}:*`, "*:*"];
  const setting = (section: string) => keys.map((key) => file.find(`${key}-${state}`, section)).find(Boolean);
  const code = setting("code");
  if (state === "1" || code?.value.toLowerCase() === "none") return [];
  const named = code && (Object.values(FORMS).find((form) => form === code.value.toLowerCase()) ?? "custom");
  const chosen = named ?? FORMS[state] ?? reject(entry, `State ${state} has no form`);
  const form = chosen !== "custom" && isCategorical(file, listed) ? "categorical" : chosen;
  if (form === "categorical" && chosen !== "linear")
    reject(code ?? entry, `${covariate} is categorical, and has no ${chosen} form`);

  const statistics = at(entry, () => statisticsOf(dataset, covariate));
  const values = (section: string) => {
    const own = setting(section);
    const numbers = own ? listOf(own).map((text) => statistics[text] ?? numberOf(own, text)) : [];
    return numbers.length > 1 ? numbers : numbers[0];
  };
  const effect: SearchEffect = {
    parameter,
    covariate,
    form,
    code: form === "custom" ? code?.value : undefined,
    centre: form === "categorical" ? undefined : psnCentre(statistics.MEDIAN, statistics),
    initial: values("inits"),
    lower: values("lower_bounds"),
    upper: values("upper_bounds"),
    additive: listOf(file.find("LOGIT")).includes(parameter),
  };
  at(code ?? entry, () => resolveEstimable(effect, dataset));
  return [effect];
}

export function psnEffects(file: PsnFile, dataset: Dataset): SearchEffect[] {
  const listedIn = (section: string) =>
    file.section(section).flatMap((entry) =>
      listOf(entry).map((item) => {
        const [covariate, state = "2"] = item.split("-");
        return { entry, covariate, state };
      }),
    );
  const [tested, included] = ["test_relations", "included_relations"].map(listedIn);
  if (tested.length === 0) reject(undefined, "[test_relations] lists no relation");
  if (tested.length + included.length > LIMITS.effects)
    reject(undefined, `There are over ${LIMITS.effects} relations`, "limit-exceeded");
  const isPair = (a: Listed) => (b: Listed) => a.entry.key === b.entry.key && a.covariate === b.covariate;
  // A relation that is included but not among those to test stays in every model.
  const forced = included
    .filter((it) => !tested.some(isPair(it)))
    .flatMap((it) => effectOf(file, dataset, it, it.state));
  const open = tested.flatMap((it) => {
    const states = statesOf(file, it);
    const start = included.find(isPair(it));
    if (start && !["1", ...states].includes(start.state))
      reject(start.entry, `State ${start.state} is not among the valid states`);
    return states.flatMap((state) =>
      effectOf(file, dataset, it, state).map((effect) => ({ ...effect, included: state === start?.state })),
    );
  });
  return [...forced.map((effect) => ({ ...effect, forced: true })), ...open];
}
