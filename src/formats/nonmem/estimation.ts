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
  warnings: string[];
}

const CLASSICAL = ["0", "ZERO", "1", "CONDITIONAL"];
const SAMPLING = ["ITS", "IMP", "IMPMAP", "SAEM", "BAYES", "NUTS", "DIRECT", "CHAIN"];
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

function methodOf(options: Option[], hasLikelihood: boolean): Pick<Settings, "method" | "foreign"> {
  const nameOf = ({ value = "", line }: Option) =>
    METHODS.find((it) => abbreviates(value, it)) ?? unsupported(`METHOD=${value}`, line);
  const asked = options.filter(({ key }) => abbreviates(key, "METHOD"));
  const { name = "0", line = options[0]?.line } =
    asked.map((option) => ({ ...option, name: nameOf(option) })).at(-1) ?? {};
  // The sampling methods imply INTERACTION, which then holds for later steps too.
  const interaction = isOn(options, "INT") ?? asked.some((option) => SAMPLING.includes(nameOf(option)));
  const laplace = isOn(options, "LAP");
  const nearest = laplace || hasLikelihood ? "laplace" : "focei";
  if (!CLASSICAL.includes(name)) return { method: nearest, foreign: { name: `METHOD=${name}`, line } };
  if (name === "1" || name === "CONDITIONAL") {
    return { method: laplace ? (interaction ? "laplace" : "laplace-no-interaction") : interaction ? "focei" : "foce" };
  }
  if (!laplace) return { method: interaction ? "foi" : "fo" };
  return { method: nearest, foreign: { name: "METHOD=0 with LAPLACE", line } };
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
  const { method, foreign } = methodOf(options, setsFlag || flag > 0);
  const searches = (own: Option[]) => Number(find(own, "MAXEVALS")?.value) !== 0 && !find(own, "OMITTED");
  const estimate =
    steps.length > 0 && ((foreign !== undefined && !foreign.name.startsWith("METHOD=0")) || searches(options));
  const finalEtas = find(options, "FNLETA");
  if (finalEtas?.value === "2") unsupported("FNLETA=2, which takes the etas as given,", finalEtas.line);
  const warnings = CONSTANTS.flatMap((name) =>
    find(options, name, 6) ? [`The OFV leaves out the constant that ${name} asks for.`] : [],
  );
  if (!estimate && steps.length > 1 && searches(steps[0])) {
    warnings.push(
      "Only the last $ESTIMATION is run, so it evaluates the initial values and not an earlier step's estimates.",
    );
  }
  const starts = Math.trunc(Number(find(options, "MCETA")?.value)) || 0;
  const covariance = covarianceOf(problem.all("COVARIANCE"));
  return {
    settings: { method, foreign, estimate, covariance, modeStarts: Math.min(Math.max(starts, 0), 1000) },
    flag,
    usesPrior: !Number(find(options, "NOPRIOR", 5)?.value),
    warnings,
  };
}
