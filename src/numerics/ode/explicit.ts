// The explicit Runge–Kutta pair of orders 5 and 4 of Tsitouras (2011, Comput Math Appl 62:770).
import type { Accuracy, Equations } from "./equations.ts";

export class ExplicitStep {
  /** The slope at the start. Its last stage leaves the next one in `equations.slope`. */
  readonly k1: Float64Array;
  private readonly k2: Float64Array;
  private readonly k3: Float64Array;
  private readonly k4: Float64Array;
  private readonly k5: Float64Array;
  private readonly k6: Float64Array;

  constructor(
    private readonly equations: Equations,
    private readonly accuracy: Accuracy,
  ) {
    const stage = () => new Float64Array(equations.state.length);
    this.k1 = stage();
    this.k2 = stage();
    this.k3 = stage();
    this.k4 = stage();
    this.k5 = stage();
    this.k6 = stage();
  }

  /** Moves the state from `y` at time `t` by `h`, and returns the error. */
  take(y: Float64Array, t: number, h: number, order: number): number {
    const { equations, k1, k2, k3, k4, k5, k6 } = this;
    const { state, slope, shape } = equations;
    const size = shape.sizes[order];
    for (let i = 0; i < size; i++) state[i] = y[i] + h * 0.161 * k1[i];
    equations.evaluate(t + 0.161 * h, order);
    for (let i = 0; i < size; i++) {
      k2[i] = slope[i];
      state[i] = y[i] + h * (-0.008480655492356989 * k1[i] + 0.335480655492357 * slope[i]);
    }
    equations.evaluate(t + 0.327 * h, order);
    for (let i = 0; i < size; i++) {
      k3[i] = slope[i];
      state[i] = y[i] + h * (2.8971530571054935 * k1[i] - 6.359448489975075 * k2[i] + 4.3622954328695815 * slope[i]);
    }
    equations.evaluate(t + 0.9 * h, order);
    for (let i = 0; i < size; i++) {
      k4[i] = slope[i];
      const earlier = 5.325864828439257 * k1[i] - 11.748883564062828 * k2[i] + 7.4955393428898365 * k3[i];
      state[i] = y[i] + h * (earlier - 0.09249506636175525 * slope[i]);
    }
    equations.evaluate(t + 0.9800255409045097 * h, order);
    for (let i = 0; i < size; i++) {
      k5[i] = slope[i];
      const earlier = 5.86145544294642 * k1[i] - 12.92096931784711 * k2[i] + 8.159367898576159 * k3[i];
      state[i] = y[i] + h * (earlier - 0.071584973281401 * k4[i] - 0.028269050394068383 * slope[i]);
    }
    equations.evaluate(t + h, order);
    for (let i = 0; i < size; i++) {
      k6[i] = slope[i];
      const earlier = 0.09646076681806523 * k1[i] + 0.01 * k2[i] + 0.4798896504144996 * k3[i];
      state[i] =
        y[i] + h * (earlier + 1.379008574103742 * k4[i] - 3.290069515436081 * k5[i] + 2.324710524099774 * slope[i]);
    }
    equations.evaluate(t + h, order);
    let error = 0;
    for (let c = 0; c < shape.n; c++) {
      const early = -0.001780011052225777 * k1[c] - 0.0008164344596567469 * k2[c] + 0.007880878010261995 * k3[c];
      const late = -0.1447110071732629 * k4[c] + 0.5823571654525552 * k5[c] - 0.45808210592918697 * k6[c];
      error = Math.max(error, this.accuracy.judge(c, h * (early + late + slope[c] / 66), state[c]));
    }
    return error;
  }
}
