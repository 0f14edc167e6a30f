// What is shown of a job of any kind, as plain data. The HTML report, the archive and the dashboard all render this.
import * as z from "zod";
import { Inputs } from "./fit.ts";
import { JobStatus } from "./job.ts";
import { Figure } from "./plot.ts";
import { UnitsText } from "./run.ts";

const Cell = z.union([z.string(), z.number(), z.null()]);
export type Cell = z.infer<typeof Cell>;

const Column = z.object({
  label: z.string(),
  decimals: z.int().optional().describe("For display. Default: whole numbers in full, others to three digits."),
});
export type Column = z.infer<typeof Column>;

export const Table = z
  .object({
    type: z.literal("table"),
    id: z.string().describe("Unique in the report, and the name of its file in the archive."),
    title: z.string(),
    caption: z.string().optional(),
    columns: z.array(Column),
    rows: z.array(z.array(Cell)),
    main: z.boolean().optional().describe("One of the few tables that give the answer, as a terminal would print."),
    marked: z.array(z.int()).optional().describe("Rows to stress, such as a step's winner."),
  })
  .meta({ id: "Table" });
export type Table = z.infer<typeof Table>;

const Facts = z.array(z.object({ label: z.string(), value: z.string() }));
export type Facts = z.infer<typeof Facts>;

const Block = z.discriminatedUnion("type", [
  z.object({ type: z.literal("note"), text: z.string() }),
  z.object({ type: z.literal("facts"), facts: Facts }),
  z.object({ type: z.literal("code"), title: z.string(), text: z.string() }),
  Table,
  Figure,
]);
export type Block = z.infer<typeof Block>;

export const Section = z.object({ id: z.string(), title: z.string(), blocks: z.array(Block) });
export type Section = z.infer<typeof Section>;

export const Report = z
  .object({
    title: z.string(),
    job: JobStatus.describe("Unless its state is done, the sections hold what is known so far."),
    inputs: Facts.optional().describe("The run's name, its model and its data."),
    headline: Facts.describe("The few figures that sum the result up."),
    warnings: z.array(z.string()),
    sections: z.array(Section),
  })
  .meta({ id: "Report" });
export type Report = z.infer<typeof Report>;

export const MAX_COMBINED = 20;
export const CombinedReport = Report.omit({ job: true })
  .extend({ jobs: z.array(JobStatus) })
  .meta({ id: "CombinedReport" });
export type CombinedReport = z.infer<typeof CombinedReport>;

export const DataReportRequest = z
  .strictObject({ ...Inputs, model: Inputs.model.describe("Left out, the data are read as under a JSON model.") })
  .meta({ id: "DataReportRequest" });
export const DataReport = Report.omit({ title: true, job: true, inputs: true }).meta({ id: "DataReport" });
export type DataReport = z.infer<typeof DataReport>;

export const Units = UnitsText.default("")
  .transform(
    (text): Record<string, string | undefined> =>
      Object.fromEntries([...text.matchAll(/([^,:]+):([^,]+)/g)].map(([, name, unit]) => [name.toUpperCase(), unit])),
  )
  .describe("Of columns and parameters, such as TIME:h,DV:mg/L,CL:L/h. Default: those of headers such as `WT (kg)`.");
export type Units = z.infer<typeof Units>;
