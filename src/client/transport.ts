// HTTP with retries. Every call of the API may be repeated: it is pure, or keyed by content or by an Idempotency-Key.

import type { Problem } from "../../schemas/problem.ts";
import { ProblemError } from "../../schemas/problem-error.ts";

export interface ClientOptions {
  /** Default: http://127.0.0.1:8787. */
  url?: string;
  key?: string;
  /** Further attempts after a lost connection, a rate limit or a restart. Default 4. */
  retries?: number;
  /** Such as a service binding's, in a Worker. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface SendOptions extends CallOptions {
  query?: Record<string, string | number | undefined>;
  headers?: Record<string, string>;
  /** Sent as JSON, unless it is a string. */
  body?: unknown;
  /** In place of the client's. */
  retries?: number;
}

/** No answer came from the service, even after the retries. */
export class ConnectionError extends Error {
  override name = "ConnectionError";
}

export function pause(seconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, seconds * 1000);
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** With jitter, so that clients that failed together do not return together. */
export const backoff = (attempt: number): number => Math.min(10, 0.25 * 2 ** attempt) * (0.5 + Math.random());

export class Transport {
  readonly url: string;
  readonly retries: number;

  constructor(private readonly options: ClientOptions) {
    this.url = new URL(options.url ?? "http://127.0.0.1:8787").href.replace(/\/$/, "");
    this.retries = options.retries ?? 4;
  }

  /** `read` takes the body from a successful response, so that one that is cut short is asked for again. */
  async send<T>(method: string, path: string, options: SendOptions, read: (response: Response) => Promise<T>) {
    const { query = {}, body, signal, retries = this.retries } = options;
    const { key, fetch: call = fetch } = this.options;
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const headers = new Headers({
      ...(body !== undefined && { "content-type": "application/json" }),
      ...(key && { authorization: `Bearer ${key}` }),
      ...options.headers,
    });
    const init = { method, headers, signal, body: typeof body === "string" ? body : JSON.stringify(body) };

    for (let attempt = 0; ; attempt++) {
      const isLast = attempt >= retries;
      let response: Response;
      let problem: Problem | undefined;
      try {
        response = await call(url.href, init);
        // The first attempt may have deleted it, and its answer been lost.
        if (response.ok || (method === "DELETE" && response.status === 404 && attempt > 0)) return await read(response);
        if (response.headers.get("content-type")?.includes("problem+json")) problem = JSON.parse(await response.text());
        else await response.body?.cancel();
      } catch (cause) {
        signal?.throwIfAborted();
        if (isLast) throw new ConnectionError(`The service at ${this.url} does not answer`, { cause });
        await pause(backoff(attempt), signal);
        continue;
      }
      const isTemporary = [429, 502, 503, 504].includes(response.status) && problem?.code !== "quota-exceeded";
      if (isLast || !isTemporary) {
        if (problem) throw new ProblemError(problem);
        throw new ConnectionError(`${this.url} answered with status ${response.status}, and not as Covarium does`);
      }
      await pause(Math.max(problem?.retryAfter ?? 0, backoff(attempt)), signal);
    }
  }

  json<T>(method: string, path: string, options: SendOptions = {}): Promise<T> {
    return this.send(method, path, options, (response) => response.json() as Promise<T>);
  }

  async delete(path: string, options: CallOptions = {}): Promise<void> {
    await this.send("DELETE", path, options, (response) => response.text());
  }
}
