// Records whose Y is a likelihood cannot be simulated as they stand. Under M3 (Beal 2001, J Pharmacokinet Pharmacodyn
// 28:481) such a record is an ordinary observation that fell below a limit, and the model's own code says how it is
// distributed: under ICALL 4, or once the column that marks it is changed. That reading is then checked against the
// record's likelihood.

import { InputError } from "../../schemas/input-error.ts";
import type { Dataset } from "../data/dataset.ts";
import { EVENT_ITEMS } from "../data/items.ts";
import { withColumns } from "../data/with-columns.ts";
import { assignmentsOf } from "../language/syntax.ts";
import { uncensored } from "../model/calls.ts";
import { subpopulationCount } from "../model/mixture.ts";
import { codeOf, type Model } from "../model/model.ts";
import { normalCdf, normalQuantile } from "../numerics/distributions.ts";
import { semidefiniteFactor } from "../numerics/linear.ts";
import { Purpose, Random } from "../numerics/random.ts";
import { range } from "../numerics/statistics.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { Evaluator, Output } from "../prediction/evaluator.ts";
import { inputsOf } from "./inputs.ts";

/** A model and data that give every observation a prediction and a residual error. */
export interface Simulable {
  model: Model;
  dataset: Dataset;
  /** The records that were below a limit, each with the limit that its likelihood implies, or NaN. */
  limits: Map<number, number>;
}

const MARKER = /^(DV|.*(BLQ|BQL|LOQ|CENS).*)$/;
/** Values to try in the column that marks censoring, to switch it off: a flag of 0 or 1, a huge DV, or a very low limit. */
const UNMARKED = [0, 1, 1e30, -1e30];
const DRAWS = 6;
/** The limit cannot be computed accurately from a probability this near to 0 or 1. */
const TELLING = 1e-4;

function refuseRecord({ table }: Dataset, record: number): never {
  const reason = "Y is a likelihood here, and not that of a value below a limit (M3), so it cannot be simulated";
  throw new InputError("unsupported", reason, { pointer: "/model", row: table.row(record) });
}

function limitOf(draws: { probability: number; mean: number; sd: number }[]): number | undefined {
  const [best] = draws.toSorted((a, b) => Math.abs(a.probability - 0.5) - Math.abs(b.probability - 0.5));
  const isSure = ({ probability }: typeof best) => Math.abs(Math.abs(probability - 0.5) - 0.5) < TELLING;
  if (draws.every(isSure)) return Number.NaN;
  const limit = best.mean + best.sd * normalQuantile(best.probability);
  const holds = draws.every((it) => Math.abs(normalCdf((limit - it.mean) / it.sd) - it.probability) < TELLING);
  return holds ? Number(limit.toPrecision(7)) : undefined;
}

/** Undoes M3 censoring, judged at the model's initial values. Refuses a likelihood of any other kind. */
export function simulable(fitted: Model, dataset: Dataset, compiler: Compiler): Simulable {
  const model = uncensored(fitted);
  const limits = new Map<number, number>();
  if (!assignmentsOf(codeOf(fitted)).some(({ target }) => target === "F_FLAG")) return { model, dataset, limits };
  const reader = (data: Dataset, own = model) => {
    const evaluator = new Evaluator(own, data, compiler, [], data.observed);
    return (etas?: Float64Array, draw = 0) => {
      const classes = new Uint8Array(data.subjects).fill(draw % subpopulationCount(model));
      const values = evaluator.evaluate(model.initial, etas, classes);
      return (record: number, output: Output) => values[record * evaluator.width + output];
    };
  };
  const before = reader(dataset, fitted);
  const typical = before();
  const flagged = range(dataset.table.size).filter(
    (record) => dataset.observed[record] && typical(record, Output.Flag),
  );
  if (flagged.length === 0) return { model, dataset, limits };

  const columns = inputsOf(model, dataset, compiler).ofFlag.filter((name) => !EVENT_ITEMS.has(name));
  const changes = columns
    .toSorted((a, b) => +MARKER.test(b) - +MARKER.test(a))
    .flatMap((name) => {
      const values = dataset.values({ name, covariate: false, at: "record" });
      const usual = values[dataset.observed.findIndex((it, record) => it > 0 && !typical(record, Output.Flag))];
      return [usual ?? 0, ...UNMARKED].map((value) => ({ name, value }));
    });
  const simulated = reader(dataset)();
  let [changed, open] = [dataset, flagged.filter((record) => simulated(record, Output.Flag))];
  for (const { name, value } of changes) {
    if (open.length === 0) break;
    const setting = (records: number[]) => {
      const values = changed.values({ name, covariate: false, at: "record" }).slice();
      for (const record of records) values[record] = value;
      return withColumns(changed, new Map([[name, values]]));
    };
    const at = reader(setting(open))();
    const isFreed = (record: number) => at(record, Output.Flag) === 0;
    [changed, open] = [setting(open.filter(isFreed)), open.filter((record) => !isFreed(record))];
  }
  if (open.length) refuseRecord(dataset, open[0]);

  const after = reader(changed);
  const factor = semidefiniteFactor(model.initial.omega);
  const random = new Random({ seed: 0 }, Purpose.effects);
  const draws = range(DRAWS).map((draw) => {
    const eta = random.at(draw).correlatedInto(new Float64Array(factor.length), factor);
    const etas = new Float64Array(dataset.subjects * eta.length).map((_, k) => eta[k % eta.length]);
    const [likelihood, moments] = [before(etas, draw), after(etas, draw)];
    return flagged.map((record) => ({
      probability:
        likelihood(record, Output.Flag) === 1
          ? likelihood(record, Output.Y)
          : Math.exp(-likelihood(record, Output.Y) / 2),
      mean: moments(record, Output.Mean),
      sd: Math.sqrt(moments(record, Output.Variance)),
    }));
  });
  flagged.forEach((record, k) => {
    limits.set(record, limitOf(draws.map((draw) => draw[k])) ?? refuseRecord(dataset, record));
  });
  return { model, dataset: changed, limits };
}
