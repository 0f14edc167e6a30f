// $ESTIMATION and $COVARIANCE.
import type { CovarianceKind } from "../../../schemas/fit.ts";
import type { EstimationMethod } from "../../../schemas/model.ts";
import { abbreviates, type ControlRecord, invalid, type Option, optionsOf, unsupported } from "./records.ts";

export interface Settings {
  method: EstimationMethod;
  estimate: boolean;
  covariance: CovarianceKind;
  /** MCETA */
  modeStarts: number;
}

/** Options that change the objective function. The rest steer NONMEM's search or its output. */
const UNSUPPORTED = ["CENTERING", "ETABARCHECK", "STIELTJES"];

const find = (options: Option[], keyword: string) => options.findLast(({ key }) => abbreviates(key, keyword));

function methodOf(options: Option[]): EstimationMethod {
  const { value = "0", line } = find(options, "METHOD") ?? {};
  const switches = options.filter(({ key }) => abbreviates(key, "INTERACTION") || abbreviates(key, "NOINTERACTION", 5));
  const interaction = switches.at(-1)?.key.startsWith("INT");
  const laplace = options.findLast(({ key }) => /^(NO)?LAP/.test(key))?.key.startsWith("LAP");
  if (laplace && (value === "1" || abbreviates(value, "CONDITIONAL")))
    return interaction ? "laplace" : "laplace-no-interaction";
  if (value === "1" || abbreviates(value, "CONDITIONAL")) return interaction ? "focei" : "foce";
  if (value !== "0" && !abbreviates(value, "ZERO")) unsupported(`METHOD=${value}`, line, "use METHOD=1 INTERACTION");
  return interaction ? unsupported("METHOD=0 with INTERACTION", switches[0].line) : "fo";
}

function covarianceOf(record: ControlRecord | undefined): CovarianceKind {
  const options = record && optionsOf(record);
  if (!options || find(options, "OMITTED")) return "none";
  const matrix = find(options, "MATRIX");
  if (!matrix) return "sandwich";
  return matrix.value === "R" ? "r" : matrix.value === "S" ? "s" : invalid("MATRIX must be R or S", matrix.line);
}

export function readSettings(steps: readonly ControlRecord[], covariance: ControlRecord | undefined): Settings {
  // As in NONMEM, an option holds for later steps until one of them changes it.
  const options = steps.flatMap(optionsOf);
  const method = methodOf(options);
  const refused = options.find(({ key }) =>
    UNSUPPORTED.some((keyword) => abbreviates(key, keyword, keyword[0] === "E" ? 5 : 3)),
  );
  if (refused) unsupported(`The $ESTIMATION option ${refused.key}`, refused.line);
  const evaluations = find(options, "MAXEVALS");
  const starts = Number(find(options, "MCETA")?.value ?? 0);
  return {
    method,
    estimate: steps.length > 0 && Number(evaluations?.value) !== 0,
    covariance: covarianceOf(covariance),
    modeStarts: Math.min(Math.max(Math.trunc(starts) || 0, 0), 1000),
  };
}

/** F_FLAG as $ESTIMATION sets it for all records. */
export function flagOf(steps: readonly ControlRecord[]): number {
  const key = steps.flatMap(optionsOf).findLast(({ key }) => /^(LIK|-2L|PRED)/.test(key))?.key ?? "";
  return key.startsWith("LIK") ? 1 : key.startsWith("-2L") ? 2 : 0;
}
