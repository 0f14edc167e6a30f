// Runs one of the paper's studies on a running service, and prints its time and the tables of docs/reproduction.md.
//   node bench/reproduce.mjs continuous|categorical|sir
const base = process.env.COVARIUM_URL ?? "http://127.0.0.1:8787";

const posthoc = (uncertainty) => ({ method: "frem-posthoc", covariance: "r", ...uncertainty });
const STUDIES = {
  continuous: { preset: "amann-wicha" },
  categorical: { preset: "amann-wicha-categorical" },
  sir: {
    preset: "amann-wicha",
    subjects: [50],
    effects: [0.026],
    correlations: [0],
    replicates: 175,
    methods: {
      draws: posthoc({}),
      sandwich: posthoc({ covariance: "sandwich" }),
      sir: posthoc({ uncertainty: "sir" }),
    },
  },
};

async function call(path, body) {
  const headers = { "content-type": "application/json", authorization: `Bearer ${process.env.COVARIUM_KEY}` };
  const response = await fetch(base + path, {
    method: body ? "POST" : "GET",
    headers,
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function printTable(scenarios, title, cell) {
  const methods = Object.keys(scenarios[0].methods);
  const row = (cells) => console.log(`| ${cells.join(" | ")} |`);
  console.log(`\n${title}\n`);
  row(["N", "Effect", "Correlation", ...methods]);
  row(Array(3 + methods.length).fill("--:"));
  for (const own of scenarios)
    row([own.subjects, own.effect, own.correlation, ...methods.map((name) => cell(own.methods[name]))]);
}

const study = STUDIES[process.argv[2]];
if (!study) throw new Error(`Name a study: ${Object.keys(STUDIES).join(", ")}`);
const start = performance.now();
const { id } = await call("/v1/jobs", { kind: "study", furtherSizes: 0, ...study });
while (/queued|running/.test((await call(`/v1/jobs/${id}`)).state))
  await new Promise((resolve) => setTimeout(resolve, 500));
const { scenarios } = await call(`/v1/jobs/${id}/result`);
console.log(`Study ${id} took ${((performance.now() - start) / 1000).toFixed(0)} s`);

const figures = (...values) => values.map((value) => (typeof value === "number" ? Math.round(value) : "–")).join(" / ");
printTable(scenarios, "Power / rbias / rrmse, %", ({ power, rbias, rrmse }) => figures(power, rbias, rrmse));
printTable(scenarios, "Type I error / covariate II / predictive, %", ({ typeI, cov2, predictive }) =>
  figures(typeI, cov2, predictive),
);
for (const name of Object.keys(scenarios[0].methods)) {
  const total = (field) => scenarios.reduce((sum, { methods }) => sum + methods[name][field], 0);
  console.log(
    `${name}: ${total("failedFits")} of ${total("fits")} fits and ${total("failedReplicates")} replicates failed`,
  );
}
