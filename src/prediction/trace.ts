// A model's code as one graph over parameters, data, random effects and amounts.

import { InputError, within } from "../../schemas/input-error.ts";
import { type Dataset, type View, viewKey } from "../data/dataset.ts";
import { cached } from "../data/table.ts";
import { Graph, type Node, reachable } from "../language/graph.ts";
import { type Environment, Scope } from "../language/lowering.ts";
import { Op } from "../language/operations.ts";
import { randomFromTheStart } from "../language/random.ts";
import { EXIT, type Expression, expressionsOf, namesIn, targetsOf, termsOf } from "../language/syntax.ts";
import { asDifferential } from "../model/flows.ts";
import { MIXTURE_VARIABLES, probabilityTerms } from "../model/mixture.ts";
import { compartmentCount, type Kinetics, type Model } from "../model/model.ts";
import { isActive, type Matrix, type Slot, slotsOf } from "../model/slots.ts";
import { range } from "../numerics/statistics.ts";
import { type Counter, isCounter } from "./counters.ts";
import { changeAtFixedTimes, type Held, holdingConditions } from "./held.ts";
import { centralOf, type Usage } from "./routes.ts";
import { Stage } from "./stages.ts";

/** NONMEM's run-time flags, as they stand during estimation. */
const FLAGS: Record<string, number | undefined> = { ICALL: 2, IREP: 0, COMACT: 0, NPDE_MODE: 0, A_0FLG: 1 };
const UNSUPPORTED = /^(NEWL2|TSTATE|MNOW|PR_Y|PR_CT|(FIRST|LAST)(REC|OBS|DOS))$/;
/** These are 0 where an IF passes over them. They never keep the value of an earlier record. */
const ZERO_UNLESS_SET = /^(A_0\(|DADT\(|MTIME\(|F_FLAG$|MTDIFF$)/;
const DOSE_PARAMETER = /^(F|D|R|ALAG)\d+$/;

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
  readonly counters = new Map<Counter, Node>();
  /** Inputs that stand for what we cannot compute. Each is refused only if a result depends on it. */
  readonly refusals = new Map<Node, InputError>();
  /** The model's kinetics, as differential equations if a model time changes them between two records. */
  readonly kinetics?: Kinetics;
  readonly callsAtDoses: boolean;
  /** The time that MPAST compares with in the differential equations, and the model times that it is asked about. */
  readonly modelClock = this.graph.input(Stage.record);
  readonly modelTimes = new Set<Node>();
  /** T of the differential equations. */
  readonly time = this.graph.input(Stage.record);
  readonly pk: Scope;
  readonly des: Scope;
  readonly error: Scope;
  readonly carried: Carried[];
  readonly held: Held[] = [];
  /** Of a mixture's subpopulations. */
  readonly probabilities: Node[];
  /** MIXNUM, and MIXEST. */
  private readonly subpopulation: { current: Node; estimated: Node };
  private readonly previous = new Map<string, Node>();
  /** For each variable that the equations may leave as it was: that value, and whether they read it themselves. */
  private readonly kept = new Map<string, { previous: Node; isRead: boolean }>();
  /** The variables whose IF holds on some of a subject's records and not on others. */
  private readonly intermittent = new Set<string>();
  private readonly assigned: Set<string>;
  private readonly assignedInEquations: Set<string>;
  private readonly zeroed: Set<string>;
  private readonly readsModelTimes: boolean;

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
    this.probabilities = this.probabilitiesOf(model);
    this.subpopulation = this.subpopulationOf(model);
    this.amounts = range(model.kinetics ? compartmentCount(model.kinetics) + +usage.hasOutput : 0).map(() =>
      g.input(Stage.record),
    );
    this.readsModelTimes = expressionsOf(model.pk)
      .flatMap(termsOf)
      .some((term) => term.kind === "call" && term.name === "MPAST");
    this.kinetics = model.kinetics && this.readsModelTimes ? asDifferential(model.kinetics) : model.kinetics;
    this.assigned = targetsOf([...model.pk, ...model.error]);
    this.assignedInEquations = targetsOf(this.equations);
    this.zeroed = randomFromTheStart(
      [...model.pk, ...this.equations, ...model.error],
      new Set(model.kinetics ? ["F"] : []),
    );
    const asksForCalls = [...targetsOf(model.pk)].some((target) => /^(CALLFL$|MTIME\()/.test(target));
    this.callsAtDoses =
      !!model.kinetics && model.pkReads === "record" && (asksForCalls || namesIn(model.pk).has("DOSTIM"));
    let scopes = this.run();
    // A variable that an IF may pass over keeps its value, which only matters if that can change within a subject.
    for (;;) {
      const { error } = scopes;
      const changes = (name: string) => this.intermittent.has(name) || error.get(name)?.stage === Stage.record;
      const carried = [...this.conditional].filter(
        (name) => !this.previous.has(name) && this.assigned.has(name) && changes(name),
      );
      if (carried.length === 0) break;
      for (const name of carried) this.previousOf(name);
      scopes = this.run();
    }
    if (this.kept.size) {
      this.dropUnheld(scopes);
      scopes = this.run();
    }
    ({ pk: this.pk, des: this.des, error: this.error } = scopes);
    this.carried = [...this.previous].map(([name, previous]) => this.carry(name, previous));
    for (const [name, { previous }] of this.kept) {
      const [next = previous, initial = g.number(Number.NaN)] = [this.des.get(name), this.pk.get(name)];
      if (previous.op === Op.Input && !this.refusals.has(previous)) this.held.push({ previous, next, initial });
    }
    this.conditional.delete(EXIT);
  }

  /** Of a list with one item for each η, those of the η that have a variance. */
  ofActiveEtas<T>(list: readonly T[]): T[] {
    return this.activeEtas.map((k) => list[k]);
  }

  /** NaN from the record at which the code takes an EXIT. */
  get y(): Node {
    const { graph: g, error } = this;
    return g.select(error.get(EXIT) ?? g.zero, g.number(Number.NaN), error.get("Y") ?? g.zero);
  }

  /** F_FLAG: 0 where Y is a prediction, 1 where it is a likelihood, and 2 where it is −2 ln of that. */
  get flag(): Node {
    return this.error.get("F_FLAG") ?? this.graph.zero;
  }

  private get equations() {
    return this.kinetics?.kind === "differential" ? this.kinetics.equations : [];
  }

  private run(): Record<Part, Scope> {
    const { graph: g, model, kinetics } = this;
    this.modelTimes.clear();
    const pkAt = (isAtRecord: boolean) =>
      within(model.origin.pk, () => new Scope(g, this.environment("pk", isAtRecord)).run(model.pk));
    const desAt = (isAtRecord: boolean, outer: Scope) => {
      const scope = new Scope(g, this.environment("des", isAtRecord), outer);
      // A value that earlier records hand on may have been changed by the equations since.
      for (const name of this.previous.keys())
        if (this.assignedInEquations.has(name) && name !== EXIT) scope.variables.set(name, this.keptOf(name, true));
      return within(model.origin.des, () => scope.run(this.equations));
    };
    const pk = pkAt(true);
    const betweenRecords = this.readsModelTimes ? pkAt(false) : pk;
    // The error code sees the equations' variables as they are at its record.
    const error = new Scope(g, this.environment("error", true), desAt(true, pk));
    if (kinetics) error.variables.set("F", this.scaledAmount(pk, centralOf(kinetics)));
    within(model.origin.error, () => error.run(model.error));
    const des = desAt(false, betweenRecords);
    for (const [name, node] of pk.variables) {
      if (DOSE_PARAMETER.test(name) && node !== betweenRecords.get(name))
        pk.variables.set(name, this.refused("pk", `${name} depends on MPAST, which is not supported`));
    }
    return { pk, des, error };
  }

  private probabilitiesOf({ mixture }: Model): Node[] {
    if (!mixture) return [];
    const g = this.graph;
    const scope = new Scope(g, {
      resolve: (reference) => {
        if (reference.kind === "constant") return this.constants[reference.index];
        const { name, kind } = reference;
        if (this.isColumn(name)) return this.column({ name, covariate: kind === "covariate", at: "baseline" });
        throw new InputError("invalid-model", `${name} is not a column of the data, and no earlier line sets it`);
      },
      element: (array, indexes, line) =>
        /^(THETA|OMEGA|SIGMA)$/.test(array) ? this.element("pk", array, indexes, line) : undefined,
      unassigned: (name) => (name.startsWith("P(") ? g.zero : g.number(Number.NaN)),
    });
    return within(mixture.origin, () => {
      scope.run(mixture.code);
      return probabilityTerms(mixture).map((term) => scope.evaluate(term));
    });
  }

  /** The trace of a whole mixture shows what depends on what, but nothing can be computed from it. */
  private subpopulationOf({ subpopulation, mixture }: Model) {
    const g = this.graph;
    const current = subpopulation ? g.number(subpopulation.index + 1) : mixture ? g.input(Stage.subject) : g.one;
    if (mixture && !subpopulation)
      this.refusals.set(
        current,
        new InputError("unsupported", "A mixture model is not supported here", { pointer: "/model" }),
      );
    return { current, estimated: subpopulation?.isEstimating ? g.zero : current };
  }

  /** MIXNUM, MIXEST or MIXP; or with an `index`, that element of MIXP. */
  mixtureVariable(name: string, line?: number, index?: number): Node {
    const { graph: g, probabilities, subpopulation } = this;
    if (!this.model.mixture) return this.refused("pk", `${name} needs a mixture: $MIX, or subpopulations`, line);
    if (name !== "MIXP") return name === "MIXNUM" ? subpopulation.current : subpopulation.estimated;
    if (index !== undefined && !Number.isNaN(index) && !probabilities[index - 1])
      throw new InputError("invalid-model", `There is no MIXP(${index})`, { line });
    const chosen = index ? g.number(index) : subpopulation.current;
    return probabilities.reduce((rest, own, k) => g.select(g.apply(Op.Equal, chosen, g.number(k + 1)), own, rest));
  }

  private refused(part: Part, reason: string, line?: number): Node {
    const node = this.graph.input(Stage.record);
    this.refusals.set(node, new InputError("unsupported", reason, { pointer: this.model.origin[part], line }));
    return node;
  }

  private counter(name: Counter): Node {
    return cached(this.counters, name, () => this.graph.input(Stage.record));
  }

  private keptOf(name: string, isRead: boolean): Node {
    const kept = cached(this.kept, name, () => ({ previous: this.graph.input(Stage.record), isRead }));
    kept.isRead ||= isRead;
    return kept.previous;
  }

  /**
   * Replaces each kept value that the solver cannot hold: by a refusal if the equations read it, and else by NaN, since
   * then their IFs usually cover every case.
   */
  private dropUnheld({ pk, des, error }: Record<Part, Scope>): void {
    const moving = [...this.amounts, ...[...this.kept.values()].map(({ previous }) => previous)];
    const isFirstRecord = (node: Node) => node.op !== Op.Input || node === this.counters.get("NEWIND");
    for (const [name, kept] of this.kept) {
      const conditions = holdingConditions(kept.previous, des.get(name) ?? kept.previous, [...des.variables.values()]);
      const start = pk.get(name);
      const isSetElsewhere =
        error.variables.has(name) ||
        (start && !(start.op === Op.Select && reachable([start.operands[0]]).every(isFirstRecord)));
      const isTimed = reachable(conditions ?? []).some((node) => node === this.time || node === this.modelClock);
      if (
        conditions &&
        !isSetElsewhere &&
        changeAtFixedTimes(conditions, this.time, moving) &&
        (kept.isRead || isTimed)
      )
        continue;
      const reason = `The value of ${name} would depend on the solver's steps. Differential equations can keep a value only from a fixed time on, as in IF (T > 12) ${name} = ${name}`;
      kept.previous = kept.isRead ? this.refused("des", reason) : this.graph.number(Number.NaN);
    }
  }

  private previousOf(name: string): Node {
    return cached(this.previous, name, () => this.graph.input(Stage.record));
  }

  private carry(name: string, previous: Node): Carried {
    const g = this.graph;
    const amount = /^A\((\d+)\)$/.exec(name);
    if (amount) return { previous, next: this.amounts[Number(amount[1]) - 1], initial: 0 };
    // The error code does not run at an additional dose, nor, if it says so, at a record that is no observation.
    const skips: Node[] = [];
    if (this.callsAtDoses) skips.push(this.counter("DOSTIM"));
    if (this.model.errorRuns === "observation")
      skips.push(this.column({ name: "EVID", covariate: false, at: "record" }));
    const next = skips.reduce(
      (rest, isSkipped) => g.select(isSkipped, this.pk.get(name) ?? previous, rest),
      this.error.get(name) ?? previous,
    );
    return { previous, next, initial: name === EXIT ? 0 : Number.NaN };
  }

  covariance(kind: Matrix, i: number, j: number): Node {
    return this.graph.dot(this.factors[kind][i], this.factors[kind][j]);
  }

  private randomInputs(kind: Matrix, stage: number): Node[] {
    const { names, blocks } = this.model[kind];
    const active = blocks.filter((block) => isActive(this.model, kind, block)).flatMap((block) => block.members);
    const idle = (kind === "omega" && this.model.subpopulation?.idleEtas) || [];
    return names.map((_, k) => (active.includes(k) && !idle.includes(k) ? this.graph.input(stage) : this.graph.zero));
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
      g.divide(this.amounts[n - 1] ?? g.zero, pk.get(`S${n}`) ?? (n === central ? pk.get("SC") : undefined) ?? g.one);
    const [first = central, ...others] = this.usage.observed;
    return others.reduce(
      (rest, n) => g.select(g.apply(Op.Equal, this.observedCompartment, g.number(n)), scaled(n), rest),
      scaled(first),
    );
  }

  column(view: View): Node {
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

  /** The code runs either at a record, or at any time between two of them for the differential equations. */
  private environment(part: Part, isAtRecord: boolean): Environment {
    const g = this.graph;
    const at = part === "error" ? "record" : this.model.pkReads;
    const recordTime = () => this.column({ name: "TIME", covariate: false, at: "record" });
    return {
      resolve: (reference) => {
        if (reference.kind === "constant") return this.constants[reference.index];
        const { name } = reference;
        if (reference.kind === "covariate")
          return this.column({ name, covariate: true, at: reference.baseline ? "baseline" : at });
        if (name === "T" && part !== "pk" && this.model.kinetics?.kind === "differential")
          return isAtRecord ? recordTime() : this.time;
        if (this.model.mixture && MIXTURE_VARIABLES.includes(name)) return this.mixtureVariable(name);
        return this.isColumn(name) ? this.column({ name, covariate: false, at }) : this.unset(reference, part, at);
      },
      element: (array, indexes, line) => this.element(part, array, indexes, line),
      isPast: (modelTime, line) => {
        if (modelTime.stage === Stage.record)
          return this.refused(part, "An MTIME that changes within a subject is not supported", line);
        if (!isAtRecord) this.modelTimes.add(modelTime);
        // A model time of 0 or less has always passed.
        const hasPassed = g.apply(Op.Less, modelTime, isAtRecord ? recordTime() : this.modelClock);
        return g.select(g.apply(Op.Less, g.zero, modelTime), hasPassed, g.one);
      },
      unassigned: (name, _assigned, condition) => {
        if (this.isColumn(name)) return this.column({ name, covariate: false, at });
        if (part !== "des" && this.previous.has(name)) return this.previousOf(name);
        if (part === "des" && this.kept.get(name)?.isRead) return this.keptOf(name, true);
        if (this.model.isTruncated && (name === "YLO" || name === "YUP")) return g.number(Number.NaN);
        // NM-TRAN sets a random variable to 0 here, unless the code reads its old value.
        if (this.zeroed.has(name) || ZERO_UNLESS_SET.test(name)) return g.zero;
        this.conditional.add(name);
        if (part === "des") return name === EXIT ? g.zero : this.keptOf(name, false);
        if (condition.stage === Stage.record) this.intermittent.add(name);
        return name === EXIT ? g.zero : g.number(Number.NaN);
      },
    };
  }

  /** A name that no earlier line has set. */
  private unset({ name, line }: Extract<Expression, { kind: "name" }>, part: Part, at: View["at"]): Node {
    const value = FLAGS[name];
    if (value !== undefined) return this.graph.number(value);
    if (name === "DOSTIM" && part !== "pk") return this.refused(part, "DOSTIM outside $PK is not supported", line);
    if (isCounter(name) && !this.assigned.has(name)) return this.counter(name);
    if (MIXTURE_VARIABLES.includes(name) && !this.assigned.has(name)) return this.mixtureVariable(name, line);
    if (UNSUPPORTED.test(name) && !this.assigned.has(name)) return this.refused(part, `${name} is not supported`, line);
    if (part === "des" && this.assignedInEquations.has(name)) return this.keptOf(name, true);
    if (this.assignedInEquations.has(name) && !this.assigned.has(name))
      return this.refused(part, `${name} is set by the differential equations, and cannot be read before them`, line);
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
    if (array === "MIXP") return this.mixtureVariable(array, line, i);
    if (array === "MNEXT" || array === "DOSREC") return this.refused(part, `${array} is not supported`, line);
    if (array !== "OMEGA" && array !== "SIGMA") return undefined;
    const kind = array === "OMEGA" ? "omega" : "sigma";
    for (const index of [i, j]) pick(this.random[kind], index);
    return this.covariance(kind, i - 1, j - 1);
  }
}
