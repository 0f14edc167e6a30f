// Kills the service at random moments while jobs of every kind run, and compares their results with undisturbed ones.
//   node bench/service/crash.mjs [KILLS] [SEED] [PATTERN OF JOBS]
import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { isMain, launch, processes, randomOf, scmOf, temporaryFolder } from "./harness.mjs";
import { jobsOf } from "./kinds.mjs";

const SETTINGS = { COVARIUM_PROCESSES: "2" };
/** The launcher takes all processes with it, so it is every second victim. */
const VICTIMS = ["launcher", "api", "launcher", "lane"];

async function eventually(action) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await action();
    } catch (error) {
      if (attempt === 100) throw error;
      await pause(100);
    }
  }
}

export async function crash({ kills, seed, replicates, subjects, pattern = "" }) {
  const random = randomOf(seed);
  const { folder, remove } = temporaryFolder();
  let service = await launch(folder, SETTINGS);
  try {
    const scm = await scmOf(service, subjects);
    const base = await service.call(
      "/v1/jobs",
      { kind: "fit", model: scm.model, data: scm.data },
      { prefer: "wait=60" },
    );
    const jobs = Object.entries(jobsOf(scm, base.id, replicates)).filter(([name]) => name.match(pattern));
    const requests = jobs.map(([, request]) => request);
    const expected = await Promise.all(requests.map(service.job));
    const running = [];
    // `underWay` counts the kills before a job's end, and `partWay` those of them after its first task.
    const tally = jobs.map(([name]) => ({ name, underWay: 0, partWay: 0, compared: 0 }));
    const statusOf = (k) => eventually(() => service.call(`/v1/jobs/${running[k]}`));
    const isOver = ({ state }) => !/queued|running/.test(state);
    const compare = async (k) => {
      assert.deepEqual(await service.result(running[k]), expected[k]);
      tally[k].compared++;
    };
    for (let kill = 0; kill < kills; kill++) {
      // A job that has ended is checked and started again, so that most kinds are under way at each kill.
      for (const [k, request] of requests.entries()) {
        if (running[k] && !isOver(await statusOf(k))) continue;
        if (running[k]) await compare(k);
        running[k] = (await service.call("/v1/jobs", request)).id;
      }
      await pause(1500 * random() ** 2);
      const victim = VICTIMS[kill % VICTIMS.length];
      const children = service.children();
      const targets = service.children(new RegExp(`${victim}\\.capnp`));
      for (const [k, status] of (await Promise.all(requests.map((_, k) => statusOf(k)))).entries()) {
        tally[k].underWay += +!isOver(status);
        tally[k].partWay += +(!isOver(status) && status.tasks.done > 0);
      }
      if (victim === "launcher") {
        await service.stop("SIGKILL");
        await eventually(() => assert(!processes().some(([pid]) => children.includes(pid)), "A process is orphaned"));
        service = await launch(folder, SETTINGS);
      } else process.kill(targets[Math.floor(random() * targets.length)], "SIGKILL");
    }
    const listed = () => service.call("/v1/jobs?limit=1000");
    await eventually(listed);
    for (const k of requests.keys()) await compare(k);
    const started = tally.reduce((count, { compared }) => count + compared + 1, 1);
    assert.equal((await listed()).jobs.length, started);
    return tally;
  } finally {
    await service.stop();
    remove();
  }
}

if (isMain(import.meta)) {
  const [kills = 20, seed = 1, pattern] = process.argv.slice(2);
  console.table(await crash({ kills: +kills, seed: +seed, replicates: 500, subjects: 200, pattern }));
  console.log(`${kills} kills. All results are identical.`);
}
