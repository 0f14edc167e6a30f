import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** Windows ends a process at once, whatever the signal, and has no `ps` or `sh`. */
export const isWindows = process.platform === "win32";

export function build() {
  execSync("npm run --silent build", { cwd: root });
}

/** A new folder with the example files. */
export function workspace() {
  const folder = mkdtempSync(join(tmpdir(), "covarium-test-"));
  cpSync(join(root, "examples"), folder, { recursive: true });
  return folder;
}

const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^COVARIUM_|^PORT$/.test(name)));

export function launch(args, { cwd, env = {}, program = join(root, "dist/covarium.js") }) {
  const [command, ...words] = [...(program.endsWith(".js") ? [process.execPath] : []), program, ...args];
  return spawn(command, words, {
    cwd,
    env: { ...inherited, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
}

export async function ending(child) {
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return { stdout, stderr, code };
}

/** `covarium serve` on a free port unless one is given, with its state in `cwd`. */
export async function serve({ port = 0, ...options }) {
  const child = launch(["serve", `--port=${port}`], options);
  child.stderr.pipe(process.stderr);
  const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  return {
    url: line.match(/http:[^,]+/)[0],
    async stop() {
      child.kill();
      await once(child, "exit");
    },
  };
}
