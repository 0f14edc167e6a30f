// A jet is a value with its derivatives: the first along every direction, and the second along every pair of
// directions that holds an η. The η come first. This is what the gradient of the FOCE objective needs.
import type { Update } from "../language/assembler.ts";
import { Tangents } from "../language/derivatives.ts";
import type { Graph, Node } from "../language/graph.ts";
import { range } from "../numerics/statistics.ts";
import { EVENT } from "./stages.ts";

/** A variable that keeps its derivatives from one event to the next. */
export interface JetInput {
  value: Node;
  parts: { path: number[]; node: Node }[];
}

export const jetWidth = (etas: number, directions: number): number =>
  1 + directions + etas * directions - (etas * (etas - 1)) / 2;

/** The second derivative along the η `a` and a direction e ≥ a stands this far, plus e, from a jet's start. */
export const pairsOf = (a: number, directions: number): number => 1 + (a + 1) * directions - ((a * (a + 1)) >> 1);

export class Jets {
  private readonly tangents: Tangents;
  /** The order of a jet's elements: [], each [e], then each [a, e] with a ≤ e. */
  private readonly paths: number[][];

  /** The path of each part of a variable. */
  readonly pathOf = new Map<Node, number[]>();

  constructor(
    private readonly graph: Graph,
    private readonly coordinates: readonly Node[],
    etas: number,
  ) {
    this.tangents = new Tangents(graph);
    const directions = range(coordinates.length);
    for (const e of directions) this.tangents.coordinate(coordinates[e], e);
    const pairs = directions.slice(0, etas).flatMap((a) => directions.slice(a).map((e) => [a, e]));
    this.paths = [[], ...directions.map((e) => [e]), ...pairs];
  }

  of(node: Node): Node[] {
    return this.paths.map((path) => this.derivative(node, path));
  }

  /** Inputs to hold a whole jet. */
  places(): Node[] {
    return this.variable(this.graph.input(EVENT), this.paths).parts.map(({ node }) => node);
  }

  moves(node: Node): boolean {
    return this.coordinates.some((_, e) => this.tangents.of(node, e) !== this.graph.zero);
  }

  /** A variable with derivatives along only those directions that move one of `causes`. */
  input(causes: readonly Node[]): JetInput {
    const { graph, tangents } = this;
    const moves = this.coordinates.map((_, e) => causes.some((cause) => tangents.of(cause, e) !== graph.zero));
    return this.variable(graph.input(EVENT), this.pathsAlong(moves));
  }

  /** Makes an input of the graph a variable, with derivatives along the coordinates among `causes`. */
  adopt(value: Node, causes: ReadonlySet<Node>): JetInput {
    return this.variable(value, this.pathsAlong(this.coordinates.map((node) => causes.has(node))));
  }

  /** Another variable with the same derivatives. */
  twin({ parts }: JetInput): JetInput {
    return this.variable(
      this.graph.input(EVENT),
      parts.map(({ path }) => path),
    );
  }

  updates(variables: readonly JetInput[], values: readonly Node[]): Update[] {
    return variables.flatMap(({ parts }, k) =>
      parts.map(({ path, node }): Update => [node, this.derivative(values[k], path)]),
    );
  }

  private pathsAlong(moves: readonly boolean[]): number[][] {
    return this.paths.filter((path) => path.every((e) => moves[e]));
  }

  private variable(value: Node, paths: readonly number[][]): JetInput {
    const { graph, tangents } = this;
    const parts = paths.map((path) => ({ path, node: path.length ? graph.input(value.stage) : value }));
    const byPath = new Map(parts.map(({ path, node }) => [path.join(), node]));
    for (const { path, node } of parts) {
      this.pathOf.set(node, path);
      if (parts.length > 1)
        tangents.seed(node, (e) => byPath.get([...path, e].sort((a, b) => a - b).join()) ?? graph.zero);
    }
    return { value, parts };
  }

  private derivative(node: Node, path: readonly number[]): Node {
    return path.reduce((inner, direction) => this.tangents.of(inner, direction), node);
  }
}
