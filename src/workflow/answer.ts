// JSON for users. It has no NaN or infinity, so an answer that holds one says where.

const MAX_POINTERS = 100;

function findNotFinite(value: object, pointer: string, found: string[]): string[] {
  const fields = value as Record<string | number, unknown>;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const inner = fields[key];
    if (typeof inner === "object" && inner !== null) findNotFinite(inner, `${pointer}/${key}`, found);
    else if (typeof inner === "number" && !Number.isFinite(inner) && found.length < MAX_POINTERS)
      found.push(`${pointer}/${key}`);
  }
  return found;
}

export function jsonOf(answer: object): string {
  const text = JSON.stringify(answer);
  const notFinite = text.includes("null") ? findNotFinite(answer, "", []) : [];
  return notFinite.length ? JSON.stringify({ ...answer, notFinite }) : text;
}
