import { afterAll, expect, it } from "vitest";
import { load } from "../../bench/service/load.mjs";
import { mutate } from "../../bench/service/mutate.mjs";
import { Problem } from "../../schemas/problem.ts";
import { PredictResult, SimulateResult } from "../../schemas/simulation.ts";
import { app } from "../../src/service/api/app.ts";
import { bolusModel, bolusRows, effect, example } from "../support.ts";
import { startService } from "./client.ts";

const client = await startService({ processes: 1 });
afterAll(() => client.stop());

const inputs = { model: bolusModel, data: { rows: bolusRows(4) } };

it("describes every route, with no dangling reference", async () => {
  const document = await client.call("/openapi.json");
  const routes = app.routes
    .filter(({ method, path }) => method !== "ALL" && /^\/(v1|health)/.test(path))
    .map(({ path }) => path.replace(/:(\w+)/, "{$1}"));
  expect(Object.keys(document.paths).sort()).toEqual([...new Set(routes)].sort());
  for (const [, name] of JSON.stringify(document).matchAll(/#\/components\/schemas\/(\w+)/g))
    expect(document.components.schemas).toHaveProperty(name);
  expect(await client.call("/health")).toMatchObject({ status: "ok" });
});

it("simulates the example data set, and predicts it", async () => {
  const request = JSON.parse(example("simulate.json"));
  const { rows, dv } = SimulateResult.parse(await client.call("/v1/simulate", request));
  expect(dv.map((value) => (value === null ? "." : String(Number(value.toPrecision(4)))))).toEqual(
    example("oral.csv")
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => line.split(",")[3]),
  );
  const { pred } = PredictResult.parse(
    await client.call("/v1/predict", { model: request.model, data: await client.call("/v1/datasets", { rows }) }),
  );
  expect(pred).toHaveLength(360);
});

it("reads a body in its declared charset, and refuses bytes that it cannot hold", async () => {
  const text = "ID,TIME,AMT,DV,SITE\n1,0,100,.,Köln\n1,1,.,2,Köln\n2,0,100,.,Käln\n2,1,.,3,Käln";
  const post = (path, type, body) =>
    fetch(client.service.url + path, { method: "POST", headers: { "content-type": type }, body });
  const labelsOf = ({ data }) => data.covariates[0].levels.map(({ label }) => label);
  for (const [charset, encoding] of [
    ["windows-1252", "latin1"],
    ['"UTF-16LE"', "utf16le"],
  ]) {
    const data = await (await post("/v1/datasets", `text/csv; charset=${charset}`, Buffer.from(text, encoding))).json();
    expect(labelsOf(await client.call("/v1/validate", { data }))).toEqual(["Käln", "Köln"]);
  }
  const json = Buffer.from(JSON.stringify({ data: { text } }), "latin1");
  expect(labelsOf(await (await post("/v1/validate", "application/json;charset=ISO-8859-1", json)).json())).toEqual([
    "Käln",
    "Köln",
  ]);
  for (const [path, type, body, detail] of [
    ["/v1/datasets", "text/csv", Buffer.from(text, "latin1"), /not valid UTF-8 in line 2/],
    ["/v1/datasets", "text/csv; charset=klingon", text, /unknown charset, klingon/],
    ["/v1/validate", "application/json", json, /not valid UTF-8/],
  ])
    expect(await (await post(path, type, body)).json()).toMatchObject({
      status: 422,
      detail: expect.stringMatching(detail),
    });
});

it("stores a data set larger than a database row, with any characters", async () => {
  const text = example("oral.csv").replace(/^[1-4]\d,.*/gm, `$&,${"é😀".repeat(4000)}`);
  const [model, data] = [{ nonmem: example("oral.mod") }, await client.call("/v1/datasets", { text })];
  const { id, result } = await client.job({ kind: "fit", model, data });
  expect(result.ofv).toBe((await client.call("/v1/fit", { model, data: { text: example("oral.csv") } })).ofv);
  expect((await client.call(`/v1/jobs/${id}/request`)).data.text === text).toBe(true);
});

it.each([
  ["/v1/fit", "{", { status: 400 }],
  [
    "/v1/fit",
    { ...inputs, model: { ...bolusModel, compartments: 7 } },
    { status: 422, pointer: "/model/compartments" },
  ],
  ["/v1/fit", { ...inputs, model: { nonmem: 5 } }, { pointer: "/model/nonmem" }],
  ["/v1/fit", { ...inputs, options: { covarience: "r" } }, { pointer: "/options/covarience" }],
  ["/v1/fit", { ...inputs, data: { id: "0".repeat(64) } }, { pointer: "/data/id" }],
  [
    "/v1/fit",
    { ...inputs, data: { text: "ID,TIME,AMT,DV\n1,0,1,.\n1,x,.,2" } },
    { code: "invalid-data", row: 3, column: "TIME" },
  ],
  [
    "/v1/jobs",
    { kind: "fit", ...inputs, model: { ...bolusModel, equations: "\nCL = CL * X" } },
    { pointer: "/model/equations", line: 2 },
  ],
  [
    "/v1/jobs",
    { kind: "scm", ...inputs, effects: [effect("CL", "WT", "power"), effect("CL", "X", "power")] },
    { pointer: "/effects/1" },
  ],
  ["/v1/jobs", { kind: "lottery" }, { pointer: "/kind" }],
  [
    "/v1/replicate",
    { study: { preset: "amann-wicha", correlate: "X" }, scenario: 0, index: 0 },
    { pointer: "/study/correlate" },
  ],
  ["/v1/replicate", { study: { preset: "amann-wicha" }, scenario: 48, index: 0 }, { pointer: "/scenario" }],
  ["/v1/jobs/none", undefined, { status: 404 }],
  ["/v1/studies/none/replicates", undefined, { status: 404 }],
  ["/v2", undefined, { status: 404 }],
  ["/v1/fit", inputs, { status: 415 }, { "content-type": "text/plain" }],
  ["/v1/fit", inputs, { status: 403 }, { origin: "http://elsewhere.example" }],
])("answers bad request %# to %s with a problem that says where", async (path, body, expected, headers = {}) => {
  const response = await client.send(path, body, headers);
  expect(response.headers.get("content-type")).toBe("application/problem+json");
  expect(Problem.parse(await response.json())).toMatchObject({ status: response.status, ...expected });
});

it("refuses a body past the limit before reading it, and is closed when deployed without a key", async () => {
  const headers = { host: "localhost", "content-type": "application/json", "content-length": "30000000" };
  expect((await app.request("/v1/fit", { method: "POST", headers, body: "{}" }, { isLocal: true })).status).toBe(413);
  expect((await app.request("/v1/studies", { headers: { host: "rebound.example" } }, { isLocal: true })).status).toBe(
    403,
  );
  expect(await (await app.request("/v1/studies", { headers }, { isLocal: false })).json()).toMatchObject({
    status: 403,
    detail: expect.stringMatching(/API_KEYS/),
  });
});

it.each([
  ["nesting", `{"data":{"rows":[{"ID":${"[".repeat(50_000)}${"]".repeat(50_000)}}]}}`, /nested 32 deep/],
  ["items", `{"effects":[${"[],".repeat(700_000)}0]}`, /600000 items/],
  ["width", `{${'"a":0,'.repeat(2000)}"a":0}`, /1000 fields/],
])("refuses a body with too much %s before parsing it", async (_, body, detail) => {
  const answer = await (await client.send("/v1/jobs", body)).json();
  expect(answer).toMatchObject({ code: "limit-exceeded", detail: expect.stringMatching(detail) });
});

it.each([
  ["rows", { ...inputs, data: { rows: Array(400_000).fill(0) } }, "/data/rows/0"],
  [
    "rows, late",
    { ...inputs, data: { rows: [...Array(2000).fill({}), ...Array(400_000).fill(0)] } },
    "/data/rows/2000",
  ],
  ["model", { model: { ...bolusModel, compartments: 7 }, data: { rows: Array(2000).fill({}) } }, "/model/compartments"],
])("names the first fault of a long body: %s", async (_, body, pointer) => {
  expect(await (await client.send("/v1/fit", body)).json()).toMatchObject({ status: 422, pointer });
});

it("does not take brackets in text for nesting", async () => {
  const text = `\\"${"[".repeat(100)}\\`;
  expect((await client.send("/v1/datasets", { text, columns: { ID: text } })).status).toBe(201);
});

it("answers mutated requests to every route without a fault of its own", async () => {
  const { tally, faults } = await mutate(client.service.url, { count: 240, seed: 1 });
  expect(faults).toEqual([]);
  expect(Object.values(tally).filter(({ accepted }) => accepted).length).toBeGreaterThan(35);
});

it("gives many clients at once the answers that it gives one", async () => {
  const pattern = "^(fit|replicate|list|individual|outputs|(fit|scm|study) job)$";
  expect((await load(client.service.url, { clients: 10, seconds: 1, pattern })).errors).toEqual([]);
});
