// The best subsets by Wald's approximation Λ = θ₂′C₂₂⁻¹θ₂ (Kowalski & Hutmacher 2001, J Pharmacokinet Pharmacodyn
// 28:253), by branch and bound: neither Λ nor the penalty can fall as further terms are decided.
import type { Candidate } from "../../../workflow/candidate.ts";
import { surfaceTask } from "../../../workflow/workspace.ts";

export interface WaldWork extends Candidate {
  estimates: number[];
  covariance: Float64Array;
  /** Indexes into `estimates`, and the penalty for keeping them. The search is shortest with the strongest first. */
  terms: { places: number[]; cost: number; isLikely: boolean }[];
  /** A further penalty, by the number of coefficients kept. */
  corrections: number[];
  count: number;
}

export interface WaldRanking {
  best: { included: boolean[]; score: number }[];
  /** False if the search was cut short. */
  complete: boolean;
}

export interface WaldState extends Pick<WaldRanking, "best"> {
  /** For each term decided, whether it has had its likely choice already. */
  second: boolean[];
  nodes: number;
}

const MAX_NODES = 2e6;

export const wald = surfaceTask("wald", (task, work: WaldWork, from?: WaldState) => {
  const { estimates, covariance, terms, corrections, count } = work;
  const size = estimates.length;
  const state = from ?? { best: [], second: [false], nodes: 0 };
  const { best, second } = state;
  // The Cholesky factor of the dropped coefficients' covariance gains a row with each, and the rows above stay.
  const factor = new Float64Array(size * size);
  const white = new Float64Array(size);
  const dropped = new Int32Array(size);
  const levels = [{ rows: 0, kept: 0, score: 0 }];
  const drop = (place: number, row: number) => {
    dropped[row] = place;
    white[row] = estimates[place];
    for (let j = 0; j <= row; j++) {
      let rest = covariance[place * size + dropped[j]];
      for (let k = 0; k < j; k++) rest -= factor[row * size + k] * factor[j * size + k];
      factor[row * size + j] = j < row ? rest / factor[j * size + j] : Math.sqrt(rest);
      if (j < row) white[row] -= factor[row * size + j] * white[j];
    }
    white[row] /= factor[row * size + row];
    task.budget.spend(100 + row * row);
    return white[row] ** 2;
  };
  const isKept = (depth: number) => terms[depth].isLikely !== second[depth];
  const decide = (depth: number) => {
    let { rows, kept, score } = levels[depth];
    const { places, cost } = terms[depth];
    if (isKept(depth)) [kept, score] = [kept + places.length, score + cost];
    else for (const place of places) score += drop(place, rows++);
    levels[depth + 1] = { rows, kept, score };
    return score + corrections[kept];
  };
  for (let depth = 0; depth < second.length - 1; depth++) decide(depth);

  const visit = () => {
    const score = decide(second.length - 1);
    const isOpen = score < (best[count - 1]?.score ?? Infinity);
    if (isOpen && second.length < terms.length) second.push(false);
    else {
      if (isOpen) {
        best.push({ included: terms.map((_, depth) => isKept(depth)), score });
        best.sort((a, b) => a.score - b.score).splice(count);
      }
      while (second.at(-1)) second.pop();
      if (second.length === 0) return { best, complete: true };
      second[second.length - 1] = true;
    }
    return ++state.nodes < MAX_NODES ? undefined : { best, complete: false };
  };
  return task.budget.repeat(visit, () => state);
});
