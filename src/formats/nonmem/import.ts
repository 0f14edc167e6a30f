import { InputError } from "../../../schemas/input-error.ts";
import type { Layout } from "../../data/nonmem-table.ts";
import { assign, number, targetsOf } from "../../language/syntax.ts";
import { assemble, type Model, type RandomEffects } from "../../model/model.ts";
import { range } from "../../numerics/statistics.ts";
import { type Abbreviations, readAbbreviations } from "./abbreviations.ts";
import { fittedCode, readCode } from "./code.ts";
import { readCompartments } from "./compartments.ts";
import { covarianceOf, readEstimation, type Settings, stepOptions } from "./estimation.ts";
import { firstTargets, withOccasionNames } from "./eta-names.ts";
import { etaColumn } from "./etas.ts";
import { readLayout } from "./layout.ts";
import { readMixture } from "./mixture.ts";
import { withOutput } from "./output.ts";
import { type Parameters, readParameters } from "./parameters.ts";
import { checkKnown, invalid, Problem, unsupported } from "./records.ts";
import { asSingleSubject } from "./single-subject.ts";
import { readKinetics } from "./subroutines.ts";
import { readThetas } from "./thetas.ts";
import { withArrays, withPriorValues, withProtection, withUnsetNames } from "./variables.ts";
import { readVariances, sizeOf, type ValuedBlock } from "./variances.ts";

export interface Imported {
  model: Model;
  layout: Layout;
  settings: Settings;
  /** Those of $ABBREVIATED, which $TABLE may use too. */
  replacements: ReadonlyMap<string, string>;
  warnings: string[];
}

export const STREAM = "/model/nonmem";

const PK_READS: Record<number, Model["pkReads"] | undefined> = { 0: "time", 1: "first" };

/** The wanted names, with NONMEM's own, such as THETA3, where one is lacking or was used before. */
function distinct(wanted: (string | undefined)[], array: string): string[] {
  return wanted.map((name, k) => (name && wanted.indexOf(name) === k ? name : `${array}${k + 1}`));
}

function effectsOf(blocks: readonly ValuedBlock[], names: string[]): RandomEffects {
  return { names, blocks: blocks.map(({ values: _values, labels: _labels, line: _line, ...block }) => block) };
}

const labelsOf = (blocks: readonly ValuedBlock[]) =>
  blocks.flatMap(({ members, labels }) => members.map((_, k) => labels[k]));

function abbreviationsOf(problem: Problem, { thetas, omega, sigma }: Parameters, layout: Layout): Abbreviations {
  const model = problem.all("MODEL");
  const compartments = model.length ? readCompartments(model).compartments.map(({ name }) => name) : [];
  return readAbbreviations(problem.all("ABBREVIATED"), layout.names.flat(), {
    THETA: thetas.map(({ label }) => label),
    ETA: labelsOf(omega),
    ...Object.fromEntries(["EPS", "ERR"].map((array) => [array, labelsOf(sigma)])),
    ...Object.fromEntries(["A", "A_0", "DADT"].map((array) => [array, compartments])),
  });
}

function thetaNames({ thetas }: Parameters, { replacements }: Abbreviations): string[] {
  const labels = new Map([...replacements].map(([from, to]) => [to, /^THETA\((\w+)\)$/.exec(from)?.[1]]));
  return distinct(
    thetas.map(({ comment }, k) => labels.get(`THETA(${k + 1})`) ?? comment),
    "THETA",
  );
}

function warningsOf(problem: Problem, skipsSimulation: boolean, hasEtas: boolean, writes?: number): string[] {
  const first = (name: string, text: string) =>
    problem
      .all(name)
      .slice(0, 1)
      .map(({ line }) => `$${name} in line ${line} ${text}.`);
  return [
    ...first("SIMULATION", "is not run: the data are used as given"),
    ...(hasEtas ? [] : ["ETAS", "PHIS"]).flatMap((name) =>
      first(name, "is not read: each subject's η is searched for from our own starts"),
    ),
    ...first("NONPARAMETRIC", "is not run: the results are those of the parametric fit before it"),
    ...(writes ? [`Statements that write to files, as in line ${writes}, are not run.`] : []),
    ...(skipsSimulation
      ? ["Code that a fit does not reach, such as that for ICALL=4, is skipped, also in simulations."]
      : []),
    ...(problem.next ? [`Only the first problem is read; the one in line ${problem.next} is not.`] : []),
  ];
}

export function importControlStream(stream: string): Imported {
  const problem = new Problem(stream);
  problem.records.forEach(checkKnown);
  const isPred = problem.all("PRED").length > 0;
  const misplaced = problem.records.find(({ name }) => ["PK", "DES", "ERROR"].includes(name));
  if (isPred && misplaced) invalid(`A model with $PRED has no $${misplaced.name}`, misplaced.line);
  if (!isPred && !problem.all("PK").length) invalid("The control stream has neither $PK nor $PRED");
  const last = problem.one(isPred ? "PRED" : "ERROR");
  const layout = readLayout(problem);
  const columns = layout.names.flat();
  const written = readParameters(problem);
  const abbreviations = abbreviationsOf(problem, written, layout);
  const constants = new Map<string, number>();
  const blocks = ["PK", "DES", last.name].map((name) => readCode(problem.all(name), abbreviations, constants));
  const [pkCode, desCode, errorCode] = blocks;
  const { skipsSimulation, ...code } = fittedCode({ pk: pkCode, des: desCode, error: errorCode }, columns);
  const { des } = code;
  const pk = pkCode.callFlag === -2 ? [assign("CALLFL", number(-2)), ...code.pk] : code.pk;
  const assigned = targetsOf(code.error);
  if (!assigned.has("Y")) invalid("The code never sets Y", last.line);
  const kinetic = isPred ? { pk } : withOutput(readKinetics(problem, pk, des), pk, code.error, columns);
  const { settings, flag, usesPrior, warnings } = readEstimation(problem, assigned.has("F_FLAG"));
  const lacksResiduals = written.sigma.length === 0 && !flag && !assigned.has("F_FLAG");
  const isSingleSubject = lacksResiduals && problem.all("ESTIMATION").length > 0;
  const { parameters, error } = isSingleSubject
    ? asSingleSubject(written, code, last.line)
    : { parameters: written, error: code.error };
  if (isSingleSubject && columns.includes("L1"))
    unsupported("L1 in a single-subject analysis", problem.one("INPUT").line, "group the records by L2");
  if (isSingleSubject) layout.isSingleSubject = true;
  else if (!columns.includes("ID")) invalid("$INPUT must name an ID column", problem.one("INPUT").line);
  // The sandwich needs a score from each of many subjects.
  if (isSingleSubject && settings.covariance === "sandwich") settings.covariance = "r";

  const etaTargets = firstTargets([...pk, ...des, ...error]);
  const omega = effectsOf(
    parameters.omega,
    distinct(
      range(sizeOf(parameters.omega)).map((k) => etaTargets.get(k)),
      "ETA",
    ),
  );
  const sigma = effectsOf(parameters.sigma, distinct(labelsOf(parameters.sigma), "EPS"));
  const names = thetaNames(parameters, abbreviations);
  const mixture = readMixture(problem, abbreviations, columns);
  const read: Model = {
    theta: parameters.thetas.map(({ theta }, k) => ({ name: names[k], ...theta })),
    omega,
    sigma,
    initial: {
      theta: parameters.thetas.map(({ initial }) => initial),
      omega: assemble(omega, (block) => parameters.omega[block].values),
      sigma: assemble(sigma, (block) => parameters.sigma[block].values),
    },
    constants: [],
    ...kinetic,
    pkReads: PK_READS[pkCode.callFlag] ?? "record",
    error: flag ? [assign("F_FLAG", number(flag)), ...error] : error,
    errorRuns: errorCode.callFlag === 0 ? "observation" : "record",
    ...(["YLO", "YUP"].some((limit) => assigned.has(limit) || targetsOf(pk).has(limit)) && { isTruncated: true }),
    method: settings.method,
    ...(usesPrior && parameters.prior && { prior: parameters.prior }),
    ...(mixture && { mixture: { ...mixture, origin: STREAM } }),
    origin: { pk: STREAM, des: STREAM, error: STREAM },
  };
  const hasEtas = problem.all("ETAS").length > 0 && columns.includes(etaColumn(0));
  // The given η are the first of MCETA's starts.
  if (hasEtas) Object.assign(settings, { hasEtas, modeStarts: Math.max(settings.modeStarts - 1, 0) });
  const plain = withArrays(withPriorValues(read, written), abbreviations, columns);
  const { model, warnings: unset } = withUnsetNames(abbreviations.isProtected ? withProtection(plain) : plain, columns);
  const writes = blocks.find((block) => block.writes)?.writes;
  return {
    model: withOccasionNames(model),
    layout,
    settings,
    replacements: abbreviations.replacements,
    warnings: [
      ...warningsOf(
        problem,
        skipsSimulation || problem.all("MIX").some(({ text }) => /^[^;\n]*ICALL/im.test(text)),
        hasEtas,
        writes,
      ),
      ...unset,
      ...warnings,
    ],
  };
}

/** For a stream that cannot be imported: what is wrong with each record by itself, and how its data are read. */
export function surveyControlStream(stream: string): { errors: InputError[]; layout?: Layout; dosing: boolean } {
  const problem = new Problem(stream);
  const errors: InputError[] = [];
  const attempt = <T>(action: () => T): T | undefined => {
    try {
      return action();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      errors.push(error);
      return undefined;
    }
  };
  for (const record of problem.records) attempt(() => checkKnown(record));
  for (const record of problem.all("THETA")) attempt(() => readThetas(record));
  for (const name of ["OMEGA", "SIGMA"]) attempt(() => readVariances(problem.all(name), 3));
  for (const record of problem.all("ESTIMATION")) attempt(() => stepOptions(record));
  attempt(() => covarianceOf(problem.all("COVARIANCE")));
  const layout = attempt(() => readLayout(problem));
  const abbreviations =
    layout &&
    attempt(() =>
      abbreviationsOf(problem, attempt(() => readParameters(problem)) ?? { thetas: [], omega: [], sigma: [] }, layout),
    );
  const constants = new Map<string, number>();
  if (abbreviations)
    for (const name of ["PK", "DES", "ERROR", "PRED"])
      attempt(() => readCode(problem.all(name), abbreviations, constants));
  if (abbreviations) attempt(() => readMixture(problem, abbreviations, layout.names.flat()));
  // Whether a stream without ID is that of a single subject cannot be told from its records one by one.
  return {
    errors,
    layout: layout?.names.flat().includes("ID") ? layout : undefined,
    dosing: problem.all("PRED").length === 0,
  };
}
