// What a prior adds to the objective: NONMEM's NWPRI, without its constants, as NONMEM reports it.
import { InputError } from "../../../schemas/input-error.ts";
import type { Model, Prior, WishartPrior } from "../../model/model.ts";
import { blockFactor, MATRICES, type Matrix, type Slot } from "../../model/slots.ts";
import { dot, entry, gram, inverse, matrix, multiply, type Triangle, times } from "../../numerics/linear.ts";

export interface Penalty {
  /** Infinity where a block with a prior is singular. */
  value: number;
  /** For every slot, fixed ones too. */
  gradient: Float64Array;
  /** The Hessian where each block is at its prior's mode, and positive semidefinite everywhere. Slots by slots. */
  information: Float64Array;
}

const full = (rows: Triangle) => matrix(rows.length, (i, j) => entry(rows, i, j));

/** (θ − m)' V⁻¹ (θ − m). The slots of θ come first, in their order. */
function addNormal(penalty: Penalty, group: Prior["theta"][number], vector: Float64Array): void {
  const { members, mean, covariance } = group;
  const precision = inverse(full(covariance), members.length) as Float64Array;
  const distance = Float64Array.from(members, (slot, k) => vector[slot] - mean[k]);
  const pull = times(precision, distance);
  penalty.value += dot(distance, pull);
  members.forEach((row, i) => {
    penalty.gradient[row] += 2 * pull[i];
    for (const [j, column] of members.entries())
      penalty.information[row * vector.length + column] += 2 * precision[i * members.length + j];
  });
}

/** ν (ln |Ω| + tr Ψ Ω⁻¹), which is least at Ω = Ψ (Gisleskog, Karlsson and Beal 2002). The slots hold L, with Ω = L L'. */
function addWishart(
  penalty: Penalty,
  { mode, df }: WishartPrior,
  factor: Triangle,
  places: { slot: number; row: number; column: number }[],
): void {
  const n = factor.length;
  const precision = inverse(full(gram(factor)), n);
  if (!precision) {
    penalty.value = Infinity;
    return;
  }
  const ratio = multiply(precision, full(mode), n);
  factor.forEach((row, i) => {
    penalty.value += df * (Math.log(row[i] ** 2) + ratio[i * n + i]);
  });
  const square = matrix(n, (i, j) => factor[i][j] ?? 0);
  const weighted = multiply(precision, square, n);
  const drawn = multiply(ratio, weighted, n);
  for (const a of places) {
    penalty.gradient[a.slot] += 2 * df * (weighted[a.row * n + a.column] - drawn[a.row * n + a.column]);
    // ν tr(Ω⁻¹ ∂ₐΩ Ω⁻¹ ∂ᵦΩ), in which L' Ω⁻¹ L is the identity.
    for (const b of places) {
      const crossed = weighted[a.row * n + b.column] * weighted[b.row * n + a.column];
      const direct = a.column === b.column ? precision[a.row * n + b.row] : 0;
      penalty.information[a.slot * penalty.gradient.length + b.slot] += 2 * df * (crossed + direct);
    }
  }
}

function placesOf(slots: readonly Slot[], kind: Matrix, block: number) {
  return slots.flatMap((own, slot) =>
    own.kind === kind && own.block === block ? [{ slot, row: own.row, column: own.column }] : [],
  );
}

/** Undefined if the model has no prior. */
export function penaltyAt(model: Model, slots: readonly Slot[], vector: Float64Array): Penalty | undefined {
  const { prior } = model;
  if (!prior) return undefined;
  const size = slots.length;
  const penalty = { value: 0, gradient: new Float64Array(size), information: new Float64Array(size * size) };
  for (const group of prior.theta) addNormal(penalty, group, vector);
  for (const kind of MATRICES) {
    for (const own of prior[kind]) {
      if (model[kind].blocks[own.block].members.length !== own.mode.length) {
        throw new InputError("unsupported", "A block of Ω that has a prior cannot be joined with others", {
          pointer: "/model",
        });
      }
      const places = placesOf(slots, kind, own.block);
      if (places.length) addWishart(penalty, own, blockFactor(model, slots, vector, kind, own.block), places);
    }
  }
  return penalty;
}
