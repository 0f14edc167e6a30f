// A 64-bit hash of plain data, to find a task or a model again within one job. It reads the values in place, since a
// task may hold megabytes of η. The mixing is MurmurHash3's (Appleby 2011), in two lanes with their own constants.

const DOUBLE = new Float64Array(1);
const HALVES = new Int32Array(DOUBLE.buffer);

function mix(lanes: Int32Array, word: number): void {
  const a = Math.imul(lanes[0] ^ word, 0xcc9e2d51);
  const b = Math.imul(lanes[1] ^ word, 0x85ebca6b);
  lanes[0] = ((a << 15) | (a >>> 17)) + b;
  lanes[1] = ((b << 13) | (b >>> 19)) + Math.imul(lanes[0], 0x1b873593);
}

function visit(lanes: Int32Array, part: unknown): void {
  if (typeof part === "number") {
    DOUBLE[0] = part;
    mix(lanes, HALVES[0]);
    mix(lanes, HALVES[1]);
  } else if (Array.isArray(part) || part instanceof Float64Array) {
    mix(lanes, ~part.length);
    for (let k = 0; k < part.length; k++) visit(lanes, part[k]);
  } else if (typeof part === "object" && part !== null) {
    const entries = Object.entries(part).filter(([, it]) => it !== undefined);
    visit(lanes, entries);
  } else {
    const text = `${typeof part} ${part}`;
    for (let k = 0; k < text.length; k++) mix(lanes, text.charCodeAt(k));
    mix(lanes, 0);
  }
}

export function hashOf(value: unknown): string {
  const lanes = Int32Array.of(0x243f6a88, 0x13198a2e);
  visit(lanes, value);
  return [lanes[0], lanes[1]].map((half) => (half >>> 0).toString(16).padStart(8, "0")).join("");
}
