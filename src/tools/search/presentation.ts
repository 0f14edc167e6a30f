// A method's choice as users get it.
import type { CovarianceKind, FitResult } from "../../../schemas/fit.ts";
import type { RankedModel, TableRow } from "../../../schemas/select.ts";
import { reachOf, sampleOf, waldInterval } from "../../estimation/covariance/small-sample.ts";
import { effectKey } from "../../model/effects.ts";
import { finiteOrNull } from "../../numerics/statistics.ts";
import type { Fitted } from "../../workflow/fit-cache.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import type { Search, Verdict } from "./search.ts";
import { coefficientsOf } from "./space.ts";

export const RIVALS = { count: 10, delta: 10 };

/** A search is reported with standard errors even if the model asks for none. */
export function covarianceKindOf({ analysis }: Workspace): CovarianceKind {
  return analysis.settings.covariance === "none" ? "sandwich" : analysis.settings.covariance;
}

export function modelsOf(
  { cache, space }: Search,
  { final, ranking }: Verdict,
): { models: RankedModel[]; rivals: RankedModel[] } {
  const indexes = new Map(space.flatMap(({ states }) => states.flat()).map((effect, k) => [effectKey(effect), k]));
  const chosen = ranking.of(final);
  const describe = (model: Fitted): RankedModel => ({
    effectIndexes: model.effects.map((effect) => indexes.get(effectKey(effect)) ?? -1),
    status: model.fit.status,
    ofv: model.fit.ofv,
    coefficients: coefficientsOf(model.effects.filter(({ fixed }) => !fixed)),
    criterion: finiteOrNull(ranking.of(model)),
    delta: finiteOrNull(ranking.of(model) - chosen),
    refitted: model.refitted,
  });
  const models = [...cache.asked].map(describe);
  const own = describe(final).effectIndexes.join();
  const rivals = models
    .filter(({ effectIndexes, delta }) => effectIndexes.join() !== own && (delta ?? Infinity) < RIVALS.delta)
    .sort((a, b) => (a.delta ?? 0) - (b.delta ?? 0));
  return { models, rivals: rivals.slice(0, RIVALS.count) };
}

/** Every parameter of a fit, under a key that tells a coefficient's form too. */
function rowsOf(fit: FitResult | undefined) {
  if (!fit) return new Map<string, never>();
  const forms = fit.relations.flatMap(({ form, coefficients }) => coefficients.map(() => form));
  const theta = fit.theta.map((row, k) => {
    const form = forms[k - fit.theta.length + forms.length];
    return form
      ? { ...row, kind: "effect" as const, key: `${row.name} ${form}` }
      : { ...row, kind: "theta" as const, key: String(k) };
  });
  const variances = (["omega", "sigma"] as const).flatMap((kind) =>
    fit[kind].map((row) => ({ ...row, kind, key: `${kind} ${row.row} ${row.column}` })),
  );
  return new Map([...theta, ...variances].map((row) => [row.key, row]));
}

export function tableOf(base: FitResult, full: FitResult | undefined, final: FitResult): TableRow[] {
  const columns = [base, full?.status === "converged" ? full : undefined, final].map(rowsOf);
  const order = ["theta", "effect", "omega", "sigma"];
  const rows = [...new Map([1, 0, 2].flatMap((k) => [...columns[k]])).values()];
  return rows
    .sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind))
    .map(({ key, name, kind }) => {
      const [first, whole, last] = columns.map((column) => {
        const row = column.get(key);
        return row ? { estimate: row.estimate, se: row.se } : null;
      });
      const interval = (column: number, of: FitResult) => {
        const row = columns[column].get(key);
        return last && row ? waldInterval({ ...row, estimate: last.estimate }, reachOf(sampleOf(of), 0.95)) : null;
      };
      return {
        name,
        kind,
        base: first,
        full: whole,
        final: last,
        interval: interval(2, final),
        fullInterval: interval(1, full ?? final),
      };
    });
}
