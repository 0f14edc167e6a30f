// From a panel's values to positions and ticks.
import { scaleLinear, scaleLog } from "d3-scale";
import type { Axis, Layer } from "../../schemas/plot.ts";
import { decimalsOf, formatNumber, formatShort } from "./format.ts";

export type Direction = "x" | "y";
type Values = readonly (number | null)[];

export interface Scale {
  at(value: number): number;
  /** Whether the value has a position: it is finite, and positive on a logarithmic axis. */
  holds(value: number | null | undefined): value is number;
  domain: [number, number];
  ticks: { value: number; label: string }[];
}

const around = (values: Values, width: number): Values[] =>
  [-0.5, 0.5].map((side) => values.map((value) => (value === null ? null : value + side * width)));

/** The values that a layer needs on one axis. */
function spanOf(layer: Layer, direction: Direction): Values[] {
  switch (layer.mark) {
    case "band":
    case "boxes":
      return direction === "x" ? [layer.x] : [layer.lower, layer.upper];
    case "intervals":
      return direction === layer.along ? [layer.value, layer.lower, layer.upper] : [layer.at];
    case "bars":
      return direction === "y" ? [layer.y, [0]] : around(layer.x, layer.width);
    case "rule":
      return direction === layer.axis ? [layer.at] : [];
    case "strip":
      return direction === "x" ? [[layer.from, layer.to]] : [];
    default:
      return [layer[direction]];
  }
}

/** Below this, the arithmetic of a scale underflows. */
const TINY = 1e-200;

const holdsOn =
  ({ log }: Axis) =>
  (value: number | null | undefined): value is number =>
    typeof value === "number" && Number.isFinite(value) && (!log || value > TINY);

/** The lowest and the highest value of these layers; nothing if they have none. */
export function extentOf(axis: Axis, layers: readonly Layer[], direction: Direction): number[] {
  const holds = holdsOn(axis);
  let [lowest, highest] = [Infinity, -Infinity];
  for (const values of [axis.include ?? [], ...layers.flatMap((layer) => spanOf(layer, direction))]) {
    for (const value of values) {
      if (!holds(value)) continue;
      lowest = Math.min(lowest, value);
      highest = Math.max(highest, value);
    }
  }
  return lowest <= highest ? [lowest, highest] : [];
}

const PADDING = 0.045;

function domainOf(axis: Axis, layers: readonly Layer[], direction: Direction): [number, number] {
  const [forth, back] = axis.log ? [Math.log, Math.exp] : [Number, Number];
  const [lowest = 0, highest = 1] = extentOf(axis, layers, direction).map((value) => forth(value));
  const isFlat = highest - lowest <= Math.max(TINY, 1e-12 * Math.abs(lowest));
  const padding = !isFlat
    ? PADDING * (highest - lowest)
    : !axis.log && Math.abs(lowest) > TINY
      ? Math.abs(lowest) / 10
      : 1;
  const isBase = direction === "y" && layers.some(({ mark }) => mark === "bars");
  const [least = -Infinity, most = Infinity] = axis.limits ?? [];
  return [Math.max(least, back(isBase ? 0 : lowest - padding)), Math.min(most, back(highest + padding))];
}

/** The finest of the usual sets of multiples that leaves room for its labels. */
function logTicks([lowest, highest]: [number, number], count: number): number[] {
  if (highest / lowest < 3) return scaleLinear([lowest, highest], [0, 1]).ticks(count);
  const first = Math.floor(Math.log10(lowest));
  const decades = Array.from({ length: Math.ceil(Math.log10(highest)) - first + 1 }, (_, k) => first + k);
  const sets = [[1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map((multiples) =>
    decades
      .flatMap((decade) => multiples.map((multiple) => Number(`${multiple}e${decade}`)))
      .filter((value) => value >= lowest && value <= highest),
  );
  const ticks = sets.find(({ length }) => length <= count + 2) ?? sets[3];
  return ticks.filter((_, k) => k % Math.ceil(ticks.length / (count + 2)) === 0);
}

/** `range` runs from the left, or from the bottom; `count` is about how many ticks fit. */
export function scaleOf(
  axis: Axis,
  layers: readonly Layer[],
  direction: Direction,
  range: [number, number],
  count: number,
): Scale {
  const holds = holdsOn(axis);
  if (axis.categories) {
    const domain: [number, number] = [-0.5, axis.categories.length - 0.5];
    const at = scaleLinear(domain, direction === "y" ? range.toReversed() : range);
    return { at, holds, domain, ticks: axis.categories.map((label, value) => ({ value, label })) };
  }
  const domain = domainOf(axis, layers, direction);
  const at = (axis.log ? scaleLog : scaleLinear)(domain, range);
  const values = axis.ticks ?? (axis.log ? logTicks(domain, count) : at.ticks(count));
  const shown = values.filter((value) => value >= domain[0] && value <= domain[1]);
  const decimals = axis.log || axis.ticks ? undefined : decimalsOf(shown);
  const labelOf = (value: number) =>
    axis.tickLabels?.[values.indexOf(value)] ??
    (decimals === undefined ? formatShort(value) : formatNumber(value, decimals));
  return { at, holds, domain, ticks: shown.map((value) => ({ value, label: labelOf(value) })) };
}
