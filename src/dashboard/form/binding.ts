// A control reads and writes one place of a request, and keeps nothing itself.
import { type Fields, isFields } from "../../client/requests.ts";

/** A signal is one. */
export interface Bind<T> {
  value: T;
}

export const view = <T>(get: () => T, set: (value: T) => void): Bind<T> => ({
  get value() {
    return get();
  },
  set value(value) {
    set(value);
  },
});

/** Requests are users' JSON, so any part may be missing or of another type. */
export const fieldsIn = (value: unknown): Fields => (isFields(value) ? value : {});
export const listIn = <T = Fields>(value: unknown): T[] => (Array.isArray(value) ? value : []);

/** A path is such as `options/method`. */
export const at = (value: unknown, path: string): unknown =>
  path.split("/").reduce((inner, name) => (inner as Fields | undefined)?.[name], value);

/** Undefined removes a field. */
function withAt(whole: unknown, [name, ...rest]: string[], value: unknown): unknown {
  if (name === undefined) return value;
  const inner = withAt(at(whole, name), rest, value);
  if (/^\d+$/.test(name)) return Object.assign([...listIn(whole)], { [name]: inner });
  const fields = { ...fieldsIn(whole), [name]: inner };
  if (inner === undefined) delete fields[name];
  return fields;
}

export const fieldOf = <T>(whole: Bind<unknown>, path: string): Bind<T | undefined> =>
  view(
    () => at(whole.value, path) as T | undefined,
    (value) => (whole.value = withAt(whole.value, path.split("/"), value)),
  );

/** An empty list is none. */
export const listOf = <T = Fields>(bind: Bind<unknown>): Bind<T[]> =>
  view(
    () => listIn<T>(bind.value),
    (items) => (bind.value = items.length ? items : undefined),
  );

/** Whether a list has all of `items`. */
export const membership = <T>(list: Bind<T[]>, ...items: T[]): Bind<boolean> =>
  view(
    () => items.every((item) => list.value.includes(item)),
    (isIn) => (list.value = [...list.value.filter((item) => !items.includes(item)), ...(isIn ? items : [])]),
  );

/** What `value` sets beyond the paths that controls show, in words. Nothing acts unseen. */
export function leftovers(value: unknown, isShown: (path: string, value: unknown) => boolean, path = ""): string[] {
  if (value === undefined || isShown(path, value) || (Array.isArray(value) && value.length === 0)) return [];
  if (isFields(value))
    return Object.entries(value).flatMap(([name, it]) => leftovers(it, isShown, path ? `${path}/${name}` : name));
  const text = JSON.stringify(value).replaceAll('"', "");
  return [
    `${path.replace(/^(options|parameters)\//, "").replaceAll("/", " ")} ${text.length > 60 ? `${text.slice(0, 60)}…` : text}`,
  ];
}
