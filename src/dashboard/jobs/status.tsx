import type { JSX } from "preact";
import type { JobKind, JobStatus } from "../../client/index.ts";
import { durationText } from "../../client/progress.ts";

export const KIND_NAMES: Record<JobKind, string> = {
  fit: "Fit",
  scm: "Stepwise search",
  frem: "frem",
  select: "Covariate selection",
  compare: "Comparison of methods",
  develop: "Model development",
  bootstrap: "Bootstrap",
  sir: "SIR",
  profile: "Likelihood profiles",
  vpc: "VPC",
  forest: "Forest plot",
  exposure: "Exposure",
  study: "Study",
};

export function State({ status }: { status: JobStatus }): JSX.Element {
  return <span class={`state ${status.state}`}>{status.state}</span>;
}

export const startText = ({ created }: JobStatus): string =>
  new Date(created).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const lengthText = ({ created, finished }: JobStatus): string =>
  finished ? durationText((Date.parse(finished) - Date.parse(created)) / 1000) : "";

export const confirmsDeletion = ({ kind, label }: JobStatus): boolean =>
  confirm(`Delete "${[KIND_NAMES[kind], label].filter(Boolean).join(": ")}" with its data and results?`);
