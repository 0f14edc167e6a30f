// Each operation in WebAssembly. The interpreter and compiled programs are both made of these, so they give the same bits.
import { apply, Op } from "./operations.ts";
import type { Routine, Signature } from "./wasm.ts";

/** A comparison with a missing value is itself missing. */
const truth = (test: string) => `a b ${test} toDouble NaN a a == b b == and select`;

/** With a to e for the operands. */
export const FORMULAS: Partial<Record<Op, string>> = {
  [Op.Add]: "a b +",
  [Op.Subtract]: "a b -",
  [Op.Multiply]: "a b *",
  [Op.Divide]: "a b /",
  [Op.Negate]: "a neg",
  [Op.Exp]: "a exp",
  [Op.Expm1]: "a expm1",
  [Op.Log]: "a log",
  [Op.Sqrt]: "a sqrt",
  [Op.Scale]: "0 a b * a 0 == select",
  [Op.Select]: "c b a 0 == select a a a == select",
  [Op.Copy]: "a",
  [Op.AddProduct]: "a b c * +",
  [Op.SubtractProduct]: "a b c * -",
  [Op.TwoProducts]: "a b * c d * +",
  [Op.DifferenceOfProducts]: "a b * c d * -",
  [Op.AddTwoProducts]: "a b c * + d e * +",
  [Op.SubtractTwoProducts]: "a b c * - d e * -",
  [Op.Power]: "a b power",
  [Op.Abs]: "a abs",
  [Op.Truncate]: "a trunc",
  [Op.Less]: truth("<"),
  [Op.LessOrEqual]: truth("<="),
  [Op.Equal]: truth("=="),
  [Op.Missing]: "a a == not toDouble",
};

/** `operand` gives the words that get one. */
export const filled = (formula: string, operand: (k: number) => string): string =>
  formula.replace(/\b[a-e]\b/g, (name) => operand("abcde".indexOf(name)));

/** The rare operations are left to JavaScript. */
export const formulaOf = (op: Op, operand: (k: number) => string): string =>
  filled(FORMULAS[op] ?? `#${op} a b apply`, operand);

export const HOST = { apply, power: Math.pow };
export const HOST_SIGNATURES: Record<keyof typeof HOST, Signature> = {
  apply: { parameters: { op: "int", a: "double", b: "double" }, result: "double" },
  power: { parameters: { a: "double", b: "double" }, result: "double" },
};

/** By Estrin's scheme, whose terms do not wait for each other. `powers` names x, x², x⁴ and so on. */
function polynomial(coefficients: number[], powers: string[]): string {
  if (coefficients.length === 1) return `${coefficients[0]}`;
  const level = Math.ceil(Math.log2(coefficients.length)) - 1;
  const [low, high] = [coefficients.slice(0, 2 ** level), coefficients.slice(2 ** level)];
  return `${polynomial(low, powers)} ${polynomial(high, powers)} ${powers[level]} * +`;
}

/** The first part is so short that its product with any exponent is exact. */
const LN2 = [Math.fround(Math.LN2), -1.904654299957768e-9];
/** Adding this rounds to a whole number, and leaves that in the lowest bits with the bias of an exponent. */
const ROUNDER = 1.5 * 2 ** 52 + 1023;
const factorial = (n: number): number => (n ? n * factorial(n - 1) : 1);
const EXP_SERIES = Array.from({ length: 12 }, (_, n) => 1 / factorial(n + 2));
const ATANH_SERIES = Array.from({ length: 10 }, (_, n) => 2 / (2 * n + 3));

/** With x = k·ln 2 + r (Cody & Waite 1980), sets `scale` to 2ᵏ, and leaves 2ᵏ(eʳ − 1). */
const REDUCED = `x ${Math.LOG2E} * ${ROUNDER} + =k   k bits <<52 ofBits =scale   k ${ROUNDER} - =k
  x k ${LN2[0]} * - k ${LN2[1]} * - =r   r r * =r2   r2 r2 * =r4   r4 r4 * =r8
  r r2 ${polynomial(EXP_SERIES, ["r", "r2", "r4", "r8"])} * + scale *`;

/** A call of JavaScript's would cost three times as much. Within their range these are within two units of the last place. */
export const SERIES = {
  exp: { op: Op.Exp, range: "x abs 700 <", value: `${REDUCED} scale +` },
  // Below −50 the result is −1 to the last place.
  expm1: { op: Op.Expm1, range: "x 700 <", value: `-50 x x -50 < select =x ${REDUCED} scale 1 - +` },
  // With x = 2ᵏ(1 + f), and 1 + f between √½ and √2: ln(1 + f) = 2 atanh s, where s = f / (2 + f).
  log: {
    op: Op.Log,
    range: "1e-300 x < x Infinity < and",
    value: `x bits ${Math.SQRT1_2} bits long- >>52 =n   n ${ROUNDER} bits long+ ofBits ${ROUNDER} - =k
      x bits n <<52 long- ofBits 1 - =x
      x x 2 + / =s   s s * =r   r r * =r2   r2 r2 * =r4   r4 r4 * =r8   0.5 x * x * =half
      k ${LN2[0]} * x half s half r ${polynomial(ATANH_SERIES, ["r", "r2", "r4", "r8"])} * + * k ${LN2[1]} * + - - +`,
  },
};

/** The variables of `SERIES` besides x, as numbers or as pairs. */
export const seriesLocals = (type: "double" | "pair"): Routine["locals"] => ({
  ...Object.fromEntries(["k", "scale", "r", "r2", "r4", "r8", "s", "half"].map((name) => [name, type])),
  n: type === "pair" ? type : "long",
});

export const ELEMENTARY = Object.fromEntries(
  Object.entries(SERIES).map(([name, { op, range, value }]): [string, Routine] => {
    const body = `${range} not if #${op} x x apply return end ${value}`;
    return [name, { parameters: { x: "double" }, result: "double", locals: seriesLocals("double"), body }];
  }),
);
