// workerd refuses to compile code during a request, so equations are interpreted.
import type { Program } from "./assembler.ts";
import { apply, Op } from "./operations.ts";

export function execute(code: Program, r: Float64Array): void {
  const end = code.length;
  for (let at = 0; at < end; ) {
    const target = code[at + 1];
    const a = r[code[at + 2]];
    switch (code[at]) {
      case Op.Add:
        r[target] = a + r[code[at + 3]];
        at += 4;
        break;
      case Op.Subtract:
        r[target] = a - r[code[at + 3]];
        at += 4;
        break;
      case Op.Multiply:
        r[target] = a * r[code[at + 3]];
        at += 4;
        break;
      case Op.Divide:
        r[target] = a / r[code[at + 3]];
        at += 4;
        break;
      case Op.Negate:
        r[target] = -a;
        at += 3;
        break;
      case Op.Exp:
        r[target] = Math.exp(a);
        at += 3;
        break;
      case Op.Expm1:
        r[target] = Math.expm1(a);
        at += 3;
        break;
      case Op.Log:
        r[target] = Math.log(a);
        at += 3;
        break;
      case Op.Sqrt:
        r[target] = Math.sqrt(a);
        at += 3;
        break;
      case Op.Scale:
        r[target] = a === 0 ? 0 : a * r[code[at + 3]];
        at += 4;
        break;
      case Op.Select:
        r[target] = Number.isNaN(a) ? a : r[code[a === 0 ? at + 4 : at + 3]];
        at += 5;
        break;
      case Op.Copy:
        r[target] = a;
        at += 3;
        break;
      case Op.AddProduct:
        r[target] = a + r[code[at + 3]] * r[code[at + 4]];
        at += 5;
        break;
      case Op.SubtractProduct:
        r[target] = a - r[code[at + 3]] * r[code[at + 4]];
        at += 5;
        break;
      case Op.TwoProducts:
        r[target] = a * r[code[at + 3]] + r[code[at + 4]] * r[code[at + 5]];
        at += 6;
        break;
      case Op.AddTwoProducts:
        r[target] = a + r[code[at + 3]] * r[code[at + 4]] + r[code[at + 5]] * r[code[at + 6]];
        at += 7;
        break;
      case Op.SubtractTwoProducts:
        r[target] = a - r[code[at + 3]] * r[code[at + 4]] - r[code[at + 5]] * r[code[at + 6]];
        at += 7;
        break;
      default:
        r[target] = apply(code[at], a, r[code[at + 3]]);
        at += 4;
    }
  }
}
