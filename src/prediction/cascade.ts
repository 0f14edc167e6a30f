// Linear systems in which small groups of compartments feed each other in one direction only: a parent and its
// metabolites, several depots, an effect compartment, a transit chain. Their matrix is block triangular, so its
// eigenvalues are those of the groups, and its eigenvectors follow by substitution (Golub & Van Loan 2013, Matrix
// Computations, 7.6). The compartments of a transit chain share one rate, and stay together as a Jordan block.
import type { Graph, Node } from "../language/graph.ts";
import { Op } from "../language/operations.ts";
import { range } from "../numerics/statistics.ts";
import { cancels } from "./mammillary.ts";
import { dispositionRates, type Modes } from "./modes.ts";
import type { Sum } from "./terms.ts";

/** Up to two peripheral compartments and then their centre; or one compartment alone. */
type Group = number[];
type Matrix = (to: number, from: number) => Node;

export interface Cascade {
  size: number;
  flow: Matrix;
  /** Each after all that feed it. */
  groups: Group[];
  /** The same, with the compartments of each transit chain together. */
  blocks: { members: number[]; isChain: boolean }[];
  /** For each compartment, itself and all from which anything reaches it. Empty for one that is not followed. */
  sources: number[][];
}

export interface CascadeModes extends Modes {
  /** 1 if the rates are positive, and so far apart that second derivatives keep their digits. */
  isSeparate: Node;
  /** 1 if this amount keeps its digits, which it does not while it is a small difference of large terms. */
  isResolved(state: readonly Node[], compartment: number): Node;
}

/** By how much rounding may be magnified in a second derivative, and in an amount. */
const MAGNIFICATION = { derivative: 1e9, amount: 1e7 };

/** `sums` are linear in the amounts. */
export function cascadeOf(
  g: Graph,
  sums: readonly Sum[],
  amounts: readonly Node[],
  isNeeded: (c: number) => boolean,
): Cascade | undefined {
  const all = range(sums.length).filter(isNeeded);
  const flow: Matrix = (to, from) => sums[to].get(amounts[from]) ?? g.zero;
  const feedersOf = (c: number) => all.filter((from) => from !== c && flow(c, from) !== g.zero);
  const sources = sums.map((_, c) => {
    const found = new Set(isNeeded(c) ? [c] : []);
    for (const own of found) for (const feeder of feedersOf(own)) found.add(feeder);
    return [...found];
  });
  const groups: Group[] = [];
  const blocks: Cascade["blocks"] = [];
  for (const c of all.toSorted((a, b) => sources[a].length - sources[b].length)) {
    if (flow(c, c) === g.zero) return undefined;
    if (groups.flat().includes(c)) continue;
    const linked = sources[c].filter((other) => sources[other].includes(c));
    const othersOf = (centre: number) => linked.filter((other) => other !== centre);
    const centre = linked.find((own) =>
      othersOf(own).every((a, _, others) => others.every((b) => a === b || flow(a, b) === g.zero)),
    );
    if (centre === undefined || linked.length > 3) return undefined;
    const group = [...othersOf(centre), centre];
    groups.push(group);
    const [before, ...further] = feedersOf(c);
    const chain = blocks.find(({ members, isChain }) => isChain && members.at(-1) === before);
    const isLink = () => [c, before].every((own) => cancels([flow(own, own), flow(c, before)]));
    if (chain && group.length === 1 && further.length === 0 && isLink()) chain.members.push(c);
    else blocks.push({ members: [...group], isChain: group.length === 1 });
  }
  const alone = blocks.filter(({ isChain }) => isChain).map(({ members }) => members[0]);
  const coincide = (a: number, b: number) =>
    a !== b && sources[a].includes(b) && cancels([flow(a, a), g.negate(flow(b, b))]);
  if (alone.some((a) => alone.some((b) => coincide(a, b)))) return undefined;
  return { size: sums.length, flow, groups, blocks, sources };
}

/** As positive numbers. Where the peripherals eliminate too, the group has the eigenvalues of one where they do not. */
function ratesOf(g: Graph, flow: Matrix, group: Group): Node[] {
  const [peripherals, centre] = [group.slice(0, -1), group[group.length - 1]];
  const back = peripherals.map((p) => g.negate(flow(p, p)));
  const out = peripherals.map((p, k) => g.divide(g.multiply(flow(p, centre), flow(centre, p)), back[k]));
  return dispositionRates(g, g.negate(g.add(flow(centre, centre), g.sum(out))), out, back);
}

/** Fills `x` in these groups, one after the other, so that (A + rate)x = rate·next there. */
function substitute(g: Graph, flow: Matrix, groups: readonly Group[], rate: Node, x: Node[], next?: Node[]): Node[] {
  for (const group of groups) {
    const [peripherals, centre] = [group.slice(0, -1), group[group.length - 1]];
    const rest = (c: number) =>
      g.subtract(g.multiply(rate, next?.[c] ?? g.zero), g.sum(x.map((node, from) => g.multiply(flow(c, from), node))));
    const over = (node: Node, p: number) => g.divide(node, g.add(rate, flow(p, p)));
    const through = (of: (p: number) => Node) =>
      g.sum(peripherals.map((p) => g.multiply(over(flow(centre, p), p), of(p))));
    const pivot = g.subtract(
      g.add(rate, flow(centre, centre)),
      through((p) => flow(p, centre)),
    );
    x[centre] = g.divide(g.subtract(rest(centre), through(rest)), pivot);
    for (const p of peripherals) x[p] = over(rest(p), p);
  }
  return x;
}

/** One rate of a block: its right and left vectors, and how much they magnify the rounding of a second derivative. */
function modeOf(g: Graph, cascade: Cascade, { members, isChain }: Cascade["blocks"][number], rate: Node) {
  const { size, flow, sources } = cascade;
  const transposed: Matrix = (to, from) => flow(from, to);
  const others = cascade.groups.filter(([c]) => !members.includes(c));
  const below = others.filter(([c]) => sources[c].includes(members[0]));
  const above = others.filter(([c]) => sources[members[0]].includes(c)).reverse();
  const peripherals = isChain ? [] : members.slice(0, -1);
  const heads = isChain ? members : members.slice(-1);
  const seed = (matrix: Matrix, head: number) =>
    range(size).map((c) => {
      if (peripherals.includes(c)) return g.negate(g.divide(matrix(c, head), g.add(rate, flow(c, c))));
      return c === head ? g.one : g.zero;
    });
  const norm = g.dot(seed(flow, heads[0]), seed(transposed, heads[0]));
  const right: Node[][] = [];
  const left: Node[][] = [];
  for (const head of heads.toReversed()) right.unshift(substitute(g, flow, below, rate, seed(flow, head), right[0]));
  for (const head of heads) left.push(substitute(g, transposed, above, rate, seed(transposed, head), left.at(-1)));

  // Each of these is subtracted from the rate, and the difference divided by, once for each compartment of a chain.
  const rivals = [...below, ...above].flatMap((group) => [
    ...ratesOf(g, flow, group),
    ...group.slice(0, -1).map((p) => g.negate(flow(p, p))),
  ]);
  const nearness = [...rivals, ...peripherals.map((p) => g.negate(flow(p, p)))].map((other) => {
    const larger = g.select(g.apply(Op.Less, rate, other), other, rate);
    return g.divide(larger, g.apply(Op.Abs, g.subtract(rate, other)));
  });
  const magnification = g.multiply(g.product(heads.flatMap(() => nearness)), g.dot(nearness, nearness));
  return { rate, right, left: left.map((row) => row.map((node) => g.divide(node, norm))), magnification };
}

export function cascadeModes(g: Graph, cascade: Cascade): CascadeModes {
  const { size, flow, blocks, sources } = cascade;
  const modes = blocks.flatMap((block) => {
    const { members, isChain } = block;
    const rates = ratesOf(g, flow, isChain ? members.slice(0, 1) : members);
    // A group that nothing leaves has a rate that is only rounding.
    const least = isChain ? g.zero : g.divide(rates[0], g.number(MAGNIFICATION.amount));
    return rates.map((rate) => ({ ...modeOf(g, cascade, block, rate), members, least }));
  });
  const elements = modes.flatMap((mode) => mode.right.map((right, k) => ({ ...mode, right, left: mode.left[k] })));
  let count = 0;
  const chains = modes.map(({ right }) => right.map(() => count++));
  const causesOf = (c: number) => sources[c].flatMap((to) => sources[to].map((from) => flow(to, from)));
  const termsOf = (state: readonly Node[], c: number) => elements.map(({ right }, m) => g.multiply(right[c], state[m]));
  const isSeparate = g.product([
    ...modes.map(({ rate, least }) => g.apply(Op.Less, least, rate)),
    g.apply(Op.Less, g.sum(modes.map((it) => it.magnification)), g.number(MAGNIFICATION.derivative)),
  ]);
  return {
    rates: elements.map(({ rate }) => rate),
    chains,
    units: range(size).map((c) => elements.map(({ left }) => left[c])),
    stateCauses: elements.map(({ members }) => causesOf(members[0])),
    amountCauses: range(size).map(causesOf),
    amounts: (state) => range(size).map((c) => g.sum(termsOf(state, c))),
    isSeparate,
    isResolved(state, c) {
      // Under an infusion, each element of a chain is itself a difference of terms as large as its first.
      const firsts = chains
        .filter((_, k) => modes[k].members.includes(c) && chains[k].length > 1)
        .map(([m]) => state[m]);
      const terms = termsOf(state, c);
      const sizes = g.sum([...terms, ...firsts].map((node) => g.apply(Op.Abs, node)));
      return g.apply(Op.LessOrEqual, sizes, g.multiply(g.number(MAGNIFICATION.amount), g.apply(Op.Abs, g.sum(terms))));
    },
  };
}
