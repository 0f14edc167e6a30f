// A model's parameters as one vector: every θ, then the elements of the Cholesky factor of each block of Ω and Σ.
import type { Estimates } from "../../schemas/common.ts";
import { gram, semidefiniteFactor, type Triangle, triangle } from "../numerics/linear.ts";
import { assemble, type Block, blockValues, isZero, type Model } from "./model.ts";

export type Matrix = "omega" | "sigma";

export type Slot =
  | { kind: "theta"; free: boolean; index: number }
  | { kind: Matrix; free: boolean; block: number; row: number; column: number };

export const MATRICES: readonly Matrix[] = ["omega", "sigma"];

/** A block that starts at 0 stays there: its random effects drop out of the model. */
export const isActive = (model: Model, kind: Matrix, block: Block): boolean =>
  !isZero(blockValues(model.initial[kind], block));

export function slotsOf(model: Model): Slot[] {
  const slots: Slot[] = model.theta.map(({ fixed }, index) => ({ kind: "theta", free: !fixed, index }));
  for (const kind of MATRICES) {
    model[kind].blocks.forEach((own, block) => {
      if (own.sameAs !== undefined || !isActive(model, kind, own)) return;
      for (let row = 0; row < own.members.length; row++) {
        for (let column = own.leadingZeros?.[row] ?? 0; column <= row; column++) {
          slots.push({ kind, free: !own.fixed, block, row, column });
        }
      }
    });
  }
  return slots;
}

export function slotName(model: Model, slot: Slot): string {
  if (slot.kind === "theta") return model.theta[slot.index].name;
  const { members } = model[slot.kind].blocks[slot.block];
  return `${slot.kind.toUpperCase()}(${members[slot.row] + 1},${members[slot.column] + 1})`;
}

export function toVector(model: Model, slots: readonly Slot[], estimates: Estimates): Float64Array {
  const factorsOf = (kind: Matrix) =>
    model[kind].blocks.map((block) => semidefiniteFactor(blockValues(estimates[kind], block)));
  const factors = { omega: factorsOf("omega"), sigma: factorsOf("sigma") };
  return new Float64Array(
    slots.map((slot) =>
      slot.kind === "theta" ? estimates.theta[slot.index] : factors[slot.kind][slot.block][slot.row][slot.column],
    ),
  );
}

export function blockFactor(
  model: Model,
  slots: readonly Slot[],
  vector: Float64Array,
  kind: Matrix,
  block: number,
): Triangle {
  const factor = triangle(model[kind].blocks[block].members.length, () => 0);
  for (let k = 0; k < slots.length; k++) {
    const slot = slots[k];
    if (slot.kind === kind && slot.block === block) factor[slot.row][slot.column] = vector[k];
  }
  return factor;
}

export function toEstimates(model: Model, slots: readonly Slot[], vector: Float64Array): Estimates {
  const matrixOf = (kind: Matrix) =>
    assemble(model[kind], (block) => {
      const own = model[kind].blocks[block];
      return own.fixed ? blockValues(model.initial[kind], own) : gram(blockFactor(model, slots, vector, kind, block));
    });
  return { theta: model.theta.map((_, k) => vector[k]), omega: matrixOf("omega"), sigma: matrixOf("sigma") };
}

/** The η that have a variance. */
export const activeEtasOf = (model: Model): number[] =>
  model.omega.blocks
    .filter((block) => isActive(model, "omega", block))
    .flatMap(({ members }) => members)
    .sort((a, b) => a - b);
