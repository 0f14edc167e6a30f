// Every route's examples run, and what they send and get is what /openapi.json says.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import Ajv from "ajv/dist/2020.js";
import { afterAll, expect, test } from "vitest";
import { Covarium } from "../../src/client/index.ts";
import { curlOf, prettyJson } from "../../src/dashboard/curl.ts";
import { DATA_FILE, EXAMPLES, requestOf } from "../../src/dashboard/reference/examples.ts";
import { routesOf } from "../../src/dashboard/reference/openapi.ts";
import { root } from "../cli/command.ts";
import { startService } from "../service/client.ts";

const key = "a-key-of-sufficient-length";
const service = await startService({ processes: 1, key });
afterAll(() => service.stop());
const { url } = service.service;
const client = new Covarium({ url, key });
const api = await client.call("GET", "/openapi.json");
const routes = Object.fromEntries(routesOf(api).map((route) => [`${route.method} ${route.path}`, route]));

/** A field that the document does not name is a fault too, except in a fit that is passed back. */
const closed = (schema) =>
  JSON.parse(JSON.stringify(schema).replaceAll("#/components/schemas/", "api#/$defs/"), (name, part) =>
    part?.properties && name !== "properties" ? { additionalProperties: false, ...part } : part,
  );
const ajv = new Ajv({ strict: false, inlineRefs: false, validateFormats: false, code: { optimize: false } });
ajv.addSchema({ $defs: { ...closed(api.components.schemas), FittedModel: {} } }, "api");

function expectToFit(schema, value) {
  const validate = ajv.compile(closed(schema));
  expect(validate(value) || validate.errors).toBe(true);
}

async function expectDocumented(route, response) {
  const { content } = route.responses[response.status] ?? route.responses.default;
  const type = response.headers.get("content-type")?.split(";")[0];
  const text = await response.text();
  if (!content) return expect(text).toBe("");
  expect(Object.keys(content)).toContain(type);
  if (type.endsWith("json")) return expectToFit(content[type].schema, JSON.parse(text));
  expect(text).not.toBe("");
  if (type !== "text/event-stream") return;
  const events = [...text.matchAll(/^event: (\w+)\ndata: (.*)/gm)];
  expect(events.length).toBeGreaterThan(0);
  for (const [, event, data] of events)
    expectToFit(
      { $ref: `#/components/schemas/${{ status: "JobStatus", partial: "JobPartial" }[event]}` },
      JSON.parse(data),
    );
}

const send = (method, { path, body }, bearer = key) =>
  fetch(url + path, {
    method,
    body: JSON.stringify(body),
    headers: { "content-type": "application/json", authorization: `Bearer ${bearer}` },
  });

test("every route has an example, and every kind of job", () => {
  expect(Object.keys(EXAMPLES).sort()).toEqual(Object.keys(routes).sort());
  const kinds = EXAMPLES["POST /v1/jobs"].map(({ body }) => body.kind);
  expect(kinds.sort()).toEqual(api.components.schemas.JobStatus.properties.kind.enum.toSorted());
});

/** Examples that only read a finished job share one. */
const jobs = new Map();
function prerequisite(method, { needs }) {
  if (!needs) return undefined;
  const [name, make] = needs;
  if (method !== "GET") return make(client);
  if (!jobs.has(name)) jobs.set(name, make(client));
  return jobs.get(name);
}

const cases = Object.entries(EXAMPLES).flatMap(([name, all]) => all.map((it) => [name, it.title ?? "", it]));

test.each(cases)("%s %s", async (name, _, example) => {
  const route = routes[name];
  const request = requestOf(route.path, example, await prerequisite(route.method, example));
  if (request.body)
    expectToFit(route.requestBody.content["application/json"].schema, JSON.parse(JSON.stringify(request.body)));
  const response = await send(route.method, request);
  expect(response.status, response.ok ? "" : await response.clone().text()).toBeLessThan(300);
  expect(Object.keys(route.responses)).toContain(`${response.status}`);
  await expectDocumented(route, response);
  if (name === "POST /v1/jobs") await send("POST", { path: `${response.headers.get("location")}/cancel` });
});

test("every route's refusals are documented problems", async () => {
  for (const route of Object.values(routes).filter(({ path }) => path.startsWith("/v1"))) {
    const request = requestOf(route.path, { body: route.requestBody && { unknown: 1 } });
    const refusals = [await send(route.method, request, "wrong")];
    if (route.requestBody || route.path.includes("{")) refusals.push(await send(route.method, request));
    for (const response of refusals) {
      expect(Math.floor(response.status / 100), route.path).toBe(4);
      await expectDocumented(route, response);
    }
  }
});

// The command is quoted for a POSIX shell.
test.skipIf(process.platform === "win32")(
  "the curl command gives what the request gives, whatever text it holds",
  async () => {
    const { model, data } = EXAMPLES["POST /v1/fit"][1].body;
    const nonmem = model.nonmem.replace("; CL", `; it's "$HOME" \`id\` $(id) \\ $& é`);
    const body = { model: { nonmem }, data };
    const command = curlOf({ method: "POST", url: `${url}/v1/fit`, hasKey: true, body, dataFile: DATA_FILE.name });
    const options = { cwd: `${root}/examples`, env: { PATH: process.env.PATH, COVARIUM_KEY: key } };
    const { stdout } = await promisify(execFile)("sh", ["-c", command], options);
    expect(JSON.parse(stdout)).toEqual(await client.fit(body));
    expect(JSON.parse(prettyJson(api))).toEqual(api);
  },
);
