// Each subject's estimates at a fit's population parameters, with shrinkage and residuals.
import { EigenvalueDecomposition, Matrix } from "ml-matrix";
import type { FitResult } from "../../schemas/fit.ts";
import { toVector } from "../model/slots.ts";
import { normalCdf } from "../numerics/distributions.ts";
import { entry } from "../numerics/linear.ts";
import { finiteOrNull, mean, range, standardDeviation } from "../numerics/statistics.ts";
import type { Compiler } from "../prediction/compiler.ts";
import { Evaluator, Output } from "../prediction/evaluator.ts";
import type { Conditional } from "./conditional.ts";
import type { Fit } from "./fit.ts";
import { Objective } from "./objective.ts";
import { describeRecords } from "./records.ts";
import type { LikelihoodSurface } from "./surface.ts";

export type Individuals = Pick<FitResult, "shrinkage" | "individuals" | "records"> &
  Pick<FitResult["diagnostics"], "etaBar">;

export const NO_INDIVIDUALS: Individuals = { shrinkage: null, etaBar: [] };

const TOLERANCE = 1e-9;
/** The decomposition behind CWRES costs the cube of a subject's observations. */
const MAX_DECORRELATED = 300;

/** V^(−½)(y − f + Gη) with V = GΩG′ + R and the symmetric root (Hooker, Staatz & Karlsson 2007, Pharm Res 24:2187). */
function conditionalResiduals({ q, jets, width, observations, dv, first, eta, factor }: Conditional): number[] {
  const all = range(observations);
  if (observations > MAX_DECORRELATED) return all.map(() => Number.NaN);
  const along = (j: number, weight: (a: number) => number) =>
    range(q).reduce((sum, a) => sum + jets[2 * j * width + 1 + a] * weight(a), 0);
  const root = new Matrix(all.map((j) => [0, ...range(q).map((b) => along(j, (a) => factor[a * q + b]))]));
  const variance = root.mmul(root.transpose()).add(Matrix.diag(all.map((j) => jets[(2 * j + 1) * width])));
  const { eigenvectorMatrix: vectors, realEigenvalues } = new EigenvalueDecomposition(variance, {
    assumeSymmetric: true,
  });
  const residuals = Matrix.rowVector(all.map((j) => dv[first + j] - jets[2 * j * width] + along(j, (a) => eta[a])));
  return residuals.mmul(vectors).divRowVector(realEigenvalues.map(Math.sqrt)).mmul(vectors.transpose()).to1DArray();
}

export function individualsOf(surface: LikelihoodSurface, fit: Fit, tables: boolean, compiler: Compiler): Individuals {
  const { model, dataset } = surface;
  const ofv = surface.objective.current.ofv;
  // FO has no modes of its own; like NONMEM's POSTHOC step, this finds them afterwards.
  const objective =
    model.method === "fo" ? new Objective({ ...model, method: "foce" }, dataset, compiler) : surface.objective;
  const { conditional, compiled } = objective;
  const count = model.omega.names.length;
  const etas = new Float64Array(dataset.subjects * count);
  const variances = new Float64Array(etas.length);
  const cwres = new Float64Array(dataset.observations);
  let squares = 0;
  const value = objective.start(
    toVector(model, compiled.slots, fit.estimates),
    TOLERANCE,
    fit.etas,
    (subject, variance) => {
      compiled.activeEtas.forEach((k, a) => {
        etas[subject * count + k] = conditional.eta[a];
        variances[subject * count + k] = variance[a * conditional.q + a];
      });
      squares += conditional.squares;
      if (tables) cwres.set(conditionalResiduals(conditional), conditional.first);
    },
  );
  if (value === Infinity) return NO_INDIVIDUALS;

  const informed = range(dataset.subjects).filter((subject) => dataset.observationsOf(subject) > 0);
  const perEta = (values: Float64Array, kept: (own: number[], omega: number) => number) =>
    range(count).map((k) => {
      const own = informed.map((subject) => values[subject * count + k]);
      return finiteOrNull(100 * (1 - kept(own, entry(fit.estimates.omega, k, k))));
    });
  const shrinkage = {
    eta: perEta(etas, (own, omega) => standardDeviation(own) / Math.sqrt(omega)),
    ebv: perEta(variances, (own, omega) => Math.sqrt(Math.max(1 - mean(own) / omega, 0))),
    epsilon: 100 * (1 - Math.sqrt(squares / dataset.observations)),
  };
  const etaBar = compiled.activeEtas.map((k) => {
    const own = informed.map((subject) => etas[subject * count + k]);
    // NONMEM's ETABAR has the divisor N in its standard deviation.
    const se = (standardDeviation(own) * Math.sqrt(own.length - 1)) / own.length || 0;
    return { name: model.omega.names[k], mean: mean(own), se, p: se ? 2 * normalCdf(-Math.abs(mean(own)) / se) : 1 };
  });
  if (!tables) return { shrinkage, etaBar };

  const evaluator = new Evaluator(model, dataset, compiler);
  const values = evaluator.evaluate(fit.estimates, etas);
  const at = (record: number, output: number) => values[record * evaluator.width + output];
  const records = range(dataset.table.size);
  const perObservation = (residual: (record: number, observation: number) => number) => {
    let observation = 0;
    return records.map((record) => (dataset.observed[record] ? finiteOrNull(residual(record, observation++)) : 0));
  };
  return {
    shrinkage,
    etaBar,
    individuals: range(dataset.subjects).map((subject) => ({
      id: dataset.id(subject),
      ofv: ofv[subject],
      eta: [...etas.subarray(subject * count, (subject + 1) * count)],
      parameters: Object.fromEntries(
        evaluator.parameters.map((name, k) => [
          name,
          finiteOrNull(at(dataset.baseline(subject), Output.Parameters + k)),
        ]),
      ),
    })),
    records: {
      ...describeRecords(dataset),
      pred: evaluator.column(evaluator.evaluate(fit.estimates), Output.Mean).map(finiteOrNull),
      ipred: evaluator.column(values, Output.Mean).map(finiteOrNull),
      iwres: perObservation(
        (record, j) => (dataset.dv[j] - at(record, Output.Mean)) / Math.sqrt(at(record, Output.Variance)),
      ),
      cwres: perObservation((_, j) => cwres[j]),
    },
  };
}
