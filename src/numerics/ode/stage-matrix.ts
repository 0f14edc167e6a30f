// The matrix I − h·A⊗J of a method with three stages, as a 3 × 3 block for each element of the Jacobian J, and its
// factorisation. Blocks of zeros are skipped, and the others are written out, since loops of three cost more than their
// arithmetic. Blocks do not change places: a compartmental Jacobian is largest on its diagonal.

export class StageMatrix {
  /** After `factorise`: the lower blocks, the inverses of the diagonal ones, and the upper ones divided by those. */
  private readonly blocks: Float64Array;
  private readonly isUsed: Uint8Array;

  constructor(
    private readonly n: number,
    private readonly weights: Float64Array,
  ) {
    this.blocks = new Float64Array(9 * n * n);
    this.isUsed = new Uint8Array(n * n);
  }

  /** With the Jacobian of each stage. False if the matrix is singular or not finite. */
  factorise(h: number, first: Float64Array, second: Float64Array, third: Float64Array): boolean {
    const { n, blocks: m, isUsed, weights: w } = this;
    for (let k = 0; k < n * n; k++) {
      const a = -h * first[k];
      const b = -h * second[k];
      const c = -h * third[k];
      isUsed[k] = a !== 0 || b !== 0 || c !== 0 ? 1 : 0;
      for (let i = 0, at = 9 * k; i < 9; i += 3) {
        m[at + i] = a * w[i];
        m[at + i + 1] = b * w[i + 1];
        m[at + i + 2] = c * w[i + 2];
      }
    }
    for (let k = 0; k < n; k++) {
      const pivot = 9 * (k * n + k);
      if (!this.invertOnePlus(pivot)) return false;
      for (let j = k + 1; j < n; j++) {
        if (!isUsed[k * n + j]) continue;
        const upper = 9 * (k * n + j);
        this.combine(upper, 0, 1, pivot, upper);
        for (let i = k + 1; i < n; i++) {
          if (!isUsed[i * n + k]) continue;
          this.combine(9 * (i * n + j), 1, -1, 9 * (i * n + k), upper);
          isUsed[i * n + j] = 1;
        }
      }
    }
    return true;
  }

  /** `x` has the three stages of each value side by side. */
  solveInto(x: Float64Array): void {
    const { n, blocks: m, isUsed } = this;
    for (let turn = 0; turn < 2 * n - 1; turn++) {
      const isForward = turn < n;
      const k = isForward ? turn : 2 * n - 2 - turn;
      let a = x[3 * k];
      let b = x[3 * k + 1];
      let c = x[3 * k + 2];
      for (let j = isForward ? 0 : k + 1, end = isForward ? k : n; j < end; j++) {
        if (!isUsed[k * n + j]) continue;
        const at = 9 * (k * n + j);
        const u = x[3 * j];
        const v = x[3 * j + 1];
        const w = x[3 * j + 2];
        a -= m[at] * u + m[at + 1] * v + m[at + 2] * w;
        b -= m[at + 3] * u + m[at + 4] * v + m[at + 5] * w;
        c -= m[at + 6] * u + m[at + 7] * v + m[at + 8] * w;
      }
      const at = 9 * (k * n + k);
      x[3 * k] = isForward ? m[at] * a + m[at + 1] * b + m[at + 2] * c : a;
      x[3 * k + 1] = isForward ? m[at + 3] * a + m[at + 4] * b + m[at + 5] * c : b;
      x[3 * k + 2] = isForward ? m[at + 6] * a + m[at + 7] * b + m[at + 8] * c : c;
    }
  }

  /** target = kept·target + sign·left·right. The target may be `right`. */
  private combine(target: number, kept: number, sign: number, left: number, right: number): void {
    const m = this.blocks;
    for (let j = 0; j < 3; j++) {
      const u = sign * m[right + j];
      const v = sign * m[right + 3 + j];
      const w = sign * m[right + 6 + j];
      const at = target + j;
      m[at] = kept * m[at] + m[left] * u + m[left + 1] * v + m[left + 2] * w;
      m[at + 3] = kept * m[at + 3] + m[left + 3] * u + m[left + 4] * v + m[left + 5] * w;
      m[at + 6] = kept * m[at + 6] + m[left + 6] * u + m[left + 7] * v + m[left + 8] * w;
    }
  }

  /** Replaces the block B by (I + B)⁻¹, by its cofactors. */
  private invertOnePlus(at: number): boolean {
    const m = this.blocks;
    const a = m[at] + 1;
    const b = m[at + 1];
    const c = m[at + 2];
    const d = m[at + 3];
    const e = m[at + 4] + 1;
    const f = m[at + 5];
    const g = m[at + 6];
    const h = m[at + 7];
    const i = m[at + 8] + 1;
    const scale = 1 / (a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g));
    m[at] = scale * (e * i - f * h);
    m[at + 1] = scale * (c * h - b * i);
    m[at + 2] = scale * (b * f - c * e);
    m[at + 3] = scale * (f * g - d * i);
    m[at + 4] = scale * (a * i - c * g);
    m[at + 5] = scale * (c * d - a * f);
    m[at + 6] = scale * (d * h - e * g);
    m[at + 7] = scale * (b * g - a * h);
    m[at + 8] = scale * (a * e - b * d);
    return scale !== 0 && Number.isFinite(scale);
  }
}
