// The listing. Tools find their way in it by the order of its lines, their first characters and the blank ones.
import { exponential } from "./fortran.ts";
import { estimateLines, wrapped } from "./listed-estimates.ts";
import { allDigits, shrinkageRows } from "./raw-files.ts";
import {
  type PlacedStep,
  type ProblemRun,
  placedSteps,
  type Run,
  type Shrinkage,
  type StepResult,
  VERSION,
} from "./run.ts";

const GREEK: Record<string, string | undefined> = { θ: "THETA", η: "ETA", ε: "EPS", Ω: "OMEGA", Σ: "SIGMA", "−": "-" };
const TERMINATIONS = {
  converged: ["0MINIMIZATION SUCCESSFUL"],
  failed: ["0MINIMIZATION TERMINATED", " DUE TO ROUNDING ERRORS (ERROR=134)"],
  exhausted: ["0MINIMIZATION TERMINATED", " DUE TO MAX. NO. OF FUNCTION EVALUATIONS EXCEEDED"],
};

const right = (value: number | string, width: number) => String(value).padStart(width);
const numbers = (label: string, values: readonly number[]) =>
  wrapped(
    label,
    values.map((value) => right(exponential(value, 4), 12)),
    10,
  );

/** In ASCII, and indented so that no line is taken for one of NONMEM's. */
const messageLines = (message: string): string[] =>
  message.split("\n").map((line) => `  ${line.replace(/[^ -~]/gu, (letter) => GREEK[letter] ?? "?")}`);

/** As Unix's `date` prints it. */
function dateText(date: Date): string {
  const [weekday, day, month, year, time] = date.toUTCString().replace(",", "").split(" ");
  return `${weekday} ${month} ${right(Number(day), 2)} ${time} UTC ${year}`;
}

/** What NM-TRAN writes to FMSG, and to the listing. */
export const translatorLines = ({ messages, refusal }: Pick<Run, "messages" | "refusal">): string[] => [
  ...messages.flatMap(messageLines),
  ...(refusal ? [" AN ERROR WAS FOUND IN THE CONTROL STATEMENTS.", ...messageLines(refusal)] : []),
];

function iterationLines({ history }: StepResult): string[] {
  return history.iterations.flatMap(({ iteration, ofv, evaluations, gradient }, k, all) => {
    const made = right(evaluations - (all[k - 1]?.evaluations ?? 0), 4);
    const value = right(ofv.toPrecision(15), 18);
    return [
      `0ITERATION NO.: ${right(iteration, 4)}    OBJECTIVE VALUE: ${value}        NO. OF FUNC. EVALS.:${made}`,
      ...(gradient?.length ? numbers(" GRADIENT: ", gradient) : []),
    ];
  });
}

export function terminationLines(
  { status, evaluations, history, isOnBound }: StepResult,
  { method }: PlacedStep,
): string[] {
  const boundary = isOnBound ? ["0PARAMETER ESTIMATE IS NEAR ITS BOUNDARY"] : [];
  const isGood = status === "converged" || status === "evaluated";
  if (method.phases) return [...method.phases.map((it) => ` ${it} WAS ${isGood ? "" : "NOT "}COMPLETED`), ...boundary];
  if (status === "evaluated") return [];
  const digits = history.digits === undefined ? "UNREPORTABLE" : `IN FINAL EST.:${right(history.digits.toFixed(1), 5)}`;
  return [
    ...TERMINATIONS[status],
    ` NO. OF FUNCTION EVALUATIONS USED:${right(evaluations, 9)}`,
    ` NO. OF SIG. DIGITS ${digits}`,
    ...boundary,
  ];
}

const shrinkageLines = ({ shrinkage = [] }: StepResult): string[] =>
  shrinkage.flatMap((own, k) => [
    ...(shrinkage.length > 1 ? ["", ` SUBMODEL${right(k + 1, 5)}`] : []),
    ...etaBarLines(own),
  ]);

function etaBarLines(shrinkage: Shrinkage): string[] {
  const [mean, se, p, eta, epsilon, ebv, counts, etaVariance, ebvVariance, epsilonVariance] = shrinkageRows(shrinkage);
  const labelled = (rows: Record<string, number[]>) =>
    Object.entries(rows).flatMap(([label, values]) => numbers(` ${label}`.padEnd(15), values));
  return [
    "",
    ...labelled({ "ETABAR:": mean, "SE:": se }),
    ...wrapped(
      " N:".padEnd(15),
      counts.map((count) => right(count, 12)),
      10,
    ),
    "",
    ...labelled({ "P VAL.:": p }),
    "",
    ...labelled({ "ETASHRINKSD(%)": eta, "ETASHRINKVR(%)": etaVariance }),
    ...labelled({ "EBVSHRINKSD(%)": ebv, "EBVSHRINKVR(%)": ebvVariance }),
    ...labelled({ "EPSSHRINKSD(%)": epsilon, "EPSSHRINKVR(%)": epsilonVariance }),
    "",
  ];
}

function stepLines(step: PlacedStep): string[] {
  const { result, method, table, seconds = 0 } = step;
  const opening = [` #TBLN:${right(table, 7)}`, ` #METH: ${method.title}`];
  if (typeof result === "string") {
    const ending = [" MESSAGE ISSUED FROM ESTIMATION STEP", " AT INITIAL OBJ. FUNCTION EVALUATION"];
    return [...opening, "0PROGRAM TERMINATED BY OBJ", ...messageLines(result), ...ending];
  }
  const termination = terminationLines(result, step);
  const constant = result.gaussian * Math.log(2 * Math.PI);
  const search = [
    ...(method.phases ? [] : iterationLines(result)),
    " #TERM:",
    ...termination,
    ...shrinkageLines(result),
    ` TOTAL DATA POINTS NORMALLY DISTRIBUTED (N):${right(result.gaussian, 13)}`,
    ` N*LOG(2PI) CONSTANT TO OBJECTIVE FUNCTION:${right(allDigits(constant), 22)}`,
    ` OBJECTIVE FUNCTION VALUE WITHOUT CONSTANT:${right(allDigits(result.ofv), 22)}`,
    ` OBJECTIVE FUNCTION VALUE WITH CONSTANT:${right(allDigits(result.ofv + constant), 25)}`,
    " #TERE:",
    ` Elapsed estimation  time in seconds:${right(seconds.toFixed(2), 9)}`,
  ];
  const failure = step.asksCovariance ? ["0COVARIANCE STEP ABORTED"] : [];
  return [
    ...opening,
    ...(termination.length ? search : []),
    // Tools take this line for the success of the covariance step, whose time is part of the estimation's.
    ...(result.covariance ? [" Elapsed covariance  time in seconds:     0.00"] : failure),
    ...estimateLines(result, step),
  ];
}

function problemLines(problem: ProblemRun, number: number, subproblems: PlacedStep[][]): string[] {
  const simulation = (steps: PlacedStep[], k: number) => [
    "1",
    ` PROBLEM NO.:${right(number, 12)}      SUBPROBLEM NO.:${right(k + 1, 12)}`,
    " ",
    " SIMULATION STEP PERFORMED",
    ...(steps.length ? [] : [" ESTIMATION STEP OMITTED:                 YES"]),
  ];
  return [
    ` PROBLEM NO.:${right(number, 10)}`,
    ` ${problem.title}`,
    ` NO. OF DATA RECS IN DATA SET:${right(problem.records, 9)}`,
    ` TOT. NO. OF OBS RECS:${right(problem.observations, 9)}`,
    ` TOT. NO. OF INDIVIDUALS:${right(problem.subjects, 9)}`,
    ...subproblems.flatMap((steps, k) => [
      ...(problem.isSimulated ? simulation(steps, k) : []),
      ...steps.flatMap((step) => ["1", ...stepLines(step)]),
    ]),
  ];
}

export function listingText(run: Run): string {
  const steps = placedSteps(run);
  const results = [
    `1NONLINEAR MIXED EFFECTS MODEL PROGRAM (NONMEM) VERSION ${VERSION}+covarium`,
    ...run.problems.flatMap((problem, k) => [...(k ? ["1"] : []), ...problemLines(problem, k + 1, steps[k])]),
    ` #CPUT: Total CPU Time in Seconds,${right((run.seconds ?? 0).toFixed(3), 13)}`,
  ];
  return [
    `${dateText(run.started)} Written by Covarium, not by NONMEM`,
    run.stream.replace(/\r\n?/g, "\n").trimEnd(),
    "",
    "NM-TRAN MESSAGES",
    ...translatorLines(run),
    ...(run.problems.length ? results : []),
    "Stop Time:",
    `${dateText(run.finished)}\n`,
  ].join("\n");
}
