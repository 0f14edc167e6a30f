// A figure as plain data: panels of layers, each with the series that it draws, in the units of its axes.
import * as z from "zod";

const Values = z.array(z.number().nullable()).describe("Null is no value.");

const Axis = z.object({
  label: z.string(),
  log: z.boolean().optional(),
  categories: z.array(z.string()).optional().describe("Their positions are 0, 1, ...; on the y axis from the top."),
  include: z.array(z.number()).optional().describe("Values that the axis spans, besides those of the layers."),
  ticks: z.array(z.number()).optional(),
  tickLabels: z.array(z.string()).optional().describe("One for each of `ticks`. Default: their values."),
  limits: z
    .array(z.number())
    .optional()
    .describe("The least and the most that the axis may reach, such as 0 and 100%."),
});
export type Axis = z.infer<typeof Axis>;

const Style = {
  name: z.string().optional().describe("Layers with a name are listed in the legend."),
  meaning: z.string().optional().describe("What a layer shows, where the legend tells it only by colour or dashes."),
  colour: z.int().optional().describe("Position in the palette. Default: the text's colour."),
};
const XY = { x: Values, y: Values };
const Edges = z.array(z.number()).describe("Those of the first cell.");
const Along = z.enum(["x", "y"]).describe("The axis that holds the values. `at` is on the other.");
const mark = <Name extends string, Shape extends z.ZodRawShape>(name: Name, shape: Shape) =>
  z.object({ mark: z.literal(name), ...Style, ...shape });

const Layer = z.discriminatedUnion("mark", [
  mark("points", { ...XY, solid: z.boolean().optional() }),
  mark("line", {
    ...XY,
    dashed: z.boolean().optional(),
    markers: z.boolean().optional(),
    faint: z.boolean().optional().describe("For many subjects' lines."),
  }),
  mark("band", { x: Values, lower: Values, upper: Values }).describe(
    "Without `lower`, it reaches the foot of the axis.",
  ),
  mark("intervals", { along: Along, at: Values, value: Values, lower: Values, upper: Values }),
  mark("bars", { ...XY, width: z.number() }),
  mark("boxes", { x: Values, lower: Values, q1: Values, median: Values, q3: Values, upper: Values }),
  mark("density", { ...XY, count: Values, cell: z.object({ x: Edges, y: Edges }) }).describe(
    "Counts at the centres of a grid.",
  ),
  mark("tiles", { ...XY, value: Values }).describe("Values from −1 to 1, on two axes of categories."),
  mark("rule", { axis: z.enum(["x", "y", "identity"]), at: z.array(z.number()), dashed: z.boolean().optional() }),
  mark("strip", { from: z.number(), to: z.number() }).describe("A range of x."),
]);
export type Layer = z.infer<typeof Layer>;
export type LayerOf<Mark extends Layer["mark"]> = Extract<Layer, { mark: Mark }>;

const Panel = z.object({
  title: z.string().optional(),
  note: z.string().optional().describe("Such as how the records were binned."),
  x: Axis,
  y: Axis,
  layers: z.array(Layer),
  margin: z.array(z.string()).optional().describe("A text to the right of each category of y, where there is room."),
});
export type Panel = z.infer<typeof Panel>;

export const Figure = z
  .object({
    type: z.literal("figure"),
    id: z.string().describe("Unique in the report, and the name of its file in the archive."),
    title: z.string(),
    caption: z.string().optional(),
    columns: z.int().min(1).max(4).describe("Panels side by side, where there is room."),
    panels: z.array(Panel),
  })
  .meta({ id: "Figure" });
export type Figure = z.infer<typeof Figure>;
