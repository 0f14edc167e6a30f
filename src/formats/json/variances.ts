// Ω or Σ from single variances and the groups of them that are correlated.
import { assemble, type Block, type RandomEffects, type WishartPrior } from "../../model/model.ts";
import { isPositiveDefinite, type Triangle, triangle } from "../../numerics/linear.ts";
import { fail } from "./source.ts";

export interface Variance {
  name: string;
  /** NaN if it is to be found from the data. */
  variance: number;
  fixed: boolean;
  /** The earlier variance whose value this one shares, as with NONMEM's SAME. */
  sameAs?: number;
  prior?: { variance: number; df: number };
  pointer: string;
}

export interface Group {
  names: string[];
  correlation: number;
  pointer: string;
}

export interface Variances {
  effects: RandomEffects;
  values: Triangle;
  prior: WishartPrior[];
}

export function variancesOf(all: readonly Variance[], groups: readonly Group[]): Variances {
  const names = all.map(({ name }) => name);
  const taken = new Set<string>();
  const blocks = groups.map(({ names: own, correlation, pointer }): Block => {
    for (const name of own) {
      if (taken.has(name)) fail(pointer, `${name} is in a block already`);
      taken.add(name);
    }
    const members = own.map((name) => names.indexOf(name)).sort((i, j) => i - j);
    const [{ fixed, prior }, ...others] = members.map((k) => all[k]);
    if (others.some((other) => other.fixed !== fixed)) fail(pointer, "Fix all of a block's variances, or none");
    if (others.some((other) => other.prior?.df !== prior?.df))
      fail(pointer, "Give all of a block's variances priors with the same df, or none");
    if (members.some((k) => all[k].variance === 0)) fail(pointer, "A block's variances cannot be 0");
    if (!isPositiveDefinite(triangle(members.length, (i, j) => (i === j ? 1 : correlation)))) {
      fail(`${pointer}/correlation`, `${members.length} variables cannot all be correlated by ${correlation}`);
    }
    return { members, fixed };
  });
  all.forEach(({ name, fixed, sameAs }, k) => {
    if (taken.has(name)) return;
    blocks.push({
      members: [k],
      fixed,
      ...(sameAs !== undefined && { sameAs: blocks.findIndex(({ members }) => members[0] === sameAs) }),
    });
  });
  const effects = { names, blocks };
  const values = assemble(effects, (b) => {
    const own = blocks[b].members.map((k) => all[k].variance);
    return triangle(own.length, (i, j) => (i === j ? own[i] : groups[b].correlation * Math.sqrt(own[i] * own[j]) || 0));
  });
  const prior = blocks.flatMap(({ members }, block) => {
    const { prior: first, variance, pointer } = all[members[0]];
    if (first && variance === 0) fail(pointer, "A variance of 0 cannot have a prior");
    const mode = triangle(members.length, (i, j) => (i === j ? (all[members[i]].prior?.variance ?? 0) : 0));
    return first ? [{ block, mode, df: first.df }] : [];
  });
  return { effects, values, prior };
}
