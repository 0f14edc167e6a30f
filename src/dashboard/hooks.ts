import { useEffect, useRef, useState } from "preact/hooks";
import { pause } from "../client/transport.ts";
import { isOutage, key } from "./session.ts";

export interface Loading<T> {
  /** While a new one loads, the last. */
  value?: T;
  error?: unknown;
  isBusy: boolean;
}

const RECONNECT_SECONDS = 2;

/** Tries until the service can be reached, and tells `onLoss` each time that it cannot. */
export async function persistently<T>(
  call: () => Promise<T>,
  onLoss: (error: unknown) => void,
  signal: AbortSignal,
): Promise<T> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!isOutage(error)) throw error;
      onLoss(error);
      await pause(RECONNECT_SECONDS, signal);
    }
  }
}

/** Loads again when an input or the key changes, after `delay` seconds without a further change. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[], delay = 0): Loading<T> {
  const [state, setState] = useState<Loading<T>>({ isBusy: true });
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    setState(({ value }) => ({ value, isBusy: true }));
    const onLoss = (error: unknown) => setState(({ value }) => ({ value, error, isBusy: true }));
    pause(delay, signal)
      .then(() => persistently(() => load(signal), onLoss, signal))
      .then(
        (value) => signal.aborted || setState({ value, isBusy: false }),
        (error) => signal.aborted || setState({ error, isBusy: false }),
      );
    return () => controller.abort();
  }, [...inputs, key.value]);
  return state;
}

export interface Action {
  error?: unknown;
  isBusy: boolean;
  /** Does nothing while an earlier task runs, so a double click starts one job. */
  run(task: () => Promise<unknown>): Promise<void>;
  /** Forgets the error. */
  clear(): void;
}

export function useAction(): Action {
  const [state, setState] = useState<Loading<never>>({ isBusy: false });
  const isRunning = useRef(false);
  const clear = () => setState(({ isBusy }) => ({ isBusy }));
  useEffect(clear, [key.value]);
  async function run(task: () => Promise<unknown>) {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    try {
      await task();
      setState({ isBusy: false });
    } catch (error) {
      setState({ error, isBusy: false });
    }
    isRunning.current = false;
  }
  return { ...state, run, clear };
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Covarium`;
  }, [title]);
}
