import * as z from "zod";
import type { InputError } from "./input-error.ts";

const KINDS = {
  "invalid-json": [400, "The body is not JSON"],
  unauthorized: [401, "A valid key is needed"],
  forbidden: [403, "The request is refused"],
  "not-found": [404, "Not found"],
  "wrong-method": [405, "The route does not take this method"],
  "no-result": [409, "The job has no result"],
  "key-reused": [409, "The Idempotency-Key belongs to another request"],
  damaged: [410, "What was stored is damaged"],
  "too-large": [413, "The body is too large"],
  "wrong-media-type": [415, "The media type is not accepted"],
  "invalid-request": [422, "The request is not valid"],
  "invalid-model": [422, "The model is not valid"],
  "invalid-data": [422, "The data are not valid"],
  unsupported: [422, "This is not supported"],
  "limit-exceeded": [422, "A limit is exceeded"],
  "fit-failed": [422, "A fit that the analysis needs failed"],
  "rate-limited": [429, "Too many requests"],
  "quota-exceeded": [429, "A quota is used up"],
  internal: [500, "The service failed"],
  unavailable: [503, "The service is busy or restarting"],
  "no-storage": [507, "Nothing can be stored"],
} as const;

export type ProblemCode = keyof typeof KINDS;

export const Fault = z.object({
  detail: z.string(),
  pointer: z.string().optional().describe("JSON pointer into the request."),
  line: z.int().optional().describe("Of a control stream, equations or a PsN configuration."),
  row: z.int().optional().describe("Line of the data file, or position in `rows`, from 1."),
  column: z.string().optional(),
});
export type Fault = z.infer<typeof Fault>;

/** RFC 9457. */
export const Problem = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.enum(Object.keys(KINDS) as ProblemCode[]),
    ...Fault.shape,
    retryAfter: z.int().optional().describe("Seconds to wait, as in the Retry-After header."),
    errors: z.array(Fault).optional().describe("Every faulty field, if there are several."),
  })
  .meta({ id: "Problem" });
export type Problem = z.infer<typeof Problem>;

export function problem(code: ProblemCode, detail: string, rest: Partial<Problem> = {}): Problem {
  const [status, title] = KINDS[code];
  return { type: `urn:covarium:problem:${code}`, title, status, code, ...rest, detail };
}

export function problemOfInput({ code, message, location }: InputError): Problem {
  return problem(code, message, { ...location, line: location.line || undefined });
}

type Issue = z.core.$ZodIssue;

/** Of a union's alternatives, the one that the value comes closest to. */
function faultsOf(issues: readonly Issue[], path: PropertyKey[] = []): Fault[] {
  return issues.flatMap((issue) => {
    const own = [...path, ...issue.path];
    const at = (keys: PropertyKey[], detail: string) => ({
      pointer: keys.map((key) => `/${String(key).replace(/~/g, "~0").replace(/\//g, "~1")}`).join(""),
      detail,
    });
    if (issue.code === "unrecognized_keys")
      return issue.keys.slice(0, 100).map((key) => at([...own, key], "Unknown field"));
    if (issue.code === "invalid_key") return faultsOf(issue.issues, own);
    if (issue.code !== "invalid_union" || issue.errors.length === 0) return [at(own, issue.message)];
    const strangers = (branch: Issue[]) =>
      branch.reduce(
        (count, it) => count + (it.path.length ? 0 : it.code === "unrecognized_keys" ? it.keys.length : 1),
        0,
      );
    const [closest] = issue.errors.toSorted(
      (a, b) => strangers(a) - strangers(b) || a.length - b.length || b[0].path.length - a[0].path.length,
    );
    return faultsOf(closest, own);
  });
}

export function problemOfIssues(issues: readonly Issue[]): Problem {
  const errors = faultsOf(issues.slice(0, 100)).slice(0, 100);
  const [{ pointer, detail }] = errors;
  return problem("invalid-request", `${pointer || "The body"}: ${detail}`, {
    pointer,
    errors: errors.length > 1 ? errors : undefined,
  });
}
