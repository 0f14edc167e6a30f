// Times nlmixr2 on a benchmark model, if Rscript is on the path and has it.
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

/** The settings of one form of a model get three minutes together. */
const rscript = (...args) =>
  spawnSync("Rscript", args, {
    encoding: "utf8",
    timeout: 180_000,
    killSignal: "SIGKILL",
    env: { ...process.env, OMP_NUM_THREADS: "1" },
  });

export const hasNlmixr2 = () => rscript("-e", "library(nlmixr2est)").status === 0;

const SETTINGS = ["", 'outerOpt = "bobyqa"', 'outerOpt = "lbfgsb3c"'];
/** Its objective differs a little from NONMEM's, so a setting has reached the optimum if it is this near our OFV. */
const NEAR = 0.5;

function scriptOf(peer, { parameters, error }, file) {
  const entries = Object.entries(parameters);
  const values = entries.flatMap(([name, { initial, fixed, iiv }]) => [
    `t${name} <- ${fixed ? "fix" : ""}(${Math.log(initial)})`,
    ...(iiv ? [`e${name} ~ ${iiv.variance}`] : []),
  ]);
  // Upper-case names would be taken for linCmt()'s own.
  const own = (code) => code.replace(new RegExp(`\\b(${Object.keys(parameters).join("|")})\\b`, "g"), "p.$1");
  const draws = entries.map(([name, { iiv }]) => `${name} <- exp(t${name}${iiv ? ` + e${name}` : ""})`);
  return `suppressMessages(library(nlmixr2est))
rxode2::setRxThreads(1)
data <- read.csv(${JSON.stringify(file)})
data$EVID <- as.integer(data$AMT > 0)
f <- function() {
ini({\n${values.join("\n")}\nprop.sd <- ${error.proportional.sd}\nadd.sd <- ${error.additive.sd}\n})
model({\n${own([...draws, peer].join("\n"))}\ncp ~ add(add.sd) + prop(prop.sd)\n})
}
common <- list(print = 0, covMethod = "", calcTables = FALSE, rxControl = rxode2::rxControl(covsInterpolation = "nocb"))
run <- function(own) {
  start <- proc.time()[[3]]
  fit <- suppressWarnings(suppressMessages(nlmixr2(f, data, "focei", do.call(foceiControl, c(common, own)))))
  c(fit$objf, proc.time()[[3]] - start)
}
# The first call compiles, and the second shows what a call costs without a search.
for (k in 1:2) overhead <- run(list(maxOuterIterations = 0))[2]
for (own in list(${SETTINGS.map((setting) => `list(${setting})`)})) try({
  cat("\\nfit", run(own) - c(0, overhead), "\\n")
  flush(stdout())
})`;
}

/** The seconds of its search alone, without compilation: the least of the settings that reach `ofv`, else of its lowest. */
export function timeNlmixr2(kind, model, folder, ofv) {
  const outputs = [kind.peer].flat().map((form) => {
    writeFileSync(join(folder, "fit.R"), scriptOf(form, model, join(folder, "data.csv")));
    return rscript(join(folder, "fit.R"));
  });
  const stdout = outputs.map((it) => it.stdout).join("\n");
  const runs = [...stdout.matchAll(/^fit (\S+) (\S+)/gm)].map(([, own, seconds]) => ({
    above: own - ofv,
    seconds: +seconds,
  }));
  if (runs.length === 0) return void console.error(outputs[0].stderr);
  const level = Math.max(NEAR, Math.min(...runs.map(({ above }) => above)));
  return runs.filter(({ above }) => above <= level).sort((a, b) => a.seconds - b.seconds)[0];
}
