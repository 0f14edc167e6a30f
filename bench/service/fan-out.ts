// How many lanes one coordinator can feed: a real study's plan over 1024 stand-in lanes that replay one real result.
//   npx esbuild bench/service/fan-out.ts --bundle --platform=node --log-level=error | node

import { StudyRequest } from "../../schemas/study.ts";
import { openStudy, studyJob } from "../../src/tools/study/job.ts";
import { encode } from "../../src/workflow/codec.ts";
import { Budget } from "../../src/workflow/task.ts";
import { onStandIns } from "../../test/service/jobs/stand-ins.ts";

const LANES = 1024;
const [REPLICATES, CHUNK, TASK_MS] = [400_000, 20, 2000];

async function main() {
  const grid = { subjects: [500], effects: [0.045], correlations: [0], replicates: REPLICATES };
  const job = openStudy(await studyJob(StudyRequest.parse({ preset: "amann-wicha", ...grid }), CHUNK));
  const { result } = job.tasks[0].run(job.context, { scenario: 0, first: 0, count: 1 }, new Budget(Infinity));
  const text = encode(Array(CHUNK).fill(result[0]));
  const before = process.cpuUsage();
  const { seconds, busyLanes } = await onStandIns(job, LANES, TASK_MS, () => text);
  const cpu = process.cpuUsage(before).user / 1e6;
  console.log(`${Math.round(busyLanes)} of ${LANES} lanes were busy for ${seconds} simulated seconds.`);
  console.log(`The coordinator and all branches took ${cpu.toFixed(1)} s of CPU time, without network or SQLite.`);
}

main();
