// One line of JSON for each event. Nothing that a user sent belongs in it.
import { pause } from "./pool.ts";

type Fields = Record<string, string | number | undefined>;

const lineOf = (event: string, fields: Fields) => JSON.stringify({ time: new Date().toISOString(), event, ...fields });

export function log(event: string, fields: Fields): void {
  console.log(lineOf(event, fields));
}

const GATHERED_MS = 50;
const gathered: string[] = [];

/**
 * Locally each write wakes the launcher, which adds a tenth to a small fit's time, so lines are gathered for a moment.
 * `linger` keeps the request alive until they are written.
 */
export function logSoon(event: string, fields: Fields, linger: (until: Promise<void>) => void): void {
  if (gathered.push(lineOf(event, fields)) > 1) return;
  linger(pause(GATHERED_MS).then(() => console.log(gathered.splice(0).join("\n"))));
}

/** An exception's message may quote data or code, so only its kind and its place are logged. */
export function logFault(error: unknown, fields: Fields): void {
  const { name, message, stack = "" } = error instanceof Error ? error : new Error();
  const frames = stack.replace(message, "").match(/(?<=^ +at ).*/gm);
  log("fault", { ...fields, error: name, stack: frames?.join(" < ") });
}
