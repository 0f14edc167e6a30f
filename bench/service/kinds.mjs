// A small request for every kind of job, and for the estimators and methods that have tasks of their own.
import { studyOf } from "./harness.mjs";

export const mixtureOf = (model) => ({
  ...model,
  subpopulations: [{}, { probability: { initial: 0.3 }, parameters: { CL: { initial: 2 } } }],
});

export const regimens = [{ amount: 200, interval: 12 }];
const space = { compartments: [1, 2], absorption: ["first-order", "zero-order"], elimination: ["linear"] };

/** From the request of an scm, and the id of a job that has fitted its model. */
export function jobsOf({ model, data, effects }, job, replicates) {
  const fit = { job };
  const develop = { method: "develop", space, parts: ["structure", "covariates"] };
  return {
    study: studyOf(20, replicates, { chunkSize: 10 }),
    scm: { kind: "scm", model, data, effects },
    fit: { kind: "fit", model, data, options: { tables: true } },
    "exact fit": { kind: "fit", model, data, options: { method: "exact", ofvError: 0.3 } },
    "exact scm": {
      kind: "scm",
      model,
      data,
      effects: effects.slice(0, 2),
      options: { method: "exact", ofvError: 0.5 },
    },
    "mixture fit": { kind: "fit", model: mixtureOf(model), data, options: { tables: true } },
    develop: { kind: "develop", data, route: "oral", covariates: ["WT", "SEX"], space },
    "study of develop": studyOf(20, Math.ceil(replicates / 100), { methods: { develop } }),
    select: { kind: "select", method: "lasso", model, data, effects },
    compare: { kind: "compare", methods: ["gam", "wam"], model, data, effects },
    frem: { kind: "frem", model, data, covariates: [{ name: "WT" }, { name: "SEX", categorical: true }] },
    bootstrap: { kind: "bootstrap", fit, samples: 20 },
    sir: { kind: "sir", fit, schedule: [100, 100], resamples: 50 },
    profile: { kind: "profile", fit },
    vpc: { kind: "vpc", fit, samples: 100 },
    forest: { kind: "forest", model, data, effects: effects.slice(0, 1), draws: 200 },
    exposure: { kind: "exposure", fit, regimens, subjects: 100, draws: 20 },
  };
}
