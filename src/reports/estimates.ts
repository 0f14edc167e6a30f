// A fit's estimates, its covariate effects and its warnings.

import { type FittedRelation, labelOf } from "../../schemas/effect.ts";
import type { FitResult, ThetaScale } from "../../schemas/fit.ts";
import type { Facts, Section, Table, Units } from "../../schemas/report.ts";
import { reachOf, sampleOf, waldInterval } from "../estimation/covariance/small-sample.ts";
import { expressionText } from "../formats/nonmem/export/print.ts";
import { equationsText } from "../formats/nonmem/export/text.ts";
import { name } from "../language/syntax.ts";
import { factorOf, formulaOf } from "../model/effect-forms.ts";
import type { Model } from "../model/model.ts";
import { THETA_SCALES } from "../model/scales.ts";
import { formatNumber, formatShort } from "../plots/format.ts";
import { factBlock, facts, present, section, sentences, table, withUnit } from "./blocks.ts";
import { withOneVarianceForOccasions } from "./occasions.ts";
import { isValue } from "./series.ts";
import { subpopulationTable } from "./subpopulations.ts";

const METHODS: Record<FitResult["method"], string> = {
  fo: "FO",
  foi: "FO with interaction",
  foce: "FOCE",
  focei: "FOCE with interaction",
  laplace: "Laplace with interaction",
  "laplace-no-interaction": "Laplace",
  exact: "Exact likelihood",
};

const STATUS_WARNINGS: Partial<Record<FitResult["status"], string>> = {
  exhausted: "The fit stopped before it converged. Its estimates are not an optimum.",
  failed: "The fit failed. Its estimates must not be relied on.",
};

export const statusWarnings = (status: FitResult["status"]): string[] => present([STATUS_WARNINGS[status]]);

export const fitWarnings = ({ status, warnings, diagnostics }: FitResult): string[] => [
  ...statusWarnings(status),
  ...warnings,
  ...diagnostics.flags.map(({ message }) => message),
];

export const formatOfv = (ofv: number | null): string => formatNumber(ofv, 3);

export const fitHeadline = ({
  status,
  ofv,
  ofvError,
  aic,
  bic,
  subjects,
  observations,
  diagnostics,
}: FitResult): Facts =>
  facts({
    Status: status,
    OFV: formatOfv(ofv),
    "OFV error": ofvError,
    AIC: isValue(aic) && formatOfv(aic),
    BIC: isValue(bic) && formatOfv(bic),
    Subjects: subjects,
    Observations: observations,
    "Condition number": diagnostics.conditionNumber,
  });

/** Heads a column of a fit's standard errors with their kind. */
export const errorLabel = ({ covariance }: Pick<FitResult, "covariance">): string =>
  covariance ? `SE (${{ r: "R matrix", s: "S matrix" }[covariance.kind as string] ?? "sandwich"})` : "SE";

export type Kind = "theta" | "omega" | "sigma";
interface Named {
  name: string;
  row?: number;
  column?: number;
}

export function parameterLabel(kind: string, { name, row, column }: Named, units: Units): string {
  if (kind !== "omega" && kind !== "sigma") return withUnit(name, units[name]);
  return row === column ? `${kind === "omega" ? "ω²" : "σ²"} ${name}` : `cov ${name}`;
}

/** θ, Ω and Σ as one list. */
export const parametersOf = <T extends Named>(result: Record<Kind, T[]>, units: Units) =>
  (["theta", "omega", "sigma"] as const).flatMap((kind) =>
    result[kind].map((it) => ({ ...it, kind, label: parameterLabel(kind, it, units) })),
  );

type Parameter = FitResult["theta"][number] & Partial<FitResult["omega"][number]>;

export const naturalLabel = (scale: ThetaScale, name: string): string =>
  `${{ log: "exp", log10: "10^", logit: "logit⁻¹" }[scale]}(${name})`;

/** The row, and for a θ on another scale a second one. Its standard error is by the delta method. */
function withNatural<Row extends Parameter & { label: string; limits: (number | null)[] }>(row: Row): Row[] {
  const { scale, name, estimate, se, limits } = row;
  if (!scale) return [row];
  const { back, relative } = THETA_SCALES[scale];
  const natural = {
    label: naturalLabel(scale, name),
    scale: undefined,
    estimate: back(estimate),
    se: se && se * relative(estimate) * back(estimate),
    limits: limits.map((limit) => (limit === null ? null : back(limit))),
  };
  return [row, { ...row, ...natural }];
}

function scaleNote({ name, scale, parameter, distribution }: Parameter): string | undefined {
  if (!distribution) return scale && `${scale} scale`;
  const shape = { "log-normal": "", other: "transformed" }[distribution as string] ?? distribution;
  return sentences(shape, parameter !== name && `η of ${parameter}`) || undefined;
}

export function estimateTable(result: FitResult, units: Units): Table {
  const fit = withOneVarianceForOccasions(result);
  const reach = reachOf(sampleOf(fit), 0.95);
  const rows = parametersOf<Parameter>(fit, units).map((it) => {
    const { kind, row = 0, column = 0, estimate, se } = it;
    const isVariance = kind !== "theta" && row === column;
    const variance = (k: number) => (kind === "theta" ? Number.NaN : fit.estimates[kind][k - 1][k - 1]);
    return {
      ...it,
      limits: Object.values(waldInterval(it, reach) ?? { lower: null, upper: null }),
      sd: isVariance ? Math.sqrt(estimate) : null,
      correlation: row === column ? null : estimate / Math.sqrt(variance(row) * variance(column)),
      shrinkage: isVariance && kind === "omega" ? fit.shrinkage?.eta[row - 1] : null,
      isOnBound: [it.name, `${kind.toUpperCase()}(${row},${column})`].some((name) => fit.onBound.includes(name)) && !se,
    };
  });
  const caption = sentences(
    fit.covariance
      ? `Standard errors are from the ${{ r: "R matrix", s: "S matrix" }[fit.covariance.kind as string] ?? "sandwich estimator"}. Intervals are ±${reach.toFixed(2)} SE, on the logarithmic scale for a variance${fit.theta.some((it) => it.modelSe) ? ", and for a θ no narrower than those of the R matrix" : ""}.`
      : "There are no standard errors, since no covariance step was run or it failed.",
    fit.omega.length && "CV is that of the η's parameter in a typical subject, which is log-normal unless noted.",
    fit.theta.some(({ scale }) => scale) && "A θ that is a logarithm or a logit is also shown transformed back.",
  );
  return table({ id: "estimates", title: "Parameter estimates", caption, main: true }, rows.flatMap(withNatural), [
    ["Parameter", (it) => it.label],
    ["Estimate", (it) => it.estimate],
    [errorLabel(fit), (it) => it.se],
    ["RSE (%)", ({ se, estimate, scale }) => (se && !scale ? (100 * se) / Math.abs(estimate) : null), 1],
    ["2.5%", (it) => it.limits[0]],
    ["97.5%", (it) => it.limits[1]],
    ["SD", (it) => it.sd],
    ["CV (%)", (it) => it.cv, 1],
    ["Correlation", (it) => it.correlation, 2],
    ["Shrinkage (%)", (it) => it.shrinkage, 1],
    [
      "Note",
      (it) => present([it.fixed && "fixed", !it.fixed && it.isOnBound && "on a bound", scaleNote(it)]).join(", "),
    ],
  ]);
}

function factorText(relation: FittedRelation): string {
  const { covariate, form, centre, levels, coefficients } = relation;
  const theta = coefficients.map((value) => formatNumber(value));
  if (form === "custom") return `the request's code, with ${theta.join(", ")}`;
  const factor = factorOf(relation);
  if (levels)
    return [centre, ...levels].map((it) => `${formatNumber(factor(it))} for ${labelOf(relation, it)}`).join("; ");
  const formula = formulaOf(relation, name(covariate), name(formatShort(centre)), theta.map(name));
  const text = expressionText(formula, { operators: { "*": "·", "**": "^", "-": " − ", "<=": " ≤ " } });
  return text.replace("EXP(", "exp(").replace("+ −", "− ").replace("− −", "+ ");
}

function actionOf({ additive, scale }: FittedRelation): string {
  if (additive) return `effect less 1, added to the ${scale ?? "typical value"}`;
  return scale ? "odds ratio" : "factor on the typical value";
}

export function relationTable({ relations }: FitResult): Table {
  const areFactors = relations.every(({ additive, scale }) => !additive && !scale);
  return table({ id: "effects", title: "Covariate effects", main: true }, relations, [
    ["Parameter", (it) => it.parameter],
    ["Covariate", (it) => it.covariate],
    ["Form", (it) => it.form],
    [areFactors ? "Factor on the typical value" : "Effect", factorText],
    ["Acts as", (it) => (areFactors ? "" : actionOf(it))],
  ]);
}

function approximationTable({ approximation }: FitResult): Table | undefined {
  if (!approximation) return undefined;
  const { method, ofv, exactOfv, excess, parameters } = approximation;
  const caption = sentences(
    `At the estimates of ${METHODS[method]} the exact OFV is ${formatOfv(exactOfv)}${ofv === null ? "" : `, where that method gives ${formatOfv(ofv)}`}.`,
    excess !== null && `That is ${formatNumber(excess, 2)} above the exact minimum.`,
  );
  return table(
    { id: "approximation", title: `${METHODS[method]} against the exact likelihood`, caption, main: true },
    parameters,
    [
      ["Parameter", (it) => it.name],
      ["Approximate", (it) => it.approximate],
      ["Exact", (it) => it.exact],
      ["Difference in SE", (it) => it.distance, 2],
    ],
  );
}

export const estimateSection = (fit: FitResult, units: Units, title = "Estimates"): Section =>
  section("estimates", title, [
    factBlock({
      Method: METHODS[fit.method],
      Status:
        fit.status === "evaluated" ? "evaluated at the given values" : `${fit.status}, ${fit.iterations} iterations`,
      "Objective function (OFV)": formatOfv(fit.ofv),
      "Its standard error": fit.ofvError,
      "Estimated parameters": fit.parameterCount,
      AIC: isValue(fit.aic) && formatOfv(fit.aic),
      BIC: isValue(fit.bic) && formatOfv(fit.bic),
      "Condition number": fit.diagnostics.conditionNumber,
      "That of the covariate block": fit.diagnostics.effectsConditionNumber,
      "ε shrinkage": isValue(fit.shrinkage?.epsilon) && `${formatNumber(fit.shrinkage.epsilon, 1)}%`,
    }),
    estimateTable(fit, units),
    subpopulationTable(fit),
    relationTable(fit),
    approximationTable(fit),
  ]);

export const equationSection = (model: Model): Section =>
  section("equations", "Equations", [
    { type: "code", title: "The model, with its effects and their centres", text: equationsText(model) },
  ]);
