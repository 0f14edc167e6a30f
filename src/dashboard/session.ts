// The service that served this page, and the key to it.
import { computed, signal } from "@preact/signals";
import { Covarium, ProblemError } from "../client/index.ts";

const STORED_KEY = "covarium-key";

export const key = signal(sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY) ?? "");
export const isAskingForKey = signal(false);

export const clientWith = (own: string) => new Covarium({ url: location.origin, key: own, retries: 3 });
export const client = computed(() => clientWith(key.value));

/** Unless it is remembered, the key is gone when the tab closes. An empty one is none. */
export function setKey(value: string, remember: boolean): void {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(STORED_KEY);
  if (value) (remember ? localStorage : sessionStorage).setItem(STORED_KEY, value);
  key.value = value;
}

export const needsKey = (error: unknown): boolean =>
  error instanceof ProblemError && error.problem.code === "unauthorized";
