// Which of a model's variables are computed from which, and which of them matter to its predictions.
import { EXIT, type Expression, type Statement, termsOf } from "../language/syntax.ts";
import { perCode } from "./code-graph.ts";
import { codeOf, type Model } from "./model.ts";

/** The variables that NONMEM itself reads: scales, dose parameters, and elements such as DADT(1). */
export const OF_KINETICS = /^(S(\d+|C)|(F|ALAG|D|R)\d+|.*\(.*)$/;
/** Stands among a variable's readers for the kinetics and the likelihood. */
export const ENGINE = "";

/** Names, and arrays as `THETA()`. */
export const readBy = (expression: Expression): string[] =>
  termsOf(expression).flatMap((term) =>
    term.kind === "name" ? [term.name] : term.kind === "call" ? [`${term.name}()`] : [],
  );

function closure(starts: Iterable<string>, edges: ReadonlyMap<string, ReadonlySet<string>>): Set<string> {
  const found = new Set(starts);
  for (const own of found) for (const next of edges.get(own) ?? []) found.add(next);
  return found;
}

export class Variables {
  /** Those that the predictions depend on, in the order of their first assignment. */
  readonly live: string[];
  /** These three hold the variables that depend on a θ; on an η; and on an amount or ε. */
  readonly estimated: Set<string>;
  readonly random: Set<string>;
  readonly predicted: Set<string>;
  private readonly reads = new Map<string, Set<string>>();
  private readonly readers = new Map<string, Set<string>>();

  constructor(model: Model) {
    const { kinetics } = model;
    this.note(codeOf(model), []);
    const assigned = [...this.reads.keys()];
    const rates =
      kinetics?.kind === "mammillary"
        ? [kinetics.absorption ?? [], kinetics.elimination, kinetics.peripherals.flatMap(Object.values)].flat()
        : [];
    const reserved = kinetics ? assigned.filter((it) => OF_KINETICS.test(it)) : [];
    const limits = model.isTruncated ? ["YLO", "YUP"] : [];
    this.reads.set(ENGINE, new Set(["Y", "F_FLAG", EXIT, ...limits, ...reserved, ...rates.flatMap(readBy)]));
    const live = closure([ENGINE], this.reads);
    this.live = assigned.filter((it) => live.has(it));
    for (const reader of [...this.live, ENGINE])
      for (const own of this.reads.get(reader) ?? [])
        if (own !== reader) this.readers.set(own, (this.readers.get(own) ?? new Set()).add(reader));
    this.estimated = this.computedFrom("THETA()");
    this.random = this.computedFrom("ETA()");
    this.predicted = this.computedFrom("A()", "EPS()", "ERR()", "Y", ...(kinetics ? ["F"] : []));
  }

  /** The other live variables in whose assignments, or in conditions on them, this one stands. */
  readersOf(variable: string): string[] {
    return [...(this.readers.get(variable) ?? [])];
  }

  /** The variable itself and the variables that it is computed from, the nearest first. */
  sourcesOf(variable: string): string[] {
    return [...closure([variable], this.reads)].filter((it) => this.reads.has(it));
  }

  /** These and all live variables that depend on them. */
  computedFrom(...sources: string[]): Set<string> {
    return closure(sources, this.readers);
  }

  private note(statements: readonly Statement[], conditions: readonly string[]): void {
    for (const it of statements) {
      if (it.kind === "if") this.note([...it.yes, ...it.no], [...conditions, ...readBy(it.condition)]);
      else {
        const reads = this.reads.get(it.target) ?? new Set();
        for (const own of [...readBy(it.value), ...conditions]) reads.add(own);
        this.reads.set(it.target, reads);
      }
    }
  }
}

export const variablesOf = perCode((model) => new Variables(model));
