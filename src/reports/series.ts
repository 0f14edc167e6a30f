// Turns any number of values into plot layers of a bounded size.
import { bin, extent, median, range, sum } from "d3-array";
import type { Axis, Layer, LayerOf, Panel } from "../../schemas/plot.ts";
import { normalQuantile } from "../numerics/distributions.ts";
import { dot } from "../numerics/linear.ts";
import { mean, quantile, sorted } from "../numerics/statistics.ts";
import { formatCount, formatNumber } from "../plots/format.ts";
import { extentOf } from "../plots/scales.ts";
import { present } from "./blocks.ts";

type Value = number | null | undefined;
type Values = readonly Value[];

export const isValue = (value: Value): value is number => Number.isFinite(value);

const POWERS = range(23).map((k) => Number(`1e${k}`));

/** Rounds to far finer than a pixel, which makes the JSON a third as long. */
export function rounded(value: Value): number | null {
  if (!isValue(value)) return null;
  // Where the power of ten is exact, arithmetic gives the digits that text does, in a fraction of the time.
  const scale = POWERS[5 - Math.floor(Math.log10(Math.abs(value)))];
  return scale ? Math.round(value * scale) / scale : Number(value.toPrecision(6));
}

export const rule = (axis: "x" | "y", ...at: number[]): Layer => ({ mark: "rule", axis, at });
export const dashedRule = (axis: "x" | "y", ...at: number[]): Layer => ({ mark: "rule", axis, at, dashed: true });
export const IDENTITY: Layer = { mark: "rule", axis: "identity", at: [] };

/** Whether values are positive, and their outer percentiles lie further apart than this factor. */
export function spansFactor(factor: number, series: readonly Values[]): boolean {
  const sample = sorted(series.flatMap((own) => evenly(own, 1000).filter(isValue)));
  const high = quantile(sample, 0.95);
  // A value near 0 would stretch the axis over many empty decades.
  const fits = (value: Value) => !isValue(value) || value > 1e-8 * Math.abs(high);
  return high > factor * quantile(sample, 0.05) && series.every((own) => own.every(fits));
}

/** Whether values span so wide a range that they need a logarithmic axis. */
export const suitsLog = (...series: Values[]): boolean => spansFactor(30, series);

/** Profiles over time are read for their slopes, and so get a logarithmic axis sooner. */
export const PROFILE_SPAN = 10;

/** `count` of the items at even steps, the first and the last among them. */
export const evenly = <T>(items: readonly T[], count: number): readonly T[] =>
  items.length <= count ? items : range(count).map((k) => items[Math.round((k * (items.length - 1)) / (count - 1))]);

/** The pairs that have both values, above these floors; and how many lie at or below them. */
function pairsOf(xs: Values, ys: Values, xFloor = -Infinity, yFloor = -Infinity): [number[], number[], number] {
  const pairs: [number[], number[], number] = [[], [], 0];
  for (let k = 0; k < xs.length; k++) {
    const x = xs[k];
    const y = ys[k];
    if (!isValue(x) || !isValue(y)) continue;
    if (x > xFloor && y > yFloor) {
      pairs[0].push(x);
      pairs[1].push(y);
    } else pairs[2]++;
  }
  return pairs;
}

/** Transforms values to the scale of their axis, and back. */
interface Shown {
  values: number[];
  back(value: number): number | null;
}

function shown(values: number[], { log }: Axis): Shown {
  return log
    ? { values: values.map((value) => Math.log(value)), back: (value) => rounded(Math.exp(value)) }
    : { values, back: rounded };
}

/** `count` cells whose centres run from the lowest value to the highest. */
function gridOf({ values }: Shown, count: number) {
  const [lowest = 0, highest = 0] = extent(values);
  const step = (highest - lowest) / (count - 1) || 1;
  return {
    cellOf: (k: number) => Math.round((values[k] - lowest) / step),
    centre: (cell: number) => lowest + cell * step,
  };
}

function density(x: Shown, y: Shown, columns: number): Layer {
  const rows = Math.round(0.75 * columns);
  const [across, up] = [gridOf(x, columns), gridOf(y, rows)];
  const counts = new Int32Array(columns * rows);
  for (let k = 0; k < x.values.length; k++) counts[across.cellOf(k) * rows + up.cellOf(k)]++;
  const cells = range(counts.length).filter((cell) => counts[cell]);
  const edges = ({ back }: Shown, { centre }: typeof up) => [-0.5, 0.5].map((side) => back(centre(side)) ?? 0);
  return {
    mark: "density",
    colour: 0,
    x: cells.map((cell) => x.back(across.centre(Math.floor(cell / rows)))),
    y: cells.map((cell) => y.back(up.centre(cell % rows))),
    count: cells.map((cell) => counts[cell]),
    cell: { x: edges(x, across), y: edges(y, up) },
  };
}

const TREND = { bins: 200, points: 40, span: 0.66, fewest: 10 };

/**
 * Local linear regression with tricube weights (Cleveland 1979, JASA 74:829), on the means of narrow bins of x, which
 * makes its cost linear in the number of values.
 */
function trend(x: Shown, y: Shown): Layer | undefined {
  const { cellOf } = gridOf(x, TREND.bins);
  const totals = range(TREND.bins).map(() => ({ count: 0, x: 0, y: 0 }));
  for (let k = 0; k < x.values.length; k++) {
    const total = totals[cellOf(k)];
    total.count++;
    total.x += x.values[k];
    total.y += y.values[k];
  }
  const bins = totals.filter(({ count }) => count).map(({ count, x, y }) => ({ count, x: x / count, y: y / count }));
  if (bins.length < 2 || x.values.length < TREND.fewest) return undefined;
  const fitAt = (at: number) => {
    let lacking = TREND.span * x.values.length;
    const near = bins.map((it) => ({ ...it, x: it.x - at })).sort((a, b) => Math.abs(a.x) - Math.abs(b.x));
    const last = near.findIndex(({ count }) => {
      lacking -= count;
      return lacking <= 0;
    });
    const reach = 1.01 * Math.abs(near[Math.max(last, 1)].x);
    const moment = (term: (it: (typeof bins)[number]) => number) =>
      sum(near, (it) => it.count * Math.max(0, 1 - Math.abs(it.x / reach) ** 3) ** 3 * term(it));
    const [s0, s1, s2] = [0, 1, 2].map((power) => moment((it) => it.x ** power));
    return (s2 * moment((it) => it.y) - s1 * moment((it) => it.x * it.y)) / (s0 * s2 - s1 * s1);
  };
  const places = evenly(bins, TREND.points).map((it) => it.x);
  return { mark: "line", colour: 1, x: places.map(x.back), y: places.map((at) => y.back(fitAt(at))) };
}

export interface ScatterOptions extends Pick<Panel, "title" | "note" | "x" | "y"> {
  /** Drawn over the points. */
  guides?: Layer[];
  trend?: boolean;
  /** For a panel of a third of the page or less. */
  small?: boolean;
  /** Of the points or cells. */
  style?: Pick<Layer, "name" | "colour">;
}

const CLOUD = { large: { points: 2000, cells: 56 }, small: { points: 500, cells: 32 } };

/** Too many points to tell apart are counted on a grid, which keeps every outlier in sight, and the panel says so. */
export function scatter(xs: Values, ys: Values, options: ScatterOptions): Panel | undefined {
  const { guides = [], small, trend: hasTrend, style, ...panel } = options;
  const [across, up, hidden] = pairsOf(xs, ys, panel.x.log ? 0 : -Infinity, panel.y.log ? 0 : -Infinity);
  const count = across.length;
  if (count === 0) return undefined;
  const [x, y] = [shown(across, panel.x), shown(up, panel.y)];
  const { points, cells } = CLOUD[small ? "small" : "large"];
  const isDense = count > points;
  const cloud: Layer = isDense
    ? density(x, y, cells)
    : { mark: "points", colour: 0, x: x.values.map(x.back), y: y.values.map(y.back) };
  const notes = present([
    panel.note,
    isDense && `${formatCount(count)} points, binned${small ? "" : "; stronger cells hold more"}`,
    hidden && `${formatCount(hidden)} at or below 0 not shown`,
  ]);
  const layers = present([{ ...cloud, ...style }, ...guides, hasTrend && trend(x, y)]);
  return { ...panel, note: notes.join("; ") || undefined, layers };
}

/** Tukey's boxes. Of the values beyond the whiskers, up to `OUTLIERS` are drawn for each, the extremes among them. */
const OUTLIERS = 40;

export function boxes(groups: readonly Values[]): { layers: Layer[]; note?: string } {
  const all = groups.map((group) => {
    const values = [...sorted(group.filter(isValue))];
    const [q1, median, q3] = [0.25, 0.5, 0.75].map((p) => quantile(values, p));
    const isNear = (value: number) => value >= q1 - 1.5 * (q3 - q1) && value <= q3 + 1.5 * (q3 - q1);
    const far = values.filter((value) => !isNear(value));
    return { lower: values.find(isNear), q1, median, q3, upper: values.findLast(isNear), far };
  });
  const each = (key: "lower" | "q1" | "median" | "q3" | "upper") => all.map((box) => rounded(box[key]));
  const far = all.map((box) => evenly(box.far, OUTLIERS));
  const [lower, q1, median, q3, upper] = (["lower", "q1", "median", "q3", "upper"] as const).map(each);
  return {
    layers: [
      { mark: "boxes", colour: 0, x: range(all.length), lower, q1, median, q3, upper },
      { mark: "points", colour: 0, x: far.flatMap((own, k) => own.map(() => k)), y: far.flat().map(rounded) },
    ],
    note: all.some((box) => box.far.length > OUTLIERS) ? "outliers thinned" : undefined,
  };
}

export function histogram(values: Values): LayerOf<"bars"> {
  const finite = values.filter(isValue);
  const bins = bin().thresholds(Math.min(25, Math.ceil(Math.sqrt(finite.length))))(finite);
  const [{ x0 = 0, x1 = 0 }] = bins;
  const width = x1 - x0 || Math.abs(x0) / 100 || 1;
  const at = bins.map((_, k) => rounded(x0 + (k + 0.5) * width));
  return { mark: "bars", colour: 0, x: at, y: bins.map(({ length }) => length), width };
}

const QUANTILES = { tail: 50, middle: 700 };

/** A Q-Q plot against the standard normal. The tails matter most, so only the middle is thinned. */
export function normalQuantiles(values: Values, label: string): Panel | undefined {
  const ascending = sorted(values.filter(isValue));
  const { tail, middle } = QUANTILES;
  const all = range(ascending.length);
  const isThinned = all.length > 2 * tail + middle;
  const ranks = isThinned
    ? [...all.slice(0, tail), ...evenly(all.slice(tail, -tail), middle), ...all.slice(-tail)]
    : all;
  return scatter(
    ranks.map((rank) => normalQuantile((rank + 0.5) / all.length)),
    ranks.map((rank) => ascending[rank]),
    {
      x: { label: "Standard normal quantile" },
      y: { label },
      guides: [IDENTITY],
      note: isThinned
        ? `${ranks.length} of ${formatCount(all.length)} quantiles; the outer ${tail} in full`
        : undefined,
    },
  );
}

export interface Estimate {
  label: string;
  value: Value;
  lower?: Value;
  upper?: Value;
}

export function intervals(along: "x" | "y", estimates: readonly Omit<Estimate, "label">[], shift = 0): Layer {
  const [value, lower, upper] = (["value", "lower", "upper"] as const).map((key) =>
    estimates.map((it) => rounded(it[key])),
  );
  return { mark: "intervals", colour: 0, along, at: estimates.map((_, k) => k + shift), value, lower, upper };
}

/** Sets several series of intervals side by side within each category. */
export const dodge = (series: number, count: number): number =>
  (series - (count - 1) / 2) * Math.min(0.12, 0.6 / count);

/** A forest plot: one estimate to a row, with its numbers in the margin. */
export function forest(estimates: readonly Estimate[], x: Axis, under: Layer[], decimals?: number): Panel {
  const text = (value: Value) => formatNumber(value, decimals);
  return {
    x,
    y: { label: "", categories: estimates.map(({ label }) => label) },
    layers: [...under, intervals("x", estimates)],
    margin: estimates.map(({ value, lower, upper }) =>
      isValue(lower) ? `${text(value)} (${text(lower)}, ${text(upper)})` : text(value),
    ),
  };
}

/** Gives the panels one range on this axis, so that they compare at a glance. */
export function sharing(direction: "x" | "y", panels: readonly Panel[]): Panel[] {
  const include = panels.flatMap((panel) => extentOf(panel[direction], panel.layers, direction));
  const span = present([include.length > 0 && (extent(include) as number[])]).flat();
  return panels.map((panel) => ({ ...panel, [direction]: { ...panel[direction], include: span } }));
}

/** Pearson's correlation, over the pairs that have both values. */
export function correlation(xs: Values, ys: Values): number {
  const [across, up] = pairsOf(xs, ys);
  const [x, y] = [across, up].map((values) => {
    const centre = mean(values);
    return new Float64Array(values).map((value) => value - centre);
  });
  return dot(x, y) / Math.sqrt(dot(x, x) * dot(y, y));
}

/** The lower triangle, without its diagonal of ones. */
export function correlationTiles(names: readonly string[], at: (row: number, column: number) => number): Panel {
  const cells = range(1, names.length).flatMap((row) => range(row).map((column) => ({ row, column })));
  return {
    x: { label: "", categories: names.slice(0, -1) },
    y: { label: "", categories: names.slice(1) },
    layers: [
      {
        mark: "tiles",
        x: cells.map(({ column }) => column),
        y: cells.map(({ row }) => row - 1),
        value: cells.map(({ row, column }) => rounded(at(row, column))),
      },
    ],
  };
}

/** A gap this many times as wide as the steps after it, or as all before it, lies between visits. */
const GAP = { steps: 4, before: 10 };

/** Ascending items, in runs that no gap in the design divides. Steps that only grow, as after one dose, are no gaps. */
export function runsOf<Own extends { x: number }>(items: readonly Own[]): Own[][] {
  const steps = items.slice(1).map(({ x }, k) => x - items[k].x);
  const usual = median(steps) ?? 0;
  const runs = items.slice(0, 1).map((item) => [item]);
  for (const [k, step] of steps.entries()) {
    const run = runs[runs.length - 1];
    const resumes = step > GAP.steps * Math.max(usual, steps[k + 1] ?? Infinity);
    if (resumes || (run.length > 2 && step > GAP.before * (items[k].x - run[0].x))) runs.push([items[k + 1]]);
    else run.push(items[k + 1]);
  }
  return runs;
}
