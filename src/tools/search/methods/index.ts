import type { MethodName, MethodSettings } from "../../../../schemas/methods.ts";
import type { Procedure } from "../../../workflow/procedure.ts";
import { scm } from "../scm.ts";
import { inStages, type Method, type Search, type Verdict } from "../search.ts";
import { bayesian } from "./bayesian.ts";
import { fremPosthoc } from "./frem-posthoc.ts";
import { fullModel } from "./full-model.ts";
import { genetic } from "./genetic.ts";
import { gam, samba } from "./individual.ts";
import { adaptiveLasso, lasso, scad } from "./penalised.ts";
import { bootstrapScm, crossValidation } from "./resampling.ts";
import { backward, forward, linearisedScm, scmPlus, stepwise } from "./stepwise.ts";
import { allSubsets, wam } from "./subsets.ts";

const METHODS: { [Name in MethodName]: Method<Name> } = {
  forward,
  backward,
  stepwise,
  scm,
  "scm-plus": scmPlus,
  "linearised-scm": linearisedScm,
  gam,
  samba,
  "all-subsets": allSubsets,
  wam,
  genetic,
  lasso,
  "adaptive-lasso": adaptiveLasso,
  scad,
  bayesian,
  "cross-validation": crossValidation,
  "bootstrap-scm": bootstrapScm,
  "full-model": fullModel,
  "frem-posthoc": fremPosthoc,
};

export const select = (search: Search, settings: MethodSettings): Procedure<Verdict> =>
  inStages(search, (stage) => METHODS[settings.method](stage, settings as never));

/** A guess at the work of a method on this many candidates, in fits, which takes √candidates of them to matter. */
export function roughFits(settings: MethodSettings, candidates: number): number {
  const chosen = Math.ceil(Math.sqrt(candidates));
  const steps = (count: number) => count * candidates - (count * (count - 1)) / 2;
  const search = 1 + steps(Math.min(chosen + 1, candidates)) + chosen;
  const pathOf = (it: { folds: number; points: number }) => Math.ceil(((it.folds + 1) * it.points) / 3);
  if (settings.method === "backward" || (settings.method === "scm" && settings.direction === "backward"))
    return 2 + steps(candidates - chosen + 1);
  switch (settings.method) {
    case "gam":
    case "samba":
    case "full-model":
    case "frem-posthoc":
      return 4;
    case "all-subsets":
      return 2 ** Math.min(candidates, 12);
    case "wam":
      return 3 + Math.min(settings.refits, 2 ** candidates);
    case "genetic":
      return Math.min(settings.population * Math.min(settings.generations, 12) + 2 * search, 2 ** candidates);
    case "lasso":
    case "scad":
    case "adaptive-lasso":
      return 5 + pathOf(settings) * (settings.method === "adaptive-lasso" ? 2 : 1);
    case "bayesian":
      return 2 ** candidates <= settings.enumerate
        ? 2 ** candidates
        : 13 + Math.ceil((settings.chains * settings.iterations) / 8);
    case "cross-validation":
      return search + settings.folds * steps(Math.min(chosen + settings.patience, candidates));
    case "bootstrap-scm":
      return settings.samples * search;
    default:
      return search;
  }
}
