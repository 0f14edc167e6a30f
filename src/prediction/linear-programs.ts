// The closed-form solution of a linear model, as one small program for each thing that can happen to its state.
import type { Node } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import type { Program } from "../language/schedule.ts";
import { type Builder, infusionOf, rateChange, type Span } from "./doses.ts";
import { modesOf, placed, withOutput } from "./modes.ts";
import type { Usage } from "./routes.ts";
import { Separation } from "./separation.ts";
import { EVENT } from "./stages.ts";
import { type ClosedForm, nodesOf, type System } from "./system.ts";

/** The registers through which the dose schedule talks to the programs, as offsets from `LinearPrograms.arguments`. */
export const enum Argument {
  Elapsed,
  Amount,
  Rate,
  /** An input ended `Age − Ends·end` ago and lasted `Length + Ends·end − Starts·lag`, where Starts and Ends are 0 or 1. */
  Age,
  Length,
  Starts,
  Ends,
  /** It was the last of `Count`, one every `Interval`. */
  Count,
  Interval,
}

export interface RoutePrograms {
  /** From 0. */
  compartment: number;
  isBolus: boolean;
  /** Sets the dose's lag from the current parameters. */
  delay: Program;
  /** Sets an infusion's rate, and its end as measured from the dose's time. */
  shape: Program;
  /** Adds one dose to the state, or a series of equal ones. */
  single: Program;
  series: Program;
  /** Gives a running infusion the modelled rate that is now in force. */
  changeRate?: Program;
}

export interface LinearPrograms {
  kind: "closed";
  arguments: number;
  state: Span;
  /** The registers of one dose's lag, end and rate. Each pending dose keeps a copy. */
  dose: Span;
  end: number;
  decay: Program;
  /** When the parameters change, the state passes through the amounts into the new eigenbasis. */
  toAmounts: Program;
  fromAmounts: Program;
  /** Between those two, empties a compartment. */
  empty: Program[];
  initial?: Program;
  routes: RoutePrograms[];
}

/**
 * The least relative gap between two rates. The rounding error grows as 1/gap in values and as 1/gap³ in second
 * derivatives, so those need a wider one.
 */
const GAP = { values: 1e-8, derivatives: 3e-5 };

export function linearPrograms(
  builder: Builder,
  system: System<ClosedForm>,
  options: Usage & { segments: boolean; order: number },
) {
  const { graph: g, jets, assembler } = builder;
  const { dynamics } = system;
  const body = placed(g, modesOf(g, dynamics, options.order ? GAP.derivatives : GAP.values), dynamics.places);
  const whole = options.hasOutput ? withOutput(g, body) : body;
  const inputs = Array.from({ length: Argument.Interval + 1 }, () => g.input(EVENT));
  const [elapsed, amount, statedRate, age, length, starts, ends, count, interval] = inputs;
  const first = assembler.block(inputs);
  const infusions = system.dosing.map((route) => infusionOf(g, route, amount, statedRate));
  const lags = system.dosing.map((route) => route.lag);
  const lag = jets.input(lags);
  const end = jets.input([...lags, ...infusions.flatMap((it) => it?.duration ?? [])]);
  const rate = jets.input(infusions.flatMap((it) => it?.rate ?? []));
  const dose = builder.span([lag, end, rate]);

  const switches = options.hasOutput || options.switched.length > 0;
  const converts = options.segments || switches;
  const hasInitial = system.initialAmounts.some((node) => node !== g.zero);
  const isTimed = [lag, end, rate].every(({ parts }) => parts.length === 1);
  const separates = options.order === 2 && system.dosing.length === 1 && isTimed && !converts && !hasInitial;
  const separation = separates ? new Separation(builder, whole.rates) : undefined;
  const modes = separation ? { ...whole, rates: separation.rates } : whole;
  const own = separation?.builder ?? builder;
  /** What a dose adds to an element of the state, apart from what depends on its time. */
  const weightOf = (k: number, m: number) => {
    const { compartment, fraction } = system.dosing[k];
    return g.multiply(modes.units[compartment - 1][m], infusions[k] ? g.one : fraction);
  };

  const causes = nodesOf(system);
  const depotCauses = nodesOf({ ...system, dynamics: { ...dynamics, elimination: g.zero, peripherals: [] } });
  const state = modes.rates.map((rate, m) =>
    own.jets.input(separation ? [rate] : m === modes.depot ? depotCauses : causes),
  );
  const amounts = modes.units.map((_, c) =>
    jets.input(dynamics.absorption && dynamics.places[c] === 0 ? depotCauses : causes),
  );
  const stateSpan = builder.span(state);
  const z = state.map(({ value }) => value);

  const set = own.set.bind(own);
  const nothing = set([], []);
  const exponent = (m: number, time: Node) => g.multiply(g.negate(modes.rates[m]), time);
  const decayed = (m: number, time: Node) => g.apply(Op.Exp, exponent(m, time));
  const lost = (m: number, time: Node) => g.apply(Op.Expm1, exponent(m, time));
  const stateOf = (held: Node[]) =>
    z.map((_, m) =>
      g.dot(
        held,
        modes.units.map((unit) => unit[m]),
      ),
    );

  const routes = system.dosing.map((route, index): RoutePrograms => {
    const infusion = infusions[index];
    const input = (m: number, repetition: Node) => {
      const weight = separation && weightOf(index, m) !== g.zero ? g.one : weightOf(index, m);
      if (!infusion) {
        const left = g.product([amount, decayed(m, g.subtract(age, lag.value)), repetition]);
        return g.multiply(weight, left);
      }
      const untilEnd = g.multiply(ends, end.value);
      const infused = g.divide(
        lost(m, g.subtract(g.add(length, untilEnd), g.multiply(starts, lag.value))),
        g.negate(modes.rates[m]),
      );
      return g.multiply(weight, g.product([infused, decayed(m, g.subtract(age, untilEnd)), repetition, rate.value]));
    };
    const add = (repetition: (m: number) => Node) =>
      set(
        state,
        z.map((value, m) => g.add(value, input(m, repetition(m)))),
      );
    return {
      compartment: route.compartment - 1,
      isBolus: !infusion,
      delay: lags.every((own) => own === g.zero) ? nothing : set([lag], [route.lag]),
      shape: infusion ? set([end, rate], [g.add(lag.value, infusion.duration), infusion.rate]) : nothing,
      changeRate: options.segments ? rateChange(builder, route, { rate, end }, elapsed) : undefined,
      single: add(() => g.one),
      // Equal doses at equal intervals are a geometric series, so a thousand cost no more than two.
      series: options.repeats ? add((m) => g.divide(lost(m, g.multiply(count, interval)), lost(m, interval))) : nothing,
    };
  });

  const programs: LinearPrograms = {
    kind: "closed",
    arguments: first,
    state: stateSpan,
    dose,
    end: assembler.register(end.value),
    decay: set(
      state,
      z.map((value, m) => g.multiply(value, decayed(m, elapsed))),
    ),
    toAmounts: converts ? set(amounts, modes.amounts(z)) : nothing,
    empty: switches ? amounts.map((amount) => set([amount], [g.zero])) : [],
    fromAmounts: converts ? set(state, stateOf(amounts.map(({ value }) => value))) : nothing,
    initial: hasInitial ? set(state, stateOf(system.initialAmounts)) : undefined,
    routes,
  };
  const read = separation ? state.map((it, m) => g.multiply(weightOf(0, m), separation.expanded(it, m))) : z;
  return { programs, amounts: modes.amounts(read), separation };
}
