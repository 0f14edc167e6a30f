// One line of JSON for each event. Nothing that a user sent belongs in it.

export function log(event: string, fields: Record<string, string | number | undefined>): void {
  console.log(JSON.stringify({ time: new Date().toISOString(), event, ...fields }));
}

/** An exception's message may quote data or code, so only its kind and its place are logged. */
export function logFault(error: unknown, fields: Record<string, string | number | undefined>): void {
  const { name, message, stack = "" } = error instanceof Error ? error : new Error();
  const frames = stack.replace(message, "").match(/(?<=^ +at ).*/gm);
  log("fault", { ...fields, error: name, stack: frames?.join(" < ") });
}
