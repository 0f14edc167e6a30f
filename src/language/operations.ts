import { logGamma, normalCdf } from "../numerics/distributions.ts";
import { logNormalCdf, polygamma } from "../numerics/special.ts";

/** The instruction set. The values are consecutive so that the interpreter's switch becomes a jump table. */
export const enum Op {
  Add,
  Subtract,
  Multiply,
  Divide,
  Negate,
  Exp,
  Expm1,
  Log,
  Sqrt,
  /** a·b, but 0 whenever a is 0: keeps the NaN of a branch not taken out of a derivative. */
  Scale,
  Select,
  /** The value of its operand, with no derivative. */
  Copy,
  /** c + ab. This and the next five only appear in programs, where sums of products are fused. */
  AddProduct,
  SubtractProduct,
  /** ab + cd */
  TwoProducts,
  DifferenceOfProducts,
  AddTwoProducts,
  SubtractTwoProducts,
  Power,
  Abs,
  Sin,
  Cos,
  Acos,
  Atan,
  Truncate,
  NormalCdf,
  LogNormalCdf,
  LogGamma,
  /** ψ⁽ᵇ⁾(a) */
  Polygamma,

  Less,
  LessOrEqual,
  Equal,
  Missing,
  Number,
  Input,
}

/** A comparison with a missing value is itself missing, so that no branch is chosen silently. */
const truth = (holds: boolean, a: number, b: number) => (Number.isNaN(a) || Number.isNaN(b) ? Number.NaN : +holds);

/** The meaning of every operation of one or two operands. */
export function apply(op: Op, a: number, b: number): number {
  switch (op) {
    case Op.Add:
      return a + b;
    case Op.Subtract:
      return a - b;
    case Op.Multiply:
      return a * b;
    case Op.Divide:
      return a / b;
    case Op.Negate:
      return -a;
    case Op.Exp:
      return Math.exp(a);
    case Op.Expm1:
      return Math.expm1(a);
    case Op.Log:
      return Math.log(a);
    case Op.Sqrt:
      return Math.sqrt(a);
    case Op.Scale:
      return a === 0 ? 0 : a * b;
    case Op.Copy:
      return a;
    case Op.Power:
      return a ** b;
    case Op.Abs:
      return Math.abs(a);
    case Op.Sin:
      return Math.sin(a);
    case Op.Cos:
      return Math.cos(a);
    case Op.Acos:
      return Math.acos(a);
    case Op.Atan:
      return Math.atan(a);
    case Op.Truncate:
      return Math.trunc(a);
    case Op.NormalCdf:
      return normalCdf(a);
    case Op.LogNormalCdf:
      return logNormalCdf(a);
    case Op.Polygamma:
      return polygamma(b, a);
    case Op.LogGamma:
      return logGamma(a);
    case Op.Less:
      return truth(a < b, a, b);
    case Op.LessOrEqual:
      return truth(a <= b, a, b);
    case Op.Equal:
      return truth(a === b, a, b);
    case Op.Missing:
      return +Number.isNaN(a);
    default:
      throw new Error(`Operation ${op} takes other operands`);
  }
}
