// A model's code as one graph over parameters, data, random effects and amounts.
import { InputError, within } from "../../schemas/input-error.ts";
import { type Dataset, type View, viewKey } from "../data/dataset.ts";
import { Tangents } from "../language/derivatives.ts";
import { Graph, type Node, reachable } from "../language/graph.ts";
import { type Environment, Scope } from "../language/lowering.ts";
import { Op } from "../language/operations.ts";
import type { Expression } from "../language/syntax.ts";
import type { Model } from "../model/model.ts";
import { isActive, type Matrix, type Slot, slotsOf } from "../model/slots.ts";
import { range } from "../numerics/statistics.ts";
import { centralOf, compartmentsOf, type Usage } from "./routes.ts";

/** How often an input changes. */
export const Stage = { population: 0, subject: 1, eta: 2, record: 3 } as const;

/** NONMEM's run-time flags, as they stand during estimation. */
const FLAGS: Record<string, number | undefined> = { ICALL: 2, IREP: 0, COMACT: 0, NPDE_MODE: 0, A_0FLG: 1 };
const UNSUPPORTED = /^(NEWIND|NEWL2|MIXNUM|MIXEST|DOSTIM|TSTATE|T|NIREC|NDREC|LIREC)$/;

export interface Column {
  view: View;
  varies: boolean;
  node: Node;
}

export class Trace {
  readonly graph = new Graph();
  readonly slots: Slot[];
  readonly parameters: Node[];
  readonly constants: Node[];
  /** Zero for a random effect without variance. */
  readonly random: Record<Matrix, Node[]>;
  /** Which of the model's η have a variance. */
  readonly activeEtas: number[];
  /** Square Cholesky factors of Ω and Σ. */
  readonly factors: Record<Matrix, Node[][]>;
  readonly amounts: Node[];
  readonly observedCompartment = this.graph.input(Stage.record);
  readonly columns = new Map<string, Column>();
  /** The names that the code did not set, and whether the data have them. */
  readonly names = new Map<string, boolean>();
  /** Variables that have no value on records that miss their IF. */
  readonly conditional = new Set<string>();
  readonly pk: Scope;
  readonly error: Scope;

  constructor(
    readonly model: Model,
    private readonly dataset: Dataset,
    readonly usage: Usage,
  ) {
    const g = this.graph;
    this.slots = slotsOf(model);
    this.parameters = this.slots.map(() => g.input(Stage.population));
    this.constants = model.constants.map(() => g.input(Stage.population));
    this.random = { omega: this.randomInputs("omega", Stage.eta), sigma: this.randomInputs("sigma", Stage.record) };
    this.activeEtas = this.random.omega.flatMap((node, k) => (node === g.zero ? [] : [k]));
    this.factors = { omega: this.factorOf("omega"), sigma: this.factorOf("sigma") };
    this.amounts = range(model.kinetics ? compartmentsOf(model.kinetics) + +usage.hasOutput : 0).map(() =>
      g.input(Stage.record),
    );
    this.pk = within(model.origin.pk, () => new Scope(g, this.environment("pk")).run(model.pk));
    this.error = new Scope(g, this.environment("error"), this.pk);
    if (model.kinetics) this.error.variables.set("F", this.scaledAmount(centralOf(model.kinetics)));
    within(model.origin.error, () => this.error.run(model.error));
  }

  /** Of a list with one item for each η, those of the η that have a variance. */
  ofActiveEtas<T>(list: readonly T[]): T[] {
    return this.activeEtas.map((k) => list[k]);
  }

  get y(): Node {
    return this.error.get("Y") ?? this.graph.zero;
  }

  /** The prediction, and the residual variance of Y linearised in ε as NONMEM does it. */
  moments(): [mean: Node, variance: Node] {
    const g = this.graph;
    const epsilons = this.random.sigma;
    const tangents = new Tangents(g);
    const live = range(epsilons.length).filter((k) => epsilons[k] !== g.zero);
    for (const k of live) tangents.coordinate(epsilons[k], k);
    const atZero = new Map(epsilons.map((node) => [node, g.zero]));
    const [mean, ...slopes] = g.substitute([this.y, ...live.map((k) => tangents.of(this.y, k))], atZero);
    const terms = live.flatMap((i, a) =>
      live.map((j, b) => g.multiply(this.covariance("sigma", i, j), g.multiply(slopes[a], slopes[b]))),
    );
    return [mean, g.sum(terms)];
  }

  private covariance(kind: Matrix, i: number, j: number): Node {
    return this.graph.dot(this.factors[kind][i], this.factors[kind][j]);
  }

  private randomInputs(kind: Matrix, stage: number): Node[] {
    const { names, blocks } = this.model[kind];
    const active = blocks.filter((block) => isActive(this.model, kind, block)).flatMap((block) => block.members);
    return names.map((_, k) => (active.includes(k) ? this.graph.input(stage) : this.graph.zero));
  }

  private factorOf(kind: Matrix): Node[][] {
    const { names, blocks } = this.model[kind];
    const factor = names.map(() => names.map(() => this.graph.zero));
    blocks.forEach(({ members, sameAs }, block) => {
      this.slots.forEach((slot, k) => {
        if (slot.kind !== kind || slot.block !== (sameAs ?? block)) return;
        factor[members[slot.row]][members[slot.column]] = this.parameters[k];
      });
    });
    return factor;
  }

  private scaledAmount(central: number): Node {
    const g = this.graph;
    const scaled = (n: number) =>
      g.divide(this.amounts[n - 1], this.pk.get(`S${n}`) ?? (n === central ? this.pk.get("SC") : undefined) ?? g.one);
    const [first = central, ...others] = this.usage.observed;
    return others.reduce(
      (rest, n) => g.select(g.apply(Op.Equal, this.observedCompartment, g.number(n)), scaled(n), rest),
      scaled(first),
    );
  }

  private column(view: View): Node {
    let column = this.columns.get(viewKey(view));
    if (!column) {
      const varies = this.dataset.varies(view);
      column = { view, varies, node: this.graph.input(varies ? Stage.record : Stage.subject) };
      this.columns.set(viewKey(view), column);
    }
    return column.node;
  }

  private isColumn(name: string): boolean {
    this.names.set(name, this.dataset.table.has(name));
    return this.names.get(name) || name === "EVID" || name === "MDV";
  }

  private environment(part: "pk" | "error"): Environment {
    const g = this.graph;
    const at = part === "pk" ? this.model.pkReads : "record";
    return {
      resolve: (reference) => {
        if (reference.kind === "constant") return this.constants[reference.index];
        const { name } = reference;
        if (reference.kind === "covariate")
          return this.column({ name, covariate: true, at: reference.baseline ? "baseline" : at });
        return this.isColumn(name) ? this.column({ name, covariate: false, at }) : this.flag(reference);
      },
      element: (array, indexes, line) => this.element(part, array, indexes, line),
      unassigned: (name, assigned) => {
        if (this.isColumn(name)) return this.column({ name, covariate: false, at });
        // NM-TRAN sets a random variable to 0 here. Any other would keep its value from an earlier record.
        const random = new Set([...this.random.omega, ...this.random.sigma].filter((node) => node !== g.zero));
        if (name.startsWith("A_0(") || reachable([assigned]).some((node) => random.has(node))) return g.zero;
        this.conditional.add(name);
        return g.number(Number.NaN);
      },
    };
  }

  private flag({ name, line }: Extract<Expression, { kind: "name" }>): Node {
    const value = FLAGS[name];
    if (value !== undefined) return this.graph.number(value);
    if (UNSUPPORTED.test(name)) throw new InputError("unsupported", `${name} is not supported`, { line });
    throw new InputError("invalid-model", `${name} is not a column of the data, and no earlier line sets it`, { line });
  }

  private element(part: "pk" | "error", array: string, [i, j = i]: number[], line?: number): Node | undefined {
    const pick = (nodes: readonly Node[], index: number) => {
      if (nodes[index - 1]) return nodes[index - 1];
      const reason = Number.isNaN(index) ? `The index of ${array} must be a number` : `There is no ${array}(${index})`;
      throw new InputError("invalid-model", reason, { line });
    };
    if (part === "pk" && /^(A|EPS|ERR)$/.test(array)) {
      throw new InputError("unsupported", `${array}(${i}) cannot be used before the amounts are computed`, { line });
    }
    if (array === "THETA") return pick(this.parameters.slice(0, this.model.theta.length), i);
    if (array === "ETA") return pick(this.random.omega, i);
    if (array === "EPS" || array === "ERR") return pick(this.random.sigma, i);
    // An output compartment that is never on holds nothing.
    if (array === "A")
      return pick(this.model.kinetics && !this.usage.hasOutput ? [...this.amounts, this.graph.zero] : this.amounts, i);
    if (array !== "OMEGA" && array !== "SIGMA") return undefined;
    const kind = array === "OMEGA" ? "omega" : "sigma";
    for (const index of [i, j]) pick(this.random[kind], index);
    return this.covariance(kind, i - 1, j - 1);
  }
}
