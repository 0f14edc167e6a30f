// A request's body is read here, once, within the limits.
import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { problem } from "../../schemas/problem.ts";
import { Refusal } from "./router.ts";

export const size = bodyLimit({
  maxSize: LIMITS.bodyBytes,
  onError() {
    throw new Refusal(problem("too-large", `A request may hold ${LIMITS.bodyBytes} bytes`));
  },
});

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

/** A body of the allowed size could still overflow the stack or, parsed and validated, the memory. */
function checkShape(text: string): void {
  const refuse = (reason: string) => {
    throw new InputError("limit-exceeded", reason);
  };
  const isArray: boolean[] = [];
  for (let k = 0, items = 0; k < text.length; k++) {
    const mark = text.charCodeAt(k);
    if (mark === QUOTE) k = endOfString(text, k);
    else if (mark === CLOSE_ARRAY || mark === CLOSE_OBJECT) isArray.pop();
    else if (mark === OPEN_ARRAY || mark === OPEN_OBJECT) {
      if (isArray.push(mark === OPEN_ARRAY) > LIMITS.jsonDepth) refuse(`JSON may be nested ${LIMITS.jsonDepth} deep`);
    } else if (mark === COMMA && isArray[isArray.length - 1] && ++items > LIMITS.jsonItems)
      refuse(
        `The lists of a request may hold ${LIMITS.jsonItems} items in all, and its data ${LIMITS.records} records`,
      );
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

export const jsonBody: MiddlewareHandler = async ({ req }, next) => {
  if (req.method === "POST" && /^application\/([\w.-]+\+)?json/i.test(req.header("content-type") ?? "")) {
    // Hono would keep the text beside what it parsed. A route that takes no body may be sent an empty one.
    const value = await req.raw.text().then(
      (text) => (text ? parse(text) : undefined),
      () => Promise.reject(new Refusal(problem("invalid-json", "The body broke off"))),
    );
    req.json = async () => value as never;
  }
  await next();
};
