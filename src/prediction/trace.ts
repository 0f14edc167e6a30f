// A model's code as one graph over parameters, data, random effects and amounts.
import { InputError, within } from "../../schemas/input-error.ts";
import { type Dataset, type View, viewKey } from "../data/dataset.ts";
import { Tangents } from "../language/derivatives.ts";
import { Graph, type Node, reachable } from "../language/graph.ts";
import { logarithmOf } from "../language/logarithm.ts";
import { type Environment, Scope } from "../language/lowering.ts";
import { Op } from "../language/operations.ts";
import { assignmentsOf, type Expression } from "../language/syntax.ts";
import { compartmentCount, type Model } from "../model/model.ts";
import { isActive, type Matrix, type Slot, slotsOf } from "../model/slots.ts";
import { range } from "../numerics/statistics.ts";
import { centralOf, type Usage } from "./routes.ts";
import { Stage } from "./stages.ts";

/** NONMEM's run-time flags, as they stand during estimation. */
const FLAGS: Record<string, number | undefined> = { ICALL: 2, IREP: 0, COMACT: 0, NPDE_MODE: 0, A_0FLG: 1 };
const UNSUPPORTED = /^(NEWL2|MIXNUM|MIXEST|DOSTIM|TSTATE|NIREC|NDREC|LIREC)$/;

export interface Column {
  view: View;
  varies: boolean;
  node: Node;
}

/** A variable, or an amount, as the record before left it and as this record leaves it. */
export interface Carried {
  previous: Node;
  next: Node;
  /** A variable has no value before the subject's first record. */
  initial: number;
}

/** Stands in place of the residual variance where Y is a likelihood. */
export const NO_VARIANCE = -Infinity;

type Part = "pk" | "des" | "error";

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
  readonly newind = this.graph.input(Stage.record);
  /** T of the differential equations. */
  readonly time = this.graph.input(Stage.record);
  readonly pk: Scope;
  readonly des: Scope;
  readonly error: Scope;
  readonly carried: Carried[];
  private readonly previous = new Map<string, Node>();
  private readonly assigned: Set<string>;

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
    this.amounts = range(model.kinetics ? compartmentCount(model.kinetics) + +usage.hasOutput : 0).map(() =>
      g.input(Stage.record),
    );
    this.assigned = new Set(assignmentsOf([...model.pk, ...model.error]).map(({ target }) => target));
    let scopes = this.run();
    // A variable that an IF may pass over keeps its value, which only matters if that can change within a subject.
    for (;;) {
      const { error } = scopes;
      const kept = [...this.conditional].filter(
        (name) => !this.previous.has(name) && this.assigned.has(name) && error.get(name)?.stage === Stage.record,
      );
      if (kept.length === 0) break;
      for (const name of kept) this.previousOf(name);
      scopes = this.run();
    }
    ({ pk: this.pk, des: this.des, error: this.error } = scopes);
    this.carried = [...this.previous].map(([name, previous]) => this.carry(name, previous));
  }

  /** Of a list with one item for each η, those of the η that have a variance. */
  ofActiveEtas<T>(list: readonly T[]): T[] {
    return this.activeEtas.map((k) => list[k]);
  }

  get y(): Node {
    return this.error.get("Y") ?? this.graph.zero;
  }

  /** F_FLAG: 0 where Y is a prediction, 1 where it is a likelihood, and 2 where it is −2 ln of that. */
  get flag(): Node {
    return this.error.get("F_FLAG") ?? this.graph.zero;
  }

  /** Y at ε = 0, and its slope along each ε: NONMEM linearises Y in ε. */
  linearised(): [mean: Node, ...slopes: Node[]] {
    const g = this.graph;
    const epsilons = this.random.sigma;
    const tangents = new Tangents(g);
    for (const [k, node] of epsilons.entries()) if (node !== g.zero) tangents.coordinate(node, k);
    const atZero = new Map(epsilons.map((node) => [node, g.zero]));
    const [mean, ...slopes] = g.substitute([this.y, ...epsilons.map((_, k) => tangents.of(this.y, k))], atZero);
    return [mean, ...slopes];
  }

  /** The prediction and its residual variance. */
  moments(): [mean: Node, variance: Node] {
    const g = this.graph;
    const [mean, ...slopes] = this.linearised();
    const live = range(slopes.length).filter((k) => slopes[k] !== g.zero);
    const terms = live.flatMap((i) =>
      live.map((j) => g.multiply(this.covariance("sigma", i, j), g.multiply(slopes[i], slopes[j]))),
    );
    return [mean, g.sum(terms)];
  }

  /** Y's slope along each independent standard normal that the ε are made of. */
  loadings(): Node[] {
    const g = this.graph;
    const [, ...slopes] = this.linearised();
    const along = (column: number) =>
      g.dot(
        slopes,
        this.factors.sigma.map((row) => row[column]),
      );
    return range(slopes.length)
      .map(along)
      .filter((node) => node !== g.zero);
  }

  /** The moments; but where Y is a likelihood, −2 ln of that and `NO_VARIANCE`. */
  contribution(): [Node, Node] {
    const { graph: g, flag } = this;
    const [mean, variance] = this.moments();
    if (flag === g.zero) return [mean, variance];
    const deviance = g.select(g.apply(Op.Equal, flag, g.one), g.multiply(g.number(-2), logarithmOf(g, mean)), mean);
    return [deviance, g.select(flag, g.number(NO_VARIANCE), variance)];
  }

  private run(): Record<Part, Scope> {
    const { graph: g, model } = this;
    const { kinetics } = model;
    const pk = within(model.origin.pk, () => new Scope(g, this.environment("pk")).run(model.pk));
    const equations = kinetics?.kind === "differential" ? kinetics.equations : [];
    const desAt = (time?: Node) =>
      within(model.origin.des, () => new Scope(g, this.environment("des", time), pk).run(equations));
    // The error code sees the equations' variables as they are at its record.
    const error = new Scope(g, this.environment("error"), desAt());
    if (kinetics) error.variables.set("F", this.scaledAmount(pk, centralOf(kinetics)));
    within(model.origin.error, () => error.run(model.error));
    return { pk, des: desAt(this.time), error };
  }

  private previousOf(name: string): Node {
    const node = this.previous.get(name) ?? this.graph.input(Stage.record);
    this.previous.set(name, node);
    return node;
  }

  private carry(name: string, previous: Node): Carried {
    const g = this.graph;
    const amount = /^A\((\d+)\)$/.exec(name);
    if (amount) return { previous, next: this.amounts[Number(amount[1]) - 1], initial: 0 };
    const next = this.error.get(name) ?? previous;
    if (this.model.errorRuns !== "observation") return { previous, next, initial: Number.NaN };
    const isOther = this.column({ name: "EVID", covariate: false, at: "record" });
    return { previous, next: g.select(isOther, this.pk.get(name) ?? previous, next), initial: Number.NaN };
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

  private scaledAmount(pk: Scope, central: number): Node {
    const g = this.graph;
    const scaled = (n: number) =>
      g.divide(this.amounts[n - 1], pk.get(`S${n}`) ?? (n === central ? pk.get("SC") : undefined) ?? g.one);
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

  private environment(part: Part, time?: Node): Environment {
    const g = this.graph;
    const at = part === "error" ? "record" : this.model.pkReads;
    return {
      resolve: (reference) => {
        if (reference.kind === "constant") return this.constants[reference.index];
        const { name } = reference;
        if (reference.kind === "covariate")
          return this.column({ name, covariate: true, at: reference.baseline ? "baseline" : at });
        if (name === "T" && part !== "pk" && this.model.kinetics?.kind === "differential")
          return time ?? this.column({ name: "TIME", covariate: false, at: "record" });
        return this.isColumn(name) ? this.column({ name, covariate: false, at }) : this.unset(reference, at);
      },
      element: (array, indexes, line) => this.element(part, array, indexes, line),
      unassigned: (name, assigned) => {
        if (this.isColumn(name)) return this.column({ name, covariate: false, at });
        if (part !== "des" && this.previous.has(name)) return this.previousOf(name);
        // NM-TRAN sets a random variable to 0 here, unless the code reads its old value.
        const random = new Set(
          [...this.random.omega, ...this.random.sigma, ...this.amounts].filter((node) => node !== g.zero),
        );
        if (/^(A_0\(|DADT\(|F_FLAG$)/.test(name) || reachable([assigned]).some((node) => random.has(node)))
          return g.zero;
        this.conditional.add(name);
        return g.number(Number.NaN);
      },
    };
  }

  /** A name that no earlier line has set. */
  private unset({ name, line }: Extract<Expression, { kind: "name" }>, at: View["at"]): Node {
    const value = FLAGS[name];
    if (value !== undefined) return this.graph.number(value);
    if (name === "NEWIND") return this.newind;
    if (UNSUPPORTED.test(name)) throw new InputError("unsupported", `${name} is not supported`, { line });
    if (!this.assigned.has(name))
      throw new InputError("invalid-model", `${name} is not a column of the data, and no line sets it`, { line });
    if (at !== "record")
      throw new InputError("unsupported", `With CALLFL=0 or 1, ${name} cannot be read before it is set`, { line });
    this.conditional.add(name);
    return this.previousOf(name);
  }

  private element(part: Part, array: string, [i, j = i]: number[], line?: number): Node | undefined {
    const pick = (nodes: readonly Node[], index: number) => {
      if (nodes[index - 1]) return nodes[index - 1];
      const reason = Number.isNaN(index) ? `The index of ${array} must be a number` : `There is no ${array}(${index})`;
      throw new InputError("invalid-model", reason, { line });
    };
    if (part !== "error" && /^(EPS|ERR)$/.test(array))
      throw new InputError("invalid-model", `${array}(${i}) belongs in the error model`, { line });
    if (part === "pk" && array === "A") return pick(this.amounts, i) && this.previousOf(`A(${i})`);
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
