import { InputError, within } from "../../../schemas/input-error.ts";
import { isUsable } from "../../../schemas/results.ts";
import type { Dataset } from "../../data/dataset.ts";
import { conventionsOf, joinData, readData } from "../../formats/analysis.ts";
import { STREAM } from "../../formats/nonmem/import.ts";
import { stepsOf, streamOf, titleOf } from "../../formats/nonmem/problems.ts";
import { type ControlRecord, invalid, Problem, unsupported } from "../../formats/nonmem/records.ts";
import type { ProblemRun, Step } from "../../formats/nonmem/results/run.ts";
import { readTables, sourcesOf, type TableRecord } from "../../formats/nonmem/results/table-record.ts";
import { streamVocabulary } from "../../formats/nonmem/results/vocabulary.ts";
import { readSimulation } from "../../formats/nonmem/simulation.ts";
import { targetsOf } from "../../language/syntax.ts";
import { Call, decided } from "../../model/calls.ts";
import { inSubpopulation } from "../../model/mixture.ts";
import { codeOf, type Model, withInitial } from "../../model/model.ts";
import type { Position } from "../../numerics/random.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { muOf } from "../outputs/step.ts";
import type { Tabled } from "../outputs/table-columns.ts";
import type { Host } from "./host.ts";
import { inSubproblem, ProblemSimulation } from "./simulation.ts";
import {
  bySubject,
  isParameterRecord,
  isSpecificationRecord,
  readSpecification,
  readSubjectStarts,
  type Specification,
  specificationText,
  subjectStartsOf,
} from "./starts.ts";
import { StepRunner, type StepStart } from "./step.ts";

/** The run acts on these itself, so the import need not say that it passes over them. */
const ACTED_ON = ["SIMULATION", "ETAS", "PHIS", "TABLE"];

/** The data file, and what the simulation of an earlier problem has made of it. */
export interface ProblemData {
  text: string;
  simulated?: Dataset;
}

export class ProblemRunner {
  /** As in NONMEM, a later problem without data of its own takes those of the last subproblem. */
  left: ProblemData;
  readonly run: ProblemRun;
  readonly tables: TableRecord[];
  readonly warnings = new Set<string>();
  readonly steps: StepRunner[];
  private readonly records: ControlRecord[];
  private readonly specification?: Specification;
  private readonly simulation?: ProblemSimulation;
  private readonly dataset: Dataset;

  /** Throws what NM-TRAN would refuse. `position` is that of its random numbers. */
  constructor(
    private readonly written: readonly ControlRecord[],
    private readonly data: ProblemData,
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
    if (settings?.isOnly && named("ESTIMATION").length)
      invalid("ONLYSIMULATION rules out $ESTIMATION", named("ESTIMATION")[0].line);
    this.steps = settings?.isOnly
      ? []
      : stepsOf(this.records).map((records) => new StepRunner(streamOf(records), context.host, context.compiler));
    // Only its $ESTIMATION shows that a stream is a single subject's, whose η are drawn for each record.
    const isSingleSubject = this.steps[0]?.read.layout?.isSingleSubject;
    const simulated = this.records.filter(({ name }) => name !== "ESTIMATION" || isSingleSubject);
    this.simulation =
      settings && new ProblemSimulation(simulated, settings, context.position, this.specification?.estimates);

    const reads = [...(this.simulation ? [this.simulation.read] : []), ...this.steps.map(({ read }) => read)];
    const read = reads[reads.length - 1];
    const { dataset, warnings } = readData({ text: data.text }, conventionsOf(read), read.layout);
    if (dataset.table.names.some((name, k) => data.simulated && data.simulated.table.names[k] !== name))
      unsupported("Another $INPUT for simulated data", named("INPUT")[0].line, "read them from a $TABLE");
    this.dataset = data.simulated ?? dataset;
    this.left = data;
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
      if (drawn) this.left = { ...this.data, simulated: drawn.dataset };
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

  private firstStart(model: Model, dataset: Dataset): StepStart {
    const { specification, context } = this;
    const count = model.omega.names.length;
    const estimates = specification?.estimates;
    const record = subjectStartsOf(this.written);
    const given = record && within(STREAM, () => readSubjectStarts(record, dataset, count, context.host.read));
    const values =
      given?.values ??
      (specification?.etas && !this.simulation ? bySubject(specification.etas, dataset, count) : undefined);
    const fitted = values && { model: withInitial(model, estimates ?? {}, STREAM), dataset, etas: values, ...context };
    const mu = fitted && given?.arePhis ? muOf({ ...fitted, model: inSubpopulation(fitted.model, 0) }).flat() : [];
    return { estimates, etas: values?.map((value, k) => value - (mu[k] ?? 0) || 0) };
  }

  private async estimate(dataset: Dataset, subproblem?: number) {
    const steps: Step[] = [];
    let start: StepStart | undefined;
    let last: (Tabled & { hasConverged: boolean }) | undefined;
    this.run.subproblems.push(steps);
    for (const runner of this.steps) {
      const joined = joinData(runner.read, dataset);
      const analysis = subproblem ? { ...joined, model: inSubproblem(joined.model, subproblem) } : joined;
      start ??= this.firstStart(analysis.model, dataset);
      const { step, fit, end, tabled } = await runner.run(
        analysis,
        start,
        this.left.simulated ? undefined : this.data.text,
      );
      steps.push(step);
      if (!fit || !tabled) return undefined;
      if (runner.estimates) start = end;
      // What is said of an earlier step's fit, such as its failed covariance step, must not pass for the last one's.
      const place = steps.length < this.steps.length ? `Step ${steps.length}: ` : "";
      for (const warning of fit.warnings)
        this.warnings.add(analysis.warnings.includes(warning) ? warning : place + warning);
      if (step.specificationFile)
        this.context.host.write(step.specificationFile, [specificationText(this.records, fit)]);
      last = { ...tabled, hasConverged: isUsable(fit) };
    }
    return last;
  }
}
