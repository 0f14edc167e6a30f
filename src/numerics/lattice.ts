// Quasi-random points from an extensible rank-1 lattice (Hickernell, Hong, L'Écuyer & Lemieux 2000, SIAM J Sci Comput
// 22:1117). The first 2ᵐ points are a lattice for every m, and each quarter of them is a shifted copy of the first.
import { dot } from "./linear.ts";
import type { Random } from "./random.ts";

/** Found one component at a time, for the least mean log P₂ of the lattices with 2³ to 2¹² points, then extended to 2¹⁸. */
const GENERATOR = [
  1, 111255, 218995, 78275, 181625, 108433, 172523, 151739, 83693, 103631, 119691, 255833, 17889, 229669, 210601,
  169117,
];
/** 2³² over the golden ratio, which is odd. Its multiples shift the points off the cube's faces. */
const GOLDEN = 0x9e3779b9 | 0;

const generator = (axis: number): number =>
  GENERATOR[axis] ?? Math.imul(generator(axis - GENERATOR.length + 1), GOLDEN);

function reversed(index: number): number {
  let bits = 0;
  for (let rest = index, place = 31; rest; rest >>>= 1, place--) bits |= (rest & 1) << place;
  return bits;
}

/** One coordinate of a point, in (0, 1). `shift` is in units of 2⁻³². */
export const latticeAt = (index: number, axis: number, shift: number): number =>
  (((Math.imul(reversed(index), generator(axis)) + shift) >>> 0) + 0.5) / 2 ** 32;

/**
 * Rows of unit vectors that, with their opposites, cover the sphere evenly (Fang & Wang 1994, Number-theoretic Methods in
 * Statistics, §4.3). They leave the lattice's axis 0 free for a radius.
 */
export function directions(count: number, size: number): Float64Array {
  const rows = new Float64Array(count * size);
  for (let index = 0; index < count; index++) {
    let axis = 0;
    const next = () => latticeAt(index, ++axis, Math.imul(axis, GOLDEN));
    let length = 1;
    let left = size;
    for (; left > 1; left -= 2) {
      const angle = (size === 2 ? 1 : 2) * Math.PI * next();
      // Folding the coordinate makes the integrand periodic, as a lattice needs.
      const share = left > 2 ? (1 - Math.abs(2 * next() - 1)) ** (1 / (left - 2)) : 0;
      const own = length * Math.sqrt(1 - share * share);
      rows[index * size + left - 1] = own * Math.cos(angle);
      rows[index * size + left - 2] = own * Math.sin(angle);
      length *= share;
    }
    if (left) rows[index * size] = length;
  }
  return rows;
}

/** Fills the rows of a uniformly random orthogonal matrix, by Gram–Schmidt. */
export function rotationInto(rows: readonly Float64Array[], random: Random): void {
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    for (let k = 0; k < row.length; k++) row[k] = random.normal();
    for (let j = 0; j < i; j++) {
      const along = dot(row, rows[j]);
      for (let k = 0; k < row.length; k++) row[k] -= along * rows[j][k];
    }
    const length = Math.sqrt(dot(row, row));
    for (let k = 0; k < row.length; k++) row[k] /= length;
  }
}
