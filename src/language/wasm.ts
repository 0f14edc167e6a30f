// A small assembler for WebAssembly, whose encoding is that of its Core Specification, chapter 5.
//
// A function is written in postfix, as words between spaces. A number is a double, and #8 an integer. A variable's name
// gets it, and =name sets it. `load@8` reads a double 8 bytes past an address, and `word@8` an integer.
// A word with a ' before it does the same to a pair of numbers.

export const PAGE = 65_536;

type Type = keyof typeof TYPES;

export interface Signature {
  parameters: Record<string, Type>;
  result?: Type;
}

export interface Routine extends Signature {
  locals?: Record<string, Type>;
  body: string;
}

const TYPES = { int: 0x7f, long: 0x7e, double: 0x7c, pair: 0x7b };

const WORDS: Record<string, number[]> = {
  ...{ block: [0x02, 0x40], loop: [0x03, 0x40], if: [0x04, 0x40], end: [0x0b], return: [0x0f], select: [0x1b] },
  ...{ "+": [0xa0], "-": [0xa1], "*": [0xa2], "/": [0xa3], "==": [0x61], "<": [0x63], "<=": [0x65] },
  ...{ abs: [0x99], neg: [0x9a], trunc: [0x9d], sqrt: [0x9f], max: [0xa5] },
  ...{ not: [0x45], "int<": [0x49], "int+": [0x6a], and: [0x71], toDouble: [0xb7] },
  ...{ "long+": [0x7c], "long-": [0x7d], "<<52": [0x42, 52, 0x86], ">>52": [0x42, 52, 0x87] },
  ...{ bits: [0xbd], ofBits: [0xbf] },
};

const simd = (code: number) => [0xfd, ...unsigned(code)];
const pairOf = (value: number) => [...simd(0x0c), ...new Uint8Array(Float64Array.of(value, value).buffer)];

/** A comparison of pairs gives a mask, and `all` says whether both its halves hold. */
const PAIRED: Record<string, number[]> = {
  ...{ "+": simd(0xf0), "-": simd(0xf1), "*": simd(0xf2), "/": simd(0xf3), "==": simd(0x47), "<": simd(0x49) },
  ...{ "<=": simd(0x4b), abs: simd(0xec), neg: simd(0xed), trunc: simd(0x7a), sqrt: simd(0xef), select: simd(0x52) },
  ...{ not: simd(0x4d), and: simd(0x4e), all: simd(0xc3), toDouble: [...pairOf(1), ...simd(0x4e)] },
  ...{ "long+": simd(0xce), "long-": simd(0xd1), "<<52": [0x41, 52, ...simd(0xcb)], ">>52": [0x41, 52, ...simd(0xcc)] },
  ...{ bits: [], ofBits: [] },
};

const isNumber = (word: string) => word === "NaN" || !Number.isNaN(Number(word));

/** The same words for pairs. Its variables must be pairs too. */
export const paired = (words: string): string =>
  words.replace(/\S+/g, (word) => (word in PAIRED || isNumber(word) ? `'${word}` : word));

/** These take numbers after an @, and the first bytes are given here. */
const WITH_NUMBERS: Record<string, number[]> = {
  ...{ load: [0x2b, 3], store: [0x39, 3], word: [0x28, 2], "'load": [...simd(0), 4], "'store": [...simd(0x0b), 4] },
  ...{ br: [0x0c], brIf: [0x0d], brTable: [0x0e] },
};

function unsigned(value: number): number[] {
  return value < 128 ? [value] : [(value & 127) | 128, ...unsigned(value >>> 7)];
}
function signed(value: bigint): number[] {
  const low = Number(value & 127n);
  return value >= -64n && value < 64n ? [low] : [low | 128, ...signed(value >> 7n)];
}
const sized = (bytes: number[]) => unsigned(bytes.length).concat(bytes);
const vector = (items: number[][]) => unsigned(items.length).concat(items.flat());
const section = (id: number, items: number[][]) => [id].concat(sized(vector(items)));
const text = (name: string) => sized([...new TextEncoder().encode(name)]);

function typeOf({ parameters, result }: Signature): number[] {
  const types = (list: Type[]) => vector(list.map((type) => [TYPES[type]]));
  return [0x60, ...types(Object.values(parameters)), ...types(result ? [result] : [])];
}

function codeOf({ parameters, locals = {}, body }: Routine, functions: readonly string[]): number[] {
  const known = new Map(functions.map((name, k) => [name, [0x10, ...unsigned(k)]]));
  [...Object.keys(parameters), ...Object.keys(locals)].forEach((name, k) => {
    known.set(name, [0x20, ...unsigned(k)]).set(`=${name}`, [0x21, ...unsigned(k)]);
  });
  const encode = (word: string): number[] => {
    const [name, ...numbers] = word.split("@");
    if (numbers.length) return WITH_NUMBERS[name].concat(...numbers.map((it) => unsigned(Number(it))));
    if (word.startsWith("'")) return PAIRED[word.slice(1)] ?? pairOf(Number(word.slice(1)));
    if (word.startsWith("#")) return [0x41, ...signed(BigInt(word.slice(1)))];
    if (!isNumber(word)) throw new Error(`${word} is no word of the assembler`);
    return [0x44, ...new Uint8Array(Float64Array.of(Number(word)).buffer)];
  };
  const code = vector(Object.values(locals).map((type) => [1, TYPES[type]]));
  for (const word of `${body} end`.trim().split(/\s+/)) {
    const bytes = WORDS[word] ?? known.get(word) ?? encode(word);
    known.set(word, bytes);
    code.push(...bytes);
  }
  return sized(code);
}

/** It takes "memory" and the `imports` from the object "host", and exports each routine. A function's name calls it. */
export function moduleOf(
  imports: Record<string, Signature>,
  routines: Record<string, Routine>,
): Uint8Array<ArrayBuffer> {
  const [taken, own] = [Object.keys(imports), Object.keys(routines)];
  const bodies = Object.values(routines).map((routine) => codeOf(routine, [...taken, ...own]));
  const fromHost = (name: string, ...kind: number[]) => [...text("host"), ...text(name), ...kind];
  const indices = own.map((_, k) => unsigned(taken.length + k));
  const exports = own.map((name, k) => [...text(name), 0, ...indices[k]]);
  return new Uint8Array(
    [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0].concat(
      section(1, [...Object.values(imports), ...Object.values(routines)].map(typeOf)),
      section(2, [fromHost("memory", 2, 0, 1), ...taken.map((name, k) => fromHost(name, 0, k))]),
      section(3, indices),
      section(7, exports),
      section(10, bodies),
    ),
  );
}
