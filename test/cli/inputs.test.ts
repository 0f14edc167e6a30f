import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readInputs } from "../../src/cli/inputs.ts";
import { bolusModel, bolusRows, effect, fit } from "../support.ts";

test("--from a folder of release 0.1.0 keeps the bounds and the missing value that only its request has", async () => {
  const from = mkdtempSync(join(tmpdir(), "covarium-"));
  onTestFinished(() => rmSync(from, { recursive: true }));
  const effects = [effect("CL", "WT", "power", { upper: 0.3 })];
  const request = { model: { ...bolusModel, effects: [] }, data: { rows: bolusRows(6) }, effects };
  const { identity, settings, etas, relations, ...rest } = fit(request);
  const final = { ...rest, relations: relations.map(({ lower, upper, ...relation }) => relation) };
  writeFileSync(join(from, "request.json"), JSON.stringify({ ...request, psnConfig: "missing_data_token=-1\n" }));
  writeFileSync(join(from, "result.json"), JSON.stringify({ final }));
  const { fields } = await readInputs(undefined, undefined, { from });
  expect(fields.fit).toMatchObject({ settings: { missingValue: -1 }, relations: [{ upper: [0.3] }] });
});
