// The predictions and residuals of a model that is linearised in its η: PRED, WRES, CWRES and their kin.
// Hooker, Staatz & Karlsson 2007, Pharm Res 24:2187; Nguyen et al. 2017, CPT Pharmacometrics Syst Pharmacol 6:87.
import type { Dataset } from "../../data/dataset.ts";
import { columnOf } from "../../estimation/diagnostics/records.ts";
import type { Diagnostic } from "../../formats/nonmem/results/table-items.ts";
import { dot, semidefiniteFactor, type Triangle, triangle } from "../../numerics/linear.ts";
import { countWork } from "../../numerics/meter.ts";
import { range } from "../../numerics/statistics.ts";
import { inverseRoot, MAX_DECORRELATED } from "../../numerics/whitening.ts";
import type { Expansion, Fitted, RecordValues } from "./record-values.ts";

/** Beyond this even a Cholesky factor takes seconds. */
export const MAX_WEIGHTED = 2000;

export const interacts = ({ method }: Fitted["model"]): boolean =>
  !["fo", "foce", "laplace-no-interaction"].includes(method);

/** V^(−½)r by the symmetric root, or by the far cheaper Cholesky factor if that is asked for or V is large. */
export function whitened(residuals: number[], variance: () => Triangle, isCholesky: boolean): number[] {
  if (residuals.length > MAX_WEIGHTED) return residuals.map(() => Number.NaN);
  const rows = variance();
  if (!rows.every((row) => row.every(Number.isFinite))) return residuals.map(() => Number.NaN);
  if (!isCholesky && rows.length <= MAX_DECORRELATED) return inverseRoot(rows).map((row) => dot(row, residuals));
  countWork(rows.length ** 3);
  const white: number[] = [];
  for (const [k, row] of semidefiniteFactor(rows).entries()) white.push((residuals[k] - dot(white, row)) / row[k]);
  return white;
}

/** The records of one subject that `marks` has. */
export const markedOf = ({ starts }: Dataset, subject: number, marks: Uint8Array): number[] =>
  range(starts[subject + 1] - starts[subject]).flatMap((k) =>
    marks[starts[subject] + k] ? [starts[subject] + k] : [],
  );

/** L′x for a lower triangular L, so that x′(LL′)y is a dot product. */
const loaded = (factor: Triangle, x: readonly number[]) =>
  x.map((_, j) => x.reduce((total, value, i) => (i < j || value === 0 ? total : total + factor[i][j] * value), 0));

export class Residuals {
  private readonly omega: Triangle;
  private readonly sigma: Triangle;
  /** Observations that follow each other with one value of L2 share their ε. */
  private readonly groups?: Float64Array;

  constructor(
    private readonly fitted: Fitted,
    private readonly values: RecordValues,
    private readonly isCholesky: boolean,
  ) {
    const { model, dataset } = fitted;
    [this.omega, this.sigma] = [model.initial.omega, model.initial.sigma].map(semidefiniteFactor);
    if (!dataset.table.has("L2")) return;
    let group = 0;
    this.groups = columnOf(dataset, "L2").map((value, k, all) => (value === all[k - 1] ? group : ++group));
  }

  of(item: Diagnostic): Float64Array {
    const { dataset } = this.fitted;
    const at = this.values.at(item.isConditional);
    const prediction = item.isConditional && !item.isIndividual ? this.backToZero(at) : at.mean;
    if (item.part === "prediction") return prediction;
    const residuals = columnOf(dataset, "DV").map((dv, k) => (at.isGaussian[k] ? dv - prediction[k] : 0));
    if (item.part === "residual") return residuals;
    const covarianceOf = this.covariances(item);
    for (let subject = 0; subject < dataset.subjects; subject++) {
      const records = markedOf(dataset, subject, at.isGaussian);
      const parts = item.isIndividual && !this.groups ? records.map((record) => [record]) : [records];
      for (const part of records.length ? parts : []) {
        const own = part.map((record) => residuals[record]);
        whitened(own, () => covarianceOf(part), this.isCholesky || part.length === 1).forEach((value, k) => {
          residuals[part[k]] = value;
        });
      }
    }
    return residuals;
  }

  /** The covariance of the residual errors alone, at this expansion. */
  errorCovariance({ h }: Expansion): (records: readonly number[]) => Triangle {
    return (records) => this.shared(records, (record) => this.alongErrors(h, record));
  }

  /** f(η̂) − Gη̂ */
  private backToZero(at: Expansion): Float64Array {
    const { starts, subjects } = this.fitted.dataset;
    const { g } = at.slopes();
    const prediction = at.mean.slice();
    for (let subject = 0; subject < subjects; subject++)
      for (let record = starts[subject]; record < starts[subject + 1]; record++)
        for (let k = 0; k < g.length; k++) prediction[record] -= g[k][record] * at.etas[subject * g.length + k];
    return prediction;
  }

  private alongErrors(h: readonly Float64Array[], record: number): number[] {
    return loaded(
      this.sigma,
      h.map((column) => column[record]),
    );
  }

  private shared(records: readonly number[], loadingsOf: (record: number) => number[]): Triangle {
    const loadings = records.map(loadingsOf);
    const { groups } = this;
    return triangle(records.length, (i, j) =>
      i === j || (groups && groups[records[i]] === groups[records[j]]) ? dot(loadings[i], loadings[j]) : 0,
    );
  }

  /** GΩG′ + HΣH′. With interaction H depends on η, which adds tr(Ω D′ΣD) for D = ∂H/∂η. */
  private covariances(item: Diagnostic): (records: readonly number[]) => Triangle {
    const { model } = this.fitted;
    const at = this.values.at(item.isConditional);
    const hasInteraction = item.interacts ?? interacts(model);
    const { h } = hasInteraction || interacts(model) ? at : this.values.at(false);
    if (item.isIndividual) return this.errorCovariance({ ...at, h });
    const { g, hByEta } = at.slopes();
    const errorLoadings = (record: number) => {
      const byEta = hasInteraction ? hByEta.map((own) => this.alongErrors(own, record)) : [];
      const mixed = h.flatMap((_, k) =>
        loaded(
          this.omega,
          byEta.map((row) => row[k]),
        ),
      );
      return [...this.alongErrors(h, record), ...mixed];
    };
    return (records) => {
      const between = records.map((record) =>
        loaded(
          this.omega,
          g.map((column) => column[record]),
        ),
      );
      const within = this.shared(records, errorLoadings);
      return triangle(records.length, (i, j) => dot(between[i], between[j]) + within[i][j]);
    };
  }
}
