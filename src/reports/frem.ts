// The report of a full random effects model.
import type { FremResult } from "../../schemas/frem.ts";
import { pairKey } from "../model/effects.ts";
import type { Model } from "../model/model.ts";
import { type Content, facts, figure, listed, type Names, section, sentences, table } from "./blocks.ts";
import { formatOfv, statusWarnings } from "./estimates.ts";
import { ratioPanel } from "./exposure.ts";
import { forest, sharing } from "./series.ts";

type Variable = Pick<FremResult["variables"][number], "covariate" | "level">;

export function fremContent(result: FremResult, names: Names, model: Model): Content {
  const suffix = ({ covariate, level }: Variable) => (level === null ? "" : `=${names.level(covariate, level)}`);
  const variableName = (variable: Variable) => variable.covariate + suffix(variable);
  const valueText = ({ covariate, level }: Variable, value: number) =>
    level === null
      ? sentences(covariate, names.level(covariate, Number(value.toPrecision(4))), names.units[covariate])
      : sentences(covariate, !value && "not", names.level(covariate, level));
  const { status, parameters, variables, coefficients, unexplained, posthoc, estimates } = result;
  const effects = parameters.map((parameter) =>
    ratioPanel(
      parameter,
      coefficients
        .filter((it) => it.parameter === parameter)
        .flatMap((it) =>
          it.effects.map(({ value, ratio, interval }) => ({
            label: valueText(it, value),
            value: ratio,
            ...interval,
          })),
        ),
    ),
  );
  const remaining = parameters.map((parameter) => ({
    title: parameter,
    ...forest(
      unexplained
        .filter((it) => it.parameter === parameter)
        .map(({ given, sd, interval }) => ({
          label: { none: "No covariate", all: "All covariates" }[given] ?? given,
          value: sd,
          ...interval,
        })),
      { label: "SD of η" },
      [],
    ),
  }));
  const nameOf = (it: Variable & { parameter: string }) => pairKey(it) + suffix(it);
  const significant = posthoc?.map(nameOf);
  const own = [
    ...estimates.theta.map((value, k) => ({ name: model.theta[k].name, value })),
    ...(["omega", "sigma"] as const).flatMap((kind) =>
      estimates[kind].flatMap((row, i) =>
        row.flatMap((value, j) =>
          value || i === j ? [{ name: `${kind.toUpperCase()}(${i + 1},${j + 1})`, value }] : [],
        ),
      ),
    ),
  ];
  return {
    title: "Full random effects model",
    headline: facts({
      Status: status,
      "OFV, with the covariates": formatOfv(result.ofv),
      "OFV of the base model": formatOfv(result.baseOfv),
      "Significant at 90%": significant && listed(significant),
    }),
    warnings: [
      ...statusWarnings(status),
      ...result.warnings,
      ...result.onBound.map((name) => `${name} is on its bound.`),
    ],
    sections: [
      section("frem", "Covariate effects", [
        figure(
          {
            id: "frem-effects",
            title: "Effect of each covariate by itself",
            caption: "At the covariate's 5th and 95th percentiles, or at its other level, with 90% intervals.",
          },
          1,
          sharing("x", effects),
        ),
        table(
          {
            id: "frem-coefficients",
            title: "Coefficients",
            caption:
              "The change of η per unit of the covariate, or of its logarithm, when it alone is known (univariate) and when all are (multivariate).",
            main: true,
          },
          coefficients,
          [
            ["Parameter", (it) => it.parameter],
            ["Covariate", variableName],
            ["Univariate", (it) => it.univariate],
            ["5%", (it) => it.univariateInterval?.lower],
            ["95%", (it) => it.univariateInterval?.upper],
            ["Multivariate", (it) => it.multivariate],
            ["5%, multivariate", (it) => it.multivariateInterval?.lower],
            ["95%, multivariate", (it) => it.multivariateInterval?.upper],
          ],
          (it) => significant?.includes(nameOf(it)) ?? false,
        ),
        figure(
          {
            id: "frem-unexplained",
            title: "Variability that is left when a covariate is known",
            caption: "With 90% intervals.",
          },
          1,
          remaining,
        ),
      ]),
      section("estimates", "Estimates", [
        table(
          {
            id: "estimates",
            title: "The model's own parameters",
            caption: "Ω is what all covariates together leave unexplained.",
          },
          own,
          [
            ["Parameter", (it) => it.name],
            ["Estimate", (it) => it.value],
          ],
        ),
        table({ id: "frem-variables", title: "Covariates as the model sees them" }, variables, [
          ["Covariate", variableName],
          ["Scale", (it) => (it.log ? "logarithm" : "")],
          ["Mean", (it) => it.mean],
          ["SD", (it) => it.sd],
          ["Reference", (it) => it.reference],
          ["Missing", (it) => it.missing],
        ]),
        table({ id: "iterations", title: "Iterations of sampling importance resampling" }, result.sir ?? [], [
          ["Iteration", (_, k) => k + 1],
          ["Samples", (it) => it.samples],
          ["Failed", (it) => it.failed],
          ["Effective size", (it) => it.effectiveSize, 0],
          ["Lowest ΔOFV", (it) => it.lowestDelta, 2],
        ]),
      ]),
    ],
  };
}
