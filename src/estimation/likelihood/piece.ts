// Between the kinks of its delays a subject's likelihood is smooth. This is one such piece, whose walls bound the
// search for a mode: Newton's step becomes a small quadratic programme (Nocedal & Wright 2006, sections 16.5 and 18.1).
import type { Dataset } from "../../data/dataset.ts";
import { cholesky, dot, matrix, solveInto } from "../../numerics/linear.ts";
import { Predictor } from "../../prediction/predictor.ts";
import type { Routing } from "../../prediction/routes.ts";
import type { Setup } from "../../prediction/setup.ts";
import { type Delay, type DelayKernel, delaysOf } from "./delays.ts";

/** How far inside its kink a wall stands, as a share of the delay. Rounding then cannot choose the side. */
const INSET = 1e-5;
const MAX_CHANGES = 20;

/** The subject's likelihood, in which η = mean + factor·z. */
interface Conditional {
  dataset: Dataset;
  setup: Setup;
  subject: number;
  q: number;
  mean: Float64Array;
  factor: Float64Array;
  slope: Float64Array;
}

interface Kink {
  delay: number;
  /** 1 above the piece, −1 below it. */
  side: number;
  /** How many other kinks lie between. */
  further?: number;
}

export interface Wall extends Kink {
  /** The move of z that lengthens the delay at the least cost. */
  direction: Float64Array;
  /** Lagrange's multiplier. */
  force: number;
}

export class Piece {
  /** For each of the subject's delays, how many of its kinks lie below the piece. */
  readonly place: Float64Array;
  /** The walls against which the last step ends. */
  walls: Wall[] = [];
  private readonly all: Delay[][];
  private readonly predictor: Predictor;
  private readonly jets: Float64Array;
  private readonly eta: Float64Array;
  /** For each delay: its logarithm, and the slope of that along all directions and along z. */
  private readonly logs: Float64Array;
  private readonly slopes: Float64Array[];
  private readonly normals: Float64Array[];

  constructor(
    private readonly conditional: Conditional,
    compiled: DelayKernel,
    routing: Routing,
  ) {
    const { dataset, q, slope } = conditional;
    const { delays, wanted } = delaysOf(compiled, dataset, routing);
    const largest = (size: (subject: number) => number) => delays.reduce((most, _, k) => Math.max(most, size(k)), 0);
    const count = largest((k) => delays[k].length);
    const doses = largest((k) => wanted.subarray(dataset.starts[k], dataset.starts[k + 1]).filter(Boolean).length);
    this.all = delays;
    this.predictor = new Predictor(compiled.kernel, { dataset, routing, wanted });
    this.jets = new Float64Array(doses * compiled.kernel.outputs.length);
    this.eta = new Float64Array(q);
    this.place = new Float64Array(count);
    this.logs = new Float64Array(count);
    this.slopes = Array.from({ length: count }, () => new Float64Array(slope.length));
    this.normals = Array.from({ length: count }, () => new Float64Array(q));
  }

  get work(): number {
    return this.predictor.work;
  }

  get delays(): readonly Delay[] {
    return this.all[this.conditional.subject];
  }

  /** Becomes the piece that holds z. */
  locate(z: Float64Array): void {
    this.measure(z);
    this.place.fill(0);
    this.walls = [];
    for (const [m, { kinks }] of this.delays.entries()) while (kinks[this.place[m]] < this.logs[m]) this.place[m]++;
  }

  /** Whether the piece holds z. What follows is about the z last given here. */
  measure(z: Float64Array): boolean {
    const { conditional, eta, jets, delays } = this;
    const { q, mean, factor, setup, subject } = conditional;
    for (let a = 0; a < q; a++) {
      eta[a] = mean[a];
      for (let b = 0; b <= a; b++) eta[a] += factor[a * q + b] * z[b];
    }
    this.predictor.predictInto(jets, subject, setup.values, eta);
    let isInside = true;
    for (let m = 0; m < delays.length; m++) {
      const slope = this.slopes[m];
      const { jet, share } = delays[m];
      const lag = jet * (slope.length + 1);
      const duration = lag + slope.length + 1;
      const delay = jets[lag] + share * jets[duration];
      this.logs[m] = delay > 0 ? Math.log(delay) : -Number.MAX_VALUE;
      for (let e = 0; e < slope.length; e++)
        slope[e] = delay > 0 ? (jets[lag + 1 + e] + share * jets[duration + 1 + e]) / delay : 0;
      for (let a = 0; a < q; a++) {
        let sum = 0;
        for (let k = a; k < q; k++) sum += factor[k * q + a] * slope[k];
        this.normals[m][a] = sum;
      }
      isInside &&= this.gap(m, 1) > -INSET / 2 && this.gap(m, -1) < INSET / 2;
    }
    return isInside;
  }

  /** Moves z into the piece, by the shortest way under the curvature with this Cholesky factor. */
  bringIn(z: Float64Array, root?: Float64Array): boolean {
    for (let tries = 0; !this.measure(z); tries++) {
      const move = new Float64Array(z.length);
      this.confine(move, root);
      if (tries === MAX_CHANGES || this.walls.length === 0) return false;
      for (let a = 0; a < z.length; a++) z[a] += move[a];
    }
    return true;
  }

  /** Moves z just past a kink beside its piece. */
  cross(z: Float64Array, { delay, side, further = 0 }: Kink, root?: Float64Array): boolean {
    this.locate(z);
    this.place[delay] += side * (1 + further);
    return this.bringIn(z, root);
  }

  /** Changes a Newton step into the best that the walls allow. Returns what they add to the fall that it promises. */
  confine(step: Float64Array, root?: Float64Array): number {
    if (this.walls.length) this.walls = [];
    let free: Float64Array | undefined;
    for (let change = 0; change < MAX_CHANGES; change++) {
      const loose = this.walls.findIndex(({ side, force }) => side * force < 0);
      const broken = loose < 0 && this.brokenBy(step, root);
      if (broken) this.walls.push(broken);
      else if (loose < 0) break;
      else this.walls.splice(loose, 1);
      free ??= step.slice();
      step.set(free);
      const forces = this.project(step, true);
      for (const [k, wall] of this.walls.entries()) wall.force = forces[k];
    }
    let fall = 0;
    for (const { delay, side, force } of this.walls) fall += force * this.gap(delay, side);
    return fall;
  }

  /** Makes `move` run along the walls, or end on them. Returns the force that each takes. */
  project(move: Float64Array, toWalls = false): Float64Array {
    const { walls, normals } = this;
    const forces = new Float64Array(walls.length);
    for (const [k, { delay, side }] of walls.entries())
      forces[k] = dot(normals[delay], move) - (toWalls ? this.gap(delay, side) : 0);
    // Two delays may have the same wall, which the factor on the diagonal allows for.
    const gram = (i: number, j: number) => dot(normals[walls[i].delay], walls[j].direction) * (i === j ? 1 + 1e-12 : 1);
    const root = cholesky(matrix(walls.length, gram), walls.length);
    if (!root) return forces.fill(0);
    solveInto(forces, root, walls.length);
    for (const [k, { direction }] of walls.entries())
      for (let a = 0; a < move.length; a++) move[a] -= forces[k] * direction[a];
    return forces;
  }

  /** Adds each wall's slope along all directions, times its force. */
  addForces(total: Float64Array, forces?: Float64Array): void {
    for (let k = 0; k < this.walls.length; k++) {
      const { delay, force } = this.walls[k];
      for (let e = 0; e < total.length; e++) total[e] += (forces ? forces[k] : force) * this.slopes[delay][e];
    }
  }

  /** The squared distance to a kink, in standard deviations under this curvature. */
  distance({ delay, side, further }: Kink, root: Float64Array): number {
    const gap = this.gap(delay, side, further);
    return Number.isFinite(gap) ? gap ** 2 / dot(this.normals[delay], this.directionOf(delay, root)) : Infinity;
  }

  private gap(delay: number, side: number, further = 0): number {
    const kink = this.delays[delay].kinks[this.place[delay] + (side > 0 ? further : -1 - further)] ?? side * Infinity;
    return kink - side * INSET - this.logs[delay];
  }

  private directionOf(delay: number, root?: Float64Array): Float64Array {
    const direction = this.normals[delay].slice();
    if (root) solveInto(direction, root, direction.length);
    return direction;
  }

  private brokenBy(step: Float64Array, root?: Float64Array): Wall | undefined {
    for (let delay = 0; delay < this.delays.length; delay++) {
      const move = dot(this.normals[delay], step);
      const side = move > this.gap(delay, 1) + 1e-10 ? 1 : move < this.gap(delay, -1) - 1e-10 ? -1 : 0;
      if (side && !this.walls.some((it) => it.delay === delay))
        return { delay, side, direction: this.directionOf(delay, root), force: 0 };
    }
  }
}
