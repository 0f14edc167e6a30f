// Sends mutated requests to every route of the OpenAPI document, and lists those that meet a fault of the service:
// a 5xx, a job or task that crashes, a number that is not finite, or no answer.
//   node bench/service/mutate.mjs [REQUESTS] [SEED] [PATTERN OF ROUTES]
import { readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { clientOf, isMain, randomOf, withService } from "./harness.mjs";
import { KNOWN, Mutator, STUDY } from "./mutations.mjs";

const SLOW_MS = 5000;
/** A job that takes longer is valid but large, and is deleted. */
const JOB_WAIT = { prefer: "wait=1" };

/** One for each route and, where its body is a union, for each alternative. */
function targetsOf(document, mutator) {
  return Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([verb, { parameters = [], requestBody }]) => {
      const schema = requestBody?.content["application/json"].schema;
      return (schema ? mutator.branches(schema) : [undefined]).map((branch) => {
        const method = verb.toUpperCase();
        const name = `${method} ${path} ${branch?.properties?.kind?.enum ?? ""}`.trim();
        return { name, method, path, parameters, branch };
      });
    }),
  );
}

function requestOf({ method, path, parameters, branch }, mutator, { jobs, dataset }) {
  const { random } = mutator;
  const request = { method, path, headers: { ...JOB_WAIT } };
  const query = new URLSearchParams();
  for (const { name, in: place, required, schema } of parameters) {
    const isWild = random() < (branch ? 0.03 : 0.2);
    if (!required && !isWild) continue;
    const kind = { studies: "study", coefficients: "frem", simulations: "vpc" }[
      path.match(/studies|coefficients|simulations/)
    ];
    const job = mutator.pick(jobs.filter((it) => it.kind === (kind ?? it.kind)));
    const id = path.includes("datasets") ? dataset : (job?.id ?? "none");
    const valid =
      { id, jobs: `${id},${mutator.pick(jobs).id}`, covariates: "WT" }[name] ?? mutator.valueOf(schema, name, 0);
    const value = String(isWild ? mutator.mutate(valid, schema, name) : valid).toWellFormed();
    if (place === "path") request.path = path.replace(`{${name}}`, encodeURIComponent(value));
    else if (place === "query") query.set(name, value);
    else request.headers[name] = encodeURIComponent(value);
  }
  if (query.size) request.path += `?${query}`;
  if (!branch) return request;
  let body = mutator.request(path, branch);
  do body = mutator.mutate(body, branch);
  while (random() < 0.35);
  request.body = JSON.stringify(body);
  if (random() < 0.02) request.body = mutator.mutateText(request.body);
  if (random() < 0.01) request.headers["content-type"] = mutator.pick(["text/csv", "", "application/xml"]);
  return request;
}

function faultOf(status, text) {
  if (status >= 500 || /"code":"internal"|"tasks":\{[^}]*"failed"/.test(text)) return text.slice(0, 600);
  return text.match(/"notFinite":\[[^\]]{0,200}/)?.[0];
}

export async function mutate(url, { count, seed, pattern = "" }) {
  const { call, send } = clientOf(url);
  const document = await call("/openapi.json");
  const targets = targetsOf(document, new Mutator(document)).filter(({ name }) => name.match(pattern));
  const { id: dataset } = await call("/v1/datasets", KNOWN.data[0]);
  const whole = await call("/v1/fit", { model: KNOWN.model[0], data: KNOWN.data[0] });
  const { estimates, relations } = whole;
  const fitted = await call("/v1/jobs", { kind: "fit", model: KNOWN.model[0], data: KNOWN.data[0] }, JOB_WAIT);
  KNOWN.fit = [{ estimates, relations }, whole, { job: fitted.id }];
  KNOWN.results = [[await call("/v1/replicate", { study: STUDY, scenario: 0, index: 0 })]];
  const jobs = [await call("/v1/jobs", { kind: "study", ...STUDY }, JOB_WAIT)];
  const tally = Object.fromEntries(targets.map(({ name }) => [name, { sent: 0, accepted: 0 }]));
  const [faults, slow] = [[], []];

  async function attempt(name, request) {
    const start = performance.now();
    try {
      const response = await send(request.method, request.path, request.body, request.headers);
      const text = await response.text();
      const fault = faultOf(response.status, text);
      const ms = Math.round(performance.now() - start);
      if (fault) faults.push({ name, fault, request });
      else if (ms > SLOW_MS) slow.push({ name, fault: `${response.status} after ${ms} ms`, request });
      return response.ok ? text : undefined;
    } catch (error) {
      faults.push({ name, fault: `No answer: ${error.cause ?? error}`, request });
    }
  }

  for (let k = 0; k < count; k++) {
    const target = targets[k % targets.length];
    const request = requestOf(target, new Mutator(document, randomOf(seed * 1_000_003 + k)), { jobs, dataset });
    const answer = await attempt(target.name, request);
    tally[target.name].sent++;
    if (answer === undefined) continue;
    tally[target.name].accepted++;
    if (target.path !== "/v1/jobs" || !target.branch) continue;
    const { id, kind, state } = JSON.parse(answer);
    if (/queued|running/.test(state)) await send("DELETE", `/v1/jobs/${id}`);
    else jobs.push({ id, kind });
    // The routes that read a job are to meet the results of mutated requests, which are kept with their faults.
    for (const part of state === "done" ? ["result", "report.json", "report.zip"] : [])
      await attempt(`${part} of ${target.name}`, { method: "GET", path: `/v1/jobs/${id}/${part}`, of: request });
  }
  return { tally, faults, slow };
}

if (isMain(import.meta)) {
  const [count = 10_000, seed = 1, pattern] = process.argv.slice(2);
  await withService({}, async ({ url }, folder) => {
    const { tally, faults, slow } = await mutate(url, { count: +count, seed: +seed, pattern });
    console.table(tally);
    for (const { name, fault } of [...faults, ...slow]) console.log(`${name}: ${fault}`);
    const log = readFileSync(join(folder, "service.log"), "utf8").match(/.*"(fault|process-replaced)".*/g);
    const file = join(tmpdir(), `covarium-mutations-${seed}.json`);
    writeFileSync(file, JSON.stringify({ faults, slow, log }));
    console.log(`${count} requests: ${faults.length} faults, ${slow.length} over ${SLOW_MS} ms. They are in ${file}`);
    process.exitCode = +(faults.length > 0);
  });
}
