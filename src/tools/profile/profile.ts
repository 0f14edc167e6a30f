// Likelihood profiles: the values of a parameter at which the OFV, with all others re-estimated, has risen by χ²₁.

import type { Estimates } from "../../../schemas/common.ts";
import type { FitStatus, Inline } from "../../../schemas/fit.ts";
import { refuse } from "../../../schemas/input-error.ts";
import type { ProfileRequest, ProfileResult } from "../../../schemas/uncertainty.ts";
import type { Fit } from "../../estimation/estimators/result.ts";
import { normalQuantile } from "../../numerics/distributions.ts";
import { clamp, range } from "../../numerics/statistics.ts";
import { fitTask, workOf } from "../../workflow/fit-task.ts";
import { ask, type Job, type Procedure } from "../../workflow/procedure.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { Examination, type Examined } from "../fit/examination.ts";
import { namesOf, valueIn } from "../fit/sample-summary.ts";
import { type Constraint, constrainedFit, penaltyOf } from "./constraint.ts";

type Limit = ProfileResult["profiles"][number]["lower"];

/** The first points of a side, as shares of the way to the limit that the standard error suggests. */
const FIRST = [0.25, 0.5, 0.75, 1, 1.2];
const ROUNDS = 14;
/** Of the root of the rise in OFV; the limit is then interpolated. */
const TOLERANCE = 0.01;
const SLACK = 0.03;
/** A bound counts as reached when all but e⁻⁷ of the way to it is gone. */
const AT_BOUND = 7;
const OPEN = 1000;

interface Point {
  /** How far along the side it lies. */
  way: number;
  value: number;
  deltaOfv: number | null;
  status: FitStatus;
  estimates: Estimates;
}

/** One direction from the estimate. The way is measured so that a bound lies infinitely far. */
class Side {
  readonly points: Point[] = [];
  limit?: Limit;
  next: number[];
  private readonly end: number;
  private readonly room: number;

  /** `guess` is the signed distance at which the limit is expected. */
  constructor(
    readonly axis: number,
    private readonly origin: Point,
    private readonly bound: number,
    private readonly guess: number,
  ) {
    const isBounded = Math.abs(bound - origin.value) < OPEN * Math.abs(guess);
    this.room = isBounded ? bound - origin.value : Number.NaN;
    const first = isBounded ? Math.min(guess / this.room, 2) : 1;
    this.next = FIRST.map((share) => share * first);
    this.end = isBounded ? AT_BOUND : OPEN;
    if (this.room === 0) this.limit = { value: bound, status: "bound" };
  }

  valueAt(way: number): number {
    return this.origin.value + (Number.isNaN(this.room) ? way * this.guess : -this.room * Math.expm1(-way));
  }

  wayOf(value: number): number {
    const distance = value - this.origin.value;
    return Number.isNaN(this.room) ? distance / this.guess : -Math.log1p(-Math.min(distance / this.room, 1 - 1e-6));
  }

  /** The converged points, outwards, with the roots of their rises. */
  get good(): (Point & { root: number })[] {
    return [this.origin, ...this.points.filter(({ status }) => status === "converged")]
      .map((point) => ({ ...point, root: Math.sqrt(Math.max(point.deltaOfv ?? 0, 0)) }))
      .sort((a, b) => a.way - b.way);
  }

  /** Settles the limit, or chooses the next point. The root of the rise is nearly linear in the way. */
  advance(z: number, isLast: boolean): void {
    const { good } = this;
    const beyond = good.findIndex(({ root }) => root >= z);
    const [inner, outer] = [good[beyond < 0 ? good.length - 1 : beyond - 1], good[beyond]];
    const hasFailed = this.points.at(-1)?.status !== "converged";
    const tried = this.next[this.next.length - 1];
    if (outer) {
      const share = (z - inner.root) / (outer.root - inner.root);
      const at = (part: number) => inner.way + part * (outer.way - inner.way);
      const isSettled =
        Math.min(z - inner.root, outer.root - z) < TOLERANCE || outer.way - inner.way < 1e-3 * outer.way;
      if (isSettled) this.limit = { value: this.valueAt(at(share)), status: "found" };
      this.next = [at(this.next.length === 1 && hasFailed ? (1 + 2 * share) / 4 : clamp(share, 0.02, 0.98))];
    } else if (hasFailed) this.next = [(inner.way + tried) / 2];
    else if (tried >= this.end)
      this.limit = Number.isNaN(this.room) ? { value: null, status: "open" } : { value: this.bound, status: "bound" };
    else this.next = [Math.min(tried * clamp((1.1 * z) / inner.root, 1.2, 4), this.end)];
    if (isLast) this.limit ??= { value: null, status: "failed" };
  }
}

function axesOf(examination: Examination, wanted?: readonly string[]): number[] {
  const { coordinates } = examination;
  const names = namesOf(examination);
  const axes = range(names.length).filter((k) => coordinates.slotOf(k).kind === "theta" || coordinates.isDeviation(k));
  const spellings = (axis: number) => {
    const slot = coordinates.slotOf(axis);
    return [names[axis], slot.kind === "theta" ? `THETA(${slot.index + 1})` : ""].map(plain);
  };
  const plain = (name: string) => name.replace(/\s/g, "").toUpperCase();
  const chosen = wanted?.map(
    (name, k) =>
      axes.find((axis) => name && spellings(axis).includes(plain(name))) ??
      refuse(`/parameters/${k}`, `Expected one of ${axes.map((axis) => names[axis]).join(", ")}`),
  );
  return [...new Set(chosen ?? axes)];
}

function sidesOf(examination: Examination, { fit, report }: Examined, axis: number, z: number): Side[] {
  const { model, coordinates } = examination;
  const slot = coordinates.slotOf(axis);
  const value = valueIn(fit.estimates, model, slot);
  const at = report.covariance?.names.indexOf(namesOf(examination)[axis]) ?? -1;
  const size = Math.max(Math.abs(value), Math.abs(valueIn(model.initial, model, slot)));
  const se = Math.sqrt(report.covariance?.matrix[at]?.[at] ?? 0) || 0.1 * size || 0.01;
  const { lower, upper } = slot.kind === "theta" ? model.theta[slot.index] : { lower: 0, upper: Infinity };
  const origin = { way: 0, value, deltaOfv: 0, status: fit.status, estimates: fit.estimates };
  const sides = [new Side(axis, origin, lower, -z * se), new Side(axis, origin, upper, z * se)];
  if (value - lower < 1e-3 * se) sides[0].limit = { value: lower, status: "bound" };
  return sides;
}

function constraintOf({ coordinates }: Examination, side: Side, way: number): Constraint {
  const own = coordinates.slotOf(side.axis);
  const slots = coordinates.slots.flatMap((slot, k) => {
    const isInRow = own.kind !== "theta" && slot.kind === own.kind && slot.block === own.block && slot.row === own.row;
    return slot === own || isInRow ? [k] : [];
  });
  const value = side.valueAt(way);
  return { slots, squared: own.kind !== "theta", value, slack: Math.abs(side.valueAt(way * (1 + SLACK)) - value) };
}

function* trace(examination: Examination, fit: Fit, sides: Side[], z: number): Procedure<void> {
  const { model, coordinates } = examination;
  for (let round = 1; round <= ROUNDS; round++) {
    const open = sides.filter(({ limit }) => !limit);
    const asked = open.flatMap((side) =>
      side.next.map((way) => ({ side, way, constraint: constraintOf(examination, side, way) })),
    );
    const fits = yield* ask(
      constrainedFit,
      asked.map(({ side, way, constraint }) => {
        const { estimates } = side.good.findLast((point) => point.way < way) ?? fit;
        return { ...workOf(examination.candidate, { estimates, etas: fit.etas, samples: fit.samples }), constraint };
      }),
    );
    asked.forEach(({ side, constraint }, k) => {
      const { status, ofv, estimates } = fits[k];
      const value = ofv === null ? constraint.value : valueIn(estimates, model, coordinates.slotOf(side.axis));
      const deltaOfv = ofv === null ? null : ofv - penaltyOf(constraint, value) - (fit.ofv ?? 0);
      side.points.push({ way: side.wayOf(value), value, deltaOfv, status, estimates });
    });
    for (const side of open) side.advance(z, round === ROUNDS);
  }
}

export function openProfile(request: Inline<ProfileRequest>): Job<ProfileResult, Workspace> {
  const examination = new Examination(request, { estimate: true, covariance: "r" });
  const axes = axesOf(examination, request.parameters);
  const z = normalQuantile((1 + request.confidence) / 2);
  return {
    fits: 1 + 2 * (FIRST.length + 1) * axes.length,
    context: examination.workspace,
    tasks: [fitTask, constrainedFit],
    *plan() {
      examination.requireParameters();
      const examined = yield* examination.fit();
      const { fit, report } = examined;
      const pairs = axes.map((axis) => sidesOf(examination, examined, axis, z));
      yield* trace(examination, fit, pairs.flat(), z);
      const names = namesOf(examination);
      const profiles = pairs.map(([below, above]) => {
        const estimate = below.valueAt(0);
        const points = [{ value: estimate, deltaOfv: 0, status: fit.status }, ...below.points, ...above.points]
          .map(({ value, deltaOfv, status }) => ({ value, deltaOfv, status }))
          .sort((a, b) => a.value - b.value);
        return { name: names[below.axis], estimate, lower: below.limit as Limit, upper: above.limit as Limit, points };
      });
      const warnings = profiles.flatMap(({ name, lower, upper, points }) => {
        const lowest = Math.min(...points.map(({ deltaOfv }) => deltaOfv ?? 0));
        return [
          lowest < -0.1 && `Along ${name} the OFV falls ${(-lowest).toFixed(2)} below the fit's, which is no optimum.`,
          [lower, upper].some(({ status }) => status === "failed") && `Fits near a limit of ${name} did not converge.`,
        ].filter((warning) => warning !== false);
      });
      return { fit: report, confidence: request.confidence, threshold: z * z, profiles, warnings };
    },
  };
}
