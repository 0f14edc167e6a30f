// A 64-bit hash of plain data, to find a task or a model again within one job. It reads the values in place, since a
// task may hold megabytes of η. The mixing is MurmurHash3's (Appleby 2011), in two lanes with their own constants.

export function hashOf(value: unknown): string {
  let [a, b] = [0x243f6a88, 0x13198a2e];
  const double = new Float64Array(1);
  const mix = (word: number) => {
    a = Math.imul(a ^ word, 0xcc9e2d51);
    b = Math.imul(b ^ word, 0x85ebca6b);
    a = ((a << 15) | (a >>> 17)) + b;
    b = ((b << 13) | (b >>> 19)) + Math.imul(a, 0x1b873593);
  };
  const halves = new Int32Array(double.buffer);
  const visit = (part: unknown) => {
    if (typeof part === "number") {
      double[0] = part;
      mix(halves[0]);
      mix(halves[1]);
    } else if (Array.isArray(part) || part instanceof Float64Array) {
      mix(~part.length);
      for (let k = 0; k < part.length; k++) visit(part[k]);
    } else if (typeof part === "object" && part !== null)
      visit(Object.entries(part).filter(([, it]) => it !== undefined));
    else {
      const text = `${typeof part} ${part}`;
      for (let k = 0; k <= text.length; k++) mix(text.charCodeAt(k));
    }
  };
  visit(value);
  return [a, b].map((half) => (half >>> 0).toString(16).padStart(8, "0")).join("");
}
