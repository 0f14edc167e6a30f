// How the state of differential equations and their sensitivities is laid out, and what is known of the equations.

export interface Shape {
  /** The state is `n` values, then their first derivatives by the parameters, then their second. */
  n: number;
  /** How many elements there are up to each order. */
  sizes: number[];
  /** For each order and each derivative of that order, where the n elements stand; −1 for one that is always 0. */
  columns: Int32Array[][];
  /** The row and column of each element of the Jacobian that is off its diagonal and not always 0. */
  links: [row: number, column: number][];
  /** The values that are read, and so must stay accurate far below their peak. */
  isRead: boolean[];
  isAutonomous: boolean;
  /** Whether the Jacobian is constant, and the slopes are 0 where the state and the inputs are. */
  isLinear: boolean;
}
