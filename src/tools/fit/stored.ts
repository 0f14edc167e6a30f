// The fit that a finished job stands for.
import type { Effect } from "../../../schemas/effect.ts";
import type { FitResult, Inline } from "../../../schemas/fit.ts";
import type { JobResult } from "../../../schemas/job.ts";
import { finalFitOf } from "../../../schemas/results.ts";
import { MISSING_VALUE } from "../../data/table.ts";
import { psnMissingValue, readPsnConfig } from "../../formats/psn/options.ts";
import { pairKey } from "../../model/effects.ts";

type Request = Inline<{ effects?: Effect[]; psnConfig?: string; options?: { modeStarts?: number } }>;

/** A fit in stored format 1 lacks its settings, bounds and η. The job's request has most. */
export function storedFit(request: Request, result: JobResult): FitResult | undefined {
  const fit = finalFitOf(result);
  if (!fit || fit.identity) return fit;
  const { model, effects = [], psnConfig, options } = request;
  const stated = [...effects, ...("effects" in model ? model.effects : [])];
  const relations = fit.relations.map((relation) => {
    if (relation.lower) return relation;
    const own = stated.find((it) => pairKey(it) === pairKey(relation) && it.form === relation.form);
    const [lower, upper] = [own?.lower, own?.upper].map((it) =>
      typeof it === "number" ? relation.coefficients.map(() => it) : it,
    );
    return { ...relation, lower, upper };
  });
  const { individuals, estimates } = fit;
  return {
    ...fit,
    relations,
    settings: {
      missingValue: psnMissingValue(readPsnConfig(psnConfig ?? "")) ?? MISSING_VALUE,
      modeStarts: options?.modeStarts,
    },
    etas: individuals && {
      ids: individuals.map(({ id }) => id),
      columns: estimates.omega.map((_, k) => individuals.map(({ eta }) => eta[k])),
    },
  };
}
