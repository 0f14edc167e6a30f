// Fits with one parameter tied near a value.
//
// A variance in a block is a function of several coordinates, so it cannot simply be fixed. A stiff quadratic penalty
// serves for every parameter alike: wherever the penalised search ends, the other parameters are at their optimum given
// this one's value, so the point lies exactly on the profile.
import type { Steps } from "../../estimation/estimators/passes.ts";
import { LikelihoodSurface } from "../../estimation/estimators/surface.ts";
import { type Variant, Workspace } from "../../workflow/workspace.ts";
import type { Examination } from "../fit/examination.ts";

export interface Constraint {
  /** The parameter is this slot of the vector if it is a θ, and else the sum of the squares of these slots. */
  slots: number[];
  squared: boolean;
  value: number;
  /** The distance from `value` that costs 1 in OFV. */
  slack: number;
}

export const penaltyOf = ({ value, slack }: Constraint, reached: number): number => ((reached - value) / slack) ** 2;

class ConstrainedSurface extends LikelihoodSurface {
  constructor(
    { model, dataset, compiler }: Examination,
    private readonly constraint: Constraint,
  ) {
    super(model, dataset, compiler);
  }

  override *sweep(...[point, origin, gradient, hessian]: Parameters<LikelihoodSurface["sweep"]>): Steps<number> {
    const ofv = yield* super.sweep(point, origin, gradient, hessian);
    const { stretch, slopes } = this.stretchAt(point);
    for (let k = 0; k < gradient.length; k++) gradient[k] += 2 * stretch * slopes[k];
    if (hessian) stiffen(hessian, slopes);
    return ofv + stretch ** 2;
  }

  override curvature(point: Float64Array): Float64Array {
    return stiffen(super.curvature(point), this.stretchAt(point).slopes);
  }

  /** The distance from the value in units of the slack, and its gradient. */
  private stretchAt(point: Float64Array) {
    const { slots, squared, value, slack } = this.constraint;
    const vector = this.coordinates.toVector(point);
    const reached = slots.reduce((total, slot) => total + vector[slot] ** (squared ? 2 : 1), 0);
    const slopes = this.coordinates.slopes(point).map((slope, k) => {
      const { slot } = this.coordinates.axes[k];
      return slots.includes(slot) ? (slope * (squared ? 2 * vector[slot] : 1)) / slack : 0;
    });
    return { stretch: (reached - value) / slack, slopes };
  }
}

function stiffen(hessian: Float64Array, slopes: Float64Array): Float64Array {
  const size = slopes.length;
  for (let k = 0; k < hessian.length; k++) hessian[k] += 2 * slopes[Math.floor(k / size)] * slopes[k % size];
  return hessian;
}

/** Its work carries a `constraint`. */
export class ConstrainedWorkspace extends Workspace {
  constructor(
    private readonly examination: Examination,
    seed: number,
  ) {
    super(examination.analysis, examination.options, seed, examination.compiler);
  }

  override surfaceOf(variant: Variant): LikelihoodSurface {
    return new ConstrainedSurface(this.examination, (variant as Variant & { constraint: Constraint }).constraint);
  }
}
