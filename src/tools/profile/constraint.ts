// Fits with one parameter held near a value.
//
// A variance in a block is a function of several coordinates, so it cannot simply be fixed. A stiff quadratic penalty
// serves for every parameter alike: wherever the penalised search ends, the other parameters are at their optimum given
// this one's value, so the point lies exactly on the profile.
import type { FitState } from "../../estimation/estimators/fit.ts";
import type { Steps } from "../../estimation/estimators/passes.ts";
import { LikelihoodSurface } from "../../estimation/estimators/surface.ts";
import type { Candidate } from "../../workflow/candidate.ts";
import { type FitOutcome, FitRun, type FitWork, lostFit } from "../../workflow/fit-task.ts";
import type { TaskKind } from "../../workflow/task.ts";
import type { Workspace } from "../../workflow/workspace.ts";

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
  private readonly ownRadius = this.radius;
  /** At the point last evaluated. */
  private penalty = 0;

  constructor(
    workspace: Workspace,
    candidate: Candidate,
    private readonly constraint: Constraint,
  ) {
    super(workspace.modelOf(candidate), workspace.dataset, workspace.compiler);
  }

  override *sweep(...[point, origin, gradient, hessian]: Parameters<LikelihoodSurface["sweep"]>): Steps<number> {
    const ofv = yield* super.sweep(point, origin, gradient, hessian);
    const { stretch, slopes } = this.stretchAt(point);
    for (let k = 0; k < gradient.length; k++) gradient[k] += 2 * stretch * slopes[k];
    if (hessian) stiffen(hessian, slopes);
    this.penalty = stretch ** 2;
    return ofv + this.penalty;
  }

  /** The radius limits the move of the predictions. A step to the value is longer by what the penalty's stiffness adds. */
  override accept(): void {
    super.accept();
    this.radius = this.ownRadius + 2 * this.penalty;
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

export const constrainedFit: TaskKind<Workspace, FitWork & { constraint: Constraint }, FitOutcome, FitState> = {
  name: "constrained-fit",
  run: (workspace, work, budget, state) =>
    new FitRun(workspace, work, state, new ConstrainedSurface(workspace, work, work.constraint)).run(budget),
  lost: lostFit,
};
