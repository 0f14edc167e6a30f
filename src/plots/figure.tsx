// A figure's panels and legend: as SVG elements that wrap with the page, or as one SVG file.
import { range } from "d3-array";
import type { JSX } from "preact";
import type { Figure, Layer, Panel } from "../../schemas/plot.ts";
import { printable } from "./format.ts";
import { colourOf, DASHES, SHADE, symbolOf } from "./marks.tsx";
import { FONT_SIZE, frameOf, PanelMarks, type Room, roomOf, textWidth } from "./panel.tsx";

const WIDTH = 720;
const NARROW = 360;
const KEY = 24;
const FONT = { "font-family": "Helvetica, Arial, sans-serif", "font-size": FONT_SIZE };

/** The first layer of each name. */
function legendOf({ panels }: Figure): (Layer & { name: string })[] {
  const named = new Map<string, Layer & { name: string }>();
  for (const layer of panels.flatMap(({ layers }) => layers)) {
    if (layer.name && !named.has(layer.name)) named.set(layer.name, { ...layer, name: printable(layer.name) });
  }
  return [...named.values()];
}

function Key({ layer }: { layer: Layer }) {
  const colour = colourOf(layer);
  const isLine = ["line", "rule", "intervals"].includes(layer.mark);
  const hasSymbol = ["points", "intervals"].includes(layer.mark) || (layer.mark === "line" && layer.markers);
  const dashes = "dashed" in layer && layer.dashed ? DASHES : undefined;
  return (
    <g fill={colour}>
      {isLine && <path d="M1,6h18" stroke={colour} stroke-width={1.5} stroke-dasharray={dashes} />}
      {hasSymbol && <path d={`M10,6${symbolOf(layer, 3)}`} fill-opacity={isLine ? 1 : 0.6} />}
      {!isLine && !hasSymbol && <path d="M1,1h18v10h-18z" fill-opacity={layer.mark === "bars" ? 0.5 : SHADE} />}
    </g>
  );
}

interface PanelProps {
  title: string;
  panel: Panel;
  room: Room;
  width: number;
  size?: string;
}

function PanelSvg({ title, panel, room, width, size }: PanelProps) {
  const frame = frameOf(panel, width, room);
  const subject = [panel.y.label, panel.x.label].filter(Boolean).join(" against ");
  return (
    <svg
      class={size}
      viewBox={`0 0 ${width} ${frame.height}`}
      role="img"
      aria-label={printable([title, panel.title, subject].filter(Boolean).join(": "))}
      {...FONT}
    >
      <PanelMarks panel={panel} frame={frame} />
    </svg>
  );
}

/** A panel of the page's width is drawn a second time for narrow screens, where scaling would shrink its text. */
export function Plot({ figure }: { figure: Figure }): JSX.Element {
  const { columns, panels } = figure;
  const room = roomOf(panels);
  const legend = legendOf(figure);
  return (
    <div class="cv-plot">
      {legend.length > 0 && (
        <ul class="cv-legend">
          {legend.map((layer) => (
            <li key={layer.name}>
              <svg viewBox="0 0 20 12" aria-hidden="true">
                <Key layer={layer} />
              </svg>
              {layer.name}
            </li>
          ))}
        </ul>
      )}
      <div class={`cv-panels cv-columns-${columns}`}>
        {panels.map((panel, k) => (
          <div key={k}>
            <PanelSvg
              title={figure.title}
              room={room}
              panel={panel}
              width={WIDTH / columns}
              size={columns > 1 ? undefined : "cv-wide"}
            />
            {columns === 1 && (
              <PanelSvg
                title={figure.title}
                room={room}
                panel={{ ...panel, margin: undefined }}
                width={NARROW}
                size="cv-narrow"
              />
            )}
          </div>
        ))}
      </div>
    </div>
  );
}

/** Black on white, for a manuscript. */
export function PlotFile({ figure }: { figure: Figure }): JSX.Element {
  const { columns, panels } = figure;
  const room = roomOf(panels);
  const width = (WIDTH / columns) * Math.min(columns, panels.length);
  let [x, y] = [8, 6];
  const legend = legendOf(figure).map((layer) => {
    const length = KEY + textWidth(layer.name) + 16;
    if (x > 8 && x + length > width) [x, y] = [8, y + 16];
    x += length;
    return (
      <g key={layer.name} transform={`translate(${Math.round(x - length)},${y})`}>
        <Key layer={layer} />
        <text x={KEY} y={10}>
          {layer.name}
        </text>
      </g>
    );
  });
  if (legend.length) y += 18;
  const rows = range(0, panels.length, columns).map((first) => {
    const row = panels.slice(first, first + columns);
    const frames = row.map((panel) => frameOf(panel, WIDTH / columns, room));
    const top = y;
    y += Math.max(...frames.map(({ height }) => height));
    return row.map((panel, k) => (
      <g key={first + k} transform={`translate(${(k * WIDTH) / columns},${top})`}>
        <PanelMarks panel={panel} frame={frames[k]} />
      </g>
    ));
  });
  return (
    <svg xmlns="http://www.w3.org/2000/svg" width={width} height={y} viewBox={`0 0 ${width} ${y}`} {...FONT}>
      <title>{printable(figure.title)}</title>
      <desc>{printable(figure.caption ?? "")}</desc>
      <rect width={width} height={y} fill="#fff" />
      {legend}
      {rows}
    </svg>
  );
}
