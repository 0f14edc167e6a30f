// Jobs on a service.
import { unzipSync } from "fflate";
import { Covarium, type Job } from "../client/index.ts";
import type { Finished, Runner } from "./runner.ts";
import { note, progressBar } from "./terminal.ts";

export const clientAt = (url: string | undefined, sendsKey: boolean): Covarium =>
  new Covarium({ url, key: sendsKey ? process.env.COVARIUM_KEY : undefined });

export async function follow(job: Job, signal: AbortSignal): Promise<Finished> {
  for await (const { status } of job.progress({ signal })) progressBar.draw(status.kind, status);
  return {
    result: await job.result({ signal }),
    async files(units) {
      const archive = new Uint8Array(await job.download("zip", { units, signal }));
      return Object.entries(unzipSync(archive)).map(([name, content]) => [name, [content]]);
    },
  };
}

export function remoteRunner(url: string, signal: AbortSignal): Runner {
  const client = clientAt(url, true);
  return {
    validate: (request) => client.validate(request, { signal }),
    dataReport: (body, units) => client.call("POST", "/v1/report", { body, query: { units }, signal }),
    async run(request, { label, dataName }) {
      // Without the signal: a job that was created unseen could not be cancelled.
      const job = await client.submit(request, { label });
      note(`Job ${job.link}`);
      try {
        if (dataName) await job.annotate({ dataName }, { signal });
        return await follow(job, signal);
      } finally {
        if (signal.aborted) note(`The job is ${(await job.cancel()).state}`);
      }
    },
  };
}
