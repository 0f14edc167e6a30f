// What callers ask of a result. It imports only types, so the command and the dashboard load no schema for it.
import type { Effect, FittedRelation } from "./effect.ts";
import type { FitResult, FitStatus } from "./fit.ts";
import type { JobResult } from "./job.ts";
import type { ModelInput } from "./model.ts";

export const isUsable = ({ status }: { status: FitStatus }): boolean =>
  status === "converged" || status === "evaluated";

/** The model of `finalFitOf`: the request's, unless the job has found its own. */
export const finalModelOf = (request: { model?: ModelInput }, result: JobResult): ModelInput | undefined =>
  "structure" in result ? result.model : request.model;

/** The fit that a result ends in or stands on. Of a comparison, the model that most methods chose. */
export function finalFitOf(result: JobResult): FitResult | undefined {
  if ("choices" in result) return result.methods[result.choices[0]?.chosenBy[0]]?.final;
  if ("final" in result) return result.final;
  if ("fit" in result) return result.fit;
  return "relations" in result ? result : undefined;
}

/** The effect that a fit found, in a form that holds on other data too. */
export function effectOf({ centre, levels, labels, coefficients, scale: _, ...rest }: FittedRelation): Effect {
  const portable = (level: number) => labels?.[level] ?? level;
  return { ...rest, centre: portable(centre), levels: levels?.map(portable), initial: coefficients };
}
