import Papa from "papaparse";
import { afterAll, describe, expect, it } from "vitest";
import { JobResult } from "../../schemas/job.ts";
import { example } from "../support.ts";
import { startService } from "./client.ts";

const study = {
  preset: "amann-wicha",
  subjects: [20, 30],
  effects: [0.045],
  correlations: [0.5],
  replicates: 30,
  seed: 7,
};
const executors = {
  "fit processes": { processes: 2 },
  "one fit process": { processes: 1 },
  "lane objects": { processes: 0, key: "secret" },
};
const clients = {};
for (const [name, options] of Object.entries(executors)) {
  clients[name] = await startService(options);
  await clients[name].call("/v1/datasets", example("oral.csv"), { "content-type": "text/csv" });
}
const expected = (await clients["one fit process"].job({ kind: "study", ...study })).result;
afterAll(() => Promise.all(Object.values(clients).map((client) => client.stop())));

const labels = (relations) => relations.map(({ parameter, covariate }) => `${parameter}-${covariate}`);

describe.each(["fit processes", "lane objects"])("jobs on %s", (name) => {
  it("fit as the stateless call does", async () => {
    const request = JSON.parse(example("fit.json"));
    const { result } = await clients[name].job({ kind: "fit", ...request });
    expect(result).toEqual(await clients[name].call("/v1/fit", request));
    expect(JobResult.parse(result)).toEqual(result);
  });

  it("find the example's true effects by scm, from JSON and from PsN's files", async () => {
    const psn = {
      kind: "scm",
      model: { nonmem: example("oral.mod") },
      data: { text: example("oral.csv") },
      psnConfig: example("oral.scm"),
    };
    for (const request of [example("scm.json"), psn]) {
      const { result } = await clients[name].job(request);
      expect(labels(JobResult.parse(result).final.relations)).toEqual(["CL-WT", "CL-SEX", "V-WT"]);
    }
  });

  it("find them by frem, and give a subset's coefficients", async () => {
    const { id, result } = await clients[name].job(example("frem.json"));
    expect(JobResult.parse(result)).toEqual(result);
    expect(labels(result.posthoc)).toEqual(expect.arrayContaining(["CL-WT", "CL-SEX", "V-WT"]));
    expect(labels((await clients[name].call(`/v1/jobs/${id}/coefficients?covariates=wt`)).coefficients)).toEqual([
      "KA-WT",
      "CL-WT",
      "V-WT",
    ]);
  });

  it("give a study the same metrics at any chunk size, and put them in KV", async () => {
    const { id, result } = await clients[name].job({ kind: "study", ...study, chunkSize: 4 });
    expect(JobResult.parse(result)).toEqual(expected);
    expect((await clients[name].call(`/v1/studies/${id}`)).scenarios).toEqual(expected.scenarios);
    const listed = async () => (await clients[name].call("/v1/studies")).studies;
    await expect
      .poll(listed, { timeout: 30_000 })
      .toContainEqual({ id, created: expect.any(String), scenarios: 2, replicates: 30 });
  });
});

describe("a study", () => {
  const client = () => clients["fit processes"];

  it("runs the same from its fetched specification", async () => {
    const { preset, ...grid } = study;
    expect(
      (await client().job({ kind: "study", ...(await client().call(`/v1/presets/${preset}`)), ...grid })).result,
    ).toEqual(expected);
  });

  it("can be run replicate by replicate and posted, and then paged and downloaded", async () => {
    const results = await Promise.all(
      Array.from({ length: 60 }, (_, k) =>
        client().call("/v1/replicate", { study, scenario: Math.floor(k / 30), index: k % 30 }),
      ),
    );
    const { id, scenarios } = await client().call("/v1/studies", { study, results: results.toReversed() });
    expect(scenarios).toEqual(expected.scenarios);
    expect(await client().call(`/v1/studies/${id}/replicates?offset=25&limit=10`)).toEqual({
      total: 60,
      next: 35,
      results: results.slice(25, 35),
    });
    const { data } = Papa.parse(await (await client().send(`/v1/studies/${id}/replicates.csv`)).text(), {
      header: true,
      dynamicTyping: true,
      skipEmptyLines: true,
    });
    expect(data).toHaveLength(300);
    expect(data.at(-1)).toMatchObject({
      subjects: 30,
      index: 29,
      method: "frem",
      coefficient: results[59].methods.frem.coefficient,
    });

    const refused = async (body) => (await (await client().send("/v1/studies", body)).json()).pointer;
    expect(await refused({ study, results: results.slice(1) })).toBe("/results");
    expect(await refused({ study, results: [...results, results[0]] })).toBe("/results/60");
    expect(await refused({ study: { ...study, seed: 8 }, results })).toBe("/results/0/study");
  });
});

it("a job whose base model does not converge fails, and says why", async () => {
  const client = clients["fit processes"];
  const { id } = await client.call("/v1/jobs", { ...JSON.parse(example("scm.json")), options: { maxIterations: 1 } });
  expect(await client.until(id, () => false)).toMatchObject({ state: "failed", problem: { code: "fit-failed" } });
});
