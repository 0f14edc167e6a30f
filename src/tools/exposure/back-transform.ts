// From a model's prediction back to the concentration, where both sides were transformed (Carroll & Ruppert 1984).
import type { Dataset } from "../../data/dataset.ts";
import { graphOf } from "../../model/code-graph.ts";
import { logBaseOf } from "../../model/log-prediction.ts";
import type { Model } from "../../model/model.ts";

type Transform = (y: number) => number;

/** Amounts among which one lies just above any threshold that guards a logarithm. */
const SMALL = [1e-12, 1e-9, 1e-6, 1e-3, 1];
const isNear = (a: number, b: number) => Math.abs(a - b) < 1e-8 * Math.abs(b);

/** A square root or a Box-Cox transform shows in how the prediction grows as the amounts double, and double again. */
function powerOf([low, middle, high]: number[]): Transform | undefined {
  const ratio = (high - middle) / (middle - low);
  const power = Math.log2(ratio);
  if (!(Math.abs(power - 1) > 1e-6 && Math.abs(power) > 1e-6)) return undefined;
  if (isNear(power, 0.5) && isNear(high, 2 * low)) return (y) => y * y;
  const isBoxCox = isNear(power * middle + 1, ratio * (power * low + 1));
  return isBoxCox ? (y) => Math.max(power * y + 1, 0) ** (1 / power) : undefined;
}

/** For the model's θ. `records` are observations of one endpoint. */
export function backTransformOf(model: Model, dataset: Dataset, records: number[]): (theta: number[]) => Transform {
  const base = logBaseOf(model, dataset, records);
  const code = graphOf(model);
  const mean = code.meanOf("Y");
  const readers = [0, 1, 2, 4, ...SMALL].map((amount) => code.onRecord(mean, dataset, amount));
  return (theta) => {
    const [empty, ...others] = readers.map((valueOn) => valueOn(records[0], theta));
    const back = base ? (y: number) => base ** y : powerOf(others);
    if (!back) return (y) => y;
    // IPRED = 0 in place of LOG(0), as during a lag, is no concentration of 1.
    return others.some((y) => y < empty) ? (y) => (y === empty ? 0 : back(y)) : back;
  };
}
