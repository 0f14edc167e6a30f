// Bins of about equal counts whose edges lie in the gaps of the design, chosen together by dynamic programming.
import { range } from "../../numerics/statistics.ts";

const TYPICAL_BINS = 10;
const MOST_BINS = 25;
/** Fewer observations than this say nothing about a percentile. */
const SMALLEST = 10;
const USUAL = 20;
const CANDIDATES = 200;
/** A clear gap is worth an edge even if a bin then has a fifth of the usual count. */
const GAP_REWARD = 6;
/** Keeps the samples around one nominal time together, up to four times the usual count. */
const CLUSTER_REWARD = 2.5;

/** The widest gap in each of at most `CANDIDATES` runs, as the index of the value after it. */
function candidateCuts(x: Float64Array): number[] {
  const all = range(x.length).filter((k) => k > 0 && x[k] > x[k - 1]);
  const run = Math.ceil(all.length / CANDIDATES);
  return range(all.length && Math.ceil(all.length / run)).map((k) =>
    all.slice(k * run, (k + 1) * run).reduce((a, b) => (x[b] - x[b - 1] > x[a] - x[a - 1] ? b : a)),
  );
}

/** The values between the bins of an ascending sample; `wanted` bins if it has that many distinct values. */
export function edgesOf(x: Float64Array, wanted?: number): number[] {
  const cuts = [0, ...candidateCuts(x), x.length];
  const last = cuts.length - 1;
  const usual = wanted ? x.length / wanted : Math.max(x.length / TYPICAL_BINS, USUAL);
  const reach = Math.max(Math.round(usual / 4), SMALLEST / 2);
  const gapAt = (k: number) => x[k] - x[k - 1] || Infinity;
  const rewards = cuts.map((k, at) => {
    const span = x[Math.min(k + reach, x.length) - 1] - x[Math.max(k - reach, 0)];
    return at === 0 || at === last ? 0 : GAP_REWARD * (gapAt(k) / span) ** 2;
  });
  const costOf = (first: number, end: number) => {
    const count = end - first;
    const isCluster = count < x.length && x[end - 1] - x[first] < Math.min(gapAt(first), gapAt(end));
    const isSmall = count < Math.min(SMALLEST, usual / 2);
    return Math.log(count / usual) ** 2 + (isSmall ? 1000 : isCluster ? -CLUSTER_REWARD : 0);
  };
  // Layer n holds the least cost of n bins that end at each cut, and where the last of them starts.
  const layers = [cuts.map((_, at) => ({ cost: at ? Infinity : 0, from: 0 }))];
  while (layers.length <= Math.min(wanted ?? MOST_BINS, last)) {
    const before = layers[layers.length - 1];
    layers.push(
      cuts.map((end, at) => {
        const best = { cost: Infinity, from: 0 };
        for (let from = 0; from < at; from++) {
          const cost = before[from].cost + costOf(cuts[from], end) - rewards[at];
          if (cost < best.cost) Object.assign(best, { cost, from });
        }
        return best;
      }),
    );
  }
  const costs = layers.map((layer) => layer[last].cost);
  const edges: number[] = [];
  for (let bins = wanted ? layers.length - 1 : costs.indexOf(Math.min(...costs)), at = last; bins > 1; bins--) {
    at = layers[bins][at].from;
    edges.unshift((x[cuts[at] - 1] + x[cuts[at]]) / 2);
  }
  return edges;
}
