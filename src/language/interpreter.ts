// workerd refuses to compile code during a request, so equations are interpreted unless `native.ts` finds a way.
import { apply, Op } from "./operations.ts";
import type { Program } from "./schedule.ts";

/** Lets a platform tell when machine code would pay. */
export const interpreted = { words: 0 };

/** Returns the work done, in instruction words. */
export function execute({ code, native }: Program, registers: Float64Array): number {
  if (native) native();
  else interpret(code, registers);
  return code.length;
}

function interpret(c: Int32Array, r: Float64Array): void {
  const length = c.length;
  interpreted.words += length;
  for (let i = 0; i < length; ) {
    const op = c[i];
    const end = c[i + 1];
    i += 2;
    switch (op) {
      case Op.Add:
        for (; i < end; i += 3) r[c[i]] = r[c[i + 1]] + r[c[i + 2]];
        break;
      case Op.Subtract:
        for (; i < end; i += 3) r[c[i]] = r[c[i + 1]] - r[c[i + 2]];
        break;
      case Op.Multiply:
        for (; i < end; i += 3) r[c[i]] = r[c[i + 1]] * r[c[i + 2]];
        break;
      case Op.Divide:
        for (; i < end; i += 3) r[c[i]] = r[c[i + 1]] / r[c[i + 2]];
        break;
      case Op.Negate:
        for (; i < end; i += 2) r[c[i]] = -r[c[i + 1]];
        break;
      case Op.Exp:
        for (; i < end; i += 2) r[c[i]] = Math.exp(r[c[i + 1]]);
        break;
      case Op.Expm1:
        for (; i < end; i += 2) r[c[i]] = Math.expm1(r[c[i + 1]]);
        break;
      case Op.Log:
        for (; i < end; i += 2) r[c[i]] = Math.log(r[c[i + 1]]);
        break;
      case Op.Sqrt:
        for (; i < end; i += 2) r[c[i]] = Math.sqrt(r[c[i + 1]]);
        break;
      case Op.Scale:
        for (; i < end; i += 3) r[c[i]] = r[c[i + 1]] === 0 ? 0 : r[c[i + 1]] * r[c[i + 2]];
        break;
      case Op.Select:
        for (; i < end; i += 4)
          r[c[i]] = Number.isNaN(r[c[i + 1]]) ? r[c[i + 1]] : r[c[i + 1]] ? r[c[i + 2]] : r[c[i + 3]];
        break;
      case Op.Copy:
        for (; i < end; i += 2) r[c[i]] = r[c[i + 1]];
        break;
      case Op.AddProduct:
        for (; i < end; i += 4) r[c[i]] = r[c[i + 1]] + r[c[i + 2]] * r[c[i + 3]];
        break;
      case Op.SubtractProduct:
        for (; i < end; i += 4) r[c[i]] = r[c[i + 1]] - r[c[i + 2]] * r[c[i + 3]];
        break;
      case Op.TwoProducts:
        for (; i < end; i += 5) r[c[i]] = r[c[i + 1]] * r[c[i + 2]] + r[c[i + 3]] * r[c[i + 4]];
        break;
      case Op.DifferenceOfProducts:
        for (; i < end; i += 5) r[c[i]] = r[c[i + 1]] * r[c[i + 2]] - r[c[i + 3]] * r[c[i + 4]];
        break;
      case Op.AddTwoProducts:
        for (; i < end; i += 6) r[c[i]] = r[c[i + 1]] + r[c[i + 2]] * r[c[i + 3]] + r[c[i + 4]] * r[c[i + 5]];
        break;
      case Op.SubtractTwoProducts:
        for (; i < end; i += 6) r[c[i]] = r[c[i + 1]] - r[c[i + 2]] * r[c[i + 3]] - r[c[i + 4]] * r[c[i + 5]];
        break;
      default:
        for (; i < end; i += 3) r[c[i]] = apply(op, r[c[i + 1]], r[c[i + 2]]);
    }
  }
}
