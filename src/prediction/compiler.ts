import type { Dataset } from "../data/dataset.ts";
import { cached } from "../data/table.ts";
import type { Model } from "../model/model.ts";
import { isActive, MATRICES } from "../model/slots.ts";
import { type Routing, routingOf } from "./routes.ts";
import { type Column, Trace } from "./trace.ts";

const CAPACITY = 256;

/** A compiled model, with all that its trace asked of the data. */
interface Entry {
  product: unknown;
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
  /** A number for each piece of code, the same for equal ones, since writing code out takes as long as a small pass. */
  private codes = { byObject: new WeakMap<object, number>(), byText: new Map<string, number>() };
  private readonly routings = new WeakMap<Dataset, { kinetics: Model["kinetics"]; routing: Routing }>();

  /** `purpose` names `build`, whose result may depend on nothing but the trace. */
  compile<T>(
    purpose: string,
    model: Model,
    dataset: Dataset,
    build: (trace: Trace) => T,
  ): { product: T; routing: Routing } {
    if (this.built.size >= CAPACITY || this.codes.byText.size >= 3 * CAPACITY) {
      this.built.clear();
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
      entry = { product: build(trace), columns: [...trace.columns.values()], names: [...trace.names] };
      this.built.set(key, entry);
    }
    return { product: entry.product as T, routing };
  }

  private numberOf(code: object): number {
    const { byObject, byText } = this.codes;
    return cached(byObject, code, () => cached(byText, JSON.stringify(code), () => byText.size));
  }

  private routingOf({ kinetics }: Model, dataset: Dataset): Routing {
    let known = this.routings.get(dataset);
    if (!known || known.kinetics !== kinetics) {
      known = { kinetics, routing: routingOf(kinetics, dataset) };
      this.routings.set(dataset, known);
    }
    return known.routing;
  }
}
