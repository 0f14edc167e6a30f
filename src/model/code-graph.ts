// What a model's code computes, as a graph that needs no data. Questions about a model's meaning are put to it.
import { within } from "../../schemas/input-error.ts";
import type { Dataset, View } from "../data/dataset.ts";
import { dependents } from "../language/derivatives.ts";
import { Graph, type Node, reachable } from "../language/graph.ts";
import { Scope } from "../language/lowering.ts";
import { apply, Op } from "../language/operations.ts";
import { range } from "../numerics/statistics.ts";
import { Call } from "./calls.ts";
import type { Model } from "./model.ts";

export const COMPARISONS = new Set([Op.Less, Op.LessOrEqual, Op.Equal]);

/** How many sets of arbitrary inputs, each with its own way through the branches, a property is tried at. */
const PROBES = 6;

/** Evenly spread over (0.15, 0.85), where logarithms, roots and logits exist. */
const arbitrary = (node: Node, probe: number) =>
  0.15 + 0.7 * Math.abs((Math.sin(node.id * 12.9898 + probe * 78.233 + 1) * 43758.5453) % 1);

export class CodeGraph {
  readonly graph = new Graph();
  readonly thetas: Node[];
  readonly etas: Node[];
  readonly epsilons: Node[];
  /** The inputs that stand for F and A(n). */
  readonly amounts = new Set<Node>();
  /** The inputs that stand for names which no earlier line has set: columns, as a rule. */
  readonly columns = new Map<Node, View>();
  readonly scope: Scope;
  /** A mixture's MIXNUM. */
  private readonly subpopulation?: Node;
  private readonly inputs = new Map<string, Node>();

  /** With `isTypical`, every η is 0. */
  constructor(model: Model, isTypical = false) {
    const g = this.graph;
    const { kinetics, origin } = model;
    this.thetas = model.theta.map(() => g.input(0));
    this.etas = model.omega.names.map(() => (isTypical ? g.zero : g.input(0)));
    this.epsilons = model.sigma.names.map(() => g.input(0));
    if (model.mixture) this.subpopulation = g.input(0);
    this.scope = new Scope(g, {
      resolve: (term) => {
        if (term.kind === "constant") return g.number(model.constants[term.index]);
        if (term.name === "ICALL") return g.number(Call.estimation);
        if (this.subpopulation && /^MIX(NUM|EST)$/.test(term.name)) return this.subpopulation;
        if (term.name === "F" && kinetics) return this.input("F", true);
        const covariate = term.kind === "covariate";
        const node = this.input(`${term.name} ${covariate}`);
        this.columns.set(node, { name: term.name, covariate, at: "record" });
        return node;
      },
      element: (array, indexes) =>
        ({ THETA: this.thetas, ETA: this.etas, EPS: this.epsilons, ERR: this.epsilons })[array]?.[indexes[0] - 1] ??
        this.input(`${array}(${indexes})`, array === "A"),
      // Where its IF is passed over, a variable is of interest only with the value that some record gave it.
      unassigned: (_, assigned) => assigned,
    });
    within(origin.pk, () => this.scope.run(model.pk));
    if (kinetics?.kind === "differential") within(origin.des, () => this.scope.run(kinetics.equations));
    within(origin.error, () => this.scope.run(model.error));
  }

  /** The input that stands for F, if the code reads that. */
  get scaledAmount(): Node | undefined {
    return this.inputs.get("F");
  }

  /** The variable's value at the end of the code. */
  nodeOf(variable: string): Node {
    return this.scope.get(variable) ?? this.graph.zero;
  }

  /** The same at ε = 0. */
  meanOf(variable: string): Node {
    const g = this.graph;
    return g.substitute([this.nodeOf(variable)], new Map(this.epsilons.map((node) => [node, g.zero])))[0];
  }

  /**
   * `root` as a function of θ, η and the subpopulation, on one record of the data. A name that is no column is 0, and
   * F and every A(n) are `amount`.
   */
  onRecord(root: Node, dataset: Pick<Dataset, "table" | "values">, amount = 1) {
    const { thetas, etas } = this;
    const nodes = reachable([root]);
    const values = new Float64Array(root.id + 1);
    const columns = nodes.flatMap((node) => {
      const view = this.columns.get(node);
      return view && dataset.table.has(view.name) ? [{ node, all: dataset.values(view) }] : [];
    });
    for (const { id } of this.amounts) values[id] = amount;
    for (const { op, id, value } of nodes) if (op === Op.Number) values[id] = value;
    const steps = nodes.filter(({ operands }) => operands.length > 0);
    const valueOn = (record: number, theta: ArrayLike<number>, eta: readonly number[] = [], subpopulation = 0) => {
      if (this.subpopulation) values[this.subpopulation.id] = subpopulation + 1;
      for (let k = 0; k < columns.length; k++) values[columns[k].node.id] = columns[k].all[record];
      for (let k = 0; k < thetas.length; k++) values[thetas[k].id] = theta[k];
      for (let k = 0; k < etas.length; k++) values[etas[k].id] = eta[k] ?? 0;
      for (let k = 0; k < steps.length; k++) values[steps[k].id] = computed(steps[k], values);
      return values[root.id];
    };
    return Object.assign(valueOn, { readsData: columns.length > 0 });
  }

  private input(key: string, isAmount = false): Node {
    const node = this.inputs.get(key) ?? this.graph.input(0);
    this.inputs.set(key, node);
    if (isAmount) this.amounts.add(node);
    return node;
  }
}

function computed({ op, value, operands }: Node, values: Float64Array): number {
  if (operands.length === 0) return value;
  const first = values[operands[0].id];
  if (op === Op.Select) return values[operands[first ? 1 : 2].id];
  return apply(op, first, values[operands[operands.length - 1].id]);
}

/**
 * The values of `root` as `input` goes through `points`, for several arbitrary values of all else. An identity that
 * holds at all of them holds in general. Branches are taken at random, but towards `input` where only one leads there.
 */
export function sweep(root: Node, input: Node, points: readonly number[]): number[][] {
  const nodes = reachable([root]);
  const moving = dependents(nodes, [input]);
  const values = new Float64Array(root.id + 1);
  const valueAt = (node: Node, probe: number) => {
    const [, yes, no] = node.operands;
    if (node.op === Op.Select) {
      const isYes = moving.has(yes) === moving.has(no) ? arbitrary(node, probe) < 0.5 : moving.has(yes);
      return values[(isYes ? yes : no).id];
    }
    if (node.op === Op.Input) return arbitrary(node, probe);
    const value = computed(node, values);
    // An arbitrary weight less 70 may have no logarithm, or saturate a logit. Such a term is replaced as a whole.
    const isUsable = moving.has(node) || node.op === Op.Number || (Math.abs(value) < 5 && !COMPARISONS.has(node.op));
    return isUsable ? value : arbitrary(node, probe);
  };
  return range(nodes.some(({ op }) => op === Op.Select) ? PROBES : 2).map((probe) =>
    points.map((point) => {
      for (const node of nodes) values[node.id] = node === input ? point : valueAt(node, probe);
      return values[root.id];
    }),
  );
}

const hasSameCode = (a: Model, b: Model) =>
  a.error === b.error &&
  a.kinetics === b.kinetics &&
  a.mixture === b.mixture &&
  a.constants.length === b.constants.length &&
  a.constants.every((value, k) => Object.is(value, b.constants[k]));

/** Remembers an analysis for as long as the model's code is the same, as it is under other estimates or methods. */
export function perCode<T>(analyse: (model: Model) => T): (model: Model) => T {
  const known = new WeakMap<object, { model: Model; result: T }>();
  return (model) => {
    let entry = known.get(model.pk);
    if (!entry || !hasSameCode(entry.model, model)) {
      entry = { model, result: analyse(model) };
      known.set(model.pk, entry);
    }
    return entry.result;
  };
}

export const graphOf = perCode((model) => new CodeGraph(model));
