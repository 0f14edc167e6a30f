// A request for model development, opened.
import type { DevelopRequest, DevelopResult } from "../../../schemas/develop.ts";
import type { Inline } from "../../../schemas/fit.ts";
import { refuse, within } from "../../../schemas/input-error.ts";
import type { JsonModel } from "../../../schemas/model.ts";
import { effectOf } from "../../../schemas/results.ts";
import { Dataset } from "../../data/dataset.ts";
import { MISSING_VALUE } from "../../data/table.ts";
import { checked } from "../../estimation/estimators/given-fit.ts";
import { joinData, readData, readModel } from "../../formats/analysis.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { jsonConventions } from "../../formats/json/records.ts";
import { sharedCompiler } from "../../prediction/compiler.ts";
import type { Job } from "../../workflow/procedure.ts";
import { Workspace } from "../../workflow/workspace.ts";
import { briefOf } from "./brief.ts";
import { Development } from "./development.ts";
import { withEstimates } from "./json.ts";
import { onModel } from "./tasks.ts";

/** For the time left. */
const USUAL_FITS = 250;

type Request = Inline<DevelopRequest, "data">;

/** The user's model, with its fit's effects and estimates if there is one. */
function givenModel(request: Request): JsonModel | undefined {
  const { model, fit, data, options } = request;
  if (!fit) return model;
  if (!model) return refuse("/model", "A fit needs its model");
  if ("nonmem" in model) refuse("/model", "The search changes JSON models, and this job's is a control stream");
  const analysis = checked(readFitted({ model, data, fit, options }), sharedCompiler);
  const json = { ...model, effects: fit.relations.map(effectOf), method: fit.method ?? model.method };
  return withEstimates(json, analysis.model, { estimates: analysis.model.initial, onBound: [] });
}

export function openDevelop(request: Request): Job<DevelopResult, Workspace> {
  const { options, seed } = request;
  const given = givenModel(request);
  const missingValue = request.fit?.settings?.missingValue ?? MISSING_VALUE;
  const conventionsOf = (json?: JsonModel) => ({
    ...(json ? jsonConventions(json) : { nonmem: false, dosing: true }),
    missingValue,
  });
  const { dataset, warnings } = readData(request.data, conventionsOf(given));
  let workspace: Workspace | undefined;
  const open = (json: JsonModel) => {
    const own = new Dataset(dataset.table, conventionsOf(json));
    workspace = new Workspace(joinData(readModel(json, own), own), options, seed, sharedCompiler);
    return workspace;
  };
  const brief = within("/data", () => briefOf(request, dataset, open, given));
  const context = workspace as Workspace;
  let development: Development | undefined;
  return {
    context,
    tasks: [onModel],
    fits: USUAL_FITS,
    partial: () => development?.progress(),
    *plan() {
      development = new Development(context, { ...brief, warnings: [...warnings, ...brief.warnings] }, { seed });
      return yield* development.result();
    },
  };
}
