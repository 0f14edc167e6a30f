// A run's record in words and figures.
import type { RunRecord } from "../../../schemas/run.ts";
import type { JobStatus } from "../../client/index.ts";
import { isSearch } from "../../formats/follow-ups.ts";
import { formatNumber } from "../../plots/format.ts";
import { KIND_NAMES } from "./status.tsx";

const figure = (value?: number | null, decimals = 2) =>
  typeof value === "number" ? formatNumber(value, decimals) : "";

export const FIGURES: Record<string, (fit: RunRecord["fit"], deltaOfv?: number) => string> = {
  OFV: (fit) => figure(fit?.ofv),
  ΔOFV: (_, delta) => ((delta ?? 0) >= 0.005 ? "+" : "") + figure(delta),
  Parameters: (fit) => figure(fit?.parameterCount, 0),
  AIC: (fit) => figure(fit?.aic),
  BIC: (fit) => figure(fit?.bic),
};

/** Below its parent, a run needs only to say what it changes. */
export function summaryOf(status: JobStatus, isBelowParent: boolean): string {
  const { kind, label, run, dataName } = status;
  const effects = run?.fit?.effects;
  const isFound = effects && (isSearch(status) || kind === "develop");
  return [
    label && KIND_NAMES[kind],
    ...(isBelowParent ? [run?.changes.join("; "), kind === "develop" && run?.model] : [run?.model, dataName]),
    isFound ? `Final: ${effects.join(", ") || "no effects"}` : !isBelowParent && effects?.join(", "),
  ]
    .filter(Boolean)
    .join(" · ");
}
