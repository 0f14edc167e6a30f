// JSON for users. It has no NaN or infinity, so an answer that holds one says where.

const MAX_POINTERS = 100;

/** A list whose items are made only when they are written, since together they would not fit in memory. */
export class LazyList<Item> {
  constructor(
    readonly length: number,
    private readonly itemAt: (index: number) => Item,
  ) {}

  slice(first = 0, end = this.length): Item[] {
    return Array.from({ length: Math.min(end, this.length) - first }, (_, k) => this.itemAt(first + k));
  }

  toJSON(): Item[] {
    return this.slice();
  }
}

/** `value` may be the part of a list that begins at `first`. */
export function findNotFinite(value: object, pointer: string, found: string[], first = 0): string[] {
  const fields = value as Record<string | number, unknown>;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const inner = fields[key];
    const name = first ? first + Number(key) : key;
    if (typeof inner === "object" && inner !== null) findNotFinite(inner, `${pointer}/${name}`, found);
    else if (typeof inner === "number" && !Number.isFinite(inner) && found.length < MAX_POINTERS)
      found.push(`${pointer}/${name}`);
  }
  return found;
}

export function jsonOf(answer: object): string {
  const text = JSON.stringify(answer);
  const notFinite = text.includes("null") ? findNotFinite(answer, "", []) : [];
  return notFinite.length ? JSON.stringify({ ...answer, notFinite }) : text;
}
