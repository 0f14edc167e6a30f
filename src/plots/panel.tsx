// One panel: its margins, axes and layers.
import type { JSX } from "preact";
import type { Axis, Panel } from "../../schemas/plot.ts";
import { printable } from "./format.ts";
import { LayerMarks, Path, type Scales, tenths } from "./marks.tsx";
import { type Scale, scaleOf } from "./scales.ts";

export const FONT_SIZE = 11;
const LINE = 14;
const ROW = 19;
const TICK = 4;

/** A pure component cannot measure text, so this is an estimate for Helvetica. */
export function textWidth(text: string): number {
  const count = (pattern: RegExp) => text.match(pattern)?.length ?? 0;
  return FONT_SIZE * (0.56 * text.length - 0.27 * count(/[ .,:;()fijlrtI]/g) + 0.14 * count(/[A-HK-Z%mw]/g));
}

const widest = (texts: readonly string[]) => texts.reduce((most, text) => Math.max(most, textWidth(text)), 0);

/** Cut to `room`, with the whole text as a tooltip. */
function Label({ text, room, ...rest }: { text: string; room: number } & JSX.IntrinsicElements["text"]) {
  const share = room / textWidth(text);
  if (share >= 1) return <text {...rest}>{printable(text)}</text>;
  return (
    <text {...rest}>
      <title>{printable(text)}</title>
      {printable(`${text.slice(0, Math.max(1, Math.floor(share * text.length) - 2))}…`)}
    </text>
  );
}

interface Frame extends Scales {
  width: number;
  height: number;
  left: number;
  right: number;
  top: number;
  bottom: number;
  /** The room for a slanted label of x; 0 if they stand upright. */
  slant: number;
}

/** What the panels of a figure have in common, so that their frames line up. */
export function roomOf(panels: readonly Panel[]) {
  return {
    headings: Number(panels.some(({ title }) => title)) + Number(panels.some(({ note }) => note)),
    categories: widest(panels.flatMap(({ y }) => y.categories ?? [])),
    margin: widest(panels.flatMap(({ margin = [] }) => margin)),
  };
}
export type Room = ReturnType<typeof roomOf>;

export function frameOf(panel: Panel, width: number, { headings, categories, margin }: Room): Frame {
  const rows = panel.y.categories?.length;
  const top = 8 + LINE * headings;
  const bottom = top + (rows === undefined ? Math.round(Math.min(230, 0.64 * width)) : ROW * Math.max(rows, 2));
  const y = scaleOf(panel.y, panel.layers, "y", [bottom, top], 5);
  const labels = Math.min(0.42 * width, Math.max(20, categories, widest(y.ticks.map(({ label }) => label))));
  const left = Math.ceil(labels + 10 + (panel.y.label ? LINE + 2 : 0));
  const right = Math.floor(width - 12 - (panel.margin ? margin : 0));
  const x = scaleOf(panel.x, panel.layers, "x", [left, right], Math.max(4, Math.round((right - left) / 65)));
  const longest = widest(panel.x.categories ?? []);
  const slant = longest + 4 > (right - left) / x.ticks.length && longest ? Math.min(longest, 90) : 0;
  const height = Math.ceil(bottom + 24 + 0.7 * slant + (panel.x.label ? LINE + 2 : 0));
  return { x, y, width, height, left, right, top, bottom, slant };
}

/** Leaves out each tick whose label would touch the one before, or every other of evenly spaced ones. */
function spaced({ ticks, at }: Scale, { ticks: given, log }: Axis, size: (label: string) => number): Scale["ticks"] {
  const apart = (all: Scale["ticks"]) => {
    let last = { place: Infinity, size: 0 };
    return all.filter(({ value, label }) => {
      const own = { place: at(value), size: size(label) };
      if (Math.abs(own.place - last.place) < (own.size + last.size) / 2) return false;
      last = own;
      return true;
    });
  };
  const kept = apart(ticks);
  return given || log || kept.length === ticks.length ? kept : apart(ticks.filter((_, k) => k % 2 === 0));
}

function Axes({ panel, frame }: { panel: Panel; frame: Frame }) {
  const { x, y, left, right, top, bottom, slant } = frame;
  const across = spaced(x, panel.x, (label) => (slant ? FONT_SIZE : textWidth(label) + 5));
  const up = spaced(y, panel.y, () => FONT_SIZE);
  const each = ({ at }: Scale, ticks: Scale["ticks"], part: (place: number) => string) =>
    ticks.map(({ value }) => part(tenths(at(value)))).join("");
  const hasGrid = !panel.layers.some(({ mark }) => mark === "tiles");
  const room = left - 9 - (panel.y.label ? LINE + 2 : 0);
  return (
    <g>
      <g fill="none" stroke="currentColor">
        {hasGrid && <Path d={each(y, up, (at) => `M${left},${at}H${right}`)} stroke-opacity={0.09} />}
        <Path
          d={`M${left},${top}V${bottom}H${right}${each(x, across, (at) => `M${at},${bottom}v${TICK}`)}${each(y, up, (at) => `M${left},${at}h${-TICK}`)}`}
          stroke-opacity={0.75}
          stroke-width={0.8}
        />
      </g>
      <g text-anchor={slant ? "end" : "middle"}>
        {across.map(({ value, label }) => (
          <Label
            key={value}
            text={label}
            room={slant || Infinity}
            transform={`translate(${tenths(x.at(value) + (slant ? 3 : 0))},${bottom + (slant ? 13 : 16)})${slant ? " rotate(-45)" : ""}`}
          />
        ))}
      </g>
      <g text-anchor="end">
        {up.map(({ value, label }) => (
          <Label key={value} text={label} room={room} x={left - 7} y={tenths(y.at(value) + 3.8)} />
        ))}
        {panel.margin?.map((text, row) => (
          <text key={row} x={frame.width - 2} y={tenths(y.at(row) + 3.8)}>
            {printable(text)}
          </text>
        ))}
      </g>
      <g text-anchor="middle">
        <Label
          text={panel.x.label}
          room={2 * Math.min((left + right) / 2, frame.width - (left + right) / 2)}
          x={(left + right) / 2}
          y={frame.height - 9}
        />
        <Label
          text={panel.y.label}
          room={bottom - top + 40}
          transform={`translate(11,${(top + bottom) / 2}) rotate(-90)`}
        />
      </g>
    </g>
  );
}

export function PanelMarks({ panel, frame }: { panel: Panel; frame: Frame }): JSX.Element {
  const { left, top, width } = frame;
  const { title, note } = panel;
  const start = Math.min(left, Math.max(2, width - widest([title ?? "", note ?? ""]) * 1.06 - 2));
  return (
    <g fill="currentColor">
      {title && <Label text={title} room={(width - start) / 1.06} x={start} y={LINE} font-weight={600} />}
      {note && (
        <Label text={note} room={(width - start) * 1.1} x={start} y={top - 7} font-size={10} fill-opacity={0.7} />
      )}
      <Axes panel={panel} frame={frame} />
      {panel.layers.map((layer, k) => (
        <LayerMarks key={k} layer={layer} scales={frame} />
      ))}
    </g>
  );
}
