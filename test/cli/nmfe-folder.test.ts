import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { workingFolder } from "../../src/cli/nmfe-folder.ts";

const [before, root] = [process.cwd(), mkdtempSync(join(tmpdir(), "nmfe-"))];
mkdirSync(join(root, "run"));
process.chdir(join(root, "run"));
afterAll(() => {
  process.chdir(before);
  rmSync(root, { recursive: true });
});

const text = "$PROBLEM\n$DATA data.csv\n$ETAS FILE=run.phi";
function replace(path, content, listing = "run.lst") {
  writeFileSync(path, content);
  const folder = workingFolder({ path: "run.mod", text }, listing, {});
  folder.clear(path);
  folder.write(path, ["new"]);
  folder.write(path, ["er"], true);
  return readFileSync(path, "utf8");
}

test.each([
  ["the data, given as the listing", "data.csv", "data.csv", /an input/],
  ["another file that is given as the listing", "run2.mod", "run2.mod", /not a result/],
  ["the file of $ETAS", "run.phi", "run.lst", /an input/],
  ["a file outside the working folder", "../run-notes", "run.lst", /not a result/],
])("nmfe keeps %s", (_, path, listing, reason) => {
  expect(() => replace(path, "mine", listing)).toThrow(reason);
  expect(readFileSync(path, "utf8")).toBe("mine");
});

test("nmfe replaces earlier results anywhere, and what the stream names in the working folder", () => {
  const earlier = { "../sdtab": "TABLE NO.  1", "run.lst": "Mon Jan  1", "bare.tab": "1 2" };
  for (const [path, content] of Object.entries(earlier)) expect(replace(path, content)).toBe("newer");
});
