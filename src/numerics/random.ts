// Philox4x32-10 (Salmon, Moraes, Dror & Shaw 2011). A number depends on the seed and its position, never on what
// was drawn before, so work can be split in any way.

/** Streams for different purposes never share numbers. */
export const Purpose = {
  covariates: 0,
  effects: 1,
  residuals: 2,
  retry: 3,
  modes: 4,
  draws: 5,
  resampling: 6,
  subpopulations: 7,
  integration: 16,
  proposals: 17,
} as const;

export interface Position {
  seed: number;
  scenario?: number;
  replicate?: number;
}

function highProduct(a: number, b: number): number {
  const low = Math.imul(a & 0xffff, b & 0xffff) >>> 16;
  const first = (Math.imul(a >>> 16, b & 0xffff) + low) | 0;
  const second = (Math.imul(a & 0xffff, b >>> 16) + (first & 0xffff)) | 0;
  return (Math.imul(a >>> 16, b >>> 16) + (first >>> 16) + (second >>> 16)) | 0;
}

export function philoxInto(block: Int32Array, counter: Int32Array, key0: number, key1: number): void {
  let c0 = counter[0];
  let c1 = counter[1];
  let c2 = counter[2];
  let c3 = counter[3];
  for (let round = 0, k0 = key0 | 0, k1 = key1 | 0; round < 10; round++) {
    const next0 = highProduct(0xcd9e8d57 | 0, c2) ^ c1 ^ k0;
    const next2 = highProduct(0xd2511f53 | 0, c0) ^ c3 ^ k1;
    c1 = Math.imul(0xcd9e8d57, c2);
    c3 = Math.imul(0xd2511f53, c0);
    c0 = next0;
    c2 = next2;
    k0 = (k0 + 0x9e3779b9) | 0;
    k1 = (k1 + 0xbb67ae85) | 0;
  }
  block[0] = c0;
  block[1] = c1;
  block[2] = c2;
  block[3] = c3;
}

const ONE = new Float64Array(1);

export class Random {
  private readonly counter = new Int32Array(4);
  private readonly block = new Int32Array(4);
  private used = 4;
  private spare = Number.NaN;

  constructor(
    private readonly position: Position,
    private readonly purpose: number,
  ) {
    this.counter[2] = position.replicate ?? 0;
    this.counter[3] = position.scenario ?? 0;
  }

  /** Moves to the start of the stream of one subject, attempt or iteration. */
  at(index: number): this {
    this.counter[0] = 0;
    this.counter[1] = index;
    this.used = 4;
    this.spare = Number.NaN;
    return this;
  }

  /** In (0, 1), ends excluded. */
  uniform(): number {
    if (this.used === 4) this.refill();
    return ((this.block[this.used++] >>> 0) + 0.5) / 2 ** 32;
  }

  private refill(): void {
    philoxInto(this.block, this.counter, this.position.seed, this.purpose);
    this.counter[0]++;
    this.used = 0;
  }

  normal(): number {
    this.normalsInto(ONE, 1);
    return ONE[0];
  }

  /** By Marsaglia's polar method, which gives two at a time. */
  private normalsInto(draw: Float64Array, count: number): void {
    let filled = 0;
    if (count > 0 && !Number.isNaN(this.spare)) {
      draw[filled++] = this.spare;
      this.spare = Number.NaN;
    }
    while (filled < count) {
      const u = 2 * this.uniform() - 1;
      const v = 2 * this.uniform() - 1;
      const square = u * u + v * v;
      if (square >= 1) continue;
      const scale = Math.sqrt((-2 * Math.log(square)) / square);
      draw[filled++] = u * scale;
      if (filled < count) draw[filled++] = v * scale;
      else this.spare = v * scale;
    }
  }

  /** Fills `draw` from N(0, LL′), given the rows of L. */
  correlatedInto(draw: Float64Array, factor: readonly ArrayLike<number>[]): Float64Array {
    this.normalsInto(draw, factor.length);
    for (let i = factor.length - 1; i >= 0; i--) {
      let sum = 0;
      for (let j = 0, row = factor[i]; j <= i; j++) sum += row[j] * draw[j];
      draw[i] = sum;
    }
    return draw;
  }
}
