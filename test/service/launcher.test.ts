import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { crash } from "../../bench/service/crash.mjs";
import { launch, processes, root, studyOf, temporaryFolder, withService } from "../../bench/service/harness.mjs";

execSync("npm run --silent build", { cwd: root });
const SETTINGS = { COVARIUM_PROCESSES: "1" };

// These send signals, and ask `ps` what is left.
const onUnix = it.skipIf(process.platform === "win32");

onUnix("jobs end with the same results after SIGKILL of the launcher, the API and a fit process", async () => {
  const tally = await crash({ kills: 4, seed: 3, replicates: 200, subjects: 100, pattern: "^(study|scm|exact fit)$" });
  expect(tally.some(({ underWay }) => underWay > 0)).toBe(true);
});

onUnix("SIGTERM ends every process, even during a job", async () => {
  await withService(SETTINGS, async (service, folder) => {
    const { id } = await service.call("/v1/jobs", studyOf(20, 100_000));
    const children = service.children();
    expect(await service.stop()).toEqual([0, null]);
    expect(processes().filter(([pid]) => children.includes(pid))).toEqual([]);
    const [line] = readFileSync(join(folder, "service.log"), "utf8").split("\n");
    expect(JSON.parse(line)).toMatchObject({ event: "request", route: "/v1/jobs", status: 202 });
    const again = await launch(folder, SETTINGS);
    const status = await again.call(`/v1/jobs/${id}`).finally(again.stop);
    expect(status.state).toMatch(/queued|running/);
  });
});

onUnix("the log has a line for every request of a burst, also for the last before a stop", async () => {
  await withService(SETTINGS, async (service, folder) => {
    const ask = async () => {
      for (let k = 0; k < 100; k++) await (await fetch(`${service.url}/v1/nothing`)).text();
    };
    await Promise.all(Array.from({ length: 8 }, ask));
    await service.stop();
    expect(readFileSync(join(folder, "service.log"), "utf8").match(/"status":404/g)).toHaveLength(800);
  });
});

onUnix("the service ends with the shell through which npm started it", async () => {
  const { folder, remove } = temporaryFolder();
  const env = { ...process.env, PORT: "0", COVARIUM_DATA: folder, COVARIUM_PROCESSES: "0" };
  const npm = spawn("npm", ["start", "--silent", "--ignore-scripts"], { cwd: root, env });
  await once(npm.stdout, "data");
  npm.kill();
  // The output closes with the last process that holds it.
  await once(npm, "close");
  expect(processes().filter(([, , command]) => command.includes(folder))).toEqual([]);
  remove();
});

it("refuses to share a folder or a port, and to leave loopback without a key", async () => {
  await withService(SETTINGS, async ({ url }, folder) => {
    const other = join(folder, "other");
    await expect(launch(folder, SETTINGS)).rejects.toThrow(/Another Covarium service/);
    await expect(launch(other, { ...SETTINGS, PORT: new URL(url).port })).rejects.toThrow(/Port \d+ is in use/);
    // Another loopback address stands in for a public one.
    await expect(launch(other, { COVARIUM_HOST: "127.0.0.2", COVARIUM_KEY: "" })).rejects.toThrow(/COVARIUM_KEY/);
  });
});
