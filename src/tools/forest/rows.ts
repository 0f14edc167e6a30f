// The reference subject of a forest plot, and the rows that are compared with it.

import type { ForestRequest } from "../../../schemas/exposure.ts";
import { refuse, within } from "../../../schemas/input-error.ts";
import { levelsByFrequency } from "../../data/covariates.ts";
import { isRecordItem } from "../../data/items.ts";
import { requireColumn } from "../../data/strata.ts";
import { endpointColumn } from "../../estimation/diagnostics/endpoints.ts";
import { isCategorical } from "../../model/covariate-kind.ts";
import { covariateExtremes, quantile, sorted } from "../../numerics/statistics.ts";
import type { Profiles, Values } from "../exposure/profiles.ts";

export interface Row {
  group: string;
  label: string;
  /** Where it differs from the reference subject. */
  set: Values;
  /** Of a mixture, from 0, if it is not the reference subject's. */
  subpopulation?: number;
  /** Found in the model's code and not asked for, so its group is dropped if it changes nothing. */
  isOptional: boolean;
}

type Covariate = NonNullable<ForestRequest["covariates"]>[number];

const rounded = (value: number) => Number(value.toPrecision(4));

/** The reference value, and the labelled values to compare with it. */
function describe(profiles: Profiles, covariate: Covariate, { frem }: ForestRequest, pointer: string) {
  const { name } = covariate;
  const { model, dataset, effects } = profiles.analysis;
  requireColumn(dataset, name, `${pointer}/name`);
  const codeOf = (level: number | string, at: string) => profiles.valuesOf({ [name]: level }, `${pointer}/${at}`)[name];
  const histories = profiles.historiesOf(name).filter((values) => values.length);
  if (histories.length === 0) refuse(pointer, `${name} is missing for every subject`);
  const known = sorted(histories.map(([first]) => first));
  const effect = effects.find((it) => it.covariate === name);
  const inFrem = frem?.find((it) => it.name === name);
  const stated = covariate.categorical ?? (effect?.levels || dataset.labels(name) ? true : inFrem?.categorical);
  const hasLevels = stated ?? (!inFrem?.log && within(pointer, () => isCategorical(dataset, name, model)));
  const levels = hasLevels ? within(pointer, () => levelsByFrequency(name, histories)) : undefined;
  const reference =
    covariate.reference === undefined
      ? (effect?.centre ?? levels?.[0] ?? quantile(known, 0.5))
      : codeOf(covariate.reference, "reference");
  const labelled = (value: number, note = "") => ({
    value,
    label: `${hasLevels ? profiles.levelOf(name, value) : rounded(value)}${note}`,
  });
  const [low, high] = covariateExtremes(known);
  const values =
    covariate.values?.map((level) => labelled(codeOf(level, "values"))) ??
    (levels
      ? levels
          .filter((level) => level !== reference)
          .sort((a, b) => a - b)
          .map((level) => labelled(level))
      : [labelled(low, " (5th percentile)"), labelled(high, " (95th percentile)")]);
  return { reference, values };
}

/** `parameters` are the model's variables that may be plotted, and `ofPrediction` the columns that the exposures read. */
export function rowsOf(
  profiles: Profiles,
  request: ForestRequest,
  parameters: string[],
  ofPrediction: string[] = [],
): { reference: Values; subpopulation?: number; rows: Row[] } {
  const { inputs, analysis } = profiles;
  const declared = [
    ...analysis.effects.map(({ covariate }) => covariate),
    ...(request.frem ?? []).map(({ name }) => name),
  ];
  const coded = [
    ...inputs.ofKinetics,
    ...ofPrediction.filter((name) => name !== endpointColumn(profiles.dataset)),
    ...parameters.flatMap((name) => inputs.ofVariable.get(name)?.() ?? []),
  ];
  const inSubgroups = request.subgroups.flatMap(({ covariates }) => Object.keys(covariates));
  const subgroups = request.subgroups.map(({ name, covariates }, k) => ({
    group: "Subgroups",
    label: name,
    set: profiles.valuesOf(covariates, `/subgroups/${k}/covariates`),
    isOptional: false,
  }));
  const listed = request.covariates?.map(({ name }) => name) ?? [];
  const found = [...declared, ...coded.filter((name) => !profiles.isClock(name))].filter((name) => !isRecordItem(name));
  const reference: Values = {};
  const rows = [...new Set([...listed, ...found, ...inSubgroups])].flatMap((name) => {
    const k = listed.indexOf(name);
    const own = describe(profiles, request.covariates?.[k] ?? { name }, request, k < 0 ? "/data" : `/covariates/${k}`);
    reference[name] = own.reference;
    const isShown = request.covariates ? k >= 0 : found.includes(name);
    const isOptional = k < 0 && !declared.includes(name);
    return isShown
      ? own.values.map(({ value, label }) => ({ group: name, label, set: { [name]: value }, isOptional }))
      : [];
  });
  const names = analysis.model.mixture?.names ?? [];
  const subpopulation = profiles.subpopulationOf(request.subpopulation ?? names[0], "/subpopulation");
  const others = names.flatMap((label, k) =>
    k === subpopulation ? [] : [{ group: "Subpopulation", label, set: {}, subpopulation: k, isOptional: false }],
  );
  return { reference, subpopulation, rows: [...rows, ...subgroups, ...others] };
}
