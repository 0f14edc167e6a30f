import { useEffect, useState } from "preact/hooks";
import { isActive, type Job, type JobStatus, type Report, type ReportOptions } from "../../client/index.ts";
import { key } from "../session.ts";

export interface Live {
  status?: JobStatus;
  report?: Report;
  error?: unknown;
}

async function follow(job: Job, options: ReportOptions, show: (change: Live) => void): Promise<void> {
  let described: unknown;
  let isDescribing = false;
  let isStale = false;
  // One request at a time, so a slow report skips changes instead of queueing them.
  async function describe() {
    isDescribing = true;
    while (isStale) {
      isStale = false;
      show(
        await job.report(options).then(
          (report) => ({ report, error: undefined }),
          (error) => ({ error }),
        ),
      );
    }
    isDescribing = false;
  }
  for await (const { status, partial } of job.progress(options)) {
    show({ status });
    if (partial === described && isActive(status)) continue;
    described = partial;
    isStale = true;
    if (!isDescribing) describe();
  }
}

/** A job's status and its report, as they change. A new `attempt` connects again. */
export function useLive(job: Job, units: string | undefined, attempt: number): Live {
  const [live, setLive] = useState<Live>({});
  useEffect(() => {
    const controller = new AbortController();
    const show = (change: Live) => {
      if (!controller.signal.aborted) setLive((last) => ({ ...last, ...change }));
    };
    setLive(({ status, report }) => ({ status, report }));
    follow(job, { units, signal: controller.signal }, show).catch((error) => show({ error }));
    return () => controller.abort();
  }, [job.id, units, attempt, key.value]);
  return live;
}
