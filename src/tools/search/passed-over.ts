// A fit that has not converged is never chosen. Where it lies below the winner, that may have changed the choice.
import { type Fitted, hasConverged, ofvOf } from "../../workflow/fit-cache.ts";
import type { Search, Verdict } from "./search.ts";

const LISTED = 10;

/** The OFV at which a failed fit stopped is an upper limit of its own. */
export const asIfConverged = (model: Fitted): Fitted => ({ ...model, fit: { ...model.fit, status: "converged" } });

const nameOf = ({ effects }: Fitted) =>
  effects.map(({ parameter, covariate, form }) => `${parameter}-${covariate} ${form}`).join(" + ") || "no effects";

/** A warning that names the failed candidates which lie below the final model, or below the winner of their step. */
export function passedOverWarnings(
  { cache, passedOver }: Search,
  { final, ranking }: Pick<Verdict, "final" | "ranking">,
): string[] {
  const isBelow = (model: Fitted) => ofvOf(model) < ofvOf(final) || ranking.of(model) < ranking.of(final);
  const models = [...cache.asked]
    .filter((model) => !hasConverged(model) && model.fit.ofv !== null)
    .filter((model) => passedOver?.has(model) || isBelow(asIfConverged(model)))
    .sort((a, b) => ofvOf(asIfConverged(a)) - ofvOf(asIfConverged(b)));
  if (models.length === 0) return [];
  const names = models.slice(0, LISTED).map((it) => `${nameOf(it)} (OFV ${it.fit.ofv?.toFixed(2)}, ${it.fit.status})`);
  if (models.length > LISTED) names.push(`and ${models.length - LISTED} more`);
  return [`The choice may be wrong. These candidates lay below a winner, but had not converged: ${names.join("; ")}.`];
}
