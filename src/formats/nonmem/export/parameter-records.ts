// $THETA, $OMEGA, $SIGMA and $PRIOR. NONMEM wants each block's members together, and what has a prior first.
import { InputError } from "../../../../schemas/input-error.ts";
import { type Expression, number } from "../../../language/syntax.ts";
import { type Block, blockValues, isZero, type Model } from "../../../model/model.ts";
import { MATRICES, type Matrix } from "../../../model/slots.ts";
import { entry, type Triangle, triangle } from "../../../numerics/linear.ts";
import { range } from "../../../numerics/statistics.ts";
import type { Comments } from "./comments.ts";
import { numberText } from "./print.ts";

/** NONMEM takes no free θ that starts at 0 or on a bound, and keeps a covariance of 0 at 0. They move by this much. */
const NUDGE = 1e-10;
const ARRAYS: Record<string, Matrix | "theta" | undefined> = {
  THETA: "theta",
  ETA: "omega",
  OMEGA: "omega",
  EPS: "sigma",
  ERR: "sigma",
  SIGMA: "sigma",
};

/** Names may hold a user's labels. */
export const comment = (text: string): string => `; ${text.replace(/[^ -~]/g, "?").slice(0, 150)}`;

function thetaText({ theta, initial }: Model, k: number): string {
  const { lower, upper, fixed } = theta[k];
  const value = initial.theta[k];
  if (fixed) return `${numberText(value)} FIX`;
  const step = NUDGE * (Math.abs(value) || 1);
  const start = value >= upper ? value - step : value <= lower || value === 0 ? value + step : value;
  const bounded = upper < Infinity ? [lower, start, upper] : lower > -Infinity ? [lower, start] : [start];
  return `(${bounded.map((it) => (it === -Infinity ? "-INF" : numberText(it))).join(", ")})`;
}

function blockLines(record: string, values: Triangle, isFixed: boolean, names: readonly string[] = []): string[] {
  const rows = values.map((row, i) => `${row.map(numberText).join(" ")}${names[i] ? ` ${comment(names[i])}` : ""}`);
  const opening = `$${record} BLOCK(${values.length})${isFixed ? " FIX" : ""}`;
  return values.length === 1 ? [`${opening} ${rows[0]}`] : [opening, ...rows.map((row) => `  ${row}`)];
}

export class ParameterRecords {
  /** The model's indexes, in the order of the control stream. */
  readonly order: Record<Matrix | "theta", number[]>;
  private readonly blocks: Record<Matrix, Block[]>;

  constructor(
    private readonly model: Model,
    private readonly comments?: Comments,
  ) {
    const informed = model.prior?.theta.flatMap(({ members }) => members) ?? [];
    const [omega, sigma] = MATRICES.map((kind) => {
      const { blocks } = model[kind];
      const rank = (block: Block) => +!this.priorOf(kind, block) * model[kind].names.length + block.members[0];
      return blocks.toSorted((a, b) => rank(a) - rank(b));
    });
    this.blocks = { omega, sigma };
    this.order = {
      theta: [...informed, ...range(model.theta.length).filter((k) => !informed.includes(k))],
      omega: omega.flatMap(({ members }) => members),
      sigma: sigma.flatMap(({ members }) => members),
    };
  }

  /** THETA(n) and the like, with their numbers in the control stream. */
  renumbered(term: Expression): Expression {
    const kind = term.kind === "call" ? ARRAYS[term.name] : undefined;
    if (term.kind !== "call" || !kind || this.order[kind].every((index, k) => index === k)) return term;
    const args = term.args.map((argument) => {
      if (argument.kind === "number") return number(this.order[kind].indexOf(argument.value - 1) + 1);
      throw new InputError("unsupported", `An export needs a plain number as the index of ${term.name}`, {
        pointer: "/model",
        line: term.line,
      });
    });
    return { ...term, args };
  }

  lines(): string[] {
    const { model } = this;
    const thetas = this.order.theta.map(
      (k) => `$THETA ${thetaText(model, k)} ${comment(this.comments?.theta[k] ?? model.theta[k].name)}`,
    );
    return [
      ...thetas,
      ...MATRICES.flatMap((kind) => this.blocks[kind].flatMap((block) => this.varianceLines(kind, block))),
      ...this.priorLines(),
    ];
  }

  private priorOf(kind: Matrix, block: Block) {
    const index = block.sameAs ?? this.model[kind].blocks.indexOf(block);
    return this.model.prior?.[kind].find((prior) => prior.block === index);
  }

  private varianceLines(kind: Matrix, block: Block): string[] {
    const record = kind.toUpperCase();
    const names = block.members.map((k) => this.comments?.[kind][k] ?? this.model[kind].names[k]);
    if (block.sameAs !== undefined) return [`$${record} BLOCK(${names.length}) SAME ${comment(names.join(", "))}`];
    const values = blockValues(this.model.initial[kind], block);
    const isFixed = block.fixed || isZero(values);
    const isFree = (i: number, j: number) => !isFixed && j >= (block.leadingZeros?.[i] ?? 0);
    const nudged = triangle(
      names.length,
      (i, j) => values[i][j] || (isFree(i, j) ? NUDGE * Math.sqrt(values[i][i] * values[j][j]) : 0),
    );
    return blockLines(record, nudged, isFixed, names);
  }

  private priorLines(): string[] {
    const { prior } = this.model;
    if (!prior) return [];
    const places = prior.theta.flatMap((group) => group.members.map((_, k) => ({ group, k })));
    const covariance = triangle(places.length, (i, j) =>
      places[i].group === places[j].group ? entry(places[i].group.covariance, places[i].k, places[j].k) : 0,
    );
    const normal = [
      ...places.map(({ group, k }) => `$THETAP ${numberText(group.mean[k])} FIX`),
      ...(places.length ? blockLines("THETAPV", covariance, true) : []),
    ];
    const wishart = MATRICES.flatMap((kind) =>
      this.blocks[kind].flatMap((block) => {
        const [own, record] = [this.priorOf(kind, block), `${kind.toUpperCase()}P`];
        if (own && block.sameAs !== undefined) return [`$${record} BLOCK(${own.mode.length}) SAME`];
        return own ? [...blockLines(record, own.mode, true), `$${record}D ${numberText(own.df)} FIX`] : [];
      }),
    );
    return ["$PRIOR NWPRI", ...normal, ...wishart];
  }
}
