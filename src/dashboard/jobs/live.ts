// A job's status and its report, as they change. They are polled: a browser has only six connections to a local
// service, and event streams in six tabs would take them all.
import { useEffect, useState } from "preact/hooks";
import { isActive, type Job, type JobStatus, type Report } from "../../client/index.ts";
import { pause } from "../../client/transport.ts";
import { persistently } from "../hooks.ts";

export interface Live {
  status?: JobStatus;
  report?: Report;
  error?: unknown;
}

/** Most jobs end within a second, so the pauses start short. */
const PAUSE_SECONDS = { first: 0.04, growth: 1.25, longest: 1, unseen: 5 };

async function follow(job: Job, signal: AbortSignal, show: (change: Live) => void): Promise<void> {
  const ask = <T>(call: () => Promise<T>) => persistently(call, (error) => show({ error }), signal);
  let described: number | undefined;
  for (let seconds = PAUSE_SECONDS.first; ; seconds = Math.min(seconds * PAUSE_SECONDS.growth, PAUSE_SECONDS.longest)) {
    const status = await ask(() => job.status({ signal }));
    show({ status, error: undefined });
    if (!isActive(status) || (status.tasks.done !== described && !document.hidden)) {
      described = status.tasks.done;
      show({ report: await ask(() => job.report({ signal })), error: undefined });
    }
    if (!isActive(status)) return;
    await pause(document.hidden ? PAUSE_SECONDS.unseen : seconds, signal);
  }
}

/** Each new `round` asks afresh. */
export function useLive(job: Job, round: number): Live {
  const [live, setLive] = useState<Live>({});
  useEffect(() => {
    const controller = new AbortController();
    const show = (change: Live) => {
      if (!controller.signal.aborted) setLive((last) => ({ ...last, ...change }));
    };
    follow(job, controller.signal, show).catch((error) => show({ error }));
    return () => controller.abort();
  }, [job.id, round]);
  return live;
}
