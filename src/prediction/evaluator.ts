// A model's values, without derivatives, for every record.
import type { Estimates } from "../../schemas/common.ts";
import { InputError } from "../../schemas/input-error.ts";
import type { Dataset } from "../data/dataset.ts";
import { reachable } from "../language/graph.ts";
import type { Model } from "../model/model.ts";
import { toVector } from "../model/slots.ts";
import type { Compiler } from "./compiler.ts";
import { compileKernel } from "./kernel.ts";
import { Predictor } from "./predictor.ts";
import { compileSetup, Setup } from "./setup.ts";
import { split } from "./split.ts";
import type { Trace } from "./trace.ts";

/** The places of the outputs in a record's row. The individual parameters follow. */
export const enum Output {
  Y,
  Mean,
  Variance,
  Parameters,
}

const PARAMETER = /^(CL|V\d?|VSS|Q\d?|KA|K\d*|LAG|BIO|DUR|(ALAG|[FDR])\d)$/;

function build(trace: Trace) {
  const { model, pk, error } = trace;
  const assigned = new Map([...pk.variables, ...error.variables]);
  const named = [...assigned].filter(
    ([name]) => model.omega.names.includes(name) || (PARAMETER.test(name) && pk.variables.has(name)),
  );
  const parts = split(trace, [trace.y, ...trace.moments(), ...named.map(([, node]) => node)], []);
  const live = new Set(reachable([...assigned.values()]));
  return {
    slots: trace.slots,
    parameters: named.map(([name]) => name),
    activeEtas: trace.activeEtas,
    views: [...trace.columns.values()].filter(({ node }) => live.has(node)).map(({ view }) => view),
    conditional: [...trace.conditional],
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
  private readonly setup: Setup;
  private readonly predictor: Predictor;

  constructor(
    private readonly model: Model,
    private readonly dataset: Dataset,
    compiler: Compiler,
  ) {
    const { product, routing } = compiler.compile("values", model, dataset, build);
    const { size } = dataset.table;
    this.compiled = product;
    this.parameters = product.parameters;
    this.width = product.kernel.outputs.length;
    this.epsilons = model.sigma.names.map(() => new Float64Array(size));
    this.setup = new Setup(product.setup, dataset, model.constants);
    this.predictor = new Predictor(product.kernel, {
      dataset,
      routing,
      wanted: new Uint8Array(size).fill(1),
      epsilons: this.epsilons,
    });
  }

  /** `etas` holds every η of the model for each subject in turn; without it they are 0. */
  evaluate(estimates: Estimates, etas?: Float64Array): Float64Array {
    const { model, dataset, setup, width } = this;
    const { slots, activeEtas } = this.compiled;
    const values = new Float64Array(dataset.table.size * width);
    const eta = new Float64Array(activeEtas.length);
    setup.setParameters(toVector(model, slots, estimates));
    for (let subject = 0; subject < dataset.subjects; subject++) {
      if (etas) for (let a = 0; a < eta.length; a++) eta[a] = etas[subject * model.omega.names.length + activeEtas[a]];
      setup.enter(subject);
      this.predictor.predictInto(values.subarray(dataset.starts[subject] * width), subject, setup.values, eta);
    }
    return values;
  }

  column(values: Float64Array, output: number): number[] {
    return Array.from({ length: this.dataset.table.size }, (_, record) => values[record * this.width + output]);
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
    const { conditional } = this.compiled;
    const hint = conditional.length
      ? `Set ${conditional.join(", ")} on every record: values are not carried over from the record before`
      : "Look for a division by 0, a logarithm of 0, or a negative rate, lag or duration";
    const reason = `The model gives no finite prediction at these parameter values. ${hint}`;
    return new InputError("invalid-model", reason, { pointer: "/model", row: dataset.table.row(record) });
  }
}
