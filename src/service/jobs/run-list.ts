import type { JobStatus, RunList, RunQuery } from "../../../schemas/job.ts";
import { deltaOfv, matcherOf, treeOf, verdictOf } from "../../../schemas/run-log.ts";

/** `jobs` come from the oldest to the newest. Only their ids are held, since an owner may have very many. */
export function runListOf(
  jobs: Iterable<JobStatus>,
  { search, kind, verdict, page, limit }: RunQuery,
  statusOf: (id: string) => JobStatus | undefined,
): RunList {
  const matches = matcherOf(search);
  const found = [];
  for (const job of jobs)
    if ((!kind || job.kind === kind) && (!verdict || verdictOf(job) === verdict) && matches(job))
      found.push({ id: job.id, parent: job.parent });
  const runs = treeOf(found)
    .slice((page - 1) * limit, page * limit)
    .flatMap(({ run: { id, parent }, depth }) => {
      const job = statusOf(id);
      return job ? [{ job, depth, deltaOfv: deltaOfv(job.run, parent ? statusOf(parent)?.run : undefined) }] : [];
    });
  return { runs, total: found.length };
}
