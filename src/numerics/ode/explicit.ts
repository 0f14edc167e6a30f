// The explicit Runge–Kutta pair of orders 5 and 4 of Tsitouras (2011, Comput Math Appl 62:770).
import type { Accuracy, Equations } from "./equations.ts";

/** Each stage's weights on the slopes before it. The last stage is the step's end. */
export const WEIGHTS = [
  [0.161],
  [-0.008480655492356989, 0.335480655492357],
  [2.8971530571054935, -6.359448489975075, 4.3622954328695815],
  [5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525],
  [5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401, -0.028269050394068383],
  [0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081, 2.324710524099774],
];
export const NODES = [0.161, 0.327, 0.9, 0.9800255409045097, 1, 1];
const ERROR = Float64Array.of(
  ...[-0.001780011052225777, -0.0008164344596567469, 0.007880878010261995],
  ...[-0.1447110071732629, 0.5823571654525552, -0.45808210592918697],
);

/**
 * Moves the state by `h` from the start and first slope that `equations.stages` holds for the time `t`, and returns the
 * error. Its last stage leaves the next step's first slope in `equations.slope`.
 */
export function explicitStep(equations: Equations, accuracy: Accuracy, t: number, h: number, order: number): number {
  const { state, slope, stages, shape } = equations;
  equations.takeStages(t, h, order);
  let error = 0;
  for (let c = 0; c < shape.n; c++) {
    let sum = slope[c] / 66;
    for (let k = 0; k < ERROR.length; k++) sum += ERROR[k] * stages[(k + 1) * state.length + c];
    error = Math.max(error, accuracy.judge(c, h * sum, state[c]));
  }
  return error;
}
