// npm run bench [-- PATTERN]: times every kind of model, method and job, and prints the tables of docs/performance.md.
// The pattern picks rows by "fit NAME SUBJECTS", "job NAME SUBJECTS", "study" or "engine NAME".
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { COVARIATES, dataOf, MODELS, modelOf } from "./models.mjs";
import { hasNlmixr2, timeNlmixr2 } from "./nlmixr2.mjs";
import { percentile, root, studyOf, withService } from "./service/harness.mjs";

const pattern = new RegExp(process.argv[2] ?? "");
// The command is to start a service of its own.
delete process.env.COVARIUM_URL;
const SIZES = [50, 500];
const figure = (value) => (value === undefined ? "" : String(+value.toPrecision(value < 100 ? 2 : 3)));

const line = (cells) => `| ${cells.join(" | ")} |`;
/** Printed with its table's first row, if the pattern picks any. */
let heading = "";

function header(...cells) {
  heading = `\n${line(cells)}\n${line(cells.map((_, k) => (k ? "--:" : "---")))}\n`;
}

function row(...cells) {
  console.log(heading + line(cells));
  heading = "";
}

/** In ms: the median of the later half of the runs that fit into `seconds`. */
async function time(action, seconds = 1, least = 2) {
  const times = [];
  for (const end = performance.now() + 1000 * seconds; times.length < least || performance.now() < end; ) {
    const start = performance.now();
    await action();
    times.push(performance.now() - start);
  }
  return percentile(times.slice(times.length >> 1), 0.5);
}

/** In MB, of the largest workerd process. Only Linux tells. */
function peakMemory(service) {
  const peakOf = (pid) => readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1] / 1024;
  return process.platform === "linux" ? Math.round(Math.max(...service.children(/workerd/).map(peakOf))) : "";
}

const outfile = join(root, "dist/bench-engine.mjs");
buildSync({ entryPoints: [join(root, "bench/engine.ts")], bundle: true, format: "esm", outfile });
const [interpreter, engine] = await Promise.all([0, 1].map((copy) => import(`${pathToFileURL(outfile)}?${copy}`)));
engine.compileModels();

/** The least CPU time of a fit, with the two ways in turn, so that other load on the machine meets both alike. */
async function engines() {
  const kinds = Object.entries(MODELS).filter(([name]) => pattern.test(`engine ${name}`));
  if (kinds.length === 0) return;
  const texts = await withService({}, (service) => Promise.all(kinds.map(([, kind]) => dataOf(service, kind, 50))));
  header("CPU time, ms", "Interpreted", "Compiled", "Ratio");
  for (const [k, [name, kind]] of kinds.entries()) {
    const request = { model: modelOf(kind, true), data: { text: texts[k] }, options: { covariance: "none" } };
    const least = [Infinity, Infinity];
    for (let round = 0, spent = 0; round < 4 || spent < 1500; round++) {
      for (const [way, { fit }] of [interpreter, engine].entries()) {
        const before = process.cpuUsage();
        fit(request);
        const { user, system } = process.cpuUsage(before);
        least[way] = Math.min(least[way], (user + system) / 1000);
        spent += (user + system) / 1000;
      }
    }
    row(name, ...least.map(figure), (least[0] / least[1]).toFixed(2));
  }
}

async function fits() {
  const hasPeer = hasNlmixr2();
  const peerColumns = hasPeer ? ["nlmixr2", "Its OFV above ours", "Times HTTP"] : [];
  header("Fit, ms", "Subjects", "Engine", "HTTP", "With covariance", "Job", "CLI", "MB", ...peerColumns);
  for (const [name, kind] of Object.entries(MODELS)) {
    for (const subjects of SIZES.filter((size) => pattern.test(`fit ${name} ${size}`))) {
      await withService({}, async (service, folder) => {
        const inputs = { model: modelOf(kind, true), data: { text: await dataOf(service, kind, subjects) } };
        const request = { ...inputs, options: { covariance: "none" } };
        const { ofv, status } = await service.job({ kind: "fit", ...request });
        if (status !== "converged") throw new Error(`${name} is ${status}`);
        const files = [join(folder, "model.json"), join(folder, "data.csv")];
        writeFileSync(files[0], JSON.stringify(inputs.model));
        writeFileSync(files[1], inputs.data.text);
        const overHttp = async (own) => {
          const isDone = (await service.call("/v1/fit", own)).status === "converged";
          return isDone ? time(() => service.call("/v1/fit", own), 1, 1) : undefined;
        };
        const command = [join(root, "dist/covarium.js"), "fit", ...files, "--json"];
        const times = [
          await overHttp(request),
          await overHttp(inputs),
          await time(() => service.job({ kind: "fit", ...request }), 1, 1),
          await time(() => execFileSync(process.execPath, command, { cwd: folder, maxBuffer: 1e9 }), 0, 1),
        ];
        // Last, because idle connections close while it blocks.
        times.unshift(await time(() => engine.fit(request), 1, 1));
        const peer = hasPeer && kind.peer && subjects === SIZES[0] && timeNlmixr2(kind, inputs.model, folder, ofv);
        const versus = peer
          ? [figure(1000 * peer.seconds), peer.above.toFixed(1), figure((1000 * peer.seconds) / times[1])]
          : peerColumns.map(() => "");
        row(name, subjects, ...times.map(figure), peakMemory(service), ...versus);
      });
    }
  }
}

const METHODS =
  `forward backward stepwise scm scm-plus linearised-scm gam samba all-subsets wam genetic lasso adaptive-lasso
scad bayesian cross-validation bootstrap-scm full-model frem-posthoc`.split(/\s/);
const effects = ["CL", "V"].flatMap((parameter) =>
  COVARIATES.slice(0, 4).map((covariate) => ({ parameter, covariate, form: "power" })),
);
const JOBS = {
  ...Object.fromEntries(METHODS.map((method) => [method, { kind: "select", method, effects }])),
  frem: { kind: "frem", covariates: COVARIATES.map((name) => ({ name })) },
  ...Object.fromEntries(["bootstrap", "sir", "profile", "vpc"].map((kind) => [kind, { kind }])),
};

async function jobs() {
  const kind = MODELS["steady state"];
  header("Job, s", ...SIZES.flatMap((size) => [`${size} subjects`, "MB"]));
  for (const [name, fields] of Object.entries(JOBS)) {
    const cells = [];
    for (const subjects of SIZES) {
      const own =
        pattern.test(`job ${name} ${subjects}`) &&
        (await withService({}, async (service) => {
          const inputs = { model: modelOf(kind, true), data: { text: await dataOf(service, kind, subjects, true) } };
          return [figure((await time(() => service.job({ ...inputs, ...fields }), 1, 1)) / 1000), peakMemory(service)];
        }));
      cells.push(...(own || ["", ""]));
    }
    if (cells.some(Boolean)) row(name, ...cells);
  }
}

async function studies() {
  header("Study of 50 subjects, s", "Processes", "100 replicates", "1000", "10,000", "MB");
  for (const processes of [1, 2]) {
    await withService({ COVARIUM_PROCESSES: processes }, async (service) => {
      await service.job(studyOf(50, 200));
      const times = [];
      for (const count of [100, 1000, 10_000])
        times.push((await time(() => service.job(studyOf(50, count)), 0, 1)) / 1000);
      row("amann-wicha", processes, ...times.map(figure), peakMemory(service));
    });
  }
}

await engines();
await fits();
await jobs();
if (pattern.test("study")) await studies();
