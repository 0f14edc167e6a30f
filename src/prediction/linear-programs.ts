// The closed-form solution of a linear model, as one small program for each thing that can happen to its state.
import { type Node, reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import type { Program } from "../language/schedule.ts";
import { ChainSeries, type Series } from "./chain-series.ts";
import { type Builder, infusionOf, rateChange, type Span } from "./doses.ts";
import type { Modes } from "./modes.ts";
import type { Usage } from "./routes.ts";
import { Separation } from "./separation.ts";
import { EVENT } from "./stages.ts";
import type { System } from "./system.ts";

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
  /** Whether the data alone say when each dose starts and ends. Every run over a subject then takes the same steps. */
  isStatic: boolean;
  clear: Program;
  decay: Program;
  /** When the parameters change, the state passes through the amounts into the new eigenbasis. */
  toAmounts: Program;
  fromAmounts: Program;
  /** Between those two, empties a compartment. */
  empty: Program[];
  initial?: Program;
  routes: RoutePrograms[];
}

export function linearPrograms(
  builder: Builder,
  system: Omit<System, "dynamics">,
  whole: Modes,
  options: Usage & { segments: boolean; order: number },
) {
  const { graph: g, jets, assembler } = builder;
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
  /** What a dose adds to the state, apart from what depends on its time. */
  const weightsOf = (k: number) => {
    const { compartment, fraction } = system.dosing[k];
    return modes.units[compartment - 1].map((unit) => g.multiply(unit, infusions[k] ? g.one : fraction));
  };

  const given = [...system.dosing.flatMap((it) => [it.fraction, it.lag, it.modelled]), ...system.initialAmounts];
  const state = modes.rates.map((rate, m) => own.jets.input(separation ? [rate] : [...modes.stateCauses[m], ...given]));
  const amounts = modes.amountCauses.map((causes) => jets.input([...causes, ...given]));
  const stateSpan = builder.span(state);
  const z = state.map(({ value }) => value);

  const set = own.set.bind(own);
  const nothing = set([], []);
  /** A new state, chain by chain. `part` gives a chain's part of a state. */
  const byChain = (of: (chain: ChainSeries, part: (all: Series) => Series) => Series) =>
    (modes.chains ?? z.map((_, m) => [m])).flatMap((members) =>
      of(new ChainSeries(g, modes.rates[members[0]], members.length), (all) => members.map((m) => all[m])),
    );
  const stateOf = (held: Node[]) =>
    z.map((_, m) =>
      g.dot(
        held,
        modes.units.map((unit) => unit[m]),
      ),
    );

  const routes = system.dosing.map((route, index): RoutePrograms => {
    const infusion = infusions[index];
    const weights = weightsOf(index);
    const input = (chain: ChainSeries, part: Series, repetition: Series) => {
      const weight = separation && part.some((node) => node !== g.zero) ? [g.one] : part;
      if (!infusion)
        return chain.product(weight, chain.product([amount], chain.decayed(g.subtract(age, lag.value)), repetition));
      const untilEnd = g.multiply(ends, end.value);
      const infused = chain.infused(g.subtract(g.add(length, untilEnd), g.multiply(starts, lag.value)));
      const left = chain.product(infused, chain.decayed(g.subtract(age, untilEnd)), repetition, [rate.value]);
      return chain.product(weight, left);
    };
    const add = (repetition: (chain: ChainSeries) => Series) =>
      set(
        state,
        byChain((chain, part) => input(chain, part(weights), repetition(chain))).map((added, m) => g.add(z[m], added)),
      );
    return {
      compartment: route.compartment - 1,
      isBolus: !infusion,
      delay: lags.every((own) => own === g.zero) ? nothing : set([lag], [route.lag]),
      shape: infusion ? set([end, rate], [g.add(lag.value, infusion.duration), infusion.rate]) : nothing,
      changeRate: options.segments ? rateChange(builder, route, { rate, end }, elapsed) : undefined,
      single: add(() => [g.one]),
      // Equal doses at equal intervals are a geometric series, so a thousand cost no more than two.
      series: options.repeats
        ? add((chain) => chain.over(chain.lost(g.multiply(count, interval)), chain.lost(interval)))
        : nothing,
    };
  });

  const programs: LinearPrograms = {
    kind: "closed",
    arguments: first,
    state: stateSpan,
    dose,
    end: assembler.register(end.value),
    isStatic: reachable([...lags, ...infusions.flatMap((it) => (it ? [it.duration, it.rate] : []))]).every(
      (node) => node.op !== Op.Input || inputs.includes(node),
    ),
    clear: set(
      state,
      z.map(() => g.zero),
    ),
    decay: set(
      state,
      byChain((chain, part) => chain.product(part(z), chain.decayed(elapsed))),
    ),
    toAmounts: converts ? set(amounts, modes.amounts(z)) : nothing,
    empty: switches ? amounts.map((amount) => set([amount], [g.zero])) : [],
    fromAmounts: converts ? set(state, stateOf(amounts.map(({ value }) => value))) : nothing,
    initial: hasInitial ? set(state, stateOf(system.initialAmounts)) : undefined,
    routes,
  };
  const weighted = (all: Series) => byChain((chain, part) => chain.product(part(weightsOf(0)), part(all)));
  const read = separation ? weighted(state.map((it, m) => separation.expanded(it, m))) : z;
  return { programs, amounts: modes.amounts(read), state: separation ? weighted(z) : z, separation };
}
