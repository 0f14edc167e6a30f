// A request's body is read here, once, within the limits.
import type { MiddlewareHandler } from "hono";
import { InputError } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import { problem } from "../../../schemas/problem.ts";
import { decodeText } from "../../../schemas/text.ts";
import { Refusal } from "./router.ts";
import { bodyBytes } from "./size.ts";

const [QUOTE, BACKSLASH, COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Array.from('"\\,[]{}', (mark) =>
  mark.charCodeAt(0),
);

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let before = end - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((end - before) % 2) return end;
  }
  return text.length;
}

function refuse(reason: string): never {
  throw new InputError("limit-exceeded", reason);
}

const LIST = -1;

/** A body of the allowed size could still overflow the stack or, parsed and validated, the memory. */
function checkShape(text: string): void {
  const { jsonDepth, jsonItems, jsonFields, records } = LIMITS;
  /** For each open object its fields so far. */
  const open: number[] = [];
  for (let k = 0, items = 0; k < text.length; k++) {
    const mark = text.charCodeAt(k);
    if (mark === QUOTE) k = endOfString(text, k);
    else if (mark === CLOSE_ARRAY || mark === CLOSE_OBJECT) open.pop();
    else if (mark === OPEN_ARRAY || mark === OPEN_OBJECT) {
      if (open.push(mark === OPEN_ARRAY ? LIST : 1) > jsonDepth) refuse(`JSON may be nested ${jsonDepth} deep`);
    } else if (mark !== COMMA || open.length === 0) continue;
    else if (open[open.length - 1] !== LIST) {
      if (++open[open.length - 1] > jsonFields) refuse(`An object may have ${jsonFields} fields`);
    } else if (++items > jsonItems)
      refuse(`The lists of a request may hold ${jsonItems} items in all, and its data ${records} records`);
  }
}

function parse(text: string): unknown {
  checkShape(text);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Refusal(problem("invalid-json", (error as Error).message));
  }
}

/** The body in the charset that its Content-Type declares, by default UTF-8. */
export async function bodyText(request: Request): Promise<string> {
  const bytes = await bodyBytes(request).catch((error) => {
    throw error instanceof Refusal ? error : new Refusal(problem("invalid-json", "The body broke off"));
  });
  const charset = /;\s*charset="?([^\s";]+)/i.exec(request.headers.get("content-type") ?? "")?.[1];
  return decodeText("The body", new Uint8Array(bytes), charset);
}

export const jsonBody: MiddlewareHandler = async ({ req }, next) => {
  if (/^(POST|PATCH)$/.test(req.method) && /^application\/([\w.-]+\+)?json/i.test(req.header("content-type") ?? "")) {
    // Hono would keep the text beside what it parsed. A route that takes no body may be sent an empty one.
    const value = await bodyText(req.raw).then((text) => (text ? parse(text) : undefined));
    req.json = async () => value as never;
  }
  await next();
};
