// A subject's likelihood under a mixture, L = Σ Pₖ Lₖ, from its likelihood in each subpopulation.
import type { Compiled } from "./compiled.ts";
import { Evaluation } from "./evaluation.ts";

/** Keeps Lₖ/L finite for a subpopulation that the subject cannot be in, however well it would fit. */
const MAX_LOG_RATIO = 200;

/** Returns −2 ln L from each −2 ln Lₖ, which may be ∞, and writes Lₖ/L into `ratios`. */
export function mixedOfv(ofvs: Float64Array, priors: Float64Array, ratios: Float64Array): number {
  let least = Infinity;
  for (let k = 0; k < ofvs.length; k++) if (priors[k] > 0 && ofvs[k] < least) least = ofvs[k];
  let total = 0;
  for (let k = 0; k < ofvs.length; k++) {
    ratios[k] = Math.exp(Math.min((least - ofvs[k]) / 2, MAX_LOG_RATIO));
    total += priors[k] * ratios[k];
  }
  for (let k = 0; k < ofvs.length; k++) ratios[k] /= total;
  return least - 2 * Math.log(total);
}

/**
 * A subject's rows of `etas`, `variances` and `states` have an equal part for each subpopulation. That of the states
 * begins with the length of the subpopulation's own state, or −1 if the subject has no likelihood there.
 */
export class MixedEvaluation extends Evaluation {
  /** Before the subject's observations are seen, and after. */
  readonly priors: Float64Array;
  readonly probabilities: Float64Array;

  constructor(
    readonly parts: readonly Evaluation[],
    { isUsed, activeEtas }: Pick<Compiled, "isUsed" | "activeEtas">,
  ) {
    const [{ subjects }] = parts;
    const longest = Math.max(...parts.map(({ states }) => states.length / subjects));
    super(subjects, { isUsed, activeEtas: parts.flatMap(() => activeEtas) }, parts.length * (longest + 1));
    this.priors = this.column(parts.length);
    this.probabilities = this.column(parts.length);
    this.columns.push(...parts.flatMap(({ columns }) => columns));
  }

  /** NONMEM's MIXEST, but from 0. */
  likeliest(subject: number): number {
    const first = subject * this.parts.length;
    let best = 0;
    for (let k = 1; k < this.parts.length; k++)
      if (this.probabilities[first + k] > this.probabilities[first + best]) best = k;
    return best;
  }

  /** The own state of one subpopulation in a subject's row, which may be that of another model's fit. */
  stateIn(row: Float64Array, k: number): Float64Array | undefined {
    const first = (k * row.length) / this.parts.length;
    return row[first] >= 0 ? row.subarray(first + 1, first + 1 + row[first]) : undefined;
  }

  putState(row: Float64Array, k: number, state?: Float64Array): void {
    const first = (k * row.length) / this.parts.length;
    row[first] = state?.length ?? -1;
    if (state) row.set(state, first + 1);
    else row.fill(0, first + 1, first + row.length / this.parts.length);
  }
}
