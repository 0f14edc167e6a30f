// The scale on which parameters are searched and sampled.
//
// Positive quantities go through asinh: a logarithm around their starting value, but linear near 0, so that a bound
// or a vanishing variance is reached in a few steps and is then an ordinary point. Standard deviations may change sign.
import type { Estimates } from "../../../schemas/common.ts";
import type { Model } from "../../model/model.ts";
import { distributionOf, parametersOfEtas } from "../../model/scales.ts";
import { type Slot, toEstimates, toVector } from "../../model/slots.ts";
import { clamp } from "../../numerics/statistics.ts";

interface Axis {
  slot: number;
  /** value = scale·sinh(x), or scale·x. */
  scale: number;
  curved: boolean;
  /** Whether a change of 1 is known to be a large one. */
  scaled: boolean;
  lower: number;
  upper: number;
}

/** Where the scale turns from linear to logarithmic, as a share of the starting value. */
export const KNEE = { theta: 0.01, deviation: 0.1 };
/** A standard deviation this near 0 has vanished; one that starts below `LIFTED` is moved up to it. */
const VANISHED = 0.05;
const LIFTED = 1;
const SADDLE = 1e-3;

/** An η that acts on a ratio has a natural size. An initial standard deviation outside this range does not set its scale. */
const USUAL_DEVIATION = [0.1, 2] as const;

function isRelative(model: Model, eta: number): boolean {
  const parameter = parametersOfEtas(model)[eta];
  const distribution = parameter && distributionOf(model, parameter, eta);
  return distribution === "log-normal" || distribution === "logit-normal" || distribution === "proportional";
}

const place = ({ scale, curved }: Axis, value: number) => (curved ? Math.asinh(value / scale) : value / scale);

export class Coordinates {
  readonly axes: Axis[];
  private readonly initial: Float64Array;

  constructor(
    private readonly model: Model,
    readonly slots: Slot[],
  ) {
    this.initial = toVector(model, slots, model.initial);
    this.axes = slots.flatMap((slot, k) => (slot.free ? [this.axisOf(slot, k)] : []));
  }

  toPoint(estimates: Estimates): Float64Array {
    const vector = toVector(this.model, this.slots, estimates);
    return new Float64Array(this.axes.map((axis) => clamp(place(axis, vector[axis.slot]), axis.lower, axis.upper)));
  }

  toVector(point: Float64Array): Float64Array {
    const vector = new Float64Array(this.initial);
    for (let k = 0; k < point.length; k++) vector[this.axes[k].slot] = this.valueOn(k, point[k]);
    return vector;
  }

  valueOn(axis: number, x: number): number {
    return this.axes[axis].scale * (this.axes[axis].curved ? Math.sinh(x) : x);
  }

  toEstimates(point: Float64Array): Estimates {
    const estimates = toEstimates(this.model, this.slots, this.toVector(point));
    // Rounding on the way back must not carry a θ past its bound.
    const theta = this.model.theta.map(({ lower, upper, fixed }, k) =>
      fixed ? estimates.theta[k] : clamp(estimates.theta[k], lower, upper),
    );
    return { ...estimates, theta };
  }

  /** ∂value/∂x */
  slopes(point: Float64Array): Float64Array {
    const slopes = new Float64Array(point.length);
    for (let k = 0; k < point.length; k++) slopes[k] = this.slopeOf(k, point[k]);
    return slopes;
  }

  slopeOf(axis: number, x: number): number {
    return this.axes[axis].scale * (this.axes[axis].curved ? Math.cosh(x) : 1);
  }

  slotOf(axis: number): Slot {
    return this.slots[this.axes[axis].slot];
  }

  isDeviation(axis: number): boolean {
    const slot = this.slotOf(axis);
    return slot.kind !== "theta" && slot.row === slot.column;
  }

  /** A θ on its bound, or a variance that is 0 given the others of its block. */
  isOnBound(point: Float64Array, k: number): boolean {
    return this.isDeviation(k)
      ? Math.abs(point[k]) < VANISHED
      : point[k] <= this.axes[k].lower || point[k] >= this.axes[k].upper;
  }

  /** A standard deviation of 0 is a stationary point even where the data ask for more, so no search starts there. */
  lifted(point: Float64Array): Float64Array {
    return point.map((x, k) => (this.isDeviation(k) && Math.abs(x) < LIFTED ? LIFTED : x));
  }

  /** The point with each vanished standard deviation or positive θ at twice its initial value; undefined if there is none. */
  reopened(point: Float64Array): Float64Array | undefined {
    const moved = point.map((x, k) => {
      const { curved, lower, upper } = this.axes[k];
      if (this.isDeviation(k)) return this.isOnBound(point, k) ? Math.asinh(2 / KNEE.deviation) : x;
      return curved && lower === 0 && x === 0 ? Math.min(Math.asinh(2 / KNEE.theta), upper) : x;
    });
    return moved.some((x, k) => x !== point[k]) ? moved : undefined;
  }

  /** Whether some standard deviation has come to rest at 0 although the objective falls on either side. */
  isSaddle(point: Float64Array, gradient: Float64Array): boolean {
    return point.some((x, k) => this.isDeviation(k) && this.isOnBound(point, k) && gradient[k] / x < -SADDLE);
  }

  private axisOf(slot: Slot, k: number): Axis {
    const axis = { slot: k, scale: 1, curved: false, scaled: true, lower: -Infinity, upper: Infinity };
    if (slot.kind !== "theta") {
      const member = this.model[slot.kind].blocks[slot.block].members[slot.row];
      const given = Math.sqrt(this.model.initial[slot.kind][member][member]);
      const usual = clamp(given, ...USUAL_DEVIATION);
      const deviation = usual !== given && slot.kind === "omega" && isRelative(this.model, member) ? usual : given;
      return { ...axis, scale: (slot.row === slot.column ? KNEE.deviation : 1) * deviation, curved: true };
    }
    const { lower, upper } = this.model.theta[slot.index];
    const start = this.initial[k];
    if (!(lower >= 0 && start > lower)) return { ...axis, scaled: false, lower, upper };
    const positive = { ...axis, scale: KNEE.theta * start, curved: true };
    return { ...positive, lower: place(positive, lower), upper: place(positive, upper) };
  }
}
