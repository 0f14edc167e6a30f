// An scm request, from its inputs to its result.
import type { InlineData } from "../../../schemas/data.ts";
import { refuse } from "../../../schemas/input-error.ts";
import { type ScmRequest, type ScmResult, ScmRules } from "../../../schemas/scm.ts";
import { readAnalysis } from "../../formats/analysis.ts";
import { psnEffects } from "../../formats/psn/effects.ts";
import { psnMissingValue, psnRules, readPsnConfig } from "../../formats/psn/options.ts";
import { fittedRelations } from "../../model/effects.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { FitCache, type Fitted, ofvOf } from "../../workflow/fit-cache.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import { Workspace } from "../../workflow/workspace.ts";
import { finalModelOf } from "./presentation.ts";
import { scm, Walk } from "./scm.ts";
import { inStages, type Search } from "./search.ts";
import { checkedSpaceOf, searchSpaceOf } from "./space.ts";
import { withWeightedCentres } from "./weighted-centres.ts";

type Request = ScmRequest & { data: InlineData };

const configOf = ({ psnConfig }: Request) => (psnConfig === undefined ? undefined : readPsnConfig(psnConfig));

export function scmWorkspace(request: Request, compiler: Compiler): Workspace {
  const config = configOf(request);
  const analysis = readAnalysis(request.model, request.data, config && psnMissingValue(config));
  return new Workspace(analysis, request.options, request.seed, compiler);
}

export function scmEffects({ dataset }: Workspace, request: Request) {
  const config = configOf(request);
  if (config && (request.effects || request.rules))
    refuse("/psnConfig", "Give psnConfig, or effects and rules, not both");
  return config ? psnEffects(config, dataset) : (request.effects ?? refuse("/effects", "Give effects or psnConfig"));
}

export function* scmAnalysis(
  workspace: Workspace,
  request: Request,
  publish?: Search["publish"],
): Procedure<ScmResult> {
  const config = configOf(request);
  const effects = scmEffects(workspace, request);
  const rules = config ? psnRules(config) : (request.rules ?? ScmRules.parse({}));
  const pointerOf = (k: number) => (config ? "/psnConfig" : `/effects/${k}`);
  const cache = new FitCache(workspace);
  let space = checkedSpaceOf(workspace, effects, pointerOf);
  if (config) space = searchSpaceOf(workspace, yield* withWeightedCentres(config, cache, effects), pointerOf);

  const search = { cache, space, position: { seed: request.seed }, warnings: new Set<string>(), publish };
  const starts: Fitted[] = [];
  const { final, searches } = yield* inStages(search, function* (stage) {
    starts.push((yield* Walk.from(stage, rules)).current);
    return yield* scm(stage, rules);
  });
  const steps = searches.flatMap((it) => it.steps ?? []);
  const [base] = starts;
  const { estimates } = base.fit;
  const { report } = yield* cache.examine(final, workspace.analysis.settings.covariance);
  return {
    base: {
      ofv: ofvOf(base),
      estimates,
      relations: fittedRelations([...workspace.analysis.effects, ...base.effects], estimates.theta),
    },
    steps,
    final: report,
    finalModel: finalModelOf(final.effects, report),
    failedFits: steps.flatMap(({ candidates }) => candidates).filter(({ status }) => status !== "converged").length,
  };
}
