import type { JSX } from "preact";
import { outcomeOf, verdictOf } from "../../../schemas/run-log.ts";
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

const FITTING: JobKind[] = ["fit", "scm", "select", "compare", "frem", "develop"];

export function State({ status }: { status: JobStatus }): JSX.Element {
  const verdict = verdictOf(status);
  // That its fit converged says nothing of a bootstrap or a VPC.
  const outcome = verdict === "good" && !FITTING.includes(status.kind) ? "done" : outcomeOf(status);
  const text = verdict === "unconverged" ? (outcome === "failed" ? "fit failed" : "not converged") : outcome;
  return <span class={`state ${status.state} ${verdict}`}>{text}</span>;
}

export const titleOf = ({ kind, label }: Pick<JobStatus, "kind" | "label">): string => label ?? KIND_NAMES[kind];

export const startText = ({ created }: JobStatus): string =>
  new Date(created).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const lengthText = ({ created, finished }: JobStatus): string =>
  finished ? durationText((Date.parse(finished) - Date.parse(created)) / 1000).replace(" ", "\u00a0") : "";

export const confirmsCancelling = (status: JobStatus): boolean =>
  confirm(`Stop "${titleOf(status)}"? What it has found so far stays, but to finish it must run again from the start.`);

export const confirmsDeletion = (status: JobStatus): boolean =>
  confirm(`Delete "${titleOf(status)}" with its data and results?`);
