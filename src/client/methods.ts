// The selection methods in a few words each, for help texts and forms.
import type { MethodName } from "../../schemas/methods.ts";

export const METHOD_FAMILIES = {
  Stepwise: {
    scm: "Forward inclusion, then backward elimination, as in PsN",
    "scm-plus": "scm that sets unpromising effects aside",
    "linearised-scm": "scm on a linearised model, confirmed by a full fit",
    forward: "Forward inclusion only",
    backward: "Backward elimination from the full model",
    stepwise: "A test for removal after every inclusion",
  },
  "Model space": {
    "all-subsets": "Fits every combination of the effects",
    wam: "Ranks all subsets by Wald's approximation, and fits the best",
    genetic: "A genetic algorithm with niches and a downhill search",
    bayesian: "Posterior probabilities of models and effects",
  },
  Penalised: {
    lasso: "An L1 penalty, tuned by cross-validation",
    "adaptive-lasso": "The lasso with a weight for each effect",
    scad: "A penalty that leaves large effects unshrunken",
  },
  Screening: {
    gam: "Additive models of the individual parameters",
    samba: "Regressions on draws of the individual parameters, iterated",
  },
  Resampling: {
    "cross-validation": "Chooses the model's size by how well it predicts",
    "bootstrap-scm": "Inclusion frequencies of scm over resampled subjects",
  },
  "Full model": {
    "full-model": "Keeps every effect, to judge by its size",
    "frem-posthoc": "Keeps the effects whose frem interval does not contain 0",
  },
} satisfies Record<string, Partial<Record<MethodName, string>>>;

export const METHOD_NAMES = Object.values(METHOD_FAMILIES).flatMap(Object.keys) as MethodName[];
