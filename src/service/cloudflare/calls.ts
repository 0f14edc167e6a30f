// Calls between the service's own parts. After a deployment those update at different times, so each call and each
// answer names its build, and a part of another build counts as down until it has caught up.
import { version } from "./build.ts";

/** Far longer than a call takes, even when it waits for other jobs' calls. */
export const DEADLINE_MS = 300_000;
const BUILD = "covarium-build";

/** The deadline is for the start of the answer, and for `read`. */
export async function post<Result>(
  target: Pick<Fetcher, "fetch">,
  path: string,
  init: { body: BodyInit; authorization?: string },
  read: (response: Response) => Promise<Result>,
): Promise<Result> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new Error("The lane did not answer")), DEADLINE_MS);
  try {
    const headers = { authorization: init.authorization ?? "", [BUILD]: version };
    const { signal } = deadline;
    const response = await target.fetch(`http://lane/${path}`, { method: "POST", headers, body: init.body, signal });
    if (response.ok && response.headers.get(BUILD) === version) return await read(response);
    await response.body?.cancel();
    throw new Error(response.ok ? "The lane has another build" : `The lane answered ${response.status}`);
  } finally {
    clearTimeout(timer);
  }
}

export async function ofSameBuild(request: Request, answer: () => Promise<Response>): Promise<Response> {
  if (request.headers.get(BUILD) !== version) return new Response(null, { status: 409 });
  const response = await answer();
  response.headers.set(BUILD, version);
  return response;
}
