// Gaussian elimination with partial pivoting. It skips zeros, of which a compartmental model's matrices are full.

export class LU {
  /** Fill it, row by row, before `factorise`. */
  readonly matrix: Float64Array;
  private readonly pivots: Int32Array;

  constructor(private readonly n: number) {
    this.matrix = new Float64Array(n * n);
    this.pivots = new Int32Array(n);
  }

  /** False if the matrix is singular or not finite. */
  factorise(): boolean {
    const { n, matrix: a, pivots } = this;
    for (let k = 0; k < n; k++) {
      let pivot = k;
      for (let i = k + 1; i < n; i++) if (Math.abs(a[i * n + k]) > Math.abs(a[pivot * n + k])) pivot = i;
      pivots[k] = pivot;
      for (let j = k; pivot !== k && j < n; j++) {
        const held = a[k * n + j];
        a[k * n + j] = a[pivot * n + j];
        a[pivot * n + j] = held;
      }
      const inverse = 1 / a[k * n + k];
      if (inverse === 0 || !Number.isFinite(inverse)) return false;
      a[k * n + k] = inverse;
      for (let i = k + 1; i < n; i++) {
        if (a[i * n + k] === 0) continue;
        const multiple = a[i * n + k] * inverse;
        a[i * n + k] = multiple;
        for (let j = k + 1; j < n; j++) a[i * n + j] -= multiple * a[k * n + j];
      }
    }
    return true;
  }

  /** Replaces `x` by A⁻¹x. */
  solveInto(x: Float64Array): void {
    const { n, matrix: a, pivots } = this;
    for (let k = 0; k < n; k++) {
      const value = x[pivots[k]];
      x[pivots[k]] = x[k];
      x[k] = value;
      if (value !== 0) for (let i = k + 1; i < n; i++) x[i] -= a[i * n + k] * value;
    }
    for (let k = n - 1; k >= 0; k--) {
      if (x[k] === 0) continue;
      const value = x[k] * a[k * n + k];
      x[k] = value;
      for (let i = 0; i < k; i++) x[i] -= a[i * n + k] * value;
    }
  }
}
