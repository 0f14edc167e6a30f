// A launcher that is killed cannot end its processes, and workerd does not notice. So a small process of its own
// reads their ids from a pipe, and ends those that are left when the pipe closes.
import { spawn } from "node:child_process";

const SCRIPT = `
const pids = new Set();
require("node:readline")
  .createInterface(process.stdin)
  .on("line", (line) => (line > 0 ? pids.add(+line) : pids.delete(-line)))
  .on("close", () => {
    for (const pid of pids) try { process.kill(pid, "SIGKILL"); } catch {}
  });`;

export class Reaper {
  private readonly child;
  private readonly ended: Promise<unknown>;

  constructor() {
    this.child = spawn(process.execPath, ["-e", SCRIPT], {
      stdio: ["pipe", "ignore", "ignore"],
      env: {},
      detached: true,
      windowsHide: true,
    });
    this.ended = new Promise((resolve) => this.child.once("close", resolve));
    this.child.stdin.on("error", () => undefined);
  }

  watch(pid: number): void {
    this.child.stdin.write(`${pid}\n`);
  }

  release(pid: number): void {
    this.child.stdin.write(`${-pid}\n`);
  }

  async stop(): Promise<void> {
    this.child.stdin.end();
    await this.ended;
  }
}
