// An scm request, from its inputs to its result.
import type { InlineData } from "../../schemas/data.ts";
import { refuse } from "../../schemas/input-error.ts";
import { type ScmRequest, type ScmResult, ScmRules } from "../../schemas/scm.ts";
import { Workspace } from "../estimation/workspace.ts";
import { readAnalysis } from "../model/analysis.ts";
import { fittedRelations } from "../model/effects.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { fitCandidate } from "./candidate.ts";
import { FitBook, ofvOf, startFrom } from "./fit-book.ts";
import type { Procedure } from "./procedure.ts";
import { psnEffects } from "./psn/effects.ts";
import { psnMissingValue, psnRules, psnWarnings, readPsnConfig } from "./psn/options.ts";
import { failedFits, scm } from "./scm.ts";
import { checkInfluence, searchSpaceOf } from "./search-space.ts";

type Request = ScmRequest & { data: InlineData };

const configOf = ({ psnConfig }: Request) => (psnConfig === undefined ? undefined : readPsnConfig(psnConfig));

export function scmWorkspace(request: Request, compiler: Compiler): Workspace {
  const config = configOf(request);
  const analysis = readAnalysis(request.model, request.data, config && psnMissingValue(config));
  const warnings = [...analysis.warnings, ...(config ? psnWarnings(config) : [])];
  return new Workspace({ ...analysis, warnings }, request.options, request.seed, compiler);
}

export function* scmAnalysis(workspace: Workspace, request: Request): Procedure<ScmResult> {
  const config = configOf(request);
  if (config && (request.effects || request.rules))
    refuse("/psnConfig", "Give psnConfig, or effects and rules, not both");
  const effects = config
    ? psnEffects(config, workspace.dataset)
    : (request.effects ?? refuse("/effects", "Give effects or psnConfig"));
  const rules = config ? psnRules(config) : { ...(request.rules ?? ScmRules.parse({})), testsRemoval: true };
  const pointerOf = (k: number) => (config ? "/psnConfig" : `/effects/${k}`);
  const space = searchSpaceOf(workspace, effects, pointerOf);
  const probes = space
    .map(({ forms }) => forms[0])
    .filter((effect, k, all) => all.findIndex((it) => it.parameter === effect.parameter) === k);
  checkInfluence(workspace, probes, (k) =>
    pointerOf(effects.findIndex(({ parameter }) => parameter === probes[k].parameter)),
  );
  workspace.check();

  const path = yield* scm(new FitBook(workspace), space, rules);
  const { base, final } = path;
  const start = startFrom(final, final.effects, true);
  const { covariance } = workspace.analysis.settings;
  const work = {
    kind: "fit",
    effects: final.effects,
    start,
    estimate: true,
    covariance,
    report: { tables: false },
  } as const;
  const { estimates } = base.fit;
  return {
    base: {
      ofv: ofvOf(base),
      estimates,
      relations: fittedRelations([...workspace.analysis.effects, ...base.effects], estimates.theta),
    },
    steps: path.steps,
    final: yield* fitCandidate({ workspace, work, viaBase: false }),
    failedFits: failedFits(path),
  };
}
