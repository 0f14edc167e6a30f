// A mammillary system in its eigenbasis, where each element of the state just decays at its own rate.
// The coefficients are the residues of the Laplace transform (Benet 1972, J Pharm Sci 61:536).
import type { Graph, Node } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import type { ClosedForm } from "./system.ts";

export interface Modes {
  rates: Node[];
  /** The elements of the state that pass their amount on at one rate, in order. By default each is on its own. */
  chains?: number[][];
  /** The rate constants on which an element of the state, or a compartment's amount, depends. */
  stateCauses: Node[][];
  amountCauses: Node[][];
  /** The state that a unit amount in each compartment gives. */
  units: Node[][];
  amounts(state: readonly Node[]): Node[];
}

/** Keeps an elimination rate of exactly 0 from dividing by 0. */
const TINY = 1e-100;

/** Moves `rate` by a small constant if it is too close to one of `others`: the residues divide by the difference. */
function apart(g: Graph, rate: Node, others: readonly Node[], gap: number): Node {
  const step = g.multiply(g.number(gap), g.apply(Op.Copy, rate));
  const close = others.map((other) => g.apply(Op.Less, g.apply(Op.Abs, g.subtract(rate, other)), step));
  return g.add(rate, g.multiply(g.sum(close), g.add(step, step)));
}

/** Both roots of λ² − sum·λ + product, the smaller without cancellation. */
function quadraticRoots(g: Graph, sum: Node, product: Node, discriminant: Node): Node[] {
  const larger = g.multiply(g.number(0.5), g.add(sum, g.apply(Op.Sqrt, discriminant)));
  return [larger, g.divide(product, larger)];
}

/** The roots of λ³ − a₂λ² + a₁λ − a₀, all real and positive. */
function cubicRoots(g: Graph, a2: Node, a1: Node, a0: Node): Node[] {
  const n = (value: number) => g.number(value);
  const third = g.divide(a2, n(3));
  const radius = g.apply(Op.Sqrt, g.subtract(g.multiply(third, third), g.divide(a1, n(3))));
  const height = g.add(g.power(third, n(3)), g.multiply(n(0.5), g.subtract(a0, g.multiply(third, a1))));
  const cosine = g.divide(height, g.power(radius, n(3)));
  const angle = g.apply(Op.Acos, g.select(g.apply(Op.Less, cosine, g.one), cosine, g.one));
  // Viète's formula differentiates badly when one root dominates. Each Newton step from its value, with the slope held,
  // makes one more order of derivatives exact.
  let largest = g.apply(Op.Copy, g.add(third, g.product([n(2), radius, g.apply(Op.Cos, g.divide(angle, n(3)))])));
  const slope = g.add(g.multiply(g.subtract(g.multiply(n(3), largest), g.add(a2, a2)), largest), a1);
  const inverse = g.apply(Op.Copy, g.divide(g.one, slope));
  for (let step = 0; step < 2; step++) {
    const quadratic = g.add(g.multiply(g.subtract(largest, a2), largest), a1);
    largest = g.subtract(largest, g.multiply(g.subtract(g.multiply(quadratic, largest), a0), inverse));
  }
  const product = g.divide(a0, largest);
  const sum = g.divide(g.subtract(a1, product), largest);
  return [largest, ...quadraticRoots(g, sum, product, g.subtract(g.multiply(sum, sum), g.multiply(n(4), product)))];
}

export function dispositionRates(g: Graph, k10: Node, out: Node[], back: Node[]): Node[] {
  if (out.length === 0) return [k10];
  const leaving = g.sum([k10, ...out]);
  const trace = g.sum([leaving, ...back]);
  if (out.length === 1) {
    const difference = g.subtract(leaving, back[0]);
    const discriminant = g.add(g.multiply(difference, difference), g.product([g.number(4), out[0], back[0]]));
    return quadraticRoots(g, trace, g.multiply(k10, back[0]), discriminant);
  }
  const both = g.multiply(back[0], back[1]);
  const minors = g.add(both, g.dot(back, [g.add(k10, out[1]), g.add(k10, out[0])]));
  return cubicRoots(g, trace, minors, g.multiply(k10, both));
}

/**
 * The state is each disposition mode's share of the central amount, and then the amount in the depot.
 * Rates closer than `gap`, relatively, are moved apart.
 */
function eigenbasisOf(g: Graph, { absorption, elimination, peripherals }: ClosedForm, gap: number): Modes {
  const out = peripherals.map(({ to }) => to);
  const back = peripherals.map(({ from }, k) => (k ? apart(g, from, [peripherals[0].from], gap) : from));
  const rates = dispositionRates(g, g.add(elimination, g.number(TINY)), out, back).map((rate, _, all) =>
    all.length > 1 ? g.add(rate, g.number(TINY)) : rate,
  );
  const gaps = rates.map((rate) => back.map((from) => g.subtract(from, rate)));
  const spreads = rates.map((rate, m) =>
    g.product(rates.filter((_, l) => l !== m).map((other) => g.subtract(other, rate))),
  );
  const central = rates.map((_, m) => g.divide(g.product(gaps[m]), spreads[m]));
  const peripheral = back.map((from, i) => rates.map((_, m) => g.divide(g.product(gaps[m].with(i, from)), spreads[m])));
  const disposition = (state: readonly Node[]) => [
    g.sum(state),
    ...out.map((to, i) =>
      g.dot(
        state,
        gaps.map((own) => g.scale(to, g.divide(g.one, own[i]))),
      ),
    ),
  ];
  const constants = [absorption ?? g.zero, elimination, ...peripherals.flatMap(({ to, from }) => [to, from])];
  const causes = rates.map(() => constants);
  if (!absorption)
    return { rates, stateCauses: causes, amountCauses: causes, units: [central, ...peripheral], amounts: disposition };

  const ka = apart(g, absorption, rates, gap);
  const absorbed = rates.map((rate, m) => g.multiply(central[m], g.divide(ka, g.subtract(ka, rate))));
  // A dose in the depot has not reached the other compartments yet, so the depot's mode cancels its share in them.
  const pending = disposition(absorbed);
  return {
    rates: [...rates, g.add(ka, g.number(TINY))],
    stateCauses: [...causes, [absorption]],
    amountCauses: [[absorption], ...causes],
    units: [[...absorbed, g.one], ...[central, ...peripheral].map((unit) => [...unit, g.zero])],
    amounts(state) {
      const depot = state[rates.length];
      return [
        depot,
        ...disposition(state.slice(0, -1)).map((amount, c) => g.subtract(amount, g.multiply(pending[c], depot))),
      ];
    },
  };
}

/** With the compartments numbered as the model has them. */
function placed(g: Graph, modes: Modes, places: readonly number[]): Modes {
  return {
    ...modes,
    amountCauses: places.map((place) => modes.amountCauses[place] ?? []),
    units: places.map((place) => modes.units[place] ?? modes.rates.map(() => g.zero)),
    amounts(state) {
      const own = modes.amounts(state);
      return places.map((place) => own[place] ?? g.zero);
    },
  };
}

/** Adds the output compartment. One more element holds all that was ever given; what is not in the body has left it. */
function withOutput(g: Graph, modes: Modes): Modes {
  return {
    ...modes,
    rates: [...modes.rates, g.number(TINY)],
    stateCauses: [...modes.stateCauses, modes.stateCauses.flat()],
    amountCauses: [...modes.amountCauses, modes.stateCauses.flat()],
    units: [...modes.units, modes.rates.map(() => g.zero)].map((unit) => [...unit, g.one]),
    amounts(state) {
      const body = modes.amounts(state.slice(0, -1));
      return [...body, g.subtract(state[modes.rates.length], g.sum(body))];
    },
  };
}

/**
 * The least relative gap between two rates. The rounding error grows as 1/gap in values and as 1/gap³ in second
 * derivatives, so those need a wider one.
 */
const GAP = { values: 1e-8, derivatives: 3e-5 };

export function modesOf(
  g: Graph,
  form: ClosedForm,
  { order, hasOutput }: { order: number; hasOutput: boolean },
): Modes {
  const body = placed(g, eigenbasisOf(g, form, order ? GAP.derivatives : GAP.values), form.places);
  return hasOutput ? withOutput(g, body) : body;
}
