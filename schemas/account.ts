// What a key holds and may use.
import * as z from "zod";

const Allowance = z.object({ used: z.number(), limit: z.number().nullable().describe("null without a key.") });

export const Usage = z
  .object({
    name: z.string().describe("The key's owner."),
    requestsPerMinute: z.number().nullable(),
    cpuSeconds: Allowance.describe("Today's, in UTC."),
    activeJobs: Allowance,
    storedMegabytes: Allowance.describe("Jobs and data sets, at a byte for each character."),
  })
  .meta({ id: "Usage" });
export type Usage = z.infer<typeof Usage>;

export const DatasetEntry = z.object({ id: z.string(), created: z.string(), characters: z.int() });
export type DatasetEntry = z.infer<typeof DatasetEntry>;
