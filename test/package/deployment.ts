import { execFile } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { root } from "../cli/command.ts";

/** The manual's steps for a project that has installed the package, with all of wrangler's call-outs switched off. */
export async function dryDeployment(cwd) {
  copyFileSync(join(cwd, "node_modules/covarium/wrangler.toml"), join(cwd, "wrangler.toml"));
  // The update check has no switch, but it trusts a recent answer in the temporary folder.
  mkdirSync(join(cwd, "update-check"));
  const answer = JSON.stringify({ latest: "0.0.0", lastUpdate: Date.now() });
  writeFileSync(join(cwd, "update-check/wrangler-latest.json"), answer);
  const quiet = { WRANGLER_SEND_METRICS: "false", WRANGLER_SEND_ERROR_REPORTS: "false", WRANGLER_HIDE_BANNER: "true" };
  const env = { ...process.env, ...quiet, CLOUDFLARE_CF_FETCH_ENABLED: "false", TMPDIR: cwd, TEMP: cwd };
  const wrangler = join(root, "node_modules/wrangler/bin/wrangler.js");
  const args = [wrangler, "deploy", "node_modules/covarium/dist/worker.js", "--dry-run"];
  return (await promisify(execFile)(process.execPath, args, { cwd, env })).stdout;
}
