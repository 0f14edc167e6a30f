// What the service's checks share. They start the built service themselves, so run `npm run build` first.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const example = (name) => readFileSync(join(root, "examples", name), "utf8");
export const isMain = ({ url }) => process.argv[1] === fileURLToPath(url);

/** Uniform on [0, 1), by Park and Miller's generator. */
export function randomOf(seed) {
  let state = (seed * 2654435761) % 2147483647 || 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return (state - 1) / 2147483646;
  };
}

export const percentile = (values, p) => values.toSorted((a, b) => a - b)[Math.floor(p * (values.length - 1))];

export function clientOf(url) {
  const authorization = `Bearer ${process.env.COVARIUM_KEY}`;
  const send = (method, path, body, headers) =>
    fetch(url + path, {
      method,
      body: typeof body === "object" ? JSON.stringify(body) : body,
      headers: { "content-type": "application/json", authorization, ...headers },
      signal: AbortSignal.timeout(120_000),
    });
  async function call(path, body, headers) {
    const response = await send(body ? "POST" : "GET", path, body, headers);
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json();
  }
  async function result(id) {
    while (/queued|running/.test((await call(`/v1/jobs/${id}`, undefined, { prefer: "wait=60" })).state));
    return call(`/v1/jobs/${id}/result`);
  }
  return { send, call, result, job: async (request) => result((await call("/v1/jobs", request)).id) };
}

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "covarium-check-"));
  return { folder, remove: () => rmSync(folder, { recursive: true, force: true }) };
}

/** Processes that have not ended, as [id, parent, command line]. */
export const processes = () =>
  execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" })
    .split("\n")
    .map((line) => line.match(/(\d+) +(\d+) +[^Z ]\S* +(.*)/))
    .flatMap((found) => (found ? [[+found[1], +found[2], found[3]]] : []));

/** `covarium serve` on a free port. */
export async function launch(folder, settings = {}) {
  const launcher = spawn(process.execPath, [join(root, "dist/covarium.js"), "serve"], {
    env: { ...process.env, PORT: "0", COVARIUM_DATA: folder, ...settings },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let complaint = "";
  launcher.stderr.on("data", (text) => {
    complaint += text;
  });
  const ended = once(launcher, "close");
  const output = createInterface(launcher.stdout);
  const ready = new Promise((resolve) => output.on("line", (text) => text.includes("is ready") && resolve(text)));
  const line = await Promise.race([ready, ended]);
  if (typeof line !== "string") throw new Error(complaint);
  const url = line.match(/http:[^\s,]+/)[0];
  const children = (pattern = /./) =>
    processes().flatMap(([pid, parent, command]) => (parent === launcher.pid && pattern.test(command) ? [pid] : []));
  const stop = (signal = "SIGTERM") => launcher.kill(signal) && ended;
  return { url, ...clientOf(url), output, children, stop };
}

/** Runs `action` on a service of its own. */
export async function withService(settings, action) {
  const { folder, remove } = temporaryFolder();
  const service = await launch(folder, settings);
  try {
    return await action(service, folder);
  } finally {
    await service.stop();
    remove();
  }
}

export const studyOf = (subjects, replicates, rest = {}) => ({
  kind: "study",
  preset: "amann-wicha",
  subjects: [subjects],
  effects: [0.045],
  correlations: [0.5],
  replicates,
  ...rest,
});

/** The examples' scm on simulated data of any size, as a file with `samples` + 1 records a subject. */
export async function scmOf({ call }, subjects, samples = 8) {
  const simulation = JSON.parse(example("simulate.json"));
  const times = Array.from({ length: samples }, (_, k) => ({ TIME: +(24 * ((k + 1) / samples) ** 2).toFixed(3) }));
  const arms = [{ records: [simulation.population.arms[0].records[0], ...times] }];
  const lines = [];
  for (let first = 0; first < subjects; first += 500) {
    const part = { subjects: Math.min(500, subjects - first), seed: first + 1 };
    const { rows } = await call("/v1/simulate", {
      ...simulation,
      population: { ...simulation.population, arms },
      ...part,
    });
    const columns = Object.keys(rows[0]);
    const cell = (row, name) => (name === "ID" ? row.ID + first : +(row[name] ?? Number.NaN).toPrecision(5));
    if (first === 0) lines.push(columns.join());
    for (const row of rows)
      lines.push(
        columns
          .map((name) => cell(row, name))
          .join()
          .replaceAll("NaN", "."),
      );
  }
  return { ...JSON.parse(example("scm.json")), data: { text: lines.join("\n") } };
}
