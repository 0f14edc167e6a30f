// The jobs scm, select and compare. They run one search, and differ in how they name its methods and show its result.

import type { Findings } from "../../../schemas/findings.ts";
import type { Inline } from "../../../schemas/fit.ts";
import { refuse } from "../../../schemas/input-error.ts";
import { type MethodSettings, settingsOf } from "../../../schemas/methods.ts";
import { type ScmRequest, type ScmResult, ScmRules } from "../../../schemas/scm.ts";
import type { CompareRequest, CompareResult, SelectRequest, SelectResult } from "../../../schemas/select.ts";
import { checked } from "../../estimation/estimators/given-fit.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { psnEffects } from "../../formats/psn/effects.ts";
import type { PsnFile } from "../../formats/psn/file.ts";
import { psnMissingValue, psnRules, psnWarnings, readPsnConfig } from "../../formats/psn/options.ts";
import { pairKey } from "../../model/effects.ts";
import { sum } from "../../numerics/statistics.ts";
import { sharedCompiler } from "../../prediction/compiler.ts";
import { FitCache } from "../../workflow/fit-cache.ts";
import type { Job, Procedure } from "../../workflow/procedure.ts";
import { Workspace } from "../../workflow/workspace.ts";
import { compareAnalysis, labelledMethods, scmAnalysis, selectAnalysis } from "./analysis.ts";
import { roughFits } from "./methods/index.ts";
import type { Search } from "./search.ts";
import { checkedSpaceOf, openTerms, searchSpaceOf } from "./space.ts";
import { SEARCH_TASKS } from "./tasks/index.ts";
import { withWeightedCentres } from "./weighted-centres.ts";

/** The base, full and final models with their covariance steps. */
const REPORTED_FITS = 6;

type Request = Inline<Omit<ScmRequest, "rules">>;

function openSearch<Result>(
  request: Request,
  config: PsnFile | undefined,
  methods: MethodSettings[],
  analyse: (search: Search) => Procedure<Result>,
): Job<Result, Workspace> {
  const { options, seed } = request;
  const analysis = readFitted(request, true, config && psnMissingValue(config));
  if (config) analysis.warnings.push(...psnWarnings(config));
  const workspace = new Workspace(analysis, options, seed, sharedCompiler);
  const listed = config
    ? psnEffects(config, analysis.dataset)
    : (request.effects ?? refuse("/effects", "Give effects or psnConfig"));
  const kept = analysis.effects.map(pairKey).filter((pair) => listed.some((it) => pairKey(it) === pair));
  const owner = request.fit ? "fit" : "model";
  if (kept.length) analysis.warnings.push(`The ${owner}'s effects are kept, so ${kept.join(", ")} will not be tested.`);
  const effects = listed.filter((it) => !kept.includes(pairKey(it)));
  const pointerOf = (k: number) => (config ? "/psnConfig" : `/effects/${listed.indexOf(effects[k])}`);
  let findings: Findings | undefined;
  const publish = (given: Findings) => {
    findings = given;
  };
  return {
    context: workspace,
    tasks: SEARCH_TASKS,
    fits: sum(methods.map((method) => roughFits(method, effects.length))) + REPORTED_FITS,
    partial: () => findings,
    *plan() {
      checked(analysis, workspace.compiler, true);
      const cache = new FitCache(workspace);
      let space = checkedSpaceOf(workspace, effects, pointerOf);
      if (config) space = searchSpaceOf(workspace, yield* withWeightedCentres(config, cache, effects), pointerOf);
      return yield* analyse({ cache, space, position: { seed }, warnings: new Set(), publish });
    },
  };
}

export function openScm(request: Request & ScmRequest): Job<ScmResult, Workspace> {
  const config = request.psnConfig === undefined ? undefined : readPsnConfig(request.psnConfig);
  if (config && (request.effects || request.rules))
    refuse("/psnConfig", "Give psnConfig, or effects and rules, not both");
  const settings = config ? psnRules(config) : { method: "scm" as const, ...(request.rules ?? ScmRules.parse({})) };
  return openSearch(request, config, [settings], (search) => scmAnalysis(search, settings));
}

function withOpenTerms(search: Search): Search {
  if (openTerms(search.space).length === 0) refuse("/effects", "Every effect is forced, so there is nothing to select");
  return search;
}

export const openSelect = (request: Request & SelectRequest): Job<SelectResult, Workspace> =>
  openSearch(request, undefined, [settingsOf(request.method)], (search) =>
    selectAnalysis(withOpenTerms(search), request),
  );

export function openCompare(request: Request & CompareRequest): Job<CompareResult, Workspace> {
  const methods = labelledMethods(request).map(([, method]) => method);
  return openSearch(request, undefined, methods, (search) =>
    compareAnalysis({ ...withOpenTerms(search), publish: undefined }, request),
  );
}
