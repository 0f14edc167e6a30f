// Least squares for a stepwise search. With X′X = LL′, it keeps L⁻¹X′c for every column c that was tried, to which a
// column that enters adds one element. Trying a change then costs in proportion to the number of columns, not to its cube.
import { cholesky, dot, matrix, solveInto } from "../../../numerics/linear.ts";
import { countWork } from "../../../numerics/meter.ts";

/** Leaves columns that repeat others without a share of the fit, rather than with one by rounding. */
const RIDGE = 1e-9;

export interface Regressor {
  values: Float64Array;
  /** Its products with other columns, as far as they were needed. */
  products: Map<Regressor, number>;
}

function productOf({ values, products }: Regressor, other: Regressor): number {
  let product = products.get(other);
  if (product === undefined) {
    countWork(values.length);
    product = dot(values, other.values);
    products.set(other, product);
  }
  return product;
}

export class LeastSquares<Column extends Regressor> {
  readonly columns: Column[] = [];
  /** Of L. */
  private readonly rows: Float64Array[] = [];
  /** By a column, L⁻¹X′c; by a position, that column of L⁻¹. Each holds as far as the columns have stayed. */
  private readonly solved = new Map<Regressor | number, { values: Float64Array; known: number }>();
  private readonly response: Regressor;

  constructor(values: Float64Array) {
    this.response = { values, products: new Map() };
  }

  get coefficients(): Float64Array {
    const solution = this.solve(this.response).slice();
    for (let i = solution.length - 1; i >= 0; i--) {
      solution[i] /= this.rows[i][i];
      for (let k = 0; k < i; k++) solution[k] -= this.rows[i][k] * solution[i];
    }
    return solution;
  }

  /** The results depend on these columns and their order, and not on those that came before. */
  use(wanted: readonly Column[]): this {
    const { columns, rows } = this;
    let kept = 0;
    while (kept < columns.length && columns[kept] === wanted[kept]) kept++;
    columns.length = kept;
    rows.length = kept;
    for (const own of this.solved.values()) own.known = Math.min(own.known, kept);
    for (const column of wanted.slice(kept)) {
      const row = this.solve(column);
      rows.push(Float64Array.of(...row, Math.sqrt((1 + RIDGE) * productOf(column, column) - dot(row, row))));
      columns.push(column);
    }
    return this;
  }

  /** Takes these columns out on trial. Gives the sum of squares of the fitted values with others in their place, or NaN. */
  without(removed: readonly Column[]): (added: readonly Column[]) => number {
    // What only the removed columns explain lies along their columns of L⁻¹, which are made orthonormal.
    const axes: Float64Array[] = [];
    for (const column of removed) {
      const axis = this.solve(this.columns.indexOf(column)).slice();
      for (const other of axes) {
        const share = dot(axis, other);
        for (let k = 0; k < axis.length; k++) axis[k] -= share * other[k];
      }
      const length = Math.sqrt(dot(axis, axis));
      axes.push(axis.map((x) => x / length));
    }
    const projected = (column: Regressor) => {
      const all = this.solve(column);
      return { column, all, lost: Float64Array.from(axes, (axis) => dot(axis, all)) };
    };
    type Projected = ReturnType<typeof projected>;
    const shared = (a: Projected, b: Projected) => dot(a.all, b.all) - dot(a.lost, b.lost);
    const response = projected(this.response);
    const explained = shared(response, response);
    return (added) => {
      if (added.length === 0) return explained;
      countWork(1000 + added.length * (added.length + axes.length + 1) * this.rows.length);
      const own = added.map(projected);
      const left = (a: Projected, b: Projected) =>
        productOf(a.column, b.column) * (a === b ? 1 + RIDGE : 1) - shared(a, b);
      const factor = cholesky(
        matrix(own.length, (i, j) => (j > i ? 0 : left(own[i], own[j]))),
        own.length,
      );
      if (!factor) return Number.NaN;
      const cross = Float64Array.from(own, (it) => left(it, response));
      const coefficients = cross.slice();
      solveInto(coefficients, factor, own.length);
      return explained + dot(cross, coefficients);
    };
  }

  private solve(key: Regressor | number): Float64Array {
    const { rows, columns } = this;
    const own = this.solved.get(key) ?? { values: new Float64Array(), known: 0 };
    if (own.values.length < rows.length) {
      const longer = new Float64Array(2 * rows.length);
      longer.set(own.values);
      own.values = longer;
      this.solved.set(key, own);
    }
    const { values } = own;
    countWork(rows.length ** 2 - own.known ** 2);
    for (let j = own.known; j < rows.length; j++) {
      const row = rows[j];
      let sum = typeof key === "number" ? +(key === j) : productOf(key, columns[j]);
      for (let k = 0; k < j; k++) sum -= row[k] * values[k];
      values[j] = sum / row[j];
    }
    own.known = rows.length;
    return values.subarray(0, rows.length);
  }
}
