import type { Dataset } from "../data/dataset.ts";
import { cached, namingCause } from "../data/table.ts";
import type { Model } from "../model/model.ts";
import { isActive, MATRICES } from "../model/slots.ts";
import { type Routing, routingOf } from "./routes.ts";
import { type Column, Trace } from "./trace.ts";

/** A Worker has 128 MB. The latest few are kept whatever their size, since one fit uses them in turn. */
export const KEPT = { models: 256, bytes: 32e6, least: 4 };
/** Roughly, of programs for each node of the graph that they were assembled from, and of a graph that is kept too. */
export const BYTES_PER_NODE = { programs: 70, graph: 130 };

/** A compiled model, with all that its trace asked of the data. */
interface Entry {
  product: unknown;
  bytes: number;
  columns: Column[];
  names: [name: string, isColumn: boolean][];
}

function suits({ columns, names }: Entry, dataset: Dataset): boolean {
  return (
    names.every(([name, isColumn]) => dataset.table.has(name) === isColumn) &&
    columns.every(({ view, varies }) => dataset.varies(view) === varies)
  );
}

/**
 * Remembers compiled models, so that a study compiles each candidate once and not once per replicate. Numbers are no
 * part of a compiled model, and a hit is the same as a fresh build: the memory changes no result.
 */
export class Compiler {
  private readonly built = new Map<string, Entry>();
  private bytes = 0;
  /** A number for each piece of code, the same for equal ones, since writing code out takes as long as a small pass. */
  private codes = { byObject: new WeakMap<object, number>(), byText: new Map<string, number>() };
  private readonly routings = new WeakMap<Dataset, { kinetics: Model["kinetics"]; routing: Routing }>();

  /** `purpose` names `build`, whose result may depend on nothing but the trace. A large one says how many `bytes` it has. */
  compile<T extends object>(
    purpose: string,
    model: Model,
    dataset: Dataset,
    build: (trace: Trace) => T,
  ): { product: T; routing: Routing } {
    if (this.codes.byText.size >= 3 * KEPT.models) {
      this.built.clear();
      this.bytes = 0;
      this.codes = { byObject: new WeakMap(), byText: new Map() };
    }
    const routing = this.routingOf(model, dataset);
    const active = MATRICES.map((kind) => model[kind].blocks.map((block) => isActive(model, kind, block)));
    const structure = {
      ...model,
      pk: this.numberOf(model.pk),
      error: this.numberOf(model.error),
      kinetics: model.kinetics && this.numberOf(model.kinetics),
      initial: active,
      constants: model.constants.length,
      theta: model.theta.map(({ fixed }) => fixed),
    };
    const key = JSON.stringify([purpose, structure, routing.usage]);
    let entry = this.built.get(key);
    if (!entry || !suits(entry, dataset)) {
      const trace = new Trace(model, dataset, routing.usage);
      const product = build(trace);
      const bytes = BYTES_PER_NODE.programs * trace.graph.size + ("bytes" in product ? Number(product.bytes) : 0);
      entry = { product, bytes, columns: [...trace.columns.values()], names: [...trace.names] };
    }
    this.keep(key, entry);
    return { product: entry.product as T, routing };
  }

  /** Those that have not been used for the longest make room. */
  private keep(key: string, entry: Entry): void {
    const { built } = this;
    this.bytes += entry.bytes - (built.get(key)?.bytes ?? 0);
    built.delete(key);
    built.set(key, entry);
    for (const [oldest, { bytes }] of built) {
      if (built.size <= KEPT.least || (built.size <= KEPT.models && this.bytes <= KEPT.bytes)) return;
      built.delete(oldest);
      this.bytes -= bytes;
    }
  }

  private numberOf(code: object): number {
    const { byObject, byText } = this.codes;
    return cached(byObject, code, () => cached(byText, JSON.stringify(code), () => byText.size));
  }

  private routingOf({ kinetics }: Model, dataset: Dataset): Routing {
    let known = this.routings.get(dataset);
    if (!known || known.kinetics !== kinetics) {
      known = { kinetics, routing: namingCause(dataset.table, () => routingOf(kinetics, dataset)) };
      this.routings.set(dataset, known);
    }
    return known.routing;
  }
}

/**
 * For all that outlasts a call, such as a lane's jobs, so that `KEPT` bounds them together, and for requests that tend
 * to bring the same models again. It holds on to no data set or result.
 */
export const sharedCompiler = new Compiler();
