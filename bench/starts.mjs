// node bench/starts.mjs COUNT [MODEL DATA]...: fits each control stream from COUNT starts, in which each free θ and each
// variance is off by a factor of up to 3, and counts the fits that end within 1 of the best. Without files, it times
// fits with an η on a lag against those without.
import { readFileSync } from "node:fs";
import { run } from "../dist/engine.js";
import { withService } from "./service/harness.mjs";

const [count, ...files] = [Number(process.argv[2] ?? 10), ...process.argv.slice(3)];
const fit = (request, options) => run({ kind: "fit", ...request, options: { covariance: "none", ...options } });

// Park and Miller's generator.
let state = 20_011;
function uniform() {
  state = (state * 16_807) % 2_147_483_647;
  return state / 2_147_483_647;
}
const factor = () => 3 ** (2 * uniform() - 1);

/** A θ that is a logarithm moves its parameter by that factor. Equal variances move together, as SAME blocks must. */
function perturbed(given) {
  const theta = given.theta.map(({ estimate, fixed, scale }) => {
    if (fixed) return estimate;
    return scale ? estimate + (scale === "log10" ? Math.log10 : Math.log)(factor()) : estimate * factor();
  });
  const matrixOf = (kind) => {
    const diagonal = given[kind].filter(({ row, column }) => row === column);
    const byValue = new Map(diagonal.map(({ estimate }) => [estimate, Math.sqrt(factor())]));
    const by = diagonal.map(({ estimate, fixed }) => (fixed ? 1 : byValue.get(estimate)));
    return given.estimates[kind].map((row, i) => row.map((value, j) => value * by[i] * by[j]));
  };
  return { theta, omega: matrixOf("omega"), sigma: matrixOf("sigma") };
}

async function fromPerturbed(request) {
  const given = await fit(request, { estimate: false });
  const fits = [];
  // A start outside the bounds, or at which the model has no likelihood, is refused and drawn again.
  for (let tries = 0; fits.length < count && tries < 100 * count; tries++)
    fits.push(...(await fit(request, { initial: perturbed(given) }).then(Array.of, () => [])));
  const ofvs = [await fit(request), ...fits].map(({ status, ofv }) => (status === "converged" ? ofv : Infinity));
  return ofvs.slice(1).map((ofv) => ofv - Math.min(...ofvs));
}

async function lagCost(service) {
  const varying = (initial, variance) => ({ initial, iiv: { variance } });
  const modelWith = (LAG) => ({
    compartments: 1,
    parameters: { CL: varying(4, 0.09), V: varying(40, 0.06), KA: varying(1.2, 0.2), LAG },
    error: { proportional: { sd: 0.12 }, additive: { sd: 0.02 } },
  });
  const records = [{ TIME: 0, AMT: 100 }, ...[0.25, 0.5, 1.5, 2, 3, 4, 9, 12, 18, 24, 48].map((TIME) => ({ TIME }))];
  const models = { "an η on the lag": varying(0.4, 0.15), "a lag without": { initial: 0.4 }, "no lag": undefined };
  const seconds = new Map();
  // The first round only warms the compiler up.
  for (let seed = 0; seed <= count; seed++) {
    for (const [name, lag] of Object.entries(models)) {
      const model = modelWith(lag);
      const { rows } = await service.call("/v1/simulate", {
        model,
        population: { arms: [{ records }] },
        subjects: 60,
        seed,
      });
      const before = process.cpuUsage();
      const { status } = await fit({ model, data: { rows } });
      if (status !== "converged") throw new Error(`With ${name}, trial ${seed} is ${status}`);
      seconds.set(name, seed && seconds.get(name) + process.cpuUsage(before).user / 1e6);
    }
  }
  for (const [name, total] of seconds) console.log(`${name}: ${((1000 * total) / count).toFixed(1)} ms of CPU a fit`);
}

const gaps = [];
for (let k = 0; k < files.length; k += 2) {
  const [nonmem, text] = files.slice(k, k + 2).map((file) => readFileSync(file, "utf8"));
  const own = await fromPerturbed({ model: { nonmem }, data: { text } });
  console.log(files[k], own.map((gap) => gap.toFixed(1)).join(" "));
  gaps.push(...own);
}
if (files.length) console.log(`${gaps.filter((gap) => gap < 1).length} of ${gaps.length} end within 1 of the best`);
else await withService({}, lagCost);
