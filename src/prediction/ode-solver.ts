// NONMEM's dosing rules on differential equations, which are integrated from one event to the next.
import { LIMITS } from "../../schemas/limits.ts";
import type { Events } from "../data/events.ts";
import type { RegisterFile } from "../language/register-file.ts";
import { Integrator } from "../numerics/ode/integrator.ts";
import { lastStarted, type Pending, PendingList, type Schedule, type Solver, TIE } from "./doses.ts";
import type { OdePrograms, OdeRoute } from "./ode-programs.ts";
import { OdeSystem } from "./ode-system.ts";
import { SteadyState } from "./steady-state.ts";

/** For one subject, or between two of its resets. */
export const MAX_STEPS = 200_000;
/** A linear model skips a series of this many doses or more; see `skipCycles`. */
const LONG_SERIES = 12;

export class OdeSolver implements Solver {
  private readonly r: Float64Array;
  private readonly system: OdeSystem;
  private readonly integrator: Integrator;
  private readonly steadyState: SteadyState;
  private pending: PendingList;
  /** Takes the place of `pending` while a steady state is sought. */
  private readonly spare: PendingList;
  private clock = 0.5;
  /** True while a steady state is sought, on a clock of its own. */
  private isSettling = false;
  /** Copies of the state. */
  private readonly held: Float64Array;
  private readonly before: Float64Array;
  /** The jets of a break's time, and of a steady state's lag with the opposite sign. */
  private readonly moment: Float64Array;
  private readonly lead: Float64Array;
  private readonly events: Events;
  private readonly routeOf: Uint8Array;
  private readonly dosesFirst: boolean;

  constructor(
    private readonly programs: OdePrograms,
    file: RegisterFile,
    schedule: Schedule,
    tolerance = programs.tolerance,
  ) {
    ({ events: this.events, routeOf: this.routeOf, dosesFirst: this.dosesFirst } = schedule);
    const r = file.registers;
    this.r = r;
    this.system = new OdeSystem(programs, file);
    this.integrator = new Integrator(this.system, tolerance, MAX_STEPS);
    this.steadyState = new SteadyState(this.system, this.integrator, programs.isSink);
    this.pending = new PendingList(r, programs.dose);
    this.spare = new PendingList(r, programs.dose);
    this.held = new Float64Array(this.system.state.length);
    this.before = new Float64Array(this.system.state.length);
    this.moment = new Float64Array(programs.timing);
    this.lead = new Float64Array(programs.timing);
  }

  get work(): number {
    return this.system.work + this.integrator.work;
  }

  reset(time: number): void {
    const { system, programs } = this;
    for (let c = 0; c < system.shape.n; c++) system.setSwitch(c, !programs.initiallyOff.includes(c));
    if (programs.startHolding) system.run(programs.startHolding);
    this.integrator.reset();
    this.clear(time);
  }

  leaveSegment(time: number): void {
    this.advance(time);
  }

  enterSegment(): void {
    this.setPhase();
    for (let k = 0; k < this.pending.count; k++) {
      const dose = this.pending.entries[k];
      const { changeRate } = this.routeAt(dose.record);
      if (!dose.running || !changeRate) continue;
      this.pending.restore(dose);
      const elapsed = this.clock - dose.origin;
      this.r[this.programs.elapsed] = elapsed;
      this.system.run(changeRate);
      this.pending.save(dose);
      const end = dose.saved[this.programs.timing];
      if (!(end >= elapsed && end < Infinity)) this.system.state.fill(Number.NaN);
      this.setInflows();
    }
  }

  empty(compartment: number, time: number): void {
    this.advance(time);
    this.system.setCompartment(compartment - 1);
    this.system.setSwitch(compartment - 1, false);
    this.pending.stop((record) => this.routeAt(record).compartment === compartment - 1);
    this.setInflows();
  }

  switchOn(compartment: number, time: number): void {
    this.advance(time);
    this.system.setSwitch(compartment - 1, true);
    this.integrator.restart();
  }

  dose(record: number): void {
    const { time, steadyState, interval } = this.events;
    if (steadyState[record] === 0) {
      this.open(record);
      return;
    }
    const { state } = this.system;
    if (steadyState[record] === 2) this.advance(time[record]);
    else this.clear(time[record]);
    this.held.set(state);
    this.system.run(this.programs.initial);
    if (!this.settle(record)) state.fill(Number.NaN);
    if (steadyState[record] === 2) for (let i = 0; i < state.length; i++) state[i] += this.held[i];
    if (interval[record] > 0) this.listEarlierInfusions(this.open(record));
    this.setInflows();
  }

  advance(time: number): void {
    for (let dose = this.nextEvent(time); dose; dose = this.nextEvent(time)) {
      this.integrate(Math.min(this.timeOf(dose), time));
      if (!(this.integrator.steps++ < MAX_STEPS && this.pending.count <= LIMITS.overlappingInfusions))
        this.system.state.fill(Number.NaN);
      if (Number.isNaN(this.system.state[0])) this.pending.count = 0;
      else if (dose.running) this.endInfusion(dose);
      else if (!this.skipCycles(dose, time)) this.start(dose);
    }
    this.integrate(time);
  }

  private routeAt(record: number): OdeRoute {
    return this.programs.routes[this.routeOf[record]];
  }

  private clear(time: number): void {
    this.system.run(this.programs.initial);
    this.clock = time;
    this.pending.count = 0;
    this.setInflows();
    this.setPhase();
  }

  private setPhase(): void {
    const phase = this.clock + TIE * (1 + Math.abs(this.clock));
    this.r[this.programs.phase] = phase;
    // NONMEM passes no model time while it seeks a steady state.
    if (!this.isSettling) this.r[this.programs.modelClock] = phase;
    this.integrator.refresh();
  }

  private setInflows(): void {
    const { r, pending } = this;
    const { inflows, timing, dose } = this.programs;
    const size = dose.size - 2 * timing;
    for (const first of inflows) for (let i = 0; first >= 0 && i < size; i++) r[first + i] = 0;
    for (let k = 0; k < pending.count; k++) {
      const { running, record, saved } = pending.entries[k];
      const first = inflows[this.routeAt(record).compartment];
      for (let i = 0; running && i < size; i++) r[first + i] += saved[2 * timing + i];
    }
    this.integrator.restart();
  }

  private open(record: number): Pending {
    this.system.run(this.routeAt(record).delay);
    const series = this.pending.pushSeries(record, this.events.time[record], 0, this.events.additional[record]);
    if (!(series.saved[0] >= 0)) this.system.state.fill(Number.NaN);
    return series;
  }

  private timeOf({ running, origin, record, next, saved }: Pending): number {
    return running ? origin + saved[this.programs.timing] : origin + next * this.events.interval[record] + saved[0];
  }

  private nextEvent(time: number): Pending | undefined {
    let first: Pending | undefined;
    for (let k = 0; k < this.pending.count; k++) {
      const dose = this.pending.entries[k];
      const interval = this.events.interval[dose.record];
      const isDue = dose.running
        ? this.timeOf(dose) <= time + TIE * interval
        : lastStarted(time - dose.origin, dose.saved[0], interval || 1, this.dosesFirst) >= dose.next;
      if (isDue && !(first && this.timeOf(first) <= this.timeOf(dose))) first = dose;
    }
    return first;
  }

  /** Integrates up to `time`, and stops at each break in the equations on the way. */
  private integrate(time: number): void {
    const { r, programs, system, moment } = this;
    while (this.clock < time) {
      let next: OdePrograms["breaks"][number] | undefined;
      for (const it of programs.breaks)
        if (r[it.at] > r[programs.phase] && r[it.at] <= (next ? r[next.at] : time)) next = it;
      const until = next ? r[next.at] : time;
      this.integrator.advance(this.clock, until);
      this.clock = until;
      if (!next) {
        system.hold(until, false);
        return;
      }
      system.run(next.recall);
      for (let k = 0; k < moment.length; k++) moment[k] = r[programs.dose.first + k];
      system.shift(until, moment, 0, false);
      system.hold(until, true);
      this.setPhase();
      system.shift(until, moment, 0, true);
      this.integrator.restart();
    }
  }

  /** Doses keep their record's lag, but take F, and with it their duration, from the parameters now in force. */
  private give(series: Pending): OdeRoute {
    const route = this.routeAt(series.record);
    this.pending.restore(series);
    this.r[this.programs.amount] = this.events.amount[series.record];
    this.r[this.programs.statedRate] = this.events.rate[series.record];
    this.system.setSwitch(route.compartment, true);
    this.system.run(route.give);
    return route;
  }

  private infuse({ record, origin }: Pending, index: number): void {
    const infusion = this.pending.push(record, true, origin + index * this.events.interval[record]);
    if (!(infusion.saved[this.programs.timing] >= infusion.saved[0])) this.system.state.fill(Number.NaN);
  }

  private start(series: Pending): void {
    const { saved } = series;
    this.system.shift(this.clock, saved, 0, false);
    if (!this.give(series).isBolus) this.infuse(series, series.next);
    this.setInflows();
    this.system.shift(this.clock, saved, 0, true);
    if (++series.next > series.last) this.pending.remove(series);
  }

  private endInfusion(infusion: Pending): void {
    this.system.shift(this.clock, infusion.saved, this.programs.timing, false);
    this.pending.remove(infusion);
    this.setInflows();
    this.system.shift(this.clock, infusion.saved, this.programs.timing, true);
  }

  /**
   * Lists the infusions of a steady state that began before a series' own dose and still run at its origin. If the lag
   * exceeds the interval, NONMEM starts them as if it did not, but ends them after the whole lag.
   */
  private listEarlierInfusions(series: Pending): void {
    if (this.routeAt(series.record).isBolus) return;
    const interval = this.events.interval[series.record];
    this.give(series);
    const excess = series.saved[0] - interval;
    const end = this.r[this.programs.dose.first + this.programs.timing];
    const earliest = excess > 0 ? excess + TIE * interval : -TIE * interval;
    for (let k = -1; k * interval + end > earliest && this.pending.count <= LIMITS.overlappingInfusions; k--)
      this.infuse(series, k);
  }

  /**
   * Brings the state to what a record's doses alone would leave, had they always been given: at the record or, with
   * `series`, just before that series' next dose. False if there is no steady state.
   */
  private settle(record: number, series?: Pending): boolean {
    const { pending, clock } = this;
    this.pending = this.spare;
    this.isSettling = true;
    const isFound = this.events.interval[record] > 0 ? this.doseForever(record, series) : this.infuseForever(record);
    this.isSettling = false;
    this.pending = pending;
    this.clock = clock;
    this.setPhase();
    return isFound;
  }

  /** As in NONMEM, the cycle has its dose at T = 0 and no lag. A record lies one lag before the end of a cycle. */
  private doseForever(record: number, series?: Pending): boolean {
    const { system, programs, lead, before } = this;
    const interval = this.events.interval[record];
    if (series) this.pending.restore(series);
    else system.run(this.routeAt(record).delay);
    for (let k = 0; k < lead.length; k++) lead[k] = -this.r[programs.dose.first + k];
    if (!(lead[0] <= 0) || !this.steadyState.solve(() => this.cycle(record, interval))) return false;
    const reached = series ? interval : interval + lead[0];
    before.set(system.state);
    if (reached < interval) this.cycle(record, Math.max(reached, 0));
    if (reached >= 0) system.shift(reached, lead, 0, false);
    for (let c = 0; c < system.shape.n; c++) if (programs.isSink[c]) system.setCompartment(c, before);
    return true;
  }

  /** Gives one dose of an endless series at T = 0, and integrates to just before `until`. */
  private cycle(record: number, until: number): void {
    const { pending, programs } = this;
    const latest = until - TIE * this.events.interval[record];
    pending.count = 0;
    this.clock = 0;
    this.setPhase();
    this.r.fill(0, programs.dose.first, programs.dose.first + programs.timing);
    const series = pending.pushSeries(record, 0, 0, 0);
    this.listEarlierInfusions(series);
    this.setInflows();
    this.start(series);
    while (!Number.isNaN(this.system.state[0])) {
      let first: Pending | undefined;
      for (let k = 0; k < pending.count; k++)
        if (this.timeOf(pending.entries[k]) < (first ? this.timeOf(first) : latest)) first = pending.entries[k];
      if (!first) break;
      this.integrate(this.timeOf(first));
      this.endInfusion(first);
    }
    this.integrate(until);
  }

  /** The steady state of a constant infusion, or of no input at all, with the equations as they are at T = 0. */
  private infuseForever(record: number): boolean {
    const { system, before, programs } = this;
    const { state, shape } = system;
    this.pending.count = 0;
    this.clock = 0;
    this.setPhase();
    if (!this.give(this.open(record)).isBolus) this.pending.push(record, true, 0);
    this.setInflows();
    system.isClockStopped = true;
    // The implicit method's steps grow geometrically, so a very long time takes few of them.
    this.integrator.advance(0, 1e9);
    before.set(state);
    this.integrator.advance(1e9, 2e9);
    system.isClockStopped = false;
    const { peaks } = this.integrator.accuracy;
    let isStill = true;
    for (let c = 0; c < shape.n; c++) {
      if (programs.isSink[c]) system.setCompartment(c);
      else if (peaks[c]) isStill &&= Math.abs(state[c] - before[c]) <= 1e-4 * peaks[c];
    }
    return isStill;
  }

  /**
   * Passes over the whole cycles of a long series, just before one of its doses. The state of a linear model is its
   * steady state plus a difference that decays as if nothing were given.
   */
  private skipCycles(series: Pending, time: number): boolean {
    const { programs, system, pending, held, before, clock } = this;
    const { record } = series;
    const interval = this.events.interval[record];
    const last = Math.min(series.last, lastStarted(time - series.origin, series.saved[0], interval, this.dosesFirst));
    const cycles = last - series.next;
    if (
      !(cycles >= LONG_SERIES && series.maySkip && programs.shape.isLinear && pending.count === 1) ||
      programs.isSink.includes(true)
    )
      return false;
    const { state } = system;
    held.set(state);
    this.system.setSwitch(this.routeAt(record).compartment, true);
    const isFound = this.settle(record, series);
    this.setInflows();
    // An infusion that is still running at the end of a cycle would have to be listed again.
    if (!isFound || this.spare.count > 0) {
      state.set(held);
      series.maySkip = false;
      return false;
    }
    before.set(state);
    for (let i = 0; i < state.length; i++) state[i] = held[i] - before[i];
    if (this.steadyState.forgets(cycles)) {
      state.fill(0);
      this.clock += cycles * interval;
    } else this.integrate(clock + cycles * interval);
    for (let i = 0; i < state.length; i++) state[i] += before[i];
    series.next = last;
    this.integrator.restart();
    return true;
  }
}
