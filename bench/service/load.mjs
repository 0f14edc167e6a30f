// Many clients at once, each fitting, running jobs, following, listing and deleting them without a pause.
//   node bench/service/load.mjs [CLIENTS] [SECONDS] [PATTERN OF ACTIONS]
import assert from "node:assert/strict";
import { clientOf, example, isMain, percentile, randomOf, studyOf, withService } from "./harness.mjs";
import { jobsOf, mixtureOf, regimens } from "./kinds.mjs";

export async function load(url, { clients, seconds, pattern = "" }) {
  const { call, send, result } = clientOf(url);
  const text = example("oral.csv");
  const data = await call("/v1/datasets", { text });
  const [fit, scm] = ["fit.json", "scm.json"].map((name) => ({ ...JSON.parse(example(name)), data }));
  const job = (request) => async () => {
    const { id } = await call("/v1/jobs", request);
    assert.match(await (await send("GET", `/v1/jobs/${id}/events`)).text(), /"state":"done"/);
    const answer = await result(id);
    assert.equal((await send("DELETE", `/v1/jobs/${id}`)).status, 204);
    return answer;
  };
  const { kind, ...study } = studyOf(20, 10);
  const { id } = await call("/v1/jobs", { kind: "fit", model: scm.model, data }, { prefer: "wait=60" });
  const given = { fit: { job: id } };
  const actions = Object.entries({
    fit: () => call("/v1/fit", fit),
    mixture: () => call("/v1/fit", { model: mixtureOf(scm.model), data }),
    individual: () => call("/v1/individual", { ...given, regimens, data: { text: text.split("\n", 7).join("\n") } }),
    exposure: () => call("/v1/exposure", { ...given, regimens, subjects: 100 }),
    // The listing has the time of day.
    outputs: async () => (await call("/v1/outputs", given)).files.sdtab.toString(),
    report: () => call(`/v1/jobs/${id}/report.json`),
    replicate: () => call("/v1/replicate", { study, scenario: 0, index: 0 }),
    list: async () => Array.isArray((await call("/v1/jobs")).jobs),
    ...Object.fromEntries(Object.entries(jobsOf(scm, id, 10)).map(([name, request]) => [`${name} job`, job(request)])),
  })
    .filter(([name]) => name.match(pattern))
    .map(([name, run]) => ({ name, run, times: [] }));
  for (const action of actions) action.expected = await action.run();

  const errors = [];
  const end = Date.now() + 1000 * seconds;
  async function client(_, seed) {
    for (const random = randomOf(seed + 1); Date.now() < end; ) {
      const { name, run, times, expected } = actions[Math.floor(random() * actions.length)];
      const start = performance.now();
      await run()
        .then((answer) => assert.deepEqual(answer, expected))
        .catch((error) => errors.push(`${name}: ${error.cause ?? error}`));
      times.push(performance.now() - start);
    }
  }
  await Promise.all(Array.from({ length: clients }, client));
  const rows = actions.map(({ name, times }) => ({
    name,
    count: times.length,
    medianMs: Math.round(percentile(times, 0.5)),
    longestMs: Math.round(percentile(times, 1)),
  }));
  return { rows, errors };
}

if (isMain(import.meta)) {
  const [clients = 50, seconds = 60, pattern] = process.argv.slice(2);
  const { rows, errors } = await withService({}, ({ url }) =>
    load(url, { clients: +clients, seconds: +seconds, pattern }),
  );
  console.table(rows);
  console.log(`${errors.length} errors`, errors.slice(0, 10));
  process.exitCode = +(errors.length > 0);
}
