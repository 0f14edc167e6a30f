// zod reports every faulty item of a list, and half a million reports would exhaust the stack or the memory.
import type * as z from "zod";
import { InputError } from "./input-error.ts";
import { problemOfIssues } from "./problem.ts";
import { ProblemError } from "./problem-error.ts";

const ITEMS_REPORTED = 1000;
/** What zod's own `validate` passes, which gives no issues. */
const FIRST_FAULT = { abortEarly: true } as z.core.ParseContext<z.core.$ZodIssue>;

function shortened(value: unknown): unknown {
  if (Array.isArray(value)) return value.slice(0, ITEMS_REPORTED).map(shortened);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, shortened(inner)]));
}

/** Every fault among the first items of each list or, failing that, the first fault. */
function safeParse<T extends z.ZodType>(schema: T, value: unknown) {
  try {
    const first = schema.safeParse(value, FIRST_FAULT);
    const early = first.success ? first : schema.safeParse(shortened(value));
    return early.success ? first : early;
  } catch (error) {
    if (error instanceof RangeError) throw new InputError("invalid-request", "Too many values are faulty to list");
    throw error;
  }
}

export function parse<T extends z.ZodType>(schema: T, value: unknown): z.output<T> {
  const { data, error } = safeParse(schema, value);
  if (error) throw new ProblemError(problemOfIssues(error.issues));
  return data;
}

/** The router's validator calls this method. */
export const bounded = <T extends z.ZodType>(schema: T): T =>
  Object.defineProperty(schema, "safeParseAsync", {
    value: async (value: unknown) => safeParse(schema, value),
    configurable: true,
  });
