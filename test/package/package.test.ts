// npm run test:package: installs the package outside the checkout, as users would. It needs the npm registry.

import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, describe, expect, test } from "vitest";
import { ending, launch, root, serve, workspace } from "../cli/command.ts";
import { dryDeployment } from "./deployment.ts";

const scratch = mkdtempSync(join(tmpdir(), "covarium-test-"));
afterAll(() => rmSync(scratch, { recursive: true }));

// npm tells its scripts where this checkout is, which would steer the installs there.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_.*(prefix|package|lifecycle)/.test(name)),
);
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout.trim();
const node = (cwd, ...args) => run(cwd, process.execPath, ...args);
// On Windows, `npm` is a script for the shell.
const npm = (cwd, ...args) => node(cwd, process.env.npm_execpath, ...args);

const PROGRAM = `
import { Covarium, ProblemError } from "covarium";

export async function main(url: string, nonmem: string, text: string) {
  const client = new Covarium({ url });
  const job = await client.submit({ kind: "bootstrap", model: { nonmem }, data: { text }, samples: 4 });
  const samples: number = (await job.result()).counts.samples;
  // @ts-expect-error: a bootstrap has no steps
  (await job.result()).steps;
  // @ts-expect-error: a model is an object
  const error = await client.fit({ model: nonmem, data: { text } }).catch((thrown) => thrown);
  return [samples, error instanceof ProblemError && error.problem.code];
}`;

const LIBRARY = `
// @ts-expect-error: this project has no types for Node
import { readFileSync } from "node:fs";
import { ProblemError } from "covarium";
import { run } from "covarium/engine";

const [model, data] = [{ nonmem: readFileSync("oral.mod", "utf8") }, { text: readFileSync("oral.csv", "utf8") }];
const result = await run({ kind: "bootstrap", model, data, samples: 4 }, { onProgress: ({ tasks }) => tasks.done });
const samples: number = result.counts.samples;
// @ts-expect-error: a bootstrap has no steps
result.steps;
// @ts-expect-error: a fit has no samples
const error = await run({ kind: "fit", model, data, samples: 4 }).catch((thrown) => thrown);
console.log(samples, error instanceof ProblemError && error.problem.pointer);`;

const SOURCES = {
  async "npm pack"() {
    const name = (await npm(root, "pack", "--silent", "--pack-destination", scratch)).split("\n").at(-1);
    return join(scratch, name);
  },
  "a git URL": async () => `git+${pathToFileURL(root)}#${await run(root, "git", "rev-parse", "HEAD")}`,
};

describe.each(Object.keys(SOURCES))("installed from %s", (source) => {
  test("the command fits and serves, and the client and the engine are typed", { timeout: 900_000 }, async ({
    onTestFinished,
  }) => {
    const cwd = workspace();
    onTestFinished(() => rmSync(cwd, { recursive: true }));
    writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
    await npm(cwd, "install", "--no-audit", "--no-fund", await SOURCES[source]());
    const program = join(cwd, "node_modules/covarium/dist/covarium.js");

    const { stdout, stderr, code } = await ending(launch(["fit", "oral.mod", "oral.csv", "--json"], { cwd, program }));
    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ status: "converged", subjects: 60 });

    const { url, stop } = await serve({ cwd, program });
    onTestFinished(stop);
    for (const path of ["/health", "/", "/docs", "/assets/main.js"]) expect((await fetch(url + path)).status).toBe(200);

    writeFileSync(join(cwd, "main.ts"), PROGRAM);
    writeFileSync(join(cwd, "library.ts"), LIBRARY);
    await node(
      cwd,
      join(root, "node_modules/typescript/bin/tsc"),
      "main.ts",
      "library.ts",
      "--strict",
      "--module",
      "nodenext",
    );
    const script = `const read = (name) => fs.readFileSync(name, "utf8");
      import("./main.js").then(({ main }) => main("${url}", read("oral.mod"), read("oral.csv"))).then(console.log)`;
    expect(await node(cwd, "-e", script)).toMatch(/4.*invalid-request/);

    expect(await dryDeployment(cwd)).toContain("JobObject");

    // Only serving needs workerd.
    for (const name of ["workerd", "@cloudflare"]) rmSync(join(cwd, "node_modules", name), { recursive: true });
    expect(await node(cwd, "library.js")).toBe("4 /samples");
    expect(await npm(cwd, "exec", "--no", "--", "covarium", "bootstrap", "oral.mod", "--samples=100")).toContain(
      "Bootstrap",
    );
  });
});
