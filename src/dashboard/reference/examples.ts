// A request for every route, on the simulated example data. The reference runs them, and so do the tests.
import oralData from "../../../examples/oral.csv";
import oralModel from "../../../examples/oral.mod";
import type { Covarium, JobInput, JobKind, Model } from "../../client/index.ts";
import type { Fields } from "../../client/requests.ts";

export const DATA_FILE = { name: "oral.csv", text: oralData };

export interface Example {
  title?: string;
  /** For the path. */
  id?: string;
  /** The parameter of the query that takes the id in its place. */
  idIn?: string;
  body?: Fields;
  query?: Record<string, string>;
  /** What has to exist first, in words, and how it is made. Its id goes into the path, and its fields into the body. */
  needs?: [string, (client: Covarium) => Promise<{ id?: string; fields?: Fields }>];
}

const data = { text: oralData };
const model: Model = {
  compartments: 1,
  parameters: { KA: { iiv: {} }, CL: { iiv: {} }, V: { iiv: {} } },
  error: { proportional: {} },
};
const inputs = { model, data };
const nonmem = { model: { nonmem: oralModel }, data };
const weight = [{ parameter: "CL", covariate: "WT", form: "power" as const, centre: 70 }];
const effects = [
  ...weight,
  { parameter: "CL", covariate: "AGE", form: "linear" as const },
  { parameter: "CL", covariate: "SEX", form: "categorical" as const },
];
const covariates = [{ name: "WT" }, { name: "SEX", categorical: true }];
const regimens = [{ amount: 200, interval: 12 }];
const study = { preset: "amann-wicha" as const, subjects: [50], effects: [0.045], correlations: [0], replicates: 4 };

const JOBS: { [Kind in JobKind]: JobInput<Kind> } = {
  fit: { kind: "fit", ...inputs, effects: weight },
  scm: { kind: "scm", ...inputs, effects },
  select: { kind: "select", ...inputs, effects, method: "wam" },
  compare: { kind: "compare", ...inputs, effects, methods: ["scm", "all-subsets"] },
  frem: { kind: "frem", ...inputs, covariates },
  develop: { kind: "develop", data: inputs.data, route: "oral", covariates: ["WT"], parts: ["error", "covariates"] },
  bootstrap: { kind: "bootstrap", ...inputs, samples: 50 },
  sir: { kind: "sir", ...inputs, schedule: [300, 300], resamples: 100 },
  profile: { kind: "profile", ...inputs, parameters: ["THETA(2)"] },
  vpc: { kind: "vpc", ...inputs, samples: 200, stratify: ["SEX"] },
  forest: { kind: "forest", ...inputs, effects, draws: 200 },
  exposure: { kind: "exposure", ...inputs, regimens, subjects: 200 },
  study: { kind: "study", ...study },
};

const LABEL = "API example";

function finished(kind: JobKind): Example {
  const make = async (client: Covarium) => {
    const job = await client.submit(JOBS[kind], { label: LABEL });
    await job.result();
    return job;
  };
  return { title: kind, needs: [`a finished ${kind} job`, make] };
}

const twoFits: Example = {
  idIn: "jobs",
  needs: [
    "two finished fit jobs",
    async (client) => {
      const base = await client.submit({ kind: "fit", ...inputs }, { label: LABEL });
      const next = await client.submit(JOBS.fit, { label: LABEL, parent: base.id });
      await Promise.all([base.result(), next.result()]);
      return { id: `${base.id},${next.id}` };
    },
  ],
};

const running: Example = {
  needs: ["a running study", (client) => client.submit({ ...JOBS.study, replicates: 100 }, { label: LABEL })],
};

const fitted: Example["needs"] = [
  "a fit, for the field fit",
  async (client) => {
    return { fields: { fit: await client.fit({ ...inputs, effects: weight }) } };
  },
];

const rows = [
  { ID: 1, TIME: 0, AMT: 200, WT: 92 },
  { ID: 1, TIME: 2, DV: 2.9, WT: 92 },
  { ID: 1, TIME: 12, DV: 1.4, WT: 92 },
];

const kinds = Object.keys(JOBS) as JobKind[];

/** By method and path. */
export const EXAMPLES: Record<string, Example[]> = {
  "POST /v1/fit": [
    { title: "JSON model", body: { ...inputs, effects: weight } },
    { title: "Control stream", body: nonmem },
  ],
  "POST /v1/predict": [{ body: nonmem }],
  "POST /v1/simulate": [{ body: { ...nonmem, seed: 7 } }],
  "POST /v1/validate": [{ body: inputs }],
  "POST /v1/export": [{ body: inputs, needs: fitted }],
  "POST /v1/outputs": [{ body: { ...inputs, tables: [{ file: "sdtab1", items: ["ID", "TIME", "IPRED", "CWRES"] }] } }],
  "POST /v1/covariates": [{ body: { data, covariates } }],
  "POST /v1/report": [{ body: inputs }],
  "POST /v1/exposure": [{ body: { ...inputs, regimens, subjects: 200 }, needs: fitted }],
  "POST /v1/individual": [{ body: { model, data: { rows }, regimens }, needs: fitted }],

  "POST /v1/datasets": [{ body: { rows } }],
  "GET /v1/datasets": [{}],
  "DELETE /v1/datasets/{id}": [{ needs: ["a stored data set", (client) => client.storeData({ rows })] }],

  "POST /v1/jobs": kinds.map((kind) => ({ title: kind, body: { ...JOBS[kind], label: LABEL } })),
  "POST /v1/jobs/dry-run": [{ body: { ...JOBS.study, replicates: 1000 } }],
  "GET /v1/jobs": [{ query: { limit: "5" } }],
  "GET /v1/jobs/{id}": [finished("fit")],
  "PATCH /v1/jobs/{id}": [{ ...finished("fit"), body: { note: "Weight on clearance, as planned" } }],
  "POST /v1/runs/search": [{ body: { search: "WT on CL", verdict: "good", limit: 5 } }],
  "DELETE /v1/jobs/{id}": [finished("fit")],
  "GET /v1/jobs/{id}/events": [running],
  "POST /v1/jobs/{id}/cancel": [running],
  "GET /v1/jobs/{id}/request": [finished("scm")],
  "GET /v1/jobs/{id}/partial": [finished("scm")],
  "GET /v1/jobs/{id}/result": kinds.map(finished),
  "GET /v1/jobs/{id}/coefficients": [{ ...finished("frem"), query: { covariates: "WT" } }],
  "GET /v1/jobs/{id}/report": [finished("fit")],
  "GET /v1/jobs/{id}/report.json": kinds.map(finished),
  "GET /v1/jobs/{id}/report.zip": [finished("fit")],
  "GET /v1/jobs/{id}/simulations.csv": [{ ...finished("vpc"), query: { count: "2" } }],
  "GET /v1/runs/report": [twoFits],
  "GET /v1/runs/report.json": [twoFits],
  "GET /v1/runs/report.zip": [twoFits],

  "GET /v1/presets/{name}": [{ id: study.preset }],
  "POST /v1/studies/plan": [{ body: { study } }],
  "POST /v1/replicate": [{ body: { study, scenario: 0, index: 0 } }],
  "POST /v1/studies": [
    {
      body: { study },
      needs: [
        "four replicates, for the field results",
        async (client) => {
          const results = await Promise.all(
            [0, 1, 2, 3].map((index) => client.replicate({ study, scenario: 0, index })),
          );
          return { fields: { results } };
        },
      ],
    },
  ],
  "GET /v1/studies": [{}],
  "GET /v1/studies/{id}": [finished("study")],
  "DELETE /v1/studies/{id}": [finished("study")],
  "GET /v1/studies/{id}/replicates": [{ ...finished("study"), query: { limit: "2" } }],
  "GET /v1/studies/{id}/replicates.csv": [finished("study")],

  "GET /v1/usage": [{}],
  "GET /health": [{}],
};

/** The path and body to send, once what the example needs has been made. */
export function requestOf(
  path: string,
  { body, query, id: own, idIn }: Example,
  made: { id?: string; fields?: Fields } = {},
) {
  const id = own ?? made.id ?? "ID";
  const search = query || idIn ? `?${new URLSearchParams({ ...query, ...(idIn && { [idIn]: id }) })}` : "";
  return {
    path: path.replace(/\{\w+\}/, encodeURIComponent(id)) + search,
    body: body && { ...body, ...made.fields },
  };
}
