// An answer's JSON, a part at a time. As one string, a table of half a million records would not fit an isolate.
import { findNotFinite, jsonOf, LazyList } from "../../workflow/answer.ts";

const ITEMS_PER_PART = 5000;

const isList = (value: unknown) => Array.isArray(value) || value instanceof LazyList;

/** Whether it is or holds a long list. Short lists are not searched. */
export const isLong = (value: unknown): boolean =>
  isList(value) ? value.length > ITEMS_PER_PART : value instanceof Object && Object.values(value).some(isLong);

function* partsAt(value: unknown, pointer: string, notFinite: string[]): Generator<string> {
  if (!isLong(value)) {
    if (value instanceof Object) findNotFinite(value, pointer, notFinite);
    yield JSON.stringify(value);
  } else if (isList(value)) {
    for (let first = 0; first < value.length; first += ITEMS_PER_PART) {
      const items = value.slice(first, first + ITEMS_PER_PART);
      findNotFinite(items, pointer, notFinite, first);
      yield `${first ? "," : "["}${JSON.stringify(items).slice(1, -1)}`;
    }
    yield "]";
  } else {
    const fields = Object.entries(value as object).filter(([, inner]) => inner !== undefined);
    for (const [k, [name, inner]] of fields.entries()) {
      yield `${k ? "," : "{"}${JSON.stringify(name)}:`;
      if (typeof inner === "number") findNotFinite({ [name]: inner }, pointer, notFinite);
      yield* partsAt(inner, `${pointer}/${name}`, notFinite);
    }
    yield pointer || notFinite.length === 0 ? "}" : `,"notFinite":${JSON.stringify(notFinite)}}`;
  }
}

/** The same JSON. When it is read again, one Greek letter would give every character of it two bytes. */
const asciiOf = (json: string): string =>
  json.replace(/[\u0080-\uffff]/g, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Together they are `jsonOf(answer)`. */
export function* jsonParts(answer: object): Generator<string> {
  if (isLong(answer)) yield* partsAt(answer, "", []);
  else yield jsonOf(answer);
}

/** For an answer that is stored, and later read whole. */
export function* storedParts(answer: object): Generator<string> {
  const isLarge = isLong(answer);
  for (const part of jsonParts(answer)) yield isLarge ? asciiOf(part) : part;
}
