type Sample = readonly number[] | Float64Array;

export function range(count: number): number[] {
  const indexes: number[] = [];
  for (let index = 0; index + 1 <= count; index++) indexes.push(index);
  return indexes;
}

export const chunks = <T>(items: readonly T[], size: number): T[][] =>
  range(Math.ceil(items.length / size)).map((k) => items.slice(k * size, (k + 1) * size));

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

// Quantiles, each of an ascending sample. `quantile` is the rule wherever one of PsN's tools does not set another.

/** Linear interpolation at rank p(n − 1) from 0: type 7 of Hyndman & Fan (1996, Am Stat 50:361). */
export function quantile(ascending: Sample, p: number): number {
  const rank = p * (ascending.length - 1);
  const below = ascending[Math.floor(rank)];
  return below + (rank - Math.floor(rank)) * (ascending[Math.ceil(rank)] - below);
}

/** The same quantile of a sample in any order, which it rearranges, by Hoare's selection (1961, Commun ACM 4:321). */
export function selectQuantile(values: Float64Array, p: number): number {
  if (Number.isNaN(sum(values))) return quantile(values.sort(), p);
  const rank = p * (values.length - 1);
  let low = 0;
  for (const place of [Math.floor(rank), Math.ceil(rank)]) {
    for (let high = values.length - 1; low < high; ) {
      const pivot = values[place];
      let [i, j] = [low, high];
      while (i <= j) {
        while (values[i] < pivot) i++;
        while (values[j] > pivot) j--;
        if (i > j) break;
        const held = values[i];
        values[i++] = values[j];
        values[j--] = held;
      }
      if (j < place) low = i;
      if (place < i) high = j;
    }
    low = place;
  }
  return quantile(values, p);
}

export const median = (values: Sample): number => quantile(sorted(values), 0.5);

/** A covariate's 5th and 95th percentiles, wherever they are shown. As in PsN's frem, ranks are rounded outwards. */
export function covariateExtremes(ascending: Sample): [number, number] {
  const last = ascending.length - 1;
  return [ascending[Math.floor(0.05 * last)], ascending[Math.ceil(0.95 * last)]];
}

/** As in PsN's vpc: the value at the nearest rank, apart from the median. */
export const nearestRankQuantile = (ascending: Sample, p: number): number =>
  p === 0.5 ? quantile(ascending, p) : ascending[Math.round(p * (ascending.length - 1))];

/** As in PsN's bootstrap: at rank p(n + 1) from 1 (type 6). Null if the sample does not reach that far into its tails. */
export function percentileInterval(ascending: Sample, confidence: number) {
  const p = (((ascending.length + 1) * (1 - confidence)) / 2 - 1 + 1e-12) / (ascending.length - 1);
  if (ascending.length < 2 || p < 0) return { lower: null, upper: null };
  return { lower: finiteOrNull(quantile(ascending, p)), upper: finiteOrNull(quantile(ascending, 1 - p)) };
}

export const clamp = (value: number, lower: number, upper: number): number => Math.min(Math.max(value, lower), upper);

export const finiteOrNull = (value: number): number | null => (Number.isFinite(value) ? value : null);
