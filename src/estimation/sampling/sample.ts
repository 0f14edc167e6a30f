// A subject's sample, as the row of numbers that is its state.
//
// The whole sample is summed only at one set of parameters, the anchor. Elsewhere its first few points are summed, and
// the difference between the two sums is continued from the anchor to the first order. What that leaves out is the small
// sum's error in the curvature.
import { sum } from "../../numerics/statistics.ts";
import type { Frame } from "./frame.ts";
import type { Quadratic } from "./glide.ts";
import { mostParts, type Proposal, SHARES } from "./proposal.ts";

export interface Anchor {
  /** The error of the total OFV for which the sample was sized. */
  target: number;
  /** The number of all points, and the squared error of their OFV. */
  count: number;
  errorVariance: number;
  /** 2ℓ at the main part's centre, by which the subject's data and model are recognised. */
  signature: number;
  /** The frame's inputs, and the `spread` along each. */
  inputs: Float64Array;
  spread: Float64Array;
  /** All points' results, less those of the few. */
  ofv: number;
  gradient: Float64Array;
  moments: Float64Array;
}

export interface Sample {
  /** Of the random turns and shifts. It stays with the sample when the subject takes another place, as in a bootstrap. */
  stream: number;
  /** If the coordinates glide. */
  quadratic?: Quadratic;
  proposal: Proposal;
  /** The number of points that every evaluation sums, and their efficiency when the proposal was made. */
  few: number;
  efficiency: number;
  /** A draft has none. */
  anchor?: Anchor;
}

export const MOST_POINTS = 2 ** 18;

const isCount = (count: number) => count >= 2 * SHARES && count <= MOST_POINTS && Number.isInteger(Math.log2(count));
const partSize = (q: number) => 1 + (q * (q + 3)) / 2;
const headSize = (q: number) => 4 + q + (1 + mostParts(q)) * partSize(q);

export const sampleSize = ({ q, inputs }: Frame): number => headSize(q) + 4 + partSize(q) + 3 * inputs.length;

/** Every number is rounded to single precision, in which a fit that is passed on carries them. */
export function writeSample(row: Float64Array, sample: Sample, q: number): void {
  const { stream, quadratic, proposal, few, efficiency, anchor } = sample;
  let at = 0;
  const put = (values: ArrayLike<number>) => {
    for (let k = 0; k < values.length; k++) row[at++] = Math.fround(values[k]);
  };
  const putTriangle = (square: Float64Array) => {
    for (let a = 0; a < q; a++) for (let b = 0; b <= a; b++) row[at++] = Math.fround(square[a * q + b]);
  };
  row.fill(0);
  put([q, few, efficiency, stream]);
  if (quadratic) {
    for (const values of [[1], quadratic.centre, quadratic.slope]) put(values);
    putTriangle(quadratic.curvature);
  } else at += q + partSize(q);
  for (const { share, centre, root } of proposal) {
    put([share]);
    put(centre);
    putTriangle(root);
  }
  if (!anchor) return;
  at = headSize(q);
  put([anchor.count, anchor.target, anchor.errorVariance, anchor.signature, anchor.ofv]);
  for (const values of [anchor.moments, anchor.inputs, anchor.spread, anchor.gradient]) put(values);
}

/** The row may be a user's, or another model's. Its proposal then serves if the η are as many, and its anchor if the constants are too. */
export function readSample(row: Float64Array, frame: Frame): Sample | undefined {
  const { q, inputs } = frame;
  if (row[0] !== q || row.length < headSize(q)) return undefined;
  let at = 4;
  const take = (size: number) => {
    at += size;
    return row.subarray(at - size, at);
  };
  const sample: Sample = { few: row[1], efficiency: row[2], stream: row[3], proposal: [] };
  const takeTriangle = (mirrors: boolean) => {
    const square = new Float64Array(q * q);
    for (let a = 0; a < q; a++) {
      for (let b = 0; b <= a; b++) {
        if (mirrors) square[b * q + a] = row[at];
        square[a * q + b] = row[at++];
      }
    }
    return square;
  };
  if (row[at++]) sample.quadratic = { centre: take(q), slope: take(q), curvature: takeTriangle(true) };
  else at += q + partSize(q) - 1;
  while (at < headSize(q) && row[at] > 0)
    sample.proposal.push({ share: row[at++], centre: take(q), root: takeTriangle(false) });
  at = headSize(q);
  const shares = sample.proposal.map(({ share }) => share);
  const isDealt = shares.length > 1 && shares.every(Number.isInteger) && sum(shares) === SHARES;
  if (!(isDealt && isCount(sample.few) && (row[at] === 0 || isCount(row[at])))) return undefined;
  if (row[at] === 0) return sample;
  const [count, target, errorVariance, signature, ofv] = take(5);
  const moments = take(partSize(q) - 1);
  const size = row.length === sampleSize(frame) ? inputs.length : 0;
  const along = { inputs: take(size), spread: take(size), gradient: take(size) };
  sample.anchor = { count, target, errorVariance, signature, ofv, moments, ...along };
  return sample;
}
