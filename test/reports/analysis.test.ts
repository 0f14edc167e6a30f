// The worked analysis of the manual, with its commands and their output taken from the page.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { build, ending, launch, root, serve, workspace } from "../cli/command.ts";

const steps = readFileSync(join(root, "docs/analysis.md"), "utf8").split(/^## /m).slice(1);
const fenced = (text, kind) => [...text.matchAll(new RegExp(`\`\`\`${kind}\n([^]*?)\n\`\`\``, "g"))].map((it) => it[1]);

const wordsOf = (line) => line.trim().split(/\s+/);
const numberOf = (word) => Number(word.replace("−", "-").replace(/×10.*/, ""));

/** An engine that converges by another path may change the last digit that is printed. */
function isSame(printed, quoted) {
  const unit = 10 ** -(quoted.match(/\.(\d+)/)?.[1].length ?? Infinity);
  return printed === quoted || Math.abs(numberOf(printed) - numberOf(quoted)) <= 2.5 * unit;
}

const isLine = (printed, quoted) =>
  printed.length === quoted.length && quoted.every((word, k) => isSame(printed[k], word));

let folder;
let service;
beforeAll(async () => {
  build();
  folder = workspace();
  service = await serve({ cwd: folder });
});
afterAll(async () => {
  await service.stop();
  rmSync(folder, { recursive: true });
});

/** Needs no shell: the page has only `covarium` and `cmp`, with words that may stand in single quotes. */
async function outputOf(line, cwd) {
  const [program, ...args] = [...line.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word);
  if (program === "cmp") {
    const [first, second] = args.map((name) => readFileSync(join(cwd, name), "utf8"));
    expect(second).toBe(first);
    return "";
  }
  const { code, stdout, stderr } = await ending(launch(args, { cwd, env: { COVARIUM_URL: service.url } }));
  expect([program, code], stderr).toEqual(["covarium", 0]);
  return stdout;
}

test.each(steps.map((text) => [text.split("\n")[0], text]))("%s", async (_, text) => {
  const cwd = join(folder, "analysis");
  let stdout = "";
  for (const line of fenced(text, "sh").flatMap((block) => block.replaceAll("\\\n", "").split("\n")))
    stdout += await outputOf(line, cwd);
  const printed = stdout.split("\n").map(wordsOf);
  const quoted = fenced(text, "text").flatMap((block) => block.split("\n"));
  const lacking = quoted.filter((line) => !printed.some((own) => isLine(own, wordsOf(line))));
  expect(lacking, stdout).toEqual([]);
  const named = [...text.matchAll(/`(\w+\/[\w/-]+\.\w+)`/g)].map((it) => it[1]);
  expect(named.filter((path) => !existsSync(join(cwd, path)))).toEqual([]);
});
