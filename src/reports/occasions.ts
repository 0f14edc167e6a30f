// Variances that several occasions share.
import type { FitResult } from "../../schemas/fit.ts";
import { mean } from "../numerics/statistics.ts";

/** The variance that several occasions share stands once, with the mean of their shrinkages. */
export function withOneVarianceForOccasions(fit: FitResult): FitResult {
  const eta = fit.shrinkage?.eta.slice() ?? [];
  const once = (elements: FitResult["omega"], shrinkages: (number | null)[]) =>
    elements
      .filter(({ sameAs }) => !sameAs)
      .map((first) => {
        const all = elements.filter((it) => it === first || it.sameAs === first.name);
        if (all.length === 1) return first;
        const known = all.flatMap(({ row }) => shrinkages[row - 1] ?? []);
        if (first.row === first.column && known.length) shrinkages[first.row - 1] = mean(known);
        const [stem, ...others] = new Set(all.map((it) => it.name.replace(/\d+(?=-|$)/g, "")));
        return {
          ...first,
          name: others.length ? all.map((it) => it.name).join(", ") : `${stem} (${all.length} occasions)`,
        };
      });
  const [omega, sigma] = [once(fit.omega, eta), once(fit.sigma, [])];
  return { ...fit, omega, sigma, shrinkage: fit.shrinkage && { ...fit.shrinkage, eta } };
}
