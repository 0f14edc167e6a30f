// What $ESTIMATION and $COVARIANCE say about a step's output, and what NONMEM calls its method.
import type { EstimationMethod } from "../../../../schemas/model.ts";
import { stepOptions } from "../estimation.ts";
import { abbreviates, type Problem } from "../records.ts";
import { readStyle, type Style } from "./fortran.ts";
import { findOption, writtenOptions } from "./options.ts";

export interface Method {
  /** As the .xml has it. */
  code: string;
  title: string;
  /** The title of the objective function. */
  goal: string;
  /** For an EM method, the subjects of its messages of termination. */
  phases?: string[];
}

export interface StepRecord {
  method: Method;
  style: Style;
  /** In place of the .ext file. */
  file?: string;
  /** MSFO */
  specificationFile?: string;
  hasTitle: boolean;
  hasLabels: boolean;
  asksCovariance: boolean;
  printsEigenvalues: boolean;
  /** Under FO, whether tables have each subject's η, or else 0. */
  isPosthoc: boolean;
}

const [FO, FOCE, LAPLACE] = ["First Order", "First Order Conditional Estimation", "Laplacian Conditional Estimation"];
const CLASSICAL: Record<string, string | undefined> = {
  fo: FO,
  foi: `${FO} with Interaction`,
  foce: FOCE,
  focei: `${FOCE} with Interaction`,
  laplace: `${LAPLACE} with Interaction`,
  "laplace-no-interaction": LAPLACE,
};
const em = (code: string, title: string, phases = ["OPTIMIZATION"], goal = "OBJECTIVE"): Method => ({
  code,
  title,
  phases,
  goal: `FINAL VALUE OF ${goal} FUNCTION`,
});
const STOCHASTIC = ["STOCHASTIC PORTION", "REDUCED STOCHASTIC PORTION"];
const EM: Record<string, Method | undefined> = {
  ITS: em("its", "Iterative Two Stage"),
  IMP: em("imp", "Importance Sampling"),
  IMPMAP: em("impmap", "Importance Sampling assisted by Mode a Posteriori"),
  DIRECT: em("direct", "Direct Sampling"),
  SAEM: em("saem", "Stochastic Approximation Expectation-Maximization", STOCHASTIC, "LIKELIHOOD"),
};
const EXPECTATION = em("imp", "Objective Function Evaluation by Importance Sampling", ["EXPECTATION ONLY PROCESS"]);

/** A step that the stream gives to an EM method keeps that method's name, by which tools find their way in the files. */
function methodOf(own: EstimationMethod, estimates: boolean, asked = ""): Method {
  const classical = CLASSICAL[own];
  const named = EM[Object.keys(EM).find((name) => abbreviates(asked, name)) ?? ""];
  if (!classical) return estimates ? (named ?? (EM.IMP as Method)) : EXPECTATION;
  if (named?.code === "its") return named;
  const title = `${classical}${estimates ? "" : " (Evaluation)"}`;
  return { code: own, title, goal: "MINIMUM VALUE OF OBJECTIVE FUNCTION" };
}

/** Of the problem's last $ESTIMATION. As in NONMEM, an earlier step's options hold until they are changed. */
export function readStepRecord(problem: Problem, method: EstimationMethod, estimates: boolean): StepRecord {
  const records = problem.all("ESTIMATION");
  const options = records.flatMap(writtenOptions);
  const covariance = problem.all("COVARIANCE").flatMap(writtenOptions);
  const isSet = (name: string) => findOption(options, name)?.value === "1";
  const [format, delimiter] = ["FORMAT", "DELIM"].map((name) => findOption(options, name));
  const style = format?.value ?? "s1PE12.5";
  const asked = records.flatMap(stepOptions).findLast(({ key }) => abbreviates(key, "METHOD"));
  return {
    method: methodOf(method, estimates, asked?.value),
    style: readStyle((delimiter?.value?.[0] ?? style[0]) + style.slice(1), (format ?? delimiter)?.line),
    file: findOption(options, "FILE")?.value,
    specificationFile: findOption(options, "MSFO", "MSFILE")?.value,
    hasTitle: !isSet("NOTITLE"),
    hasLabels: !isSet("NOLABEL"),
    asksCovariance: problem.all("COVARIANCE").length > 0 && !findOption(covariance, "OMITTED") && !isSet("NOCOV"),
    printsEigenvalues: covariance.some(({ key, value = "" }) => abbreviates(key, "PRINT") && /E/i.test(value)),
    isPosthoc: /^POS/i.test(findOption(options, "POSTHOC", "NOPOSTHOC")?.key ?? ""),
  };
}
