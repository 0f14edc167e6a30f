// FOCE for a subject with few η, as programs without a loop or a branch, which can therefore run for a batch of subjects.
// conditional.ts, mode.ts, marginal.ts and information.ts in ../likelihood explain the method, and serve every model.
import { cached } from "../../data/table.ts";
import { Assembler, type Update } from "../../language/assembler.ts";
import { Graph, type Node } from "../../language/graph.ts";
import {
  choleskyOf,
  productOf,
  solved,
  square,
  symmetric,
  times,
  transposed,
  whiten,
} from "../../language/matrices.ts";
import { Op } from "../../language/operations.ts";
import { range } from "../../numerics/statistics.ts";
import { TRUSTED } from "../likelihood/last-modes.ts";
import { LEAST_DEVIATION, NEAR } from "../likelihood/mode.ts";
import { type Shape, sumsOf } from "./sums.ts";

class Subject {
  readonly q: number;
  readonly sums: ReturnType<typeof sumsOf>;
  /** The setup's values, in the order of their weights. η = mean + factor·z. */
  readonly constants: Node[];
  readonly shift: Node[];
  readonly mean: Node[];
  readonly factor: Node[][];
  readonly offset: Node;
  readonly z: Node[];
  /** Newton's step, and the Cholesky factors of I + L′AL with the curvature and with the information for A. */
  readonly step: Node[];
  readonly decrement: Node;
  private readonly root: Node[][];
  private readonly expectedRoot: Node[][];
  /** (I + L′JL)⁻¹L′, and the conditional variance of η. */
  private readonly spread: Node[][];
  readonly variance: Node[][];

  constructor(
    private readonly g: Graph,
    private readonly shape: Shape,
  ) {
    const { starts, directions } = shape;
    const q = starts.length;
    this.q = q;
    this.sums = sumsOf(g, shape);
    [this.constants, this.shift, this.mean, this.z] = [directions - q, q, q, q].map((count) => this.inputs(count));
    this.factor = square(q, (a, b) => (starts[a] <= b && b <= a ? g.input(0) : g.zero));
    this.offset = g.input(0);

    const { slope, curvature, information } = this.sums;
    const exact = this.rootOf(curvature);
    this.expectedRoot = this.rootOf(information);
    // Where ℓ is not convex the information stands in for its curvature.
    const isConcave = g.apply(Op.Missing, exact[q - 1][q - 1]);
    this.root = exact.map((row, a) => row.map((node, b) => g.select(isConcave, this.expectedRoot[a][b], node)));
    const gradient = this.alongZ(slope).map((node, a) => g.add(this.z[a], node));
    const back = solved(g, this.root, gradient);
    this.step = back.map((node) => g.negate(node));
    this.decrement = g.dot(gradient, back);
    this.spread = transposed(this.factor.map((row) => solved(g, this.expectedRoot, row)));
    const variance = productOf(g, this.factor, this.spread);
    this.variance = symmetric(q, (a, b) => variance[a][b]);
  }

  inputs(count: number): Node[] {
    return range(count).map(() => this.g.input(0));
  }

  get eta(): Node[] {
    return times(this.g, this.factor, this.z).map((node, a) => this.g.add(this.mean[a], node));
  }

  get misfit(): Node {
    return this.g.add(this.sums.squares, this.g.dot(this.z, this.z));
  }

  /** 2ℓ + z′z, which the mode minimises. */
  get value(): Node {
    return this.g.add(this.misfit, this.sums.logs);
  }

  /** As `LastModes` keeps it. */
  get expansion(): Node[] {
    const { slope, curvature } = this.sums;
    const centre = this.eta.map((node, a) => this.g.add(node, this.shift[a]));
    return [...centre, ...this.constants, ...slope.slice(0, this.q), ...curvature.flat()];
  }

  /** The z of this η. A direction without variance gets 0. */
  zOf(eta: Node[]): Node[] {
    const { g } = this;
    const hasVariance = (node: Node) => g.apply(Op.Less, g.number(LEAST_DEVIATION), g.apply(Op.Abs, node));
    const factor = this.factor.map((row, a) => row.with(a, g.select(hasVariance(row[a]), row[a], g.number(Infinity))));
    const deviation = eta.map((node, a) => g.subtract(node, this.mean[a]));
    return whiten(g, factor, deviation);
  }

  /** The mode of an earlier expansion under the present parameters, or z as it is where that cannot be trusted. */
  predicted(expansion: Node[]): Node[] {
    const { g, q, z, factor } = this;
    const { directions } = this.shape;
    const curvature = range(q).map((a) => expansion.slice(q + (a + 1) * directions, q + (a + 2) * directions));
    const change = [
      ...this.mean.map((node, a) => g.subtract(g.add(node, this.shift[a]), expansion[a])),
      ...this.constants.map((now, k) => {
        const then = expansion[q + k];
        const relative = g.divide(g.add(then, then), g.add(now, then));
        const factor = g.select(g.apply(Op.Less, g.zero, g.multiply(now, then)), relative, g.one);
        return g.multiply(factor, g.subtract(now, then));
      }),
    ];
    const slope = times(g, curvature, change).map((node, a) => g.add(expansion[directions + a], node));
    const mode = solved(g, this.rootOf(curvature), this.alongZ(slope)).map((node) => g.negate(node));
    const exceeds = (move: Node, scale: Node) =>
      g.apply(Op.Less, g.multiply(g.number(TRUSTED), g.apply(Op.Abs, scale)), g.apply(Op.Abs, move));
    const moves = times(g, factor, mode).map((node, a) => g.add(change[a], node));
    const far = g.sum(
      mode.map((node, a) => g.multiply(exceeds(g.subtract(node, z[a]), g.one), exceeds(moves[a], factor[a][a]))),
    );
    const stays = g.select(g.apply(Op.Missing, far), g.one, far);
    return mode.map((node, a) => g.select(stays, z[a], node));
  }

  /** The objective, with the last, small Newton step added to first order, and its weights on the setup's values. */
  marginal() {
    const { g, q, z, factor, variance } = this;
    const { slope, curvature, information, bends } = this.sums;
    const two = g.number(2);
    const bend = bends.map((matrix) => g.dot(variance.flat(), matrix.flat()));
    const isNear = g.apply(Op.Less, this.decrement, g.number(NEAR));
    const step = this.step.map((node) => g.multiply(isNear, node));
    const pull = this.alongZ(bend);
    const lambda = solved(g, this.root, pull).map((node, a) => g.subtract(g.multiply(two, step[a]), node));
    const moved = times(g, transposed(curvature), times(g, factor, lambda));
    const total = bend.map((node, e) => g.sum([node, g.multiply(two, slope[e]), moved[e]]));
    const through = productOf(g, this.aboutEta(information), transposed(this.spread));
    const onFactor = square(q, (a, b) =>
      factor[a][b] === g.zero ? g.zero : g.dot([total[a], slope[a], two], [z[b], lambda[b], through[a][b]]),
    );
    const logDeterminant = g.apply(Op.Log, g.product(this.expectedRoot.map((row, a) => row[a])));
    const lastStep = g.subtract(g.dot(pull, step), g.multiply(isNear, this.decrement));
    return {
      ofv: g.sum([this.value, this.offset, g.multiply(two, logDeterminant), lastStep]),
      nonlinearity: g.dot(times(g, variance, bend), bend),
      weights: this.weightsOf(total, onFactor, g.one),
    };
  }

  /** Weights whose scores, squared and summed, are half the expected Hessian. */
  informationRoots(): Node[][] {
    const { g, q, factor } = this;
    const { information } = this.sums;
    const { directions } = this.shape;
    // A ridge keeps a root real along a direction without information.
    const rootOf = (matrix: Node[][], scale: Node[][]) =>
      choleskyOf(g, matrix.length, (i, j) =>
        i === j ? g.sum([matrix[i][i], g.multiply(g.number(1e-10), scale[i][i]), g.number(1e-300)]) : matrix[i][j],
      );
    const rows = information.slice(0, q);
    const explained = productOf(g, transposed(rows), productOf(g, this.variance, rows));
    const left = symmetric(directions, (a, e) => g.subtract(information[a][e], explained[a][e]));
    const ofDirections = rootOf(left, information);

    const ofEtas = square(q, (a, b) => ofDirections[a][b] ?? g.zero);
    const mean = productOf(g, ofEtas, transposed(ofEtas));
    const half = productOf(g, mean, factor);
    const rotated = productOf(g, transposed(factor), half);
    const places = range(q).flatMap((a) => range(q).flatMap((b) => (factor[a][b] === g.zero ? [] : [[a, b]])));
    const elements = symmetric(places.length, (i, j) => {
      const [[a, b], [c, d]] = [places[i], places[j]];
      return g.dot([mean[a][c], half[a][d]], [rotated[b][d], half[c][b]]);
    });
    const ofElements = rootOf(elements, elements);
    const column = (root: Node[][], k: number) => root.map((row) => row[k] ?? g.zero);
    const none = square(q, () => g.zero);
    const onFactor = (values: Node[]) =>
      square(q, (a, b) => values[places.findIndex(([row, column]) => row === a && column === b)] ?? g.zero);
    return [
      ...range(directions).map((k) => this.weightsOf(column(ofDirections, k), none, g.zero)),
      ...places.map((_, k) => this.weightsOf(Array(directions).fill(g.zero), onFactor(column(ofElements, k)), g.zero)),
    ];
  }

  /** A shift and a mean both act as their η does. */
  private weightsOf(directions: Node[], onFactor: Node[][], onOffset: Node): Node[] {
    const onEta = directions.slice(0, this.q);
    return [...directions.slice(this.q), ...onEta, ...onEta, ...onFactor.flat(), onOffset];
  }

  private aboutEta(matrix: Node[][]): Node[][] {
    return square(this.q, (a, b) => matrix[a][b]);
  }

  private alongZ(slope: Node[]): Node[] {
    return times(this.g, transposed(this.factor), slope);
  }

  private rootOf(curvature: Node[][]): Node[][] {
    const { g, factor } = this;
    const rotated = productOf(g, transposed(factor), productOf(g, this.aboutEta(curvature), factor));
    return choleskyOf(g, this.q, (a, b) => g.add(rotated[a][b], a === b ? g.one : g.zero));
  }
}

function assemble(shape: Shape) {
  const g = new Graph();
  const subject = new Subject(g, shape);
  const { sums, z, eta, step, decrement, value, expansion } = subject;
  const { ofv, nonlinearity, weights } = subject.marginal();
  const [givenEta, givenExpansion, targets] = [z, expansion, weights].map(({ length }) => subject.inputs(length));
  const assembler = new Assembler();
  const setting = (inputs: Node[], values: Node[]) => inputs.map((input, k): Update => [input, values[k]]);
  /** Every value is ready before the first is written. */
  const settingZ = (values: Node[]) => [assembler.program(0, values), assembler.program(1, [], setting(z, values))];
  const results = {
    ofv: [ofv],
    nonlinearity: [nonlinearity],
    misfit: [subject.misfit],
    squares: [sums.squares],
    states: z,
    etas: eta,
    variances: subject.variance.map((row, a) => row[a]),
    expansions: expansion,
  };
  const roots = subject.informationRoots();
  const programs = {
    moveTo: settingZ(subject.zOf(givenEta)),
    predict: settingZ(subject.predicted(givenExpansion)),
    /** Sets η and empties the sums. */
    begin: assembler.program(
      0,
      eta,
      sums.updates.map(([total]) => [total, g.zero]),
    ),
    add: assembler.program(0, [], sums.updates),
    step: assembler.program(0, [value, decrement, ...step]),
    finish: assembler.program(0, Object.values(results).flat(), setting(targets, weights)),
    inform: assembler.program(0, roots.flat()),
    weighRoots: roots.map((root) => assembler.program(1, [], setting(targets, root))),
  };
  const registersOf = <Name extends string>(all: Record<Name, Node[]>) =>
    Object.fromEntries(
      Object.entries<Node[]>(all).map(([name, nodes]) => [name, assembler.addresses(nodes)]),
    ) as Record<Name, Int32Array>;
  const { constants, shift, mean, factor, offset } = subject;
  const registers = registersOf({
    ...results,
    constants,
    distribution: [...shift, ...mean, ...factor.flat(), offset],
    jets: sums.jets,
    dv: [sums.dv],
    weights: targets,
    givenEta,
    givenExpansion,
    value: [value],
    decrement: [decrement],
    step,
  });
  return { programs, registers, zero: assembler.register(g.zero), image: assembler.image() };
}

export type Formulas = ReturnType<typeof assemble>;

const CAPACITY = 32;
const known = new Map<string, Formulas>();

export function formulasOf(shape: Shape): Formulas {
  const key = JSON.stringify(shape);
  if (known.size === CAPACITY && !known.has(key)) known.clear();
  return cached(known, key, () => assemble(shape));
}
