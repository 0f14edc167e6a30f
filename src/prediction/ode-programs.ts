// Differential equations with those of their sensitivities, and what a dose does to both.
import type { Update } from "../language/assembler.ts";
import { Tangents } from "../language/derivatives.ts";
import { type Node, reachable } from "../language/graph.ts";
import type { Program } from "../language/schedule.ts";
import { type Elimination, planElimination } from "../numerics/ode/elimination.ts";
import { WEIGHTS } from "../numerics/ode/explicit.ts";
import type { Shape } from "../numerics/ode/shape.ts";
import { range } from "../numerics/statistics.ts";
import { type Builder, infusionOf, rateChange, type Span } from "./doses.ts";
import type { Ode } from "./dynamics.ts";
import type { JetInput } from "./jets.ts";
import type { Usage } from "./routes.ts";
import type { Split } from "./split.ts";
import { EVENT } from "./stages.ts";
import type { System } from "./system.ts";

export interface OdeRoute {
  /** From 0. */
  compartment: number;
  isBolus: boolean;
  delay: Program;
  /** Adds a bolus to the state, or sets an infusion's end and rate. */
  give: Program;
  /** Gives a running infusion the modelled rate that is now in force. */
  changeRate?: Program;
}

export interface OdePrograms {
  kind: "ode";
  shape: Shape;
  elimination: Elimination;
  tolerance: number;
  /** Compartments on which nothing depends, such as an area under the curve. They have no steady state. */
  isSink: boolean[];
  /** Registers. */
  time: number;
  phase: number;
  modelClock: number;
  elapsed: number;
  amount: number;
  statedRate: number;
  state: number;
  slope: number;
  stages: number;
  workspace: number;
  /** Of each compartment: whether it is on, and the rate of its infusions; −1 where that never changes. */
  switches: Int32Array;
  inflows: Int32Array;
  initiallyOff: number[];
  /** The registers of one dose's lag, end and rate. The first two have `timing` registers each. */
  dose: Span;
  timing: number;
  /** The slopes up to each order of derivatives. */
  slopes: Program[];
  /** It sets the values' slopes too. */
  jacobian: Program;
  jacobianAt: Int32Array;
  /** Writes to `slope` the change of the state between two times, at `offsets`, that differ only in their derivatives. */
  shift: Program;
  offsets: number;
  /** The register of each time at which the equations change, and a program that copies its jet to the lag's registers. */
  breaks: { at: number; recall: Program }[];
  initial: Program;
  /** Set the variables that the equations hold: at a subject's start, and from the present state. */
  startHolding?: Program;
  hold?: Program;
  routes: OdeRoute[];
}

/** The relative error of a step, by the order of derivatives: 0 for predictions, 1 in the search for a mode, 2 at the mode. */
const TOLERANCE = [1e-8, 3e-4, 4e-6];
export const FIT_TOLERANCE = TOLERANCE[2];

/** The registers of the variables' parts, lower orders first. */
const byOrder = (variables: readonly JetInput[]) =>
  variables
    .flatMap(({ parts }, c) => parts.map((part) => ({ ...part, c })))
    .sort((a, b) => a.path.length - b.path.length);

function layoutOf(state: readonly JetInput[]): Pick<Shape, "n" | "sizes" | "columns"> {
  const parts = byOrder(state);
  const n = state.length;
  const columns = range(parts[parts.length - 1].path.length + 1).map(() => new Map<string, Int32Array>());
  parts.forEach(({ path, c }, at) => {
    const column = columns[path.length].get(path.join()) ?? new Int32Array(n).fill(-1);
    columns[path.length].set(path.join(), column);
    column[c] = at;
  });
  const sizes = columns.map((_, order) => parts.filter(({ path }) => path.length <= order).length);
  return { n, sizes, columns: columns.map((own) => [...own.values()]) };
}

export function odePrograms(
  builder: Builder,
  split: Split,
  system: System<Ode>,
  usage: Usage & { segments: boolean },
  order: number,
): OdePrograms {
  const { graph: g, jets, assembler } = builder;
  const { dynamics, dosing, initialAmounts } = system;
  const { amounts } = split;
  const { time, phase, modelClock, breaks, held } = dynamics;
  const [amount, statedRate, elapsed] = range(3).map(() => g.input(EVENT));
  const infusions = dosing.map((route) => infusionOf(g, route, amount, statedRate));
  const times = [...dosing.map(({ lag }) => lag), ...infusions.flatMap((it) => it?.duration ?? []), ...breaks];
  const rates = infusions.flatMap((it) => it?.rate ?? []);
  // Between the two shifts of an event every amount depends on its time.
  const state = amounts.map((node) => jets.adopt(node, split.upstream([node, ...times])));
  const holders = held.map(({ previous }) => jets.adopt(previous, split.upstream([previous, ...times])));
  const slope = state.map((variable) => jets.twin(variable));
  const [lag, end, from, to] = range(4).map(() => jets.input(times));
  const rate = jets.input(rates);
  const inflows = amounts.map((_, c) =>
    dosing.some((it, k) => infusions[k] && it.compartment === c + 1) ? jets.twin(rate) : undefined,
  );
  const switches = amounts.map((_, c) => (usage.switched.includes(c + 1) ? g.input(EVENT) : undefined));
  const blockOf = (variables: JetInput[]) => assembler.block(byOrder(variables).map(({ node }) => node));
  const registers = {
    state: blockOf(state),
    slope: blockOf(slope),
    stages: assembler.reserve((1 + WEIGHTS.length) * byOrder(state).length),
    dose: builder.span([lag, end, rate]),
    offsets: builder.span([from, to]).first,
    inflows: Int32Array.from(inflows, (inflow) => (inflow ? builder.span([inflow]).first : -1)),
    switches: Int32Array.from(switches, (node) => (node ? assembler.register(node) : -1)),
  };

  const slopes = dynamics.slopes.map((own, c) =>
    g.multiply(switches[c] ?? g.one, g.add(own, inflows[c]?.value ?? g.zero)),
  );
  const slopesAt = (values: Node[], offset: Node) =>
    g.substitute(
      slopes,
      new Map([...amounts.map((node, c): Update => [node, values[c]]), [time, g.add(time, offset)]]),
    );
  // Heun's step is exact to the second order in its length, and no jet goes further.
  const length = g.subtract(to.value, from.value);
  const before = slopesAt(amounts, from.value);
  const after = slopesAt(
    amounts.map((node, c) => g.add(node, g.multiply(length, before[c]))),
    to.value,
  );
  const moves = jets.updates(
    slope,
    before.map((own, c) => g.product([g.number(0.5), length, g.add(own, after[c])])),
  );
  const still = g.substitute(
    moves.map(([, value]) => value),
    new Map([from, to].map(({ value }) => [value, g.zero])),
  );

  const tangents = new Tangents(g);
  for (const [c, node] of amounts.entries()) tangents.coordinate(node, c);
  const links = slopes.flatMap((own, c) =>
    amounts.flatMap((_, d): Shape["links"] => (d === c || tangents.of(own, d) === g.zero ? [] : [[c, d]])),
  );
  const jacobian = [
    ...slopes.map((own, c) => tangents.of(own, c)),
    ...links.map(([c, d]) => tangents.of(slopes[c], d)),
  ];
  const read = new Set(reachable([...split.outputs, ...[...split.carried, ...held].map(({ next }) => next)]));
  const kept = g.substitute(
    held.map(({ next }) => next),
    new Map([[time, g.add(time, to.value)]]),
  );
  const setHolders = (values: Node[]) => (held.length ? builder.set(holders, values) : undefined);
  const used = new Set(reachable(slopes));
  const shape = {
    ...layoutOf(state),
    links,
    isRead: amounts.map((node) => read.has(node)),
    isAutonomous: !used.has(time),
    isLinear: dynamics.isLinear,
  };
  const upTo = (order: number) =>
    slope.map((it) => ({ ...it, parts: it.parts.filter(({ path }) => path.length <= order) }));
  const elimination = planElimination(shape);
  return {
    kind: "ode",
    ...registers,
    workspace: assembler.reserve(elimination.numbers.length, elimination.numbers),
    shape,
    elimination,
    tolerance: TOLERANCE[order],
    isSink: amounts.map((node) => !used.has(node)),
    time: assembler.register(time),
    phase: assembler.register(phase),
    modelClock: assembler.register(modelClock),
    elapsed: assembler.register(elapsed),
    amount: assembler.register(amount),
    statedRate: assembler.register(statedRate),
    initiallyOff: usage.initiallyOff.map((compartment) => compartment - 1),
    timing: lag.parts.length,
    slopes: shape.sizes.map((_, order) => builder.set(upTo(order), slopes)),
    jacobian: assembler.program(EVENT, jacobian, jets.updates(upTo(0), slopes)),
    jacobianAt: assembler.addresses(jacobian),
    shift: assembler.program(
      EVENT,
      [],
      moves.map(([target], k) => [target, still[k]]),
    ),
    breaks: breaks.map((node) => ({ at: assembler.register(node), recall: builder.set([lag], [node]) })),
    initial: builder.set(state, initialAmounts),
    startHolding: setHolders(held.map(({ initial }) => initial)),
    hold: setHolders(kept),
    routes: dosing.map((route, k) => {
      const infusion = infusions[k];
      const c = route.compartment - 1;
      return {
        compartment: c,
        isBolus: !infusion,
        delay: builder.set([lag], [route.lag]),
        changeRate: usage.segments ? rateChange(builder, route, { rate, end }, elapsed) : undefined,
        give: infusion
          ? builder.set([end, rate], [g.add(lag.value, infusion.duration), infusion.rate])
          : builder.set([state[c]], [g.add(amounts[c], g.multiply(route.fraction, amount))]),
      };
    }),
  };
}
