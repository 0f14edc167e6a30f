import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import openapiTypescript, { astToString } from "openapi-typescript";
import ts from "typescript";
import { expect, it, onTestFinished } from "vitest";
import { app } from "../../src/service/api/app.ts";
import { openApiDocument } from "../../src/service/api/openapi.ts";

const text = JSON.stringify(openApiDocument(app));

it("names every operation once, and gives every tagged union a discriminator", () => {
  const unions = [];
  const { paths, components } = JSON.parse(text, (_, value) => {
    if (value?.oneOf) unions.push(value);
    return value;
  });
  const ids = Object.values(paths).flatMap((methods) => Object.values(methods).map((it) => it.operationId));
  expect(new Set(ids.filter(Boolean)).size).toBe(ids.length);
  expect(unions.length).toBeGreaterThan(5);
  for (const { oneOf, discriminator } of unions) {
    expect(Object.values(discriminator.mapping)).toEqual(oneOf.map(({ $ref }) => $ref));
    for (const [value, reference] of Object.entries<string>(discriminator.mapping))
      expect(components.schemas[reference.split("/").pop()].properties[discriminator.propertyName].enum).toEqual([
        value,
      ]);
  }
});

it("gives openapi-typescript types that take the README's request, and refuse a wrong one", async () => {
  const request = readFileSync(new URL("../../examples/fit.json", import.meta.url), "utf8");
  const folder = mkdtempSync(join(tmpdir(), "covarium-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "api.ts");
  writeFileSync(
    file,
    `${astToString(await openapiTypescript(JSON.parse(text)))}
    type Body<Id extends "fit" | "createJob"> = operations[Id]["requestBody"]["content"]["application/json"];
    const fit: Body<"fit"> = ${request};
    const job: Body<"createJob"> = { kind: "select", ...${request}, method: { method: "lasso", folds: 3 } };
    // @ts-expect-error
    const wrong: Body<"createJob"> = { kind: "bootstrap", model: fit.model, data: fit.data, samples: [100] };`,
  );
  const program = ts.createProgram([file], { strict: true, types: [], lib: ["lib.es5.d.ts"], skipLibCheck: true });
  const faults = program.getSemanticDiagnostics(program.getSourceFile(file));
  expect(faults.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"))).toEqual([]);
});
