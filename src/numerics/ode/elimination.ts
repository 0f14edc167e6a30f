// Plans how the linear systems of a method with three stages are solved. Their matrix is W/h − J, where each element of
// the Jacobian J is a 3 × 3 block with the stages' own values on its diagonal. The plan follows from where J and the
// derivatives have zeros. No block changes places later: a compartmental Jacobian is largest on its diagonal.
import { range } from "../statistics.ts";
import type { Shape } from "./shape.ts";

/**
 * An instruction is one of these, the addresses of a block, a source and a target, and then the width and the stride of
 * the last two. Those are matrices of three rows. A block is stored row by row, and all sizes are in bytes.
 */
export const enum BlockOp {
  /** target += block · source */
  Add,
  /** target = block · source */
  Multiply,
  /** target = −(block + target)⁻¹, which is not finite if there is no such inverse. */
  Invert,
  /** Each column of the source becomes the diagonal of a block, from the target on. */
  Spread,
  Stop,
}

export interface BlockProgram {
  /** In bytes from the start of the workspace. */
  entry: number;
  /** In instruction words. */
  work: number;
}

/** A workspace of numbers: −W/h, a row for each stage, the blocks, and the code. */
export interface Elimination {
  /** As it is at first, with nothing but the code. */
  numbers: Float64Array;
  /** The length of a row, and where the first has its Jacobian, a correction of the values, and the moves of the state. */
  row: number;
  jacobian: number;
  correction: number;
  moves: number;
  /** Factorises the matrix, and turns the values' slopes in `correction` into Newton's step from their `moves`. */
  correct: BlockProgram;
  /** Solves for `correction` as it stands, and then for the `moves` of each order of derivatives. */
  solve: BlockProgram[];
}

/** A block, and the numbers of a source and a target. */
type Step = [op: BlockOp, block: number, from: number, to: number];

const BLOCK = 9;
/** Of one product of a block and a vector. */
const WORK = 8;

/** The steps on blocks that factorise J − W/h, and those on rows that then solve with its negative. */
function eliminate({ n, links }: Shape): { blocks: number; factorise: Step[]; substitute: Step[] } {
  const rows = range(n).map((c) => new Map([[c, c]]));
  const degrees = new Int32Array(n);
  let blocks = n;
  for (const [row, column] of links) {
    rows[row].set(column, blocks++);
    degrees[row]++;
    degrees[column]++;
  }
  // A central compartment goes last, or it would link all the others.
  const left = new Set(range(n).sort((a, b) => degrees[a] - degrees[b]));
  const [factorise, forward, backward]: Step[][] = [[], [], []];
  for (const pivot of left) {
    left.delete(pivot);
    const right = [...rows[pivot]].filter(([column]) => left.has(column));
    factorise.push([BlockOp.Invert, -1, pivot, pivot]);
    forward.push([BlockOp.Multiply, pivot, pivot, pivot]);
    for (const [column, upper] of right) {
      factorise.push([BlockOp.Multiply, pivot, upper, upper]);
      backward.push([BlockOp.Add, upper, column, pivot]);
    }
    for (const row of left) {
      const lower = rows[row].get(pivot);
      if (lower === undefined) continue;
      forward.push([BlockOp.Add, lower, pivot, row]);
      for (const [column, upper] of right) {
        const target = rows[row].get(column) ?? blocks++;
        rows[row].set(column, target);
        factorise.push([BlockOp.Add, lower, upper, target]);
      }
    }
  }
  return { blocks, factorise, substitute: [...forward, ...backward.reverse()] };
}

/** The columns that have elements in both rows, in runs that stand side by side in both. */
function runsOf(columns: readonly Int32Array[], from: number, to: number) {
  const runs: { from: number; to: number; count: number }[] = [];
  for (const column of columns.filter((it) => it[from] >= 0 && it[to] >= 0).sort((a, b) => a[from] - b[from])) {
    const last = runs.at(-1);
    if (last && last.from + last.count === column[from] && last.to + last.count === column[to]) last.count++;
    else runs.push({ from: column[from], to: column[to], count: 1 });
  }
  return runs;
}

export function planElimination(shape: Shape): Elimination {
  const { n, sizes, columns } = shape;
  const { blocks, factorise, substitute } = eliminate(shape);
  // −W/h is block −1. The rows lie between that and the others.
  const [jacobian, correction, moves] = [BLOCK, BLOCK + blocks, BLOCK + blocks + n];
  const row = blocks + n + sizes[sizes.length - 1];
  const blockAt = (block: number) => (block < 0 ? 0 : BLOCK + 3 * row + BLOCK * block);
  const codeAt = blockAt(blocks);

  const code: number[] = [];
  let work = 0;
  const emit = (op: BlockOp, block: number, from: number, to: number, count: number, stride: number) => {
    code.push(op, 8 * blockAt(block), 8 * from, 8 * to, 8 * count, 8 * stride);
    work += WORK * (count + 1);
  };
  const programOf = (write: () => void): BlockProgram => {
    const entry = 8 * codeAt + 4 * code.length;
    work = 0;
    write();
    emit(BlockOp.Stop, -1, 0, 0, 0, 0);
    return { entry, work };
  };
  const solveFor = (order: number) => {
    const first = order ? moves : correction;
    for (const [op, block, from, to] of substitute)
      for (const run of runsOf(columns[order], from, to))
        emit(op, block, first + run.from, first + run.to, run.count, row);
  };
  const correct = programOf(() => {
    emit(BlockOp.Spread, -1, jacobian, blockAt(0), blocks, row);
    emit(BlockOp.Add, -1, moves, correction, n, row);
    for (const [op, block, from, to] of factorise) emit(op, block, blockAt(from), blockAt(to), 3, 3);
    solveFor(0);
  });
  const solve = sizes.map((_, order) => programOf(() => solveFor(order)));
  const numbers = new Float64Array(codeAt + code.length / 2);
  new Int32Array(numbers.buffer, 8 * codeAt).set(code);
  return { numbers, row, jacobian, correction, moves, correct, solve };
}
