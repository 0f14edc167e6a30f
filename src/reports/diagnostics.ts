// The section that checks a fit against its data.
import type { FitResult } from "../../schemas/fit.ts";
import { SAME_OFV } from "../estimation/estimators/given-fit.ts";
import { type Content, note, section } from "./blocks.ts";
import { formatOfv } from "./estimates.ts";
import { etaDistributions, etaFigures, individualTable } from "./etas.ts";
import { type FitWithTables, goodnessOfFit, recordFile } from "./goodness-of-fit.ts";
import { individualFits, individualPages } from "./individual-fits.ts";
import type { Inputs } from "./inputs.ts";

const hasTables = (fit?: FitResult): fit is FitWithTables => Boolean(fit?.records && fit.individuals);

export function diagnosticsOf(
  fit: FitResult,
  inputs: Inputs,
  budget: number,
  npde?: (number | null)[],
): Pick<Content, "sections" | "attachments" | "files"> {
  const tables = hasTables(fit) ? fit : inputs.tables(budget);
  if (!hasTables(tables)) {
    const reason = "The residuals could not be computed within one request. The command line has no such limit.";
    return { sections: [section("diagnostics", "Diagnostics", [note(reason)])] };
  }
  const { analysis, covariates, units } = inputs;
  const blocks = [
    Math.abs((tables.ofv ?? Infinity) - (fit.ofv ?? 0)) > SAME_OFV &&
      note(
        `This fit was stored without its η. These figures come from finding them afresh at the estimates, which gave an OFV of ${formatOfv(tables.ofv)} and not ${formatOfv(fit.ofv)}. Some subject has more than one mode; run the job again to keep its own.`,
      ),
    ...goodnessOfFit(tables, units),
    ...individualFits(tables, inputs),
    ...etaDistributions(tables, analysis.dataset),
    ...etaFigures(tables, analysis.dataset, covariates, units),
  ];
  return {
    sections: [section("diagnostics", "Diagnostics", blocks)],
    attachments: () => [individualTable(tables), ...individualPages(tables, inputs)],
    files: () => [recordFile(tables, npde)],
  };
}
