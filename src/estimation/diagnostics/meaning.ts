// What a fit's numbers are to the model's parameters, where the code puts them on another scale.
import type { FitResult } from "../../../schemas/fit.ts";
import type { Dataset } from "../../data/dataset.ts";
import { siteOf } from "../../model/effect-site.ts";
import { logNormalCv, Variability } from "../../model/individual.ts";
import type { Model } from "../../model/model.ts";
import { distributionOf, logSlopesOf, parametersOfEtas, THETA_SCALES, thetaScalesOf } from "../../model/scales.ts";
import { finiteOrNull, sum } from "../../numerics/statistics.ts";

type Explained = Pick<FitResult, "theta" | "omega" | "relations">;

export function withMeaning(model: Model, dataset: Dataset, { theta, omega, relations }: Explained): Explained {
  const scales = thetaScalesOf(model).slice(0, theta.length - sum(relations.map((it) => it.coefficients.length)));
  const values = theta.map(({ estimate }) => estimate);
  return {
    theta: theta.map((it, k) => {
      const scale = scales[k];
      return scale ? { ...it, scale, backTransformed: THETA_SCALES[scale].back(it.estimate) } : it;
    }),
    omega: omega.map((it) => {
      const k = it.row - 1;
      const parameter = parametersOfEtas(model)[k];
      if (it.row !== it.column || !parameter) return it;
      const slope = logSlopesOf(model)[k];
      // Only where the slope varies does it take the data to find a typical subject.
      const cv = slope
        ? logNormalCv(slope ** 2 * it.estimate)
        : new Variability(model, dataset, k, values).cv(it.estimate);
      return {
        ...it,
        parameter,
        distribution: distributionOf(model, parameter, k) ?? "other",
        cv: finiteOrNull(100 * cv),
      };
    }),
    relations: relations.map((it) => {
      const { link } = siteOf(model, it.parameter, it.additive);
      return link === "logit" || (link === "log" && it.additive) ? { ...it, scale: link } : it;
    }),
  };
}
