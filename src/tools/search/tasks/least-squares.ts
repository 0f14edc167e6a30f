// Least squares that takes in one column at a time, by bordering the Cholesky factor of the columns' products. Trying
// a further column then costs the square of their number, and not its cube.
import { dot } from "../../../numerics/linear.ts";
import { countWork } from "../../../numerics/meter.ts";

/** Leaves columns that repeat others without a share of the fit, rather than with one by rounding. */
const RIDGE = 1e-9;

export interface Regressor {
  values: Float64Array;
  /** Its products with the response and with other columns, as far as they were needed. */
  products: Map<Float64Array, number>;
}

function productOf({ values, products }: Regressor, other: Float64Array): number {
  let product = products.get(other);
  if (product === undefined) {
    countWork(values.length);
    product = dot(values, other);
    products.set(other, product);
  }
  return product;
}

export class LeastSquares<Column extends Regressor> {
  /** `rows` are those of the factor L, and `white` is L⁻¹X′y. */
  constructor(
    private readonly response: Float64Array,
    readonly columns: readonly Column[] = [],
    private readonly rows: readonly number[][] = [],
    private readonly white: readonly number[] = [],
  ) {}

  /** The sum of squares of the fitted values. NaN if a column is 0. */
  get explained(): number {
    return dot(this.white, this.white);
  }

  get coefficients(): number[] {
    const solution = [...this.white];
    for (let i = solution.length - 1; i >= 0; i--) {
      solution[i] /= this.rows[i][i];
      for (let k = 0; k < i; k++) solution[k] -= this.rows[i][k] * solution[i];
    }
    return solution;
  }

  with(added: readonly Column[]): LeastSquares<Column> {
    if (added.length === 0) return this;
    const [columns, rows, white] = [[...this.columns, ...added], [...this.rows], [...this.white]];
    for (const column of added) {
      countWork(200 + rows.length * (30 + rows.length));
      const row: number[] = [];
      for (let j = 0; j < rows.length; j++)
        row.push((productOf(column, columns[j].values) - dot(row, rows[j])) / rows[j][j]);
      const pivot = Math.sqrt((1 + RIDGE) * productOf(column, column.values) - dot(row, row));
      white.push((productOf(column, this.response) - dot(row, white)) / pivot);
      row.push(pivot);
      rows.push(row);
    }
    return new LeastSquares(this.response, columns, rows, white);
  }

  without(removed: readonly Column[]): LeastSquares<Column> {
    const first = this.columns.findIndex((column) => removed.includes(column));
    if (first < 0) return this;
    const { response, columns, rows, white } = this;
    const before = new LeastSquares(response, columns.slice(0, first), rows.slice(0, first), white.slice(0, first));
    return before.with(columns.slice(first).filter((column) => !removed.includes(column)));
  }
}
