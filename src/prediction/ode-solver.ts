// NONMEM's dosing rules on differential equations, which are integrated from one event to the next.
import { LIMITS } from "../../schemas/limits.ts";
import type { Events } from "../data/events.ts";
import { Integrator } from "../numerics/ode/integrator.ts";
import { lastStarted, type Pending, PendingList, type Solver, TIE } from "./doses.ts";
import type { OdePrograms, OdeRoute } from "./ode-programs.ts";
import { OdeSystem } from "./ode-system.ts";
import { SteadyState } from "./steady-state.ts";

/** For one subject, or between two of its resets. */
export const MAX_STEPS = 200_000;
/** From this many doses on, a linear model goes by way of its steady state. */
const LONG_SERIES = 12;

export class OdeSolver implements Solver {
  private readonly system: OdeSystem;
  private readonly integrator: Integrator;
  private readonly steadyState: SteadyState;
  private pending: PendingList;
  /** Takes the place of `pending` while a steady state is sought. */
  private readonly spare: PendingList;
  private clock = 0.5;
  private readonly held: Float64Array;
  private readonly before: Float64Array;
  private readonly moment: Float64Array;

  constructor(
    private readonly programs: OdePrograms,
    private readonly r: Float64Array,
    private readonly events: Events,
    private readonly routeOf: Uint8Array,
  ) {
    this.system = new OdeSystem(programs, r);
    this.integrator = new Integrator(this.system, programs.tolerance, MAX_STEPS);
    this.steadyState = new SteadyState(this.system, this.integrator, programs.isSink);
    this.pending = new PendingList(r, programs.dose);
    this.spare = new PendingList(r, programs.dose);
    this.held = new Float64Array(this.system.state.length);
    this.before = new Float64Array(this.system.state.length);
    this.moment = new Float64Array(programs.timing);
  }

  get work(): number {
    return this.system.work + this.integrator.work;
  }

  reset(time: number): void {
    const { system, programs } = this;
    for (let c = 0; c < system.shape.n; c++) system.setSwitch(c, !programs.initiallyOff.includes(c));
    this.integrator.reset();
    this.clear(time);
  }

  leaveSegment(time: number): void {
    this.advance(time);
  }

  enterSegment(): void {
    this.setPhase();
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
    if (steadyState[record] > 0) {
      const { state } = this.system;
      if (steadyState[record] === 2) this.advance(time[record]);
      else this.clear(time[record]);
      this.held.set(state);
      this.system.run(this.programs.initial);
      if (!this.settle(record, time[record])) state.fill(Number.NaN);
      if (steadyState[record] === 2) for (let i = 0; i < state.length; i++) state[i] += this.held[i];
      if (interval[record] > 0) this.resume(record, time[record]);
      this.setInflows();
    } else this.open(record);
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
    this.r[this.programs.phase] = this.clock + TIE * (1 + Math.abs(this.clock));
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
    const series = this.pending.push(record, false);
    series.next = 0;
    if (!(series.saved[0] >= 0)) this.system.state.fill(Number.NaN);
    return series;
  }

  private timeOf({ running, origin, record, next, saved }: Pending): number {
    const { time, interval } = this.events;
    return running ? origin + saved[this.programs.timing] : time[record] + next * interval[record] + saved[0];
  }

  private nextEvent(time: number): Pending | undefined {
    let first: Pending | undefined;
    for (let k = 0; k < this.pending.count; k++) {
      const dose = this.pending.entries[k];
      const interval = this.events.interval[dose.record];
      const isDue = dose.running
        ? this.timeOf(dose) <= time + TIE * interval
        : lastStarted(time - this.events.time[dose.record], dose.saved[0], interval || 1) >= dose.next;
      if (isDue && !(first && this.timeOf(first) <= this.timeOf(dose))) first = dose;
    }
    return first;
  }

  /** Up to `time`, by way of each break in the equations. */
  private integrate(time: number): void {
    const { r, programs, system, moment } = this;
    while (this.clock < time) {
      let next: OdePrograms["breaks"][number] | undefined;
      for (const it of programs.breaks)
        if (r[it.at] > r[programs.phase] && r[it.at] <= (next ? r[next.at] : time)) next = it;
      const until = next ? r[next.at] : time;
      this.integrator.advance(this.clock, until);
      this.clock = until;
      if (!next) return;
      system.run(next.recall);
      for (let k = 0; k < moment.length; k++) moment[k] = r[programs.dose.first + k];
      system.shift(until, moment, 0, false);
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

  private infuse(record: number, index: number): Pending {
    const infusion = this.pending.push(record, true);
    infusion.origin = this.events.time[record] + index * this.events.interval[record];
    if (!(infusion.saved[this.programs.timing] >= infusion.saved[0])) this.system.state.fill(Number.NaN);
    return infusion;
  }

  private start(series: Pending): void {
    const { record, saved } = series;
    this.system.shift(this.clock, saved, 0, false);
    if (!this.give(series).isBolus) this.infuse(record, series.next);
    this.setInflows();
    this.system.shift(this.clock, saved, 0, true);
    if (++series.next > this.events.additional[record]) this.pending.remove(series);
  }

  private endInfusion(infusion: Pending): void {
    this.system.shift(this.clock, infusion.saved, this.programs.timing, false);
    this.pending.remove(infusion);
    this.setInflows();
    this.system.shift(this.clock, infusion.saved, this.programs.timing, true);
  }

  /** Lists the doses of an endless series as they stand just before `time`. */
  private resume(record: number, time: number, lag?: Pending): Pending {
    if (lag) this.pending.restore(lag);
    const series = lag ? this.pending.push(record, false) : this.open(record);
    const interval = this.events.interval[record];
    const since = time - this.events.time[record];
    series.next = Math.ceil((since - series.saved[0]) / interval - TIE);
    if (this.routeAt(record).isBolus) return series;
    this.give(series);
    const end = this.r[this.programs.dose.first + this.programs.timing];
    for (let k = series.next - 1; k * interval + end > since - TIE * interval; k--) {
      if (this.pending.count > LIMITS.overlappingInfusions) break;
      this.infuse(record, k);
    }
    return series;
  }

  /** Brings the state to what a record's doses alone would leave just before `time`, had they always been given. */
  private settle(record: number, time: number, lag?: Pending): boolean {
    const { pending, spare } = this;
    const interval = this.events.interval[record];
    const phase = this.r[this.programs.phase];
    this.pending = spare;
    const isFound =
      interval > 0 ? this.steadyState.solve(() => this.cycle(record, time, lag)) : this.infuseForever(record);
    this.pending = pending;
    this.clock = time;
    this.r[this.programs.phase] = phase;
    return isFound;
  }

  private cycle(record: number, time: number, lag?: Pending): void {
    const { pending } = this;
    const interval = this.events.interval[record];
    pending.count = 0;
    this.clock = time;
    this.setPhase();
    const series = this.resume(record, time, lag);
    this.setInflows();
    const isDue = (dose: Pending) => this.timeOf(dose) < time + interval * (1 - TIE);
    for (let last = series.next; ; ) {
      let dose: Pending | undefined;
      for (let k = 0; k < pending.count; k++) {
        const own = pending.entries[k];
        if ((own.running ? isDue(own) : own.next === last) && !(dose && this.timeOf(dose) <= this.timeOf(own)))
          dose = own;
      }
      if (!dose || Number.isNaN(this.system.state[0])) break;
      this.integrate(this.timeOf(dose));
      if (dose.running) this.endInfusion(dose);
      else this.start(dose);
    }
    this.integrate(time + interval);
  }

  private infuseForever(record: number): boolean {
    const { system, before, programs } = this;
    const { state, shape } = system;
    this.pending.count = 0;
    this.give(this.open(record));
    this.pending.push(record, true);
    this.setInflows();
    // The implicit method's steps grow geometrically, so ages cost little.
    this.integrator.advance(0, 1e9);
    before.set(state);
    this.integrator.advance(1e9, 2e9);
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
    const last = Math.min(
      this.events.additional[record],
      lastStarted(time - this.events.time[record], series.saved[0], interval),
    );
    const cycles = last - series.next;
    if (
      !(cycles >= LONG_SERIES && series.maySkip && programs.shape.isLinear && pending.count === 1) ||
      programs.isSink.includes(true)
    )
      return false;
    const { state } = system;
    held.set(state);
    this.system.setSwitch(this.routeAt(record).compartment, true);
    const isFound = this.settle(record, clock, series);
    this.setInflows();
    if (!isFound || this.spare.count > 1) {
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
