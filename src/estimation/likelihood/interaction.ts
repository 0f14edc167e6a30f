// FO with interaction. Y is expanded to the products of η and ε as well, which adds their variance to the residual
// variance: Σ u′Ωu, where each u is the slope along η of Y's loading on one standardised ε.
import type { Whitened } from "./groups.ts";

export class Interaction {
  /** The kernel's outputs at η = 0: for each observation the jets of f, of R, and of each loading. */
  readonly raw: Float64Array;
  /** L′u and Ωu of the loading at hand, with Ω = LL′. */
  private readonly half: Float64Array;
  private readonly whole: Float64Array;

  constructor(
    private readonly q: number,
    private readonly loadings: number,
    size: number,
  ) {
    this.raw = new Float64Array(size * (2 + loadings));
    this.half = new Float64Array(q);
    this.whole = new Float64Array(q);
  }

  /** Writes the jets of f, and those of the larger variance up to its first derivatives, which are all that FO reads. */
  widen(observations: number, factor: Float64Array, { jets, width, directions }: Whitened): void {
    const { raw, q, loadings, whole } = this;
    for (let j = 0; j < observations; j++) {
      const first = j * (2 + loadings) * width;
      const v = (2 * j + 1) * width;
      jets.set(raw.subarray(first, first + 2 * width), v - width);
      for (let l = 0, u = first + 2 * width; l < loadings; l++, u += width) {
        this.project(u, factor);
        for (let a = 0, pair = u + 1 + directions; a < q; a++) {
          jets[v] += whole[a] * raw[u + 1 + a];
          for (let e = a; e < directions; e++, pair++) {
            jets[v + 1 + e] += 2 * whole[a] * raw[pair];
            if (e > a && e < q) jets[v + 1 + a] += 2 * whole[e] * raw[pair];
          }
        }
      }
    }
  }

  /** Adds the derivatives by L, which stand last but one in `weights`, given that by this observation's variance. */
  addOnFactor(observation: number, width: number, factor: Float64Array, onR: number, weights: Float64Array): void {
    const { raw, q, loadings, half } = this;
    const first = weights.length - 1 - q * q;
    for (let l = 0; l < loadings; l++) {
      const u = (observation * (2 + loadings) + 2 + l) * width;
      this.project(u, factor);
      for (let a = 0; a < q; a++)
        for (let b = 0; b <= a; b++) weights[first + a * q + b] += 2 * onR * raw[u + 1 + a] * half[b];
    }
  }

  private project(u: number, factor: Float64Array): void {
    const { raw, q, half, whole } = this;
    half.fill(0);
    whole.fill(0);
    for (let a = 0; a < q; a++) for (let b = 0; b <= a; b++) half[b] += factor[a * q + b] * raw[u + 1 + a];
    for (let a = 0; a < q; a++) for (let b = 0; b <= a; b++) whole[a] += factor[a * q + b] * half[b];
  }
}
