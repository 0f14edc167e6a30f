// The report's section on how to reproduce the job.
import type { JobStatus } from "../../schemas/job.ts";
import type { Section } from "../../schemas/report.ts";
import type { JobSpec } from "../tools/index.ts";
import { requestOf } from "../tools/request.ts";
import { factBlock, note, section } from "./blocks.ts";

const LINE = 100;

/** JSON with each value that fits a line, and each list of numbers, kept on one. */
export function readableJson(value: unknown, indent = ""): string {
  const flat = JSON.stringify(value) ?? "null";
  if (typeof value !== "object" || value === null || flat.length + indent.length <= LINE) return flat;
  const inner = `${indent}  `;
  if (Array.isArray(value)) {
    if (typeof value[0] !== "object") return flat;
    return `[\n${value.map((item) => inner + readableJson(item, inner)).join(",\n")}\n${indent}]`;
  }
  const fields = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{\n${fields.map(([key, item]) => `${inner}${JSON.stringify(key)}: ${readableJson(item, inner)}`).join(",\n")}\n${indent}}`;
}

export function rerunSection(job: JobStatus, spec: JobSpec): Section {
  const { data, model, psnConfig, ...settings } = { psnConfig: undefined, ...requestOf(spec) };
  const isStream = model && "nonmem" in model;
  return section("rerun", "Settings", [
    note(
      "The same request gives the same digits under the same version. The archive's request.json is that request, with its data.",
    ),
    factBlock({
      Version: `Covarium ${job.version}`,
      Seed: String(settings.seed),
      "Input hash (SHA-256)": job.inputHash,
      Job: job.id,
      Label: job.label,
    }),
    {
      type: "code",
      title: "The request with its defaults, without the data",
      text: readableJson(isStream ? settings : { ...settings, model }),
    },
    isStream && { type: "code", title: "The control stream", text: model.nonmem },
    psnConfig && { type: "code", title: "The PsN configuration", text: psnConfig },
  ]);
}
