// What the closed-form and the numerical solver share: NONMEM's rules for a dose, and the list of those still to act.
import type { Events } from "../data/events.ts";
import type { Assembler } from "../language/assembler.ts";
import type { Graph, Node } from "../language/graph.ts";
import type { Program } from "../language/schedule.ts";
import type { JetInput, Jets } from "./jets.ts";
import { EVENT } from "./stages.ts";
import type { Dosing } from "./system.ts";

/** Tracks the amounts in a subject's compartments. A dose is only queued, and is given when `advance` reaches its time. */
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

/** The dose records that a solver follows. */
export interface Schedule {
  events: Events;
  /** For each record, the index of its route. */
  routeOf: Uint8Array;
  /** Whether an unlagged additional dose at a record's very time is given before that record, as in NONMEM. */
  dosesFirst: boolean;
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

/**
 * NONMEM takes a modelled rate afresh from each record, and infuses what is left of the dose at that rate. `elapsed`
 * and the infusion's `end` are measured from the dose's time.
 */
export function rateChange(
  builder: Builder,
  { input, modelled }: Dosing,
  { rate, end }: Record<"rate" | "end", JetInput>,
  elapsed: Node,
): Program | undefined {
  if (input !== "modelled-rate") return undefined;
  const g = builder.graph;
  const left = g.multiply(rate.value, g.subtract(end.value, elapsed));
  return builder.set([rate, end], [modelled, g.add(elapsed, g.divide(left, modelled))]);
}

/** A dose that rounding puts within this share of its interval from a record's time counts as being at that time. */
export const TIE = 1e-9;

/**
 * The index of the last dose of a series that has started, at the time `since` after the series' record. A lagged dose
 * at exactly that time has started; an unlagged additional one only if `dosesFirst`.
 */
export function lastStarted(since: number, lag: number, interval: number, dosesFirst: boolean): number {
  const phase = (since - lag) / interval;
  return dosesFirst || lag > 0 ? Math.floor(phase + TIE) : Math.max(Math.ceil(phase - TIE) - 1, 0);
}

/**
 * The doses of one record that have not started, or one infusion that has not ended. The numbers that may be
 * fractions start as fractions, so that V8 stores them as doubles from the start.
 */
export class Pending {
  record = 0;
  running = false;
  /** The time of the series' first dose, or of the infusion's dose, without the lag. */
  origin = 0.5;
  /** The next dose to start. The record's own is 0, additional ones follow, and those of a steady state precede it. */
  next = 0.5;
  /** The last dose of the series. */
  last = 0;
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

  /** Adds an entry that keeps the lag, end and rate that are now in the registers. */
  push(record: number, running: boolean, origin: number): Pending {
    if (this.count === this.entries.length) this.entries.push(new Pending(this.span.size));
    const dose = this.entries[this.count++];
    dose.record = record;
    dose.running = running;
    dose.origin = origin;
    dose.maySkip = true;
    this.save(dose);
    return dose;
  }

  pushSeries(record: number, origin: number, next: number, last: number): Pending {
    const series = this.push(record, false, origin);
    series.next = next;
    series.last = last;
    return series;
  }

  save({ saved }: Pending): void {
    const { first, size } = this.span;
    for (let k = 0; k < size; k++) saved[k] = this.r[first + k];
  }

  /** Puts an entry's lag, end and rate back into the registers. */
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
