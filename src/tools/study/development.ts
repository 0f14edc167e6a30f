// Model development as a method of a study: how often does a design lead to the true structure?
import type { DevelopSettings } from "../../../schemas/develop.ts";
import type { StudySpec } from "../../../schemas/study.ts";
import { Dataset } from "../../data/dataset.ts";
import type { Position } from "../../numerics/random.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { briefOf } from "../develop/brief.ts";
import { structureText } from "../develop/design.ts";
import { Development } from "../develop/development.ts";
import { designOf, withUsualNames } from "../develop/recognition.ts";
import { routeOf } from "../develop/survey.ts";
import { workspaceOf } from "../develop/tasks.ts";

/** Undefined for a control stream, and for a model that the search could not arrive at. */
export function trueStructureOf({ model }: StudySpec): string | undefined {
  const design = "nonmem" in model ? undefined : designOf(withUsualNames(model));
  return design?.kinetics && structureText(design);
}

/** The search knows the route, the limit of quantification and the candidates' covariates, and no more of the truth. */
export function developmentOf(spec: StudySpec, settings: DevelopSettings, workspace: Workspace, position: Position) {
  const truth = "nonmem" in spec.model ? undefined : spec.model;
  const { route = truth && routeOf(truth, workspace.dataset.events), belowLimit = truth?.belowLimit } = settings;
  const covariates = spec.candidates.map(({ covariate, form }) => ({
    name: covariate,
    categorical: form === "categorical",
  }));
  const { table, conventions } = workspace.dataset;
  const dataset = new Dataset(table, { nonmem: false, dosing: true, missingValue: conventions.missingValue });
  const brief = briefOf({ ...settings, route, belowLimit, covariates }, dataset, (json) =>
    workspaceOf(workspace, json),
  );
  return new Development(workspace, brief, position);
}
