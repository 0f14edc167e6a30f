// NONMEM's dosing rules on a linear model. Doses wait in a list, and are added by superposition when a time is asked for.
import { LIMITS } from "../../schemas/limits.ts";
import type { Events } from "../data/events.ts";
import type { RegisterFile } from "../language/register-file.ts";
import type { Program } from "../language/schedule.ts";
import { lastStarted, type Pending, PendingList, type Schedule, type Solver } from "./doses.ts";
import { Argument, type LinearPrograms, type RoutePrograms } from "./linear-programs.ts";

/** Stands for an endless count or duration. Infinity itself would make 0·∞ of the derivatives. */
const ENDLESS = 1e30;

export class LinearSolver implements Solver {
  work = 0;
  private clock = 0.5;
  private isEmpty = true;
  private readonly r: Float64Array;
  private readonly pending: PendingList;
  private readonly events: Events;
  private readonly routeOf: Uint8Array;
  private readonly dosesFirst: boolean;

  constructor(
    private readonly programs: LinearPrograms,
    private readonly file: RegisterFile,
    schedule: Schedule,
  ) {
    ({ events: this.events, routeOf: this.routeOf, dosesFirst: this.dosesFirst } = schedule);
    this.r = file.registers;
    this.pending = new PendingList(this.r, programs.dose);
  }

  reset(time: number): void {
    this.clear(time);
    if (!this.programs.initial) return;
    this.run(this.programs.initial);
    this.isEmpty = false;
  }

  leaveSegment(time: number): void {
    this.advance(time);
    if (!this.isEmpty) this.run(this.programs.toAmounts);
  }

  enterSegment(): void {
    if (!this.isEmpty) this.run(this.programs.fromAmounts);
    for (let k = 0; k < this.pending.count; k++) {
      const dose = this.pending.entries[k];
      const { changeRate } = this.programs.routes[this.routeOf[dose.record]];
      if (!dose.running || !changeRate) continue;
      this.pending.restore(dose);
      const elapsed = this.clock - dose.origin;
      this.r[this.programs.arguments + Argument.Elapsed] = elapsed;
      this.run(changeRate);
      this.pending.save(dose);
      const end = this.r[this.programs.end];
      if (!(end >= elapsed && end < Infinity)) this.fail();
    }
  }

  empty(compartment: number, time: number): void {
    this.leaveSegment(time);
    this.run(this.programs.empty[compartment - 1]);
    this.pending.stop((record) => this.programs.routes[this.routeOf[record]].compartment === compartment - 1);
    this.enterSegment();
  }

  dose(record: number): void {
    const { time, steadyState, interval, additional } = this.events;
    const route = this.programs.routes[this.routeOf[record]];
    if (steadyState[record] === 1) this.clear(time[record]);
    const isConstantInfusion = steadyState[record] > 0 && interval[record] === 0;
    if (isConstantInfusion) this.advance(time[record]);
    this.run(route.delay);
    if (isConstantInfusion) {
      this.shape(route, record);
      this.infuse(route, 0, ENDLESS, 0, 0);
      return;
    }
    let first = steadyState[record] > 0 ? -ENDLESS : 0;
    if (first < 0 && this.r[this.programs.dose.first] > interval[record]) {
      this.addEarlierDoses(route, record);
      first = 0;
    }
    this.pending.pushSeries(record, time[record], first, additional[record]);
  }

  /**
   * The doses before a steady-state record whose lag exceeds its interval. NONMEM starts the last of them at the
   * record, as if the lag were one interval, but ends those that are still running after the whole lag.
   */
  private addEarlierDoses(route: RoutePrograms, record: number): void {
    const { pending, programs } = this;
    const time = this.events.time[record];
    this.advance(time);
    this.r.fill(0, programs.dose.first, programs.end);
    this.r[programs.dose.first] = this.events.interval[record];
    const series = pending.pushSeries(record, time, -ENDLESS, -1);
    const firstInfusion = pending.count;
    this.startDoses(series);
    this.run(route.delay);
    this.shape(route, record);
    for (let k = firstInfusion; k < pending.count; k++) pending.save(pending.entries[k]);
    pending.remove(series);
  }

  advance(time: number): void {
    const from = this.clock;
    this.clock = time;
    if (time > from && !this.isEmpty) {
      this.r[this.programs.arguments + Argument.Elapsed] = time - from;
      this.run(this.programs.decay);
    }
    const pending = this.pending.entries;
    const due = this.pending.count;
    let kept = 0;
    // Infusions that start here join the end of the list, and are up to date.
    for (let k = 0; k < this.pending.count; k++) {
      const dose = pending[k];
      if (k < due && (dose.running ? this.continueInfusion(dose, from) : this.startDoses(dose))) continue;
      pending[k] = pending[kept];
      pending[kept++] = dose;
    }
    this.pending.count = kept;
  }

  private run(program: Program): void {
    this.work += this.file.run(program);
  }

  private clear(time: number): void {
    this.run(this.programs.clear);
    this.clock = time;
    this.isEmpty = true;
    this.pending.count = 0;
  }

  private fail(): void {
    const { first, size } = this.programs.state;
    this.r.fill(Number.NaN, first, first + size);
  }

  private restore(dose: Pending): RoutePrograms {
    this.pending.restore(dose);
    return this.programs.routes[this.routeOf[dose.record]];
  }

  private shape(route: RoutePrograms, record: number): void {
    this.r[this.programs.arguments + Argument.Amount] = this.events.amount[record];
    this.r[this.programs.arguments + Argument.Rate] = this.events.rate[record];
    if (!route.isBolus) this.run(route.shape);
  }

  private infuse(route: RoutePrograms, age: number, length: number, starts: number, ends: number, count = 1): void {
    const { r } = this;
    const first = this.programs.arguments;
    r[first + Argument.Age] = age;
    r[first + Argument.Length] = length;
    r[first + Argument.Starts] = starts;
    r[first + Argument.Ends] = ends;
    r[first + Argument.Count] = count;
    this.run(count > 1 ? route.series : route.single);
    this.isEmpty = false;
  }

  /** True when the infusion is over. */
  private continueInfusion(dose: Pending, from: number): boolean {
    const route = this.restore(dose);
    const isOver = dose.origin + this.r[this.programs.end] <= this.clock;
    if (isOver) this.infuse(route, this.clock - dose.origin, dose.origin - from, 0, 1);
    else if (this.clock > from) this.infuse(route, 0, this.clock - from, 0, 0);
    return isOver;
  }

  /**
   * Adds the doses that have started by now, and returns true when none is left. They keep their record's lag, but
   * take F, and with it their duration, from the parameters now in force.
   */
  private startDoses(dose: Pending): boolean {
    const { record, origin, last } = dose;
    const interval = this.events.interval[record] || 1;
    const since = this.clock - origin;
    const lag = dose.saved[0];
    const started = Math.min(last, lastStarted(since, lag, interval, this.dosesFirst));
    if (started < dose.next) return false;
    const route = this.restore(dose);
    this.shape(route, record);
    const end = route.isBolus ? lag : this.r[this.programs.end];
    const ended = route.isBolus
      ? started
      : Math.max(dose.next - 1, Math.min(started, Math.floor((since - end) / interval)));
    if (!(lag >= 0 && end >= lag && started - ended <= LIMITS.overlappingInfusions)) {
      this.fail();
      return true;
    }
    this.r[this.programs.arguments + Argument.Interval] = interval;
    if (ended >= dose.next) this.infuse(route, since - ended * interval, 0, 1, 1, ended - dose.next + 1);
    for (let k = ended + 1; k <= started; k++) {
      this.infuse(route, 0, since - k * interval, 1, 0);
      this.pending.push(record, true, origin + k * interval);
    }
    dose.next = started + 1;
    return started === last;
  }
}
