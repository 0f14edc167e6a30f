// Kills the service at random moments while a study and an scm run, and compares their results with undisturbed ones.
//   node bench/service/crash.mjs [KILLS] [SEED]
import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { isMain, launch, processes, randomOf, scmOf, studyOf, temporaryFolder } from "./harness.mjs";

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

export async function crash({ kills, seed, replicates, subjects }) {
  const random = randomOf(seed);
  const { folder, remove } = temporaryFolder();
  let service = await launch(folder, SETTINGS);
  try {
    const requests = [studyOf(20, replicates, { chunkSize: 10 }), await scmOf(service, subjects)];
    const expected = await Promise.all(requests.map(service.job));
    const running = [];
    const tally = { kills: 0, study: 0, scm: 0, compared: 0 };
    const compare = async (k) => {
      assert.deepEqual(await service.result(running[k]), expected[k]);
      tally.compared++;
    };
    for (; tally.kills < kills; tally.kills++) {
      // A job that has ended is checked and started again, so that both kinds are under way at nearly every kill.
      const isOver = async (id) =>
        !/queued|running/.test((await eventually(() => service.call(`/v1/jobs/${id}`))).state);
      for (const [k, request] of requests.entries()) {
        if (running[k] && !(await isOver(running[k]))) continue;
        if (running[k]) await compare(k);
        running[k] = (await service.call("/v1/jobs", request)).id;
      }
      await pause(1500 * random() ** 2);
      const victim = VICTIMS[tally.kills % VICTIMS.length];
      const children = service.children();
      const targets = service.children(new RegExp(`${victim}\\.capnp`));
      for (const [k, { kind }] of requests.entries()) tally[kind] += +!(await isOver(running[k]));
      if (victim === "launcher") {
        await service.stop("SIGKILL");
        await eventually(() => assert(!processes().some(([pid]) => children.includes(pid)), "A process is orphaned"));
        service = await launch(folder, SETTINGS);
      } else process.kill(targets[Math.floor(random() * targets.length)], "SIGKILL");
    }
    const listed = () => service.call("/v1/jobs?limit=1000");
    await eventually(listed);
    for (const k of requests.keys()) await compare(k);
    assert.equal((await listed()).jobs.length, tally.compared + requests.length);
    return tally;
  } finally {
    await service.stop();
    remove();
  }
}

if (isMain(import.meta)) {
  const [kills = 20, seed = 1] = process.argv.slice(2).map(Number);
  const { study, scm, compared } = await crash({ kills, seed, replicates: 1000, subjects: 400 });
  console.log(
    `${kills} kills, ${study} during a study and ${scm} during an scm. All ${compared} results are identical.`,
  );
}
