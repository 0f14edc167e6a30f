type Sample = readonly number[] | Float64Array;

export const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

export function sum(values: Sample): number {
  let total = 0;
  for (let k = 0; k < values.length; k++) total += values[k];
  return total;
}

export const mean = (values: Sample): number => sum(values) / values.length;

/** With divisor n − 1. */
export function standardDeviation(values: Sample): number {
  const centre = mean(values);
  let squares = 0;
  for (let k = 0; k < values.length; k++) squares += (values[k] - centre) ** 2;
  return Math.sqrt(squares / (values.length - 1));
}

export const sorted = (values: Sample): Float64Array => new Float64Array(values).sort();

/** Linear interpolation between the order statistics of an ascending sample. */
export function quantile(ascending: Sample, p: number): number {
  const rank = p * (ascending.length - 1);
  const below = ascending[Math.floor(rank)];
  return below + (rank - Math.floor(rank)) * (ascending[Math.ceil(rank)] - below);
}

export const median = (values: Sample): number => quantile(sorted(values), 0.5);

export const clamp = (value: number, lower: number, upper: number): number => Math.min(Math.max(value, lower), upper);

export const finiteOrNull = (value: number): number | null => (Number.isFinite(value) ? value : null);
