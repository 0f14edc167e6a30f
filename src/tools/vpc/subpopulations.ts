// A predictive check within a mixture's subpopulations. Sorting subjects by their own data pulls the groups apart, so
// each simulation is sorted in the same way.
import { InputError } from "../../../schemas/input-error.ts";
import type { Dataset } from "../../data/dataset.ts";
import { withColumns } from "../../data/with-columns.ts";
import { withModes } from "../../estimation/diagnostics/individuals.ts";
import type { MixedEvaluation } from "../../estimation/likelihood/mixed.ts";
import { NEAR } from "../../estimation/likelihood/mode.ts";
import { Objective } from "../../estimation/likelihood/objective.ts";
import { hasLikelihood } from "../../estimation/linearised/sensitivities.ts";
import type { Model } from "../../model/model.ts";
import { toVector } from "../../model/slots.ts";
import type { Compiler } from "../../prediction/compiler.ts";

/** The columns to stratify on, and the subpopulations if MIXEST is among them. */
export function splitStrata(model: Model, stratify: readonly string[]): { columns: string[]; names?: string[] } {
  const names = stratify.includes("MIXEST") ? model.mixture?.names : undefined;
  if (names && hasLikelihood(model))
    throw new InputError("unsupported", "MIXEST as a stratum is not supported with M3 or another likelihood", {
      pointer: "/stratify",
    });
  return { names, columns: stratify.filter((name) => !names || name !== "MIXEST") };
}

/** For each of these observations, its subject's most probable subpopulation at the model's initial values, or −1. */
export function classify(model: Model, dataset: Dataset, dv: Float64Array, compiler: Compiler): Int8Array {
  const { observed, observationStarts, table } = dataset;
  let count = 0;
  const column = Float64Array.from(observed, (isObserved) => (isObserved ? dv[count++] : 0));
  const data = withColumns(dataset, new Map(["DV", ...table.synonyms("DV")].map((name) => [name, column])));
  const objective = new Objective(model.method === "exact" ? withModes(model) : model, data, compiler);
  const parameters = toVector(model, objective.compiled.slots, model.initial);
  const classes = new Int8Array(dv.length);
  for (let subject = 0; subject < data.subjects; subject++) {
    const isSound = objective.sweep(parameters, { kind: "start", tolerance: NEAR }, undefined, [subject, subject + 1]);
    const own = isSound ? (objective.trial as MixedEvaluation).likeliest(subject) : -1;
    classes.fill(own, observationStarts[subject], observationStarts[subject + 1]);
  }
  return classes;
}
