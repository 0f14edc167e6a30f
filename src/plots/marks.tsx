// One layer as SVG. Styles are attributes and ink is `currentColor`, so a plot needs no style sheet and also suits
// a dark page. Each layer is one path or a few, however many values it has.
import { range } from "d3-array";
import { area, line } from "d3-shape";
import type { JSX } from "preact";
import type { Layer, LayerOf } from "../../schemas/plot.ts";
import { formatNumber } from "./format.ts";
import type { Scale } from "./scales.ts";

/** Okabe and Ito's colours for colour-blind readers, with a blue light enough for a dark page. */
const PALETTE = ["#2380c4", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c8c8c"];

/** Outlines around the current point: circle, triangle, square, diamond. They tell series apart without colour. */
const SYMBOLS = [
  (r: number) => `m${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`,
  (r: number) => `m0,${-r - 1}l${r + 0.5},${2 * r + 0.5}h${-2 * r - 1}z`,
  (r: number) => `m${0.5 - r},${0.5 - r}h${2 * r - 1}v${2 * r - 1}h${1 - 2 * r}z`,
  (r: number) => `m0,${-r - 1}l${r + 1},${r + 1}l${-r - 1},${r + 1}l${-r - 1},${-r - 1}z`,
];

export const GREY = PALETTE.length - 1;
export const DASHES = "4 3";
export const SHADE = 0.22;

export const colourOf = ({ colour }: { colour?: number }): string =>
  colour === undefined ? "currentColor" : PALETTE[colour % PALETTE.length];

export const symbolOf = ({ colour = 0 }: { colour?: number }, radius: number): string =>
  SYMBOLS[(colour % GREY) % SYMBOLS.length](radius);

export const tenths = (pixels: number): number => Math.round(pixels * 10) / 10;

/** An empty attribute is written without its quotes, which an SVG file may not have. */
export const Path = (props: JSX.IntrinsicElements["path"]): JSX.Element | null =>
  props.d ? <path {...props} /> : null;

export interface Scales {
  x: Scale;
  y: Scale;
}
type Value = number | null;
type Draw<Mark extends Layer["mark"]> = (layer: LayerOf<Mark>, scales: Scales) => JSX.Element;

/** Joins the path of each index; `null` leaves one out. */
const pathOf = (values: readonly Value[], part: (k: number) => string | null) => values.map((_, k) => part(k)).join("");

/** Drawing commands in the units of the axes. They draw nothing for a value that cannot be placed. */
function penOf({ x, y }: Scales, isTurned = false) {
  const place = (first: Value, second: Value) => {
    const [a, b] = isTurned ? [second, first] : [first, second];
    return x.holds(a) && y.holds(b) ? `${tenths(x.at(a))},${tenths(y.at(b))}` : null;
  };
  const through = (...points: [Value, Value][]) => {
    const places = points.map(([a, b]) => place(a, b));
    return places.includes(null) ? "" : `M${places.join("L")}`;
  };
  const box = (a: number, b: number, low: Value, high: Value) => {
    const outline = through([a, low], [b, low], [b, high], [a, high]);
    return outline && `${outline}z`;
  };
  const symbols = (a: readonly Value[], b: readonly Value[], symbol: string) =>
    pathOf(a, (k) => {
      const at = place(a[k], b[k]);
      return at && `M${at}${symbol}`;
    });
  return { through, box, symbols };
}

/** Many points are drawn as the round ends of zero-length strokes, which takes a third of the bytes. */
const points: Draw<"points"> = (layer, scales) => {
  const path = (symbol: string) => penOf(scales).symbols(layer.x, layer.y, symbol);
  const colour = colourOf(layer);
  if (layer.solid) return <Path d={path(symbolOf(layer, 3))} fill={colour} fill-opacity={0.85} />;
  if (layer.x.length > 150)
    return <Path d={path("h.1")} stroke={colour} stroke-opacity={0.55} stroke-width={3.2} stroke-linecap="round" />;
  return <Path d={path(symbolOf(layer, 2.25))} fill={colour} fill-opacity={0.25} stroke={colour} stroke-width={0.75} />;
};

const curve: Draw<"line"> = (layer, { x, y }) => {
  const path = line<number>(
    (k) => x.at(layer.x[k] ?? 0),
    (k) => y.at(layer.y[k] ?? 0),
  )
    .defined((k) => x.holds(layer.x[k]) && y.holds(layer.y[k]))
    .digits(1);
  return (
    <g stroke={colourOf(layer)} stroke-linejoin="round">
      <Path
        d={path(range(layer.x.length)) ?? ""}
        fill="none"
        stroke-width={layer.faint ? 0.7 : 1.5}
        stroke-opacity={layer.faint ? 0.45 : undefined}
        stroke-dasharray={layer.dashed ? DASHES : undefined}
      />
      {layer.markers && (
        <Path
          d={penOf({ x, y }).symbols(layer.x, layer.y, symbolOf(layer, 2.5))}
          fill={colourOf(layer)}
          stroke="none"
        />
      )}
    </g>
  );
};

const band: Draw<"band"> = (layer, { x, y }) => {
  const edge = (values: Value[]) => (k: number) => y.at(Math.max(values[k] ?? -Infinity, y.domain[0]));
  const path = area<number>((k) => x.at(layer.x[k] ?? 0), edge(layer.lower), edge(layer.upper))
    .defined((k) => x.holds(layer.x[k]) && y.holds(layer.upper[k]))
    .digits(1);
  return <Path d={path(range(layer.x.length)) ?? ""} fill={colourOf(layer)} fill-opacity={SHADE} />;
};

const intervals: Draw<"intervals"> = (layer, scales) => {
  const { at, value, lower, upper } = layer;
  const pen = penOf(scales, layer.along === "x");
  return (
    <g fill={colourOf(layer)}>
      <Path
        d={pathOf(at, (k) => pen.through([at[k], lower[k]], [at[k], upper[k]]))}
        stroke={colourOf(layer)}
        stroke-width={1.25}
      />
      <Path d={pen.symbols(at, value, symbolOf(layer, 3))} />
    </g>
  );
};

const bars: Draw<"bars"> = (layer, scales) => {
  const { x, y, width } = layer;
  const { box } = penOf(scales);
  const path = pathOf(x, (k) => (x[k] === null ? null : box(x[k] - width / 2, x[k] + width / 2, 0, y[k])));
  return <Path d={path} fill={colourOf(layer)} fill-opacity={0.45} stroke={colourOf(layer)} stroke-width={0.6} />;
};

const boxes: Draw<"boxes"> = (layer, scales) => {
  const { x, lower, q1, median, q3, upper } = layer;
  const { box, through } = penOf(scales);
  const half = Math.min(0.3, 0.11 * x.length);
  const each = (part: (at: number, k: number) => string) => pathOf(x, (k) => (x[k] === null ? null : part(x[k], k)));
  return (
    <g stroke={colourOf(layer)} fill={colourOf(layer)} fill-opacity={SHADE}>
      <Path d={each((at, k) => box(at - half, at + half, q1[k], q3[k]))} />
      <Path d={each((at, k) => through([at, lower[k]], [at, q1[k]]) + through([at, q3[k]], [at, upper[k]]))} />
      <Path d={each((at, k) => through([at - half, median[k]], [at + half, median[k]]))} stroke-width={2} />
    </g>
  );
};

const SHADES = 6;

/** Darker by the logarithm of the count, so that a lone outlier stays visible beside thousands. */
const density: Draw<"density"> = (layer, { x, y }) => {
  const most = layer.count.reduce<number>((highest, count) => Math.max(highest, count ?? 0), 2);
  const shadeOf = (k: number) => Math.round(((SHADES - 1) * Math.log(layer.count[k] ?? 1)) / Math.log(most));
  const width = tenths(x.at(layer.cell.x[1]) - x.at(layer.cell.x[0]));
  const height = tenths(y.at(layer.cell.y[0]) - y.at(layer.cell.y[1]));
  const cell = `m${-width / 2},${-height / 2}h${width}v${height}h${-width}z`;
  const { symbols } = penOf({ x, y });
  const only = (shade: number) => layer.x.map((value, k) => (shadeOf(k) === shade ? value : null));
  return (
    <g fill={colourOf(layer)}>
      {range(SHADES).map((shade) => (
        <Path key={shade} d={symbols(only(shade), layer.y, cell)} fill-opacity={(25 + 15 * shade) / 100} />
      ))}
    </g>
  );
};

const tiles: Draw<"tiles"> = (layer, scales) => {
  const { x, y } = scales;
  const { box } = penOf(scales);
  const hasRoom = x.at(1) - x.at(0) > 25;
  const tile = (value: Value, k: number) => {
    const [a, b] = [layer.x[k] ?? 0, layer.y[k] ?? 0];
    return (
      <g key={k}>
        <Path
          d={box(a - 0.48, a + 0.48, b - 0.46, b + 0.46)}
          fill={colourOf({ colour: (value ?? 0) < 0 ? 1 : 0 })}
          fill-opacity={(0.04 + 0.66 * Math.abs(value ?? 0)).toFixed(2)}
        />
        {hasRoom && (
          <text x={tenths(x.at(a))} y={tenths(y.at(b) + 3.5)}>
            {formatNumber(value, 2)}
          </text>
        )}
      </g>
    );
  };
  return (
    <g text-anchor="middle" font-size={10}>
      {layer.value.map(tile)}
    </g>
  );
};

const rule: Draw<"rule"> = (layer, scales) => {
  const { x, y } = scales;
  const { through } = penOf(scales, layer.axis === "y");
  const [from, to] = (layer.axis === "y" ? x : y).domain;
  const [low, high] = [Math.max(x.domain[0], y.domain[0]), Math.min(x.domain[1], y.domain[1])];
  return (
    <Path
      d={
        layer.axis === "identity"
          ? through([low, low], [high, high])
          : layer.at.map((at) => through([at, from], [at, to])).join("")
      }
      stroke={colourOf(layer)}
      stroke-opacity={layer.colour === undefined ? 0.6 : 1}
      stroke-dasharray={layer.dashed ? DASHES : undefined}
    />
  );
};

const strip: Draw<"strip"> = (layer, scales) => (
  <Path
    d={penOf(scales).box(layer.from, layer.to, ...scales.y.domain)}
    fill={colourOf(layer)}
    fill-opacity={SHADE / 2}
  />
);

const MARKS = { points, line: curve, band, intervals, bars, boxes, density, tiles, rule, strip };

export const LayerMarks = ({ layer, scales }: { layer: Layer; scales: Scales }): JSX.Element =>
  (MARKS[layer.mark] as Draw<Layer["mark"]>)(layer, scales);
