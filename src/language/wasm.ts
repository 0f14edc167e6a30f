// Programs as a WebAssembly module, whose memory is their register file. It is made of instructions and numbers alone,
// so no text of a model reaches it, and it does the interpreter's arithmetic in the same order, so it gives the same bits.
import { apply, Op } from "./operations.ts";
import { instructionsOf, type Program } from "./schedule.ts";

export const IMPORTS = { exp: Math.exp, expm1: Math.expm1, log: Math.log, apply };

/** In postfix, with a to e for the operands. The rare operations call `apply`, with `o` for their number. */
const FORMULAS: Partial<Record<Op, string>> = {
  [Op.Add]: "ab+",
  [Op.Subtract]: "ab-",
  [Op.Multiply]: "ab*",
  [Op.Divide]: "ab/",
  [Op.Negate]: "a~",
  [Op.Exp]: "aE",
  [Op.Expm1]: "aM",
  [Op.Log]: "aL",
  [Op.Sqrt]: "aS",
  [Op.Scale]: "0ab*a0=?",
  [Op.Select]: "cba0=?aaa=?",
  [Op.Copy]: "a",
  [Op.AddProduct]: "abc*+",
  [Op.SubtractProduct]: "abc*-",
  [Op.TwoProducts]: "ab*cd*+",
  [Op.DifferenceOfProducts]: "ab*cd*-",
  [Op.AddTwoProducts]: "abc*+de*+",
  [Op.SubtractTwoProducts]: "abc*-de*-",
};

// The encoding is that of the WebAssembly Core Specification, chapter 5.
const [I32, F64, CALL, LOCAL_GET, LOCAL_SET, LOAD, STORE, I32_CONST, END] = [
  0x7f, 0x7c, 0x10, 0x20, 0x21, 0x2b, 0x39, 0x41, 0x0b,
];
const CODES: Record<string, number[]> = {
  ...{ "+": [0xa0], "-": [0xa1], "*": [0xa2], "/": [0xa3], "~": [0x9a], S: [0x9f], "=": [0x61], "?": [0x1b] },
  ...{ E: [CALL, 0], M: [CALL, 1], L: [CALL, 2], A: [CALL, 3], 0: [0x44, 0, 0, 0, 0, 0, 0, 0, 0] },
};
const PAGE = 65_536;
/** Engines allow a function 50,000. */
const MAX_LOCALS = 40_000;

function unsigned(value: number): number[] {
  return value < 128 ? [value] : [(value & 127) | 128, ...unsigned(value >>> 7)];
}
const sized = (bytes: number[]) => unsigned(bytes.length).concat(bytes);
const vector = (items: number[][]) => unsigned(items.length).concat(...items);
const section = (id: number, items: number[][]) => [id].concat(sized(vector(items)));
const name = (text: string) => sized([...new TextEncoder().encode(text)]);

/** What no other program reads stays in a local variable. */
function bodyOf(program: Program): number[] {
  const results = new Set(program.results);
  const locals = new Map<number, number>();
  const code: number[] = [];
  const access = (register: number, inLocal: number, inMemory: number) => {
    const local = locals.get(register);
    if (local === undefined) code.push(inMemory, 3, ...unsigned(8 * register));
    else code.push(inLocal, ...unsigned(local));
  };
  for (const { op, target, operands } of instructionsOf(program)) {
    if (!results.has(target) && !locals.has(target) && locals.size < MAX_LOCALS) locals.set(target, locals.size);
    if (!locals.has(target)) code.push(I32_CONST, 0);
    for (const symbol of FORMULAS[op] ?? "oabA") {
      const operand = operands["abcde".indexOf(symbol)];
      if (operand === undefined) code.push(...(CODES[symbol] ?? [I32_CONST, op]));
      else {
        if (!locals.has(operand)) code.push(I32_CONST, 0);
        access(operand, LOCAL_GET, LOAD);
      }
    }
    access(target, LOCAL_SET, STORE);
  }
  return sized(vector([[...unsigned(locals.size), F64]]).concat(code, END));
}

/** It imports `IMPORTS` as "math", and exports "memory" and each program under its index. */
export function moduleOf(programs: readonly Program[], registers: number): Uint8Array {
  const pages = unsigned(Math.ceil((8 * registers + 1) / PAGE));
  const imports = Object.keys(IMPORTS).map((key) => [...name("math"), ...name(key), 0, +(key === "apply")]);
  const exports = programs.map((_, k) => [...name(String(k)), 0, ...unsigned(imports.length + k)]);
  return new Uint8Array(
    [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0].concat(
      section(1, [
        [0x60, 1, F64, 1, F64],
        [0x60, 3, I32, F64, F64, 1, F64],
        [0x60, 0, 0],
      ]),
      section(2, imports),
      section(
        3,
        programs.map(() => [2]),
      ),
      section(5, [[1, ...pages, ...pages]]),
      section(7, [[...name("memory"), 2, 0], ...exports]),
      section(10, programs.map(bodyOf)),
    ),
  );
}
