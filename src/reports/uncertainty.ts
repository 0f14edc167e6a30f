// The reports of bootstrap, SIR and likelihood profiles.

import type { FitResult } from "../../schemas/fit.ts";
import type { Figure, Layer, Panel } from "../../schemas/plot.ts";
import type { Table, Units } from "../../schemas/report.ts";
import type { BootstrapResult, ProfileResult, SirResult, Summary } from "../../schemas/uncertainty.ts";
import { THETA_SCALES } from "../model/scales.ts";
import { formatNumber } from "../plots/format.ts";
import {
  type Content,
  columnsFor,
  type Field,
  facts,
  figure,
  percent,
  plural,
  present,
  section,
  sentences,
  table,
} from "./blocks.ts";
import { errorLabel, fitWarnings, formatOfv, naturalLabel, parametersOf } from "./estimates.ts";
import { dashedRule, histogram, isValue, rounded, rule } from "./series.ts";

const HISTOGRAMS = 48;

type Summarised = Summary["theta"][number] & { row?: number; column?: number };

/** The estimated parameters, with the names under which samples list them. */
function estimatedOf<T extends { name: string; fixed: boolean; row?: number; column?: number }>(
  result: Record<keyof Summary, T[]>,
  units: Units,
) {
  return parametersOf(result, units)
    .filter(({ fixed }) => !fixed)
    .map((it) => ({ ...it, key: it.kind === "theta" ? it.name : `${it.kind.toUpperCase()}(${it.row},${it.column})` }));
}

const tails = (confidence: number) => [percent((1 - confidence) / 2), percent((1 + confidence) / 2)];

function summaryTable(
  head: Parameters<typeof table>[0],
  summary: Summary,
  fit: FitResult,
  confidence: number,
  units: Units,
): Table {
  const asymptotic = estimatedOf<FitResult["theta"][number]>(fit, units);
  const [lower, upper] = tails(confidence);
  const rows = estimatedOf<Summarised>(summary, units).flatMap((it) => {
    const scale = asymptotic.find(({ key }) => key === it.key)?.scale;
    const own = { ...it, rse: it.se && !scale ? (100 * it.se) / Math.abs(it.estimate) : null };
    if (!scale) return [own];
    // Percentiles carry over to the natural scale; moments do not.
    const { back } = THETA_SCALES[scale];
    const [median, lower, upper] = [it.median, it.lower, it.upper].map((value) =>
      isValue(value) ? back(value) : null,
    );
    const natural = { label: naturalLabel(scale, it.name), key: "", estimate: back(it.estimate), bias: null, se: null };
    return [own, { ...own, ...natural, median, lower, upper }];
  });
  return table(head, rows, [
    ["Parameter", (it) => it.label],
    ["Estimate", (it) => it.estimate],
    ["Median", (it) => it.median],
    [lower, (it) => it.lower],
    [upper, (it) => it.upper],
    ["Bias", (it) => it.bias],
    [`SE (${head.id === "sir" ? "SIR" : "bootstrap"})`, (it) => it.se],
    ["RSE (%)", (it) => it.rse, 1],
    [errorLabel(fit), ({ key }) => asymptotic.find((it) => it.key === key)?.se],
  ]);
}

function distributions(result: BootstrapResult | SirResult, vectors: (number | null)[][], units: Units): Figure {
  const all = estimatedOf<Summarised>(result, units).filter(({ key }) => result.names.includes(key));
  const panels = all.slice(0, HISTOGRAMS).map(({ key, label, estimate, lower, upper }): Panel | undefined => {
    const at = result.names.indexOf(key);
    const values = vectors.map((vector) => vector[at]).filter(isValue);
    if (values.length === 0) return undefined;
    const layers: Layer[] = [
      histogram(values),
      { ...rule("x", estimate), name: "Estimate", colour: 1 },
      { ...dashedRule("x", ...[lower, upper].filter(isValue)), name: `${percent(result.confidence)} interval` },
    ];
    return { x: { label }, y: { label: "Samples" }, layers };
  });
  const caption = sentences(
    `Over ${plural(vectors.length, "sample")}.`,
    all.length > HISTOGRAMS && `The first ${HISTOGRAMS} of ${all.length} parameters are shown.`,
  );
  return figure(
    { id: "distributions", title: "Distribution of each parameter", caption },
    columnsFor(panels.length),
    panels,
  );
}

type Reference = Pick<SirResult, "df" | "probabilities" | "chiSquare">;

function deltaPanel(
  { df, probabilities, chiSquare }: Reference,
  curves: Record<string, number[]>,
  title?: string,
): Panel {
  const line = (values: number[]) => ({ mark: "line", x: probabilities.map(rounded), y: values.map(rounded) }) as const;
  return {
    title,
    x: { label: "Quantile", include: [0, 1] },
    y: { label: "ΔOFV", include: [0] },
    layers: [
      ...Object.entries(curves).map(([name, values], colour) => ({ ...line(values), name, colour })),
      { ...line(chiSquare), name: `χ², ${df} df`, dashed: true },
    ],
  };
}

const vectorFields = <T extends { values: (number | null)[] }>(names: string[]) =>
  names.map((name, k): Field<T> => [name, ({ values }) => values[k]]);

export function bootstrapContent(result: BootstrapResult, units: Units): Content {
  const { fit, counts, confidence, runs, deltaOfv } = result;
  const summary = (id: string, title: string, of: Summary, caption: string) =>
    summaryTable({ id, title, caption, main: of === result }, of, fit, confidence, units);
  const converged = runs.filter(({ status }) => status === "converged").map(({ values }) => values);
  return {
    title: "Bootstrap",
    headline: facts({
      Samples: counts.samples,
      Converged: counts.converged,
      "Of those, on a bound": counts.onBound,
      Unconverged: counts.unconverged,
      Failed: counts.failed,
    }),
    warnings: [...result.warnings, ...fitWarnings(fit)],
    sections: [
      section("uncertainty", "Uncertainty", [
        summary(
          "bootstrap",
          "Percentile intervals",
          result,
          `Over the ${plural(counts.converged, "sample")} that converged.`,
        ),
        counts.onBound &&
          summary(
            "bootstrap-interior",
            "Without the samples on a bound",
            result.interior,
            "As PsN reports by default.",
          ),
        counts.unconverged &&
          summary(
            "bootstrap-all",
            "With the samples that did not converge",
            result.all,
            "Every sample with estimates.",
          ),
        distributions(result, converged, units),
        deltaOfv &&
          figure(
            {
              id: "delta-ofv",
              title: "ΔOFV of the samples' estimates on the original data",
              caption: "A curve well above χ² suggests that the bootstrap overstates the uncertainty.",
            },
            2,
            [deltaPanel(deltaOfv, { Samples: deltaOfv.quantiles })],
          ),
      ]),
    ],
    attachments: () => [
      table({ id: "samples", title: "Samples" }, runs, [
        ["Sample", (_, k) => k + 1],
        ["Status", (it) => it.status],
        ["On a bound", (it) => +it.onBound],
        ["OFV", (it) => it.ofv],
        ["ΔOFV", (it) => it.deltaOfv],
        ...vectorFields(result.names),
      ]),
    ],
  };
}

export function sirContent(result: SirResult, units: Units): Content {
  const { fit, confidence, iterations, resamples } = result;
  const curves = (key: "proposal" | "resamples") =>
    Object.fromEntries(iterations.map((it, k) => [`Iteration ${k + 1}`, it[key]]));
  return {
    title: "Sampling importance resampling",
    headline: facts({
      Converged: result.converged ? "yes" : "no",
      Iterations: iterations.length,
      "Effective sample size": Math.round(result.effectiveSize),
      OFV: formatOfv(fit.ofv),
    }),
    warnings: [...result.warnings, ...fitWarnings(fit)],
    sections: [
      section("uncertainty", "Uncertainty", [
        summaryTable({ id: "sir", title: "Percentile intervals", main: true }, result, fit, confidence, units),
        figure(
          {
            id: "delta-ofv",
            title: "ΔOFV diagnostic",
            caption:
              "The resamples' curves should settle at or below χ², and those of the last two iterations should agree.",
          },
          2,
          [deltaPanel(result, curves("proposal"), "Proposals"), deltaPanel(result, curves("resamples"), "Resamples")],
        ),
        table({ id: "iterations", title: "Iterations" }, iterations, [
          ["Iteration", (_, k) => k + 1],
          ["Samples", (it) => it.samples],
          ["Failed", (it) => it.failed],
          ["Effective size", (it) => it.effectiveSize, 0],
          ["Lowest ΔOFV", (it) => it.lowestDelta, 2],
          ["Mean ΔOFV of the resamples", (it) => it.meanDelta, 2],
        ]),
        distributions(
          result,
          resamples.map(({ values }) => values),
          units,
        ),
      ]),
    ],
    attachments: () => [
      table({ id: "resamples", title: "Resamples" }, resamples, [
        ["ΔOFV", (it) => it.deltaOfv],
        ...vectorFields(result.names),
      ]),
    ],
  };
}

const LIMITS = { found: "", bound: "is the parameter's bound", open: "was not reached", failed: "failed" };

export function profileContent(
  { fit, confidence, threshold, profiles, warnings }: ProfileResult,
  units: Units,
): Content {
  const known = estimatedOf<FitResult["theta"][number]>(fit, units);
  const rows = profiles.map((it) => {
    const own = known.find(({ key }) => key === it.name);
    return { ...it, label: own?.label ?? it.name, se: own?.se };
  });
  const [lowerTail, upperTail] = tails(confidence);
  const panels = rows.map(({ label, lower, upper, points }): Panel => {
    const [x, y] = [points.map((it) => rounded(it.value)), points.map((it) => rounded(it.deltaOfv))];
    return {
      x: { label },
      y: { label: "ΔOFV", include: [0] },
      layers: [
        rule("y", threshold),
        dashedRule("x", ...[lower.value, upper.value].filter(isValue)),
        { mark: "line", colour: 0, markers: true, x, y },
      ],
    };
  });
  const symmetric = (side: number) => (it: (typeof rows)[number]) =>
    it.se && it.estimate + side * Math.sqrt(threshold) * it.se;
  return {
    title: "Likelihood profiles",
    headline: facts({ Parameters: profiles.length, Confidence: percent(confidence), OFV: formatOfv(fit.ofv) }),
    warnings: [...warnings, ...fitWarnings(fit)],
    sections: [
      section("uncertainty", "Uncertainty", [
        table(
          {
            id: "profiles",
            title: "Profile intervals",
            caption: fit.covariance ? `The limits by SE are symmetric, from the fit's ${errorLabel(fit)}.` : undefined,
            main: true,
          },
          rows,
          [
            ["Parameter", (it) => it.label],
            ["Estimate", (it) => it.estimate],
            [lowerTail, (it) => it.lower.value],
            [upperTail, (it) => it.upper.value],
            [`${lowerTail}, by SE`, symmetric(-1)],
            [`${upperTail}, by SE`, symmetric(1)],
            [
              "Note",
              (it) =>
                sentences(
                  ...present(
                    (["lower", "upper"] as const).map(
                      (side) => LIMITS[it[side].status] && `The ${side} limit ${LIMITS[it[side].status]}.`,
                    ),
                  ),
                ),
            ],
          ],
        ),
        figure(
          {
            id: "profiles",
            title: "Likelihood profiles",
            caption: `Each point is a fit with that parameter fixed. The limits (dashed) lie where the OFV has risen by ${formatNumber(threshold, 2)}.`,
          },
          columnsFor(panels.length),
          panels,
        ),
      ]),
    ],
  };
}
