import type { SSEStreamingApi } from "hono/streaming";
import { isOver, type JobStatus } from "../../../schemas/job.ts";
import type { Service } from "../jobs/service.ts";

const TICK_SECONDS = 0.25;
const TICKS_PER_PARTIAL = 4;
/** Proxies drop a connection that stays silent. */
const TICKS_PER_HEARTBEAT = 60;
/** Ten minutes, which keeps one stream within a request's subrequests. */
const MAX_TICKS = 2400;

/** Each event holds the whole state, so a client that reconnects has missed nothing. */
export async function sendEvents(stream: SSEStreamingApi, service: Service, first: JobStatus): Promise<void> {
  const sent: Record<string, string | undefined> = { partial: "{}" };
  const send = async (event: string, data?: string) => {
    if (data !== undefined && data !== sent[event]) await stream.writeSSE({ event, data });
    sent[event] = data;
  };
  let status: JobStatus | undefined = first;
  for (let tick = 0, done = -1; status && tick < MAX_TICKS && !stream.aborted; tick++) {
    if (isOver(status) || (tick % TICKS_PER_PARTIAL === 0 && status.tasks.done !== done)) {
      done = status.tasks.done;
      await send("partial", await service.jobText(first.id, "partial"));
    }
    await send("status", JSON.stringify(status));
    if (isOver(status)) return;
    if ((tick + 1) % TICKS_PER_HEARTBEAT === 0) await stream.write(":\n\n");
    status = await service.jobStatus(first.id, TICK_SECONDS);
  }
}
