// $ESTIMATION and $COVARIANCE.
import type { CovarianceKind } from "../../../schemas/fit.ts";
import type { EstimationMethod } from "../../../schemas/model.ts";
import {
  abbreviates,
  type ControlRecord,
  invalid,
  type Option,
  optionsOf,
  type Problem,
  unsupported,
} from "./records.ts";

export interface Settings {
  method: EstimationMethod;
  /** The method that a control stream asks for, if we lack it. `method` is then the nearest that we have. */
  foreign?: { name: string; line: number };
  estimate: boolean;
  covariance: CovarianceKind;
  /** MCETA */
  modeStarts: number;
  /** Whether the data hold the η that $ETAS names. */
  hasEtas?: boolean;
}

export interface Estimation {
  settings: Settings;
  /** F_FLAG, as LIKELIHOOD or -2LL set it for all records. */
  flag: number;
  usesPrior: boolean;
  /** Whether the last step itself moves the parameters. */
  lastMoves: boolean;
  /** Those of the warnings that hold only where one fit stands for all steps. */
  aboutSteps: string[];
  warnings: string[];
}

const CLASSICAL = ["0", "ZERO", "1", "CONDITIONAL"];
/** These aim at the maximum of the exact likelihood. */
const INTEGRATING = ["IMP", "IMPMAP", "SAEM", "DIRECT"];
const SAMPLING = ["ITS", ...INTEGRATING, "BAYES", "NUTS", "CHAIN"];
const METHODS = [...CLASSICAL, ...SAMPLING, "HYBRID"];
const READ = `METHOD MAXEVALS INTERACTION LAPLACIAN LAPLACE LIKELIHOOD -2LOGLIKELIHOOD -2LL PREDICTION MCETA NOPRIOR OMITTED
  FNLETA`;
/** These add a constant to NONMEM's OFV. */
const CONSTANTS = ["LNTWOPI", "OLNTWOPI", "PRIORC"];
/** These steer NONMEM's search, its sampling or its output, and leave the classical objective functions as they are. */
const STEERING = `ABORT NOHABORT ATOL AUTO BAYES_PHI_STORE BIONLY BOOTDATA CALPHA CINTERVAL CITER CLOCKSEED CNSAMP CONSTRAIN CTYPE
  DELIM DERCONT DF DFS EONLY ETABARCHECK ETADER ETASAMPLES ETASTYPE EVALSHRINK FAST FILE FORMAT FPARAFILE GRD GRDQ IACCEPTL
  IKAPPA ISAMPEND ISAMPLE ISCALE KAPPA KNUTHSUMOFF LEVCENTER LEVOBJTYPE LEVWT MADAPT MAPCOV MAPINTER MAPITERS MASSRESET
  MSFO MUM NBURN NITER NOCENTERING NOCOV NOFO NOLABEL NONINFETA NOSUB NOTITLE NSAMPLE NSIGDIGITS NUMDER NUMERICAL NUTS OACCEPT OBT
  OLKJDF OMEGABOUNDTEST OPTMAP ORDER OSAMPLE OVARF PACCEPT PARAFILE PARAFPRINT PHITYPE PKAPPA POSTHOC PRINT PSAMPLE
  PSCALE RANMETHOD REPEAT1 REPEAT2 SADDLE SBT SEED SELECT SIGDIGITS SIGLO SIGMABOUNDTEST SLKJDF SLOW SORT STDOBJ SVARF
  TBLN TBT THETABOUNDTEST THIN TOL TPU TTDF WISHTYPE ZERO`;
const ESTIMATION_OPTIONS = [...`${READ} ${STEERING}`.split(/\s+/), ...CONSTANTS];
const COVARIANCE_OPTIONS =
  `MATRIX OMITTED ATOL CAPCORR CHOLROFF CLOCKSEED COMPRESS CONDITIONAL FAST FILE FORMAT FPOSDEF IACCEPTL
  KNUTHSUMOFF NOFCOV PARAFILE PARAFPRINT PFCOND POSDEF PRECONDS PRETYPE PRINT RANMETHOD RESUME SEED SIGLO SIRCENTER SIRDF
  SIRMAXWT SIRMINWT SIRNITER SIRPARAFILE SIRPRINT SIRSAMPLE SIRTHBND SIR SLOW SPECIAL THBND TOL UNCONDITIONAL`.split(
    /\s+/,
  );

const find = (options: Option[], keyword: string, least = 3) =>
  options.findLast(({ key }) => abbreviates(key, keyword, least));

/** Also takes an option with NO before it, or with an ending such as _M1. */
function checkOptions(options: readonly Option[], known: readonly string[], record: string): void {
  for (const { key, line } of options) {
    const spellings = [key, key.replace(/^NO/, ""), key.split("_")[0]];
    if (!spellings.some((word) => known.some((it) => abbreviates(word, it))))
      unsupported(`The $${record} option ${key}`, line);
  }
}

/** METHOD= may be left out before a method's name. */
export function stepOptions(step: ControlRecord): Option[] {
  const options = optionsOf(step, (key) => ["METHOD", "MSFO", "FILE", "FORMAT"].some((it) => abbreviates(key, it))).map(
    (option) => {
      const isMethod = option.value === undefined && METHODS.some((it) => abbreviates(option.key, it));
      return isMethod ? { ...option, key: "METHOD", value: option.key } : option;
    },
  );
  checkOptions(options, ESTIMATION_OPTIONS, "ESTIMATION");
  return options;
}

/** The last of a switch and its opposite with NO. */
function isOn(options: Option[], start: string): boolean | undefined {
  return options.findLast(({ key }) => key.startsWith(start) || key.startsWith(`NO${start}`))?.key.startsWith(start);
}

/** The methods that these options name, the one in force last. */
function methodsIn(options: Option[]): { name: string; line: number }[] {
  return options
    .filter(({ key }) => abbreviates(key, "METHOD"))
    .map(({ value = "", line }) => ({
      line,
      name: METHODS.find((it) => abbreviates(value, it)) ?? unsupported(`METHOD=${value}`, line),
    }));
}

function methodOf(options: Option[], flag: number, setsFlag: boolean): Pick<Settings, "method" | "foreign"> {
  const asked = methodsIn(options);
  const { name = "0", line = options[0]?.line } = asked.at(-1) ?? {};
  // The sampling methods imply INTERACTION, which then holds for later steps too.
  const interaction = isOn(options, "INT") ?? asked.some((it) => SAMPLING.includes(it.name));
  const laplace = isOn(options, "LAP");
  const hasLikelihood = setsFlag || flag > 0;
  const lacking = (method: EstimationMethod, what = "") => ({
    method,
    foreign: { name: `METHOD=${name}${what}`, line },
  });
  if (INTEGRATING.includes(name))
    return interaction || flag ? { method: "exact" } : lacking("exact", " with NOINTERACTION");
  if (name === "BAYES" || name === "NUTS") return lacking("exact");
  if (["1", "CONDITIONAL", "ITS"].includes(name)) {
    if (laplace || (name === "ITS" && hasLikelihood))
      return { method: interaction ? "laplace" : "laplace-no-interaction" };
    return { method: interaction ? "focei" : "foce" };
  }
  const nearest = laplace || hasLikelihood ? "laplace" : "focei";
  if (!CLASSICAL.includes(name)) return lacking(nearest);
  return laplace ? lacking(nearest, " with LAPLACE") : { method: interaction ? "foi" : "fo" };
}

/** Whether a step moves the parameters, given its options and those of the steps before it. */
function searches(options: Option[]): boolean {
  const { name = "0" } = methodsIn(options).at(-1) ?? {};
  const numberOf = (keyword: string) => Number(find(options, keyword)?.value);
  if (find(options, "OMITTED")) return false;
  if (!SAMPLING.includes(name)) return numberOf("MAXEVALS") !== 0;
  if (name === "SAEM") return !numberOf("EONLY") && (numberOf("NITER") !== 0 || numberOf("NBURN") !== 0);
  return name !== "CHAIN" && (name === "ITS" || !numberOf("EONLY")) && numberOf("NITER") !== 0;
}

/** Says what stands in for an EM method. */
function standIn(name = "", isLastIdle: boolean): string[] {
  const unless = "Unless options.method names another method,";
  if (name === "ITS") return [`${unless} ITS is run as the minimisation of its own objective, FOCE's or Laplace's.`];
  if (!INTEGRATING.includes(name)) return [];
  const steps = isLastIdle ? "the $ESTIMATION steps are run as one fit by" : `${name} is run as`;
  return [`${unless} ${steps} the exact likelihood, which ${name} approximates by sampling.`];
}

export function covarianceOf(records: readonly ControlRecord[]): CovarianceKind {
  const takesValue = (key: string) => ["MATRIX", "PRINT"].some((it) => abbreviates(key, it));
  const options = records.flatMap((record) => optionsOf(record, takesValue));
  if (records.length === 0 || find(options, "OMITTED")) return "none";
  checkOptions(options, COVARIANCE_OPTIONS, "COVARIANCE");
  const matrix = find(options, "MATRIX");
  if (!matrix) return "sandwich";
  return matrix.value === "R" ? "r" : matrix.value === "S" ? "s" : invalid("MATRIX must be R or S", matrix.line);
}

export function readEstimation(problem: Problem, setsFlag: boolean): Estimation {
  const steps = problem.all("ESTIMATION").map(stepOptions);
  // As in NONMEM, an option holds for later steps until one of them changes it.
  const options = steps.flat();
  const kind = options.findLast(({ key }) => /^(LIK|-2L|PRE)/.test(key))?.key ?? "";
  const flag = kind.startsWith("LIK") ? 1 : kind.startsWith("-2L") ? 2 : 0;
  const { method, foreign } = methodOf(options, flag, setsFlag);
  const last = methodsIn(options).at(-1)?.name;
  const moves = steps.map((_, k) => searches(steps.slice(0, k + 1).flat()));
  // A sampling step that only evaluates, as IMP with EONLY=1 does after SAEM, completes the estimation before it.
  const estimate = SAMPLING.includes(last ?? "") ? moves.includes(true) || !!foreign : (moves.at(-1) ?? false);
  const finalEtas = find(options, "FNLETA");
  if (finalEtas?.value === "2") unsupported("FNLETA=2, which takes the etas as given,", finalEtas.line);
  const warnings = CONSTANTS.flatMap((name) =>
    find(options, name, 6) ? [`The OFV leaves out the constant that ${name} asks for.`] : [],
  );
  const aboutSteps = standIn(last, estimate && !moves.at(-1));
  if (!estimate && moves.includes(true)) {
    aboutSteps.push(
      "Only the last $ESTIMATION is run, so it evaluates the initial values and not an earlier step's estimates.",
    );
  }
  const starts = Math.trunc(Number(find(options, "MCETA")?.value)) || 0;
  const covariance = covarianceOf(problem.all("COVARIANCE"));
  return {
    settings: { method, foreign, estimate, covariance, modeStarts: Math.min(Math.max(starts, 0), 1000) },
    flag,
    usesPrior: !Number(find(options, "NOPRIOR", 5)?.value),
    lastMoves: moves.at(-1) ?? false,
    aboutSteps,
    warnings: [...warnings, ...aboutSteps],
  };
}
