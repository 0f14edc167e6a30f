// What the closed-form and the numerical solver share: NONMEM's rules for a dose, and the list of those still to act.
import type { Assembler } from "../language/assembler.ts";
import type { Graph, Node } from "../language/graph.ts";
import type { Program } from "../language/schedule.ts";
import type { JetInput, Jets } from "./jets.ts";
import { EVENT } from "./stages.ts";
import type { Dosing } from "./system.ts";

/** Follows a subject's amounts. Doses wait until a time is asked for. */
export interface Solver {
  /** Instruction words executed. */
  readonly work: number;
  reset(time: number): void;
  /** Call before the parameters change, and `enterSegment` after. */
  leaveSegment(time: number): void;
  enterSegment(): void;
  empty(compartment: number, time: number): void;
  switchOn?(compartment: number, time: number): void;
  dose(record: number): void;
  advance(time: number): void;
}

export interface Span {
  first: number;
  size: number;
}

export class Builder {
  constructor(
    readonly graph: Graph,
    readonly jets: Jets,
    readonly assembler: Assembler,
  ) {}

  /** Gives the variables consecutive registers. */
  span(variables: readonly JetInput[]): Span {
    const nodes = variables.flatMap(({ parts }) => parts.map(({ node }) => node));
    return { first: this.assembler.block(nodes), size: nodes.length };
  }

  set(variables: readonly JetInput[], values: readonly Node[]): Program {
    return this.assembler.program(EVENT, [], this.jets.updates(variables, values));
  }
}

/** Bioavailability changes an infusion's duration, unless that is modelled. */
export function infusionOf(
  g: Graph,
  { input, fraction, modelled }: Dosing,
  amount: Node,
  stated: Node,
): { rate: Node; duration: Node } | undefined {
  if (input === "bolus") return undefined;
  const available = g.multiply(fraction, amount);
  if (input === "modelled-duration") return { rate: g.divide(available, modelled), duration: modelled };
  const rate = input === "rate" ? stated : modelled;
  return { rate, duration: g.divide(available, rate) };
}

/** In intervals: a dose that rounding puts this near a record's time falls on it. */
export const TIE = 1e-9;

/**
 * The last dose of a series that has started, `since` after the series' record. An unlagged additional dose at a
 * record's very time acts after that record; a lagged one acts before it.
 */
export function lastStarted(since: number, lag: number, interval: number): number {
  const phase = (since - lag) / interval;
  return lag > 0 ? Math.floor(phase + TIE) : Math.max(Math.ceil(phase - TIE) - 1, 0);
}

/** The doses of one record that have not started, or one infusion that has not ended. */
export class Pending {
  record = 0;
  running = false;
  /** A running infusion's dose time. */
  origin = 0.5;
  /** The next dose to start. The record's own is 0, additional ones follow, and those of a steady state precede it. */
  next = 0.5;
  /** False once it is known that the series must be followed dose by dose. */
  maySkip = true;
  /** The dose's lag, end and rate, with their derivatives. */
  readonly saved: Float64Array;

  constructor(size: number) {
    this.saved = new Float64Array(size);
  }
}

/** Reuses its entries, so that a subject's doses allocate nothing. */
export class PendingList {
  readonly entries: Pending[] = [];
  count = 0;

  constructor(
    private readonly r: Float64Array,
    private readonly span: Span,
  ) {}

  /** Keeps the dose at hand. */
  push(record: number, running: boolean): Pending {
    const { first, size } = this.span;
    if (this.count === this.entries.length) this.entries.push(new Pending(size));
    const dose = this.entries[this.count++];
    dose.record = record;
    dose.running = running;
    dose.maySkip = true;
    for (let k = 0; k < size; k++) dose.saved[k] = this.r[first + k];
    return dose;
  }

  /** Makes it the dose at hand again. */
  restore({ saved }: Pending): void {
    const { first, size } = this.span;
    for (let k = 0; k < size; k++) this.r[first + k] = saved[k];
  }

  /** Ends the running infusions of these records, as switching their compartment off does. */
  stop(holds: (record: number) => boolean): void {
    for (let k = this.count - 1; k >= 0; k--)
      if (this.entries[k].running && holds(this.entries[k].record)) this.remove(this.entries[k]);
  }

  remove(dose: Pending): void {
    const { entries } = this;
    for (let k = entries.indexOf(dose) + 1; k < this.count; k++) entries[k - 1] = entries[k];
    entries[--this.count] = dose;
  }
}
