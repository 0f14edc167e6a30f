// One $PROBLEM, run as it is written: its simulation, each step of estimation, and its tables.
import type { Estimates } from "../../../schemas/common.ts";
import { FitRequest, type FitResult, type Inline } from "../../../schemas/fit.ts";
import { InputError, within } from "../../../schemas/input-error.ts";
import { parse } from "../../../schemas/parse.ts";
import type { Dataset } from "../../data/dataset.ts";
import { conventionsOf, joinData, methodOf, type ReadModel, readData, readModel } from "../../formats/analysis.ts";
import { STREAM } from "../../formats/nonmem/import.ts";
import { stepsOf, streamOf, titleOf } from "../../formats/nonmem/problems.ts";
import { type ControlRecord, invalid, Problem } from "../../formats/nonmem/records.ts";
import type { ProblemRun, Step, StepResult } from "../../formats/nonmem/results/run.ts";
import { readStepRecord, type StepRecord } from "../../formats/nonmem/results/step-record.ts";
import { readTables, sourcesOf, type TableRecord } from "../../formats/nonmem/results/table-record.ts";
import { streamVocabulary } from "../../formats/nonmem/results/vocabulary.ts";
import { readSimulation } from "../../formats/nonmem/simulation.ts";
import { targetsOf } from "../../language/syntax.ts";
import { Call, decided } from "../../model/calls.ts";
import { codeOf, isFirstOrder, type Model, withInitial } from "../../model/model.ts";
import { activeEtasOf } from "../../model/slots.ts";
import type { Position } from "../../numerics/random.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { fitTask } from "../../workflow/fit-task.ts";
import type { Job } from "../../workflow/procedure.ts";
import { spreading } from "../../workflow/spread.ts";
import { fitRequested, requestedFit } from "../fit/fit.ts";
import type { JobSpec } from "../index.ts";
import { etasOf, muOf, stepResultOf } from "../outputs/step.ts";
import type { Tabled } from "../outputs/table-columns.ts";
import { inSubproblem, ProblemSimulation } from "./simulation.ts";
import {
  bySubject,
  isParameterRecord,
  isSpecificationRecord,
  readSpecification,
  readSubjectStarts,
  type Specification,
  specificationText,
} from "./starts.ts";

/** What a run needs of the world outside the engine. */
export interface Host {
  read(path: string): string;
  write(path: string, parts: Iterable<string>, appends?: boolean): void;
  /** `spec` opens a job with the same tasks, so that other threads can share in them. Simulated data have none. */
  drive<Result>(job: Job<Result>, spec?: JobSpec): Promise<Result>;
  seconds(): number;
}

interface PlannedStep {
  stream: string;
  read: ReadModel;
  record: StepRecord;
}

interface Start {
  estimates?: Estimates;
  /** Every η of the model, for each subject in turn. */
  etas?: Float64Array;
}

/** The run acts on these itself, so the import need not say that it passes over them. */
const ACTED_ON = ["SIMULATION", "ETAS", "PHIS", "TABLE"];

/** The stream of a single subject has its residual variances in $OMEGA. */
function asOneSubject(result: StepResult): StepResult {
  const swapped = ({ theta, sigma }: Estimates) => ({ theta, omega: sigma, sigma: [] });
  const iterations = result.history.iterations.map((it) => ({ ...it, estimates: swapped(it.estimates) }));
  return {
    ...result,
    estimates: swapped(result.estimates),
    history: { ...result.history, iterations },
    shrinkage: undefined,
  };
}

export class ProblemRunner {
  readonly run: ProblemRun;
  readonly tables: TableRecord[];
  readonly warnings = new Set<string>();
  readonly steps: PlannedStep[];
  private readonly records: ControlRecord[];
  private readonly specification?: Specification;
  private readonly simulation?: ProblemSimulation;
  private readonly dataset: Dataset;

  /** Throws what NM-TRAN would refuse. `position` is that of its random numbers. */
  constructor(
    private readonly written: readonly ControlRecord[],
    private readonly data: string,
    private readonly context: { host: Host; compiler: Compiler; position: Position },
  ) {
    const named = (name: string) => written.filter((record) => record.name === name);
    const source = written.find(isSpecificationRecord);
    if (source && written.some(isParameterRecord))
      invalid("$MSFI takes the place of $THETA, $OMEGA and $SIGMA", source.line);
    this.specification = source && readSpecification(source, context.host.read);
    this.records = [
      ...written.filter((record) => record !== source && !ACTED_ON.includes(record.name)),
      ...(this.specification?.records.map((record) => ({ ...record, line: 0 })) ?? []),
    ];
    const settings = readSimulation(named("SIMULATION"));
    this.simulation =
      settings && new ProblemSimulation(this.records, settings, context.position, this.specification?.estimates);
    if (settings?.isOnly && named("ESTIMATION").length)
      invalid("ONLYSIMULATION rules out $ESTIMATION", named("ESTIMATION")[0].line);
    this.steps = settings?.isOnly ? [] : stepsOf(this.records).map((records) => this.plan(streamOf(records)));

    const reads = [...(this.simulation ? [this.simulation.read] : []), ...this.steps.map(({ read }) => read)];
    const read = reads[reads.length - 1];
    const { dataset, warnings } = readData({ text: data }, conventionsOf(read), read.layout);
    this.dataset = dataset;
    const vocabulary = streamVocabulary(new Problem(streamOf(this.records)), read);
    const variables = new Set([...vocabulary.variables, ...targetsOf(codeOf(reads[0].model))]);
    this.tables = readTables(named("TABLE"), { ...vocabulary, variables }).map((table) => {
      if (table instanceof InputError) throw table;
      return table;
    });
    for (const warning of [...(this.steps.length ? [] : read.warnings), ...warnings]) this.warnings.add(warning);
    this.run = {
      title: titleOf(written),
      model: withInitial(read.model, this.specification?.estimates ?? {}, STREAM),
      records: dataset.table.size,
      observations: dataset.observations,
      subjects: dataset.subjects,
      isSimulated: settings !== undefined,
      subproblems: [],
    };
  }

  /** Each subproblem in turn, as its tables see it. It ends early if an objective function has no value. */
  async *subproblems(): AsyncIterable<Tabled & { hasConverged: boolean }> {
    const { simulation, dataset } = this;
    const { compiler } = this.context;
    const wanted = sourcesOf(this.tables).flatMap((source) => (source.kind === "variable" ? [source.name] : []));
    for (let k = 0; k < (simulation?.settings.subproblems ?? 1); k++) {
      const drawn = simulation?.draw(dataset, k, wanted, compiler);
      if (drawn && this.steps.length === 0) {
        this.run.subproblems.push([]);
        yield { ...drawn, simulated: drawn.variables, compiler, hasConverged: true };
        continue;
      }
      const tabled = await this.estimate(drawn?.dataset ?? dataset, drawn && k + 1);
      // What only the simulation sets keeps its value.
      const fitted = tabled && targetsOf(decided(codeOf(tabled.model), Call.estimation));
      const isKept = ([name]: [string, unknown]) => !fitted?.has(name);
      if (tabled) yield { ...tabled, simulated: new Map([...(drawn?.variables ?? [])].filter(isKept)) };
    }
  }

  private plan(stream: string): PlannedStep {
    const read = readModel({ nonmem: stream });
    const record = readStepRecord(new Problem(stream), methodOf(read.settings), read.settings.estimate);
    return { stream, read, record };
  }

  private firstStart(model: Model, dataset: Dataset): Start {
    const { specification, context } = this;
    const count = model.omega.names.length;
    const estimates = specification?.estimates;
    const record = this.written.findLast(({ name }) => name === "ETAS" || name === "PHIS");
    const given = record && within(STREAM, () => readSubjectStarts(record, dataset, count, context.host.read));
    const values =
      given?.values ??
      (specification?.etas && !this.simulation ? bySubject(specification.etas, dataset, count) : undefined);
    const fitted = values && { model: withInitial(model, estimates ?? {}, STREAM), dataset, etas: values, ...context };
    const mu = fitted && given?.arePhis ? muOf(fitted).flat() : [];
    return { estimates, etas: values?.map((value, k) => value - (mu[k] ?? 0) || 0) };
  }

  private async estimate(dataset: Dataset, subproblem?: number) {
    const { host, compiler } = this.context;
    const steps: Step[] = [];
    let start: Start | undefined;
    let tabled: (Tabled & { hasConverged: boolean }) | undefined;
    this.run.subproblems.push(steps);
    for (const step of this.steps) {
      const { record } = step;
      const began = host.seconds();
      const { model: written, fit } = await this.fit(step, dataset, start, subproblem);
      if (typeof fit === "string") {
        steps.push({ ...record, result: fit });
        return undefined;
      }
      const seconds = host.seconds() - began;
      start = { estimates: fit.estimates, etas: etasOf(fit) };
      const fitted = { model: { ...written, initial: fit.estimates }, dataset, compiler, etas: etasOf(fit) };
      const result = stepResultOf(fitted, fit, { record, written });
      steps.push({ ...record, result: step.read.layout?.isSingleSubject ? asOneSubject(result) : result, seconds });
      for (const warning of fit.warnings) this.warnings.add(warning);
      if (record.specificationFile) host.write(record.specificationFile, [specificationText(this.records, fit)]);
      tabled = {
        ...fitted,
        etas: isFirstOrder(written) && !record.isPosthoc ? fitted.etas.map(() => 0) : fitted.etas,
        objectives: result.subjects.map(({ ofv }) => ofv),
        hasConverged: fit.status === "converged" || fit.status === "evaluated",
      };
    }
    return tabled;
  }

  /** The fit, or why its objective function has no value. */
  private async fit({ stream, read, record }: PlannedStep, dataset: Dataset, from?: Start, subproblem?: number) {
    const { host, compiler } = this.context;
    const joined = joinData(read, dataset);
    const analysis = subproblem ? { ...joined, model: inSubproblem(joined.model, subproblem) } : joined;
    const { estimates, etas } = from ?? this.firstStart(analysis.model, dataset);
    // Given η are the first of MCETA's starts.
    const modeStarts = Math.max(read.settings.modeStarts - +!!etas, 0);
    const options = { modeStarts, ...(!record.asksCovariance && { covariance: "none" as const }) };
    const request = parse(FitRequest, {
      model: { nonmem: stream },
      data: { text: this.data },
      options,
    }) as Inline<FitRequest>;
    const requested = requestedFit(request, compiler, analysis);
    const { workspace } = requested;
    const { model } = workspace;
    const [active, count] = [activeEtasOf(model), model.omega.names.length];
    const start = { estimates: estimates ?? model.initial, etas: etas?.filter((_, k) => active.includes(k % count)) };
    const own = { ...requested, work: { ...requested.work, start } };
    const job = spreading({ context: workspace, tasks: [fitTask], plan: () => fitRequested(own) });
    // A model that cannot be compiled is refused. One without a value here may have one at other initial values.
    workspace.surfaceOf(own.work);
    try {
      if (!estimates) workspace.check();
    } catch (error) {
      if (error instanceof InputError && error.code === "invalid-model") return { model, fit: error.message };
      throw error;
    }
    const { report } = await host.drive(job, subproblem ? undefined : { kind: "fit", ...request });
    return { model, fit: report.ofv === null ? report.warnings.join("\n") : (report as FitResult & { ofv: number }) };
  }
}
