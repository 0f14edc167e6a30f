// Observations that share their ε, because they follow each other with one value of NONMEM's item L2.
//
// Each group is multiplied by the inverse Cholesky factor of its residual covariance, taken as a constant. Its
// covariance is then the identity, so the formulas for independent observations hold, but for the derivatives of the
// covariances. Those terms are added here.
import type { Dataset } from "../../data/dataset.ts";
import { NO_VARIANCE } from "../../prediction/contribution.ts";

/** Whitened jets of one subject: each observation's f and R, and the covariance of each pair within a group. */
export interface Whitened {
  jets: Float64Array;
  width: number;
  directions: number;
  pairs: Float64Array;
}

export class Groups {
  /** The kernel's outputs: for each observation the jets of f, of R, and of its loading on each standardised ε. */
  readonly raw: Float64Array;
  /** The subject's pairs, as the two observations of each. */
  private readonly members: number[] = [];
  /** ln|R| of the subject's groups. */
  logDeterminant = 0.5;
  /** For each observation, the first of its group, counted within its subject. */
  private readonly leaders: Int32Array;
  private readonly factor: number[] = [];
  readonly mostPairs: number;

  constructor(
    private readonly dataset: Dataset,
    private readonly q: number,
    private readonly loadings: number,
    size: number,
  ) {
    const level = dataset.values({ name: "L2", covariate: false, at: "record" });
    this.raw = new Float64Array(size * (2 + loadings));
    this.leaders = new Int32Array(dataset.observations);
    let most = 0;
    for (let subject = 0; subject < dataset.subjects; subject++) {
      let pairs = 0;
      for (let k = dataset.starts[subject], j = 0, leader = 0; k < dataset.starts[subject + 1]; k++) {
        if (level[k] !== level[k - 1]) leader = j;
        if (!dataset.observed[k]) continue;
        // More observations than there are ε make the covariance singular, which the first such pairs show.
        pairs += Math.min(j - leader, loadings);
        this.leaders[dataset.observationStarts[subject] + j] = Math.max(leader, j++ - loadings);
      }
      most = Math.max(most, pairs);
    }
    this.mostPairs = most;
  }

  /** Finds the factor from `raw`, and whitens the subject's DV into `dv`. */
  factorise(subject: number, width: number, dv: Float64Array): void {
    const { raw, members, factor, loadings, dataset } = this;
    const first = dataset.observationStarts[subject];
    const stride = (2 + loadings) * width;
    const isGaussian = (j: number) => raw[j * stride + width] !== NO_VARIANCE;
    members.length = factor.length = 0;
    this.logDeterminant = 0;
    // Gram–Schmidt on the values of the loadings, which `whiten` then repeats on the whole jets.
    const rows: number[][] = [];
    for (let j = 0; j < dataset.observationsOf(subject); j++) {
      const row = Array.from({ length: loadings }, (_, l) => raw[j * stride + (2 + l) * width]);
      const size = Math.hypot(...row);
      dv[first + j] = dataset.dv[first + j];
      for (let i = this.leaders[first + j]; i < j; i++) {
        if (!isGaussian(i) || !isGaussian(j)) continue;
        const share = row.reduce((sum, value, l) => sum + value * rows[i][l], 0);
        for (let l = 0; l < loadings; l++) row[l] -= share * rows[i][l];
        dv[first + j] -= share * dv[first + i];
        members.push(i, j);
        factor.push(share);
      }
      const left = Math.hypot(...row);
      const scale = !isGaussian(j) ? 1 : left > 1e-7 * size ? left : Number.NaN;
      rows.push(row.map((value) => value / scale));
      dv[first + j] /= scale;
      factor.push(scale);
      this.logDeterminant += 2 * Math.log(scale);
    }
  }

  /** Applies the factor last found to `raw`. */
  whiten(observations: number, { jets, width, directions, pairs }: Whitened): void {
    const { raw, members, factor, loadings, q } = this;
    const stride = (2 + loadings) * width;
    const covarianceInto = (out: Float64Array, at: number, i: number, j: number) => {
      out.fill(0, at, at + width);
      for (let l = 0; l < loadings; l++) {
        const [u, v] = [i * stride + (2 + l) * width, j * stride + (2 + l) * width];
        out[at] += raw[u] * raw[v];
        for (let k = 1; k < width; k++) out[at + k] += raw[u + k] * raw[v] + raw[u] * raw[v + k];
        for (let a = 0, k = 1 + directions; a < q; a++)
          for (let e = a; e < directions; e++)
            out[at + k++] += raw[u + 1 + a] * raw[v + 1 + e] + raw[u + 1 + e] * raw[v + 1 + a];
      }
    };
    for (let j = 0, pair = 0; j < observations; j++) {
      const isGaussian = raw[j * stride + width] !== NO_VARIANCE;
      const first = pair;
      for (; members[2 * pair + 1] === j; pair++)
        for (let k = 0; k < stride; k++) raw[j * stride + k] -= factor[pair + j] * raw[members[2 * pair] * stride + k];
      for (let k = 0; k < stride; k++) raw[j * stride + k] /= factor[pair + j];
      jets.set(raw.subarray(j * stride, j * stride + 2 * width), 2 * j * width);
      if (isGaussian) covarianceInto(jets, (2 * j + 1) * width, j, j);
      for (let own = first; own < pair; own++) covarianceInto(pairs, own * width, members[2 * own], j);
    }
  }

  /** Visits each pair both ways round, with the position of its jet. */
  private eachPair(width: number, visit: (i: number, j: number, at: number) => void): void {
    const { members } = this;
    for (let pair = 0; 2 * pair < members.length; pair++) {
      visit(members[2 * pair], members[2 * pair + 1], pair * width);
      visit(members[2 * pair + 1], members[2 * pair], pair * width);
    }
  }

  /** With O the covariances and r the residuals, 2ℓ gains −r′Or − ½ tr O² + |Or|² and their products with the rest. */
  addDerivatives(
    { jets, width, directions, pairs }: Whitened,
    residuals: Float64Array,
    slope: Float64Array,
    curvature: Float64Array,
  ): void {
    const stride = slope.length;
    const pulls = new Float64Array(residuals.length * directions);
    this.eachPair(width, (i, j, at) => {
      const product = 0.5 * residuals[i] * residuals[j];
      for (let e = 0; e < directions; e++) {
        slope[e] -= product * pairs[at + 1 + e];
        pulls[i * directions + e] += pairs[at + 1 + e] * residuals[j];
      }
      for (let a = 0, k = at + 1 + directions; a < this.q; a++)
        for (let e = a; e < directions; e++)
          curvature[a * stride + e] -= product * pairs[k++] + 0.5 * pairs[at + 1 + a] * pairs[at + 1 + e];
    });
    residuals.forEach((residual, i) => {
      const own = (e: number) => jets[2 * i * width + 1 + e] + jets[(2 * i + 1) * width + 1 + e] * residual;
      const pull = (e: number) => pulls[i * directions + e];
      for (let a = 0; a < this.q; a++)
        for (let e = a; e < directions; e++)
          curvature[a * stride + e] += pull(a) * (own(e) + pull(e)) + own(a) * pull(e);
    });
  }

  /** ½ tr(∂O ∂O) */
  addInformation({ width, pairs }: Whitened, information: Float64Array, size: number): void {
    this.eachPair(width, (_i, _j, at) => {
      for (let a = 0; a < size; a++)
        for (let b = 0; b < size; b++) information[a * size + b] += 0.5 * pairs[at + 1 + a] * pairs[at + 1 + b];
    });
  }

  /** Adds to tr(C ∂J) the terms with a covariance in them, for the conditional variance C of η. */
  addContraction({ jets, width, directions, pairs }: Whitened, variance: Float64Array, total: Float64Array): void {
    const { q } = this;
    const form = (x: Float64Array, u: number, y: Float64Array, v: number) => formOf(variance, q, x, u, y, v);
    const add = (weight: number, x: Float64Array, at: number) => {
      for (let e = 0; e < directions; e++) total[e] += weight * x[at + 1 + e];
    };
    const neighbours = new Map<number, Map<number, number>>();
    this.eachPair(width, (i, j, at) => neighbours.set(i, (neighbours.get(i) ?? new Map()).set(j, at)));
    this.eachPair(width, (i, j, at) => {
      const [f, v] = [2 * i * width, (2 * i + 1) * width];
      let onPair = form(jets, f, jets, 2 * j * width) + 2 * form(jets, v, pairs, at);
      for (const [k, own] of neighbours.get(i) ?? [])
        if (k !== j) onPair += form(pairs, own, pairs, neighbours.get(k)?.get(j) ?? 0);
      add(-onPair, pairs, at);
      add(-form(pairs, at, pairs, at), jets, v);
      const weigh = (a: number) =>
        variance.subarray(a * q, a * q + q).reduce((sum, c, b) => sum + c * pairs[at + 1 + b], 0);
      for (let a = 0, k = at + 1 + directions; a < q; a++) {
        for (let e = a; e < directions; e++, k++) {
          total[e] += weigh(a) * pairs[k];
          if (e > a && e < q) total[a] += weigh(e) * pairs[k];
        }
      }
    });
  }

  /** Where the covariances are taken at η = 0: `pullOf` gives the weight on an observation's product with another's residual. */
  addZeroPoint(
    atZero: Whitened,
    { jets, width }: Whitened,
    residuals: Float64Array,
    variance: Float64Array,
    pullOf: (j: number) => number,
    total: Float64Array,
  ): void {
    this.eachPair(atZero.width, (i, j, at) => {
      const weight =
        (pullOf(i) - residuals[i]) * residuals[j] - formOf(variance, this.q, jets, 2 * i * width, jets, 2 * j * width);
      for (let e = 0; e < total.length; e++) total[e] += weight * atZero.pairs[at + 1 + e];
    });
  }
}

/** x′Cy for the slopes along η of the jets at u and v. */
function formOf(c: Float64Array, q: number, x: Float64Array, u: number, y: Float64Array, v: number): number {
  let sum = 0;
  for (let a = 0; a < q; a++) for (let b = 0; b < q; b++) sum += x[u + 1 + a] * c[a * q + b] * y[v + 1 + b];
  return sum;
}
