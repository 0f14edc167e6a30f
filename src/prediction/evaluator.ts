// A model's values, without derivatives, for every record.

import type { Estimates } from "../../schemas/common.ts";
import { InputError, refuse } from "../../schemas/input-error.ts";
import type { Dataset } from "../data/dataset.ts";
import { type Node, reachable } from "../language/graph.ts";
import { logarithmOf } from "../language/logarithm.ts";
import { EXIT } from "../language/syntax.ts";
import { predicting } from "../model/calls.ts";
import { alternativesOf, MIXTURE_VARIABLES, refuseMixture } from "../model/mixture.ts";
import type { Model } from "../model/model.ts";
import { parametersOfEtas } from "../model/scales.ts";
import { toVector } from "../model/slots.ts";
import { range } from "../numerics/statistics.ts";
import type { Compiler } from "./compiler.ts";
import { linearisedY, momentsOf } from "./contribution.ts";
import { compileKernel } from "./kernel.ts";
import { MAX_STEPS } from "./ode-solver.ts";
import { LongPass, PassWatch } from "./pass-limit.ts";
import { Predictor } from "./predictor.ts";
import { Proportions } from "./proportions.ts";
import { compileSetup, Setup } from "./setup.ts";
import { type RecordInput, split } from "./split.ts";
import type { Trace } from "./trace.ts";

/** The places of the outputs in a record's row. The individual parameters follow. */
export const enum Output {
  Y,
  Mean,
  Variance,
  /** F_FLAG. Where it is not 0, Y is a likelihood or −2 ln of one. */
  Flag,

  Parameters,
}

/** Among an evaluator's variables, the logarithm of a likelihood. It is finite where Y itself only underflows. */
export const LOG_Y = "LOG(Y)";

/** Among an evaluator's variables, Y's derivative along an ε: NONMEM's H. */
export const slopeOfY = (epsilon: number): string => `H(${epsilon + 1})`;

const PARAMETER = /^(CL|V\d?|VSS|Q\d?|KA|K\d*|LAG|BIO|DUR|(ALAG|[FDR])\d)$/;

function build(trace: Trace, variables?: readonly string[]) {
  const { model, pk, error } = trace;
  const assigned = new Map([...pk.variables, ...error.variables]);
  const isParameter = (name: string) =>
    model.omega.names.includes(name) ||
    parametersOfEtas(model).includes(name) ||
    (PARAMETER.test(name) && pk.variables.has(name));
  const derived = (name: string): Node | undefined => {
    const epsilon = model.sigma.names.findIndex((_, k) => slopeOfY(k) === name);
    if (epsilon >= 0) return linearisedY(trace)[epsilon + 1];
    if (model.mixture && MIXTURE_VARIABLES.includes(name)) return trace.mixtureVariable(name);
    return name === LOG_Y ? logarithmOf(trace.graph, trace.y) : undefined;
  };
  const named = (variables ?? [...assigned.keys()].filter(isParameter)).map((name): [string, Node] => [
    name,
    derived(name) ?? error.get(name) ?? refuse("/model", `The model has no variable ${name}`),
  ]);
  const parts = split(trace, [trace.y, ...momentsOf(trace), trace.flag, ...named.map(([, node]) => node)], []);
  const handedOn = parts.upstream(parts.carried.map(({ next }) => next));
  const isDv = ({ source }: RecordInput) => typeof source === "object" && "name" in source && source.name === "DV";
  const live = new Set(reachable([...assigned.values(), ...trace.des.variables.values()]));
  return {
    slots: trace.slots,
    parameters: named.map(([name]) => name),
    activeEtas: trace.activeEtas,
    views: [...trace.columns.values()].filter(({ node }) => live.has(node)).map(({ view }) => view),
    conditional: [...trace.conditional],
    hasExit: error.get(EXIT) !== undefined,
    hasOde: parts.system?.dynamics.kind === "ode",
    carriesDv: parts.records.some((it) => isDv(it) && handedOn.has(it.node)),
    setup: compileSetup(trace, parts.given, [], []),
    kernel: compileKernel(parts, trace.usage, 0),
  };
}

export class Evaluator {
  readonly parameters: string[];
  /** Values per record. */
  readonly width: number;
  /** Each ε for each record; 0 until a simulation fills them. */
  readonly epsilons: Float64Array[];
  private readonly compiled: ReturnType<typeof build>;
  /** One for each subpopulation. */
  private readonly engines: { compiled: ReturnType<typeof build>; setup: Setup; predictor: Predictor }[];

  constructor(
    private readonly model: Model,
    private readonly dataset: Dataset,
    private readonly compiler: Compiler,
    /** The variables to give in place of the individual parameters. */
    variables?: readonly string[],
    /** Marks the only records to compute. The others get NaN. */
    private readonly wanted = new Uint8Array(dataset.table.size).fill(1) as Uint8Array,
    tolerance?: number,
  ) {
    this.epsilons = model.sigma.names.map(() => new Float64Array(dataset.table.size));
    this.engines = alternativesOf(predicting(model)).map((own) => {
      const { product, routing } = compiler.compile(`values ${variables}`, own, dataset, (trace) =>
        build(trace, variables),
      );
      return {
        compiled: product,
        setup: new Setup(product.setup, dataset, model.constants),
        predictor: new Predictor(product.kernel, { dataset, routing, wanted, epsilons: this.epsilons, tolerance }),
      };
    });
    this.compiled = this.engines[0].compiled;
    this.parameters = this.compiled.parameters;
    this.width = this.compiled.kernel.outputs.length;
  }

  get work(): number {
    let work = 0;
    for (const { setup, predictor } of this.engines) work += setup.work + predictor.work;
    return work;
  }

  /** Whether DV is handed on to later records, so that one pass cannot simulate the model. */
  get carriesDv(): boolean {
    return this.engines.some(({ compiled }) => compiled.carriesDv);
  }

  /**
   * `etas` holds every η of the model for each subject in turn; without it they are 0. A mixture needs each subject's
   * subpopulation, from 0.
   */
  evaluate(estimates: Estimates, etas?: Float64Array, classes?: ArrayLike<number>): Float64Array {
    const { model, dataset, engines, width } = this;
    if (engines.length > 1 && !classes) refuseMixture(model, "This analysis", "It needs each subject's subpopulation");
    const { slots, activeEtas } = this.compiled;
    const values = new Float64Array(dataset.table.size * width);
    const eta = new Float64Array(activeEtas.length);
    const predict = (subject: number) => {
      const { setup, predictor } = engines[engines.length > 1 && classes ? classes[subject] : 0];
      if (etas) for (let a = 0; a < eta.length; a++) eta[a] = etas[subject * model.omega.names.length + activeEtas[a]];
      setup.enter(subject);
      predictor.predictInto(values.subarray(dataset.starts[subject] * width), subject, setup.values, eta);
    };
    const watch = new PassWatch(0, dataset.subjects, this, predict);
    for (const { setup } of engines) setup.setParameters(toVector(model, slots, estimates));
    for (let subject = 0; subject < dataset.subjects; subject++) {
      predict(subject);
      this.spread(values, subject);
      if (watch.isTooLong(subject + 1)) throw new LongPass("Send fewer subjects at a time");
    }
    return values;
  }

  /** At η = 0, with every subject in this subpopulation. */
  typicalIn(subpopulation: number, estimates: Estimates): Float64Array {
    return this.evaluate(estimates, undefined, new Uint8Array(this.dataset.subjects).fill(subpopulation));
  }

  /** At η = 0. Of a mixture, the mean over the subpopulations, with each subject's probabilities as weights. */
  typical(estimates: Estimates): Float64Array {
    const { model, dataset, width, engines } = this;
    if (engines.length === 1) return this.evaluate(estimates);
    const priors = new Proportions(model, dataset, this.compiler).at(estimates);
    const means = new Float64Array(dataset.table.size * width);
    for (let k = 0; k < engines.length; k++) {
      const values = this.typicalIn(k, estimates);
      priors.forEach((prior, subject) => {
        const end = dataset.starts[subject + 1] * width;
        if (prior[k]) for (let at = dataset.starts[subject] * width; at < end; at++) means[at] += prior[k] * values[at];
      });
    }
    return means;
  }

  column(values: Float64Array, output: number): number[] {
    return range(this.dataset.table.size).map((record) => values[record * this.width + output]);
  }

  /** Moves the rows of a subject's wanted records, which are packed, to their records' places. */
  private spread(values: Float64Array, subject: number): void {
    const { wanted, width } = this;
    const [first, end] = [this.dataset.starts[subject], this.dataset.starts[subject + 1]];
    let packed = first;
    for (let record = first; record < end; record++) packed += wanted[record];
    for (let record = end - 1; record >= packed; record--) {
      if (wanted[record]) values.copyWithin(record * width, --packed * width, (packed + 1) * width);
      else values.fill(Number.NaN, record * width, (record + 1) * width);
    }
  }

  /** Says why a record has no finite prediction, as far as the data show it. */
  explain(record: number): InputError {
    const { dataset } = this;
    const first = dataset.starts.findLast((start) => start <= record) ?? 0;
    for (const view of this.compiled.views.filter(({ covariate }) => !covariate)) {
      const missing = dataset
        .values(view)
        .subarray(first, record + 1)
        .findIndex(Number.isNaN);
      if (missing < 0) continue;
      const where = { pointer: "/data", row: dataset.table.row(first + missing), column: view.name };
      return new InputError("invalid-data", `The model needs ${view.name}, which is missing`, where);
    }
    const { conditional, hasOde, hasExit } = this.compiled;
    const { missingValue } = dataset.conventions;
    const coded = this.compiled.views.find((view) => !view.covariate && dataset.values(view)[record] === missingValue);
    const cause = coded ? `${coded.name} is ${missingValue} in this row, which the code takes for a number. ` : "";
    const unsolved = hasOde
      ? `; or for equations that explode, have no steady state or take over ${MAX_STEPS} steps`
      : "";
    const unset = conditional.length
      ? `; or for a subject that uses ${conditional.join(", ")} before any of its records sets it`
      : "";
    const exit = hasExit ? "an EXIT that is taken, " : "";
    const hint = `Look for ${exit}a division by 0, a logarithm of 0, a rate of 0, or a negative rate, lag or duration${unsolved}${unset}`;
    const reason = `The model gives no finite prediction at these parameter values. ${cause}${hint}`;
    return new InputError("invalid-model", reason, { pointer: "/model", row: dataset.table.row(record) });
  }
}
