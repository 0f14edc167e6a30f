// The service that served this page, and the key to it.
import { computed, signal } from "@preact/signals";
import { ConnectionError, Covarium, type ProblemCode, ProblemError } from "../client/index.ts";

const STORED_KEY = "covarium-key";

export const key = signal(sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY) ?? "");
export const isAskingForKey = signal(false);
/** The last key that the service turned down, unless it has taken it since. */
export const refusedKey = signal<string | undefined>(undefined);

export function clientWith(own: string): Covarium {
  async function send(url: string, init: RequestInit) {
    const response = await fetch(url, init);
    if (own === key.peek() && url.includes("/v1/")) refusedKey.value = response.status === 401 ? own : undefined;
    return response;
  }
  return new Covarium({ url: location.origin, key: own, retries: 2, fetch: send });
}

export const client = computed(() => clientWith(key.value));

/** Carries each key that is given up to the other tabs. */
const tabs = new BroadcastChannel(STORED_KEY);
tabs.onmessage = ({ data }) => {
  if (data !== key.value) return;
  sessionStorage.removeItem(STORED_KEY);
  key.value = "";
};

/** Unless it is remembered, the key is gone when the tab closes. An empty one is none. */
export function setKey(value: string, remember: boolean): void {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(STORED_KEY);
  if (value) (remember ? localStorage : sessionStorage).setItem(STORED_KEY, value);
  if (key.value && key.value !== value) tabs.postMessage(key.value);
  key.value = value;
}

const hasCode = (code: ProblemCode) => (error: unknown) => error instanceof ProblemError && error.problem.code === code;

export const needsKey = hasCode("unauthorized");
export const isMissing = hasCode("not-found");
/** The same call may succeed once the service is back. */
export const isOutage = (error: unknown): boolean => error instanceof ConnectionError || hasCode("unavailable")(error);
