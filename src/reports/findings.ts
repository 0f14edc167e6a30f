// What each selection method shows of its own search.
import { range } from "d3-array";
import type { Findings } from "../../schemas/findings.ts";
import type { Layer, Panel } from "../../schemas/plot.ts";
import type { Block } from "../../schemas/report.ts";
import { pairKey } from "../model/effects.ts";
import { Z95 } from "../numerics/distributions.ts";
import { formatNumber } from "../plots/format.ts";
import { GREY } from "../plots/marks.tsx";
import {
  columnsFor,
  factBlock,
  figure,
  listed,
  type Names,
  plural,
  present,
  sentences,
  table,
  withUnit,
} from "./blocks.ts";
import { dashedRule, forest, IDENTITY, rounded, rule, scatter } from "./series.ts";
import { stepSummary } from "./steps.ts";

type Show<Key extends keyof Findings> = (finding: NonNullable<Findings[Key]>, names: Names) => Block[];

const path: Show<"path"> = ({ names, scales, points, chosen }) => {
  const x = points.map(({ lambda }) => rounded(lambda));
  const standardised = (k: number, point: number) => points[point].coefficients[k] * scales[k];
  const size = (k: number, point: number) => Math.abs(standardised(k, point));
  const order = range(names.length).sort(
    (a, b) => size(b, chosen) - size(a, chosen) || size(b, points.length - 1) - size(a, points.length - 1),
  );
  const lines = order.map((k, place): Layer => {
    const isNamed = place < GREY || names.length === GREY + 1;
    const y = points.map(({ converged }, point) => (converged ? rounded(standardised(k, point)) : null));
    return {
      mark: "line",
      name: isNamed ? names[k] : "Others",
      meaning: names[k],
      colour: Math.min(place, GREY),
      x,
      y,
      dashed: place % 2 === 1 && isNamed,
    };
  });
  const penalty = { label: "Penalty λ", log: true };
  const choice = dashedRule("x", points[chosen].lambda);
  const [y, lower, upper] = [0, -1, 1].map((side) =>
    points.map(({ heldOut, se }) => rounded(heldOut && heldOut + side * (se ?? 0))),
  );
  const caption = sentences(
    "The dashed vertical line is the penalty that cross-validation chose; the band is one standard error of the difference from the best.",
    points.some(({ lambda }) => lambda === 0) &&
      "The unpenalised fit has no place on the logarithmic axis, and is in the table.",
  );
  return [
    figure({ id: "penalty-path", title: "Path of the penalised coefficients", caption }, 2, [
      { x: penalty, y: { label: "Coefficient per SD of the covariate" }, layers: [rule("y", 0), choice, ...lines] },
      {
        x: penalty,
        y: { label: "OFV of the held-out subjects" },
        layers: [choice, { mark: "band", x, lower, upper }, { mark: "line", markers: true, x, y }],
      },
    ]),
    table(
      { id: "penalties", title: "Penalties" },
      points,
      [
        ["λ", (it) => it.lambda],
        ["OFV", (it) => it.ofv, 3],
        ["Held-out OFV", (it) => it.heldOut, 3],
        ["SE (between folds)", (it) => it.se, 2],
        ["Coefficients that are not 0", (it) => listed(names.filter((_, k) => it.coefficients[k] !== 0))],
        ["Note", (it) => (it.converged ? "" : "did not converge")],
      ],
      (_, k) => k === chosen,
    ),
  ];
};

const gam: Show<"gam"> = ({ shrinkage, steps, curves }, { units, level }) => [
  table({ id: "gam-steps", title: "Steps of the additive models" }, steps, [
    ["Term", (it) => it.term],
    ["Shape", (it) => it.shape],
    ["Score", (it) => it.score, 2],
  ]),
  figure(
    {
      id: "gam",
      title: "Terms of the additive models",
      caption: `They rest on individual estimates, which shrink by ${listed(shrinkage.map((it) => `${formatNumber(it.percent, 0)}% (${it.parameter})`))}.`,
    },
    columnsFor(curves.length),
    curves.map(({ parameter, covariate, shape, x, eta }): Panel => {
      const isLevels = shape === "categorical";
      const series = { colour: 0, x: isLevels ? range(x.length) : x.map(rounded), y: eta.map(rounded) };
      return {
        title: `${parameter}-${covariate}, ${shape}`,
        x: {
          label: withUnit(covariate, units[covariate]),
          categories: isLevels ? x.map((value) => level(covariate, value)) : undefined,
        },
        y: { label: `Contribution to η of ${parameter}` },
        layers: [rule("y", 0), isLevels ? { mark: "points", solid: true, ...series } : { mark: "line", ...series }],
      };
    }),
  ),
];

const iterations: Show<"iterations"> = (all) => [
  table({ id: "iterations", title: "Iterations" }, all, [
    ["Iteration", (_, k) => k + 1],
    ["Criterion", (it) => it.criterion, 3],
    ["Terms", (it) => listed(it.terms)],
  ]),
];

const wam: Show<"wam"> = ({ ranking, agreement }) => [
  table({ id: "wam", title: "Models ranked by Wald's approximation" }, ranking, [
    ["Rank", (_, k) => k + 1],
    ["Approximate criterion", (it) => it.approximate, 2],
    ["After refitting", (it) => it.actual, 2],
    ["Terms", (it) => listed(it.terms)],
  ]),
  figure(
    {
      id: "wam",
      title: "Agreement of the approximation with the fits",
      caption: `Spearman's correlation is ${formatNumber(agreement, 2)}.`,
    },
    2,
    [
      scatter(
        ranking.map((it) => it.approximate),
        ranking.map((it) => it.actual),
        { x: { label: "Approximate criterion" }, y: { label: "Criterion after refitting" }, guides: [IDENTITY] },
      ),
    ],
  ),
];

const generations: Show<"generations"> = (all) => {
  const x = range(1, all.length + 1);
  return [
    figure({ id: "generations", title: "Criterion by generation" }, 2, [
      {
        x: { label: "Generation", ticks: x },
        y: { label: "Criterion" },
        layers: [
          { mark: "line", name: "Median", colour: 1, markers: true, x, y: all.map((it) => rounded(it.median)) },
          { mark: "line", name: "Best", colour: 0, markers: true, x, y: all.map((it) => rounded(it.best)) },
        ],
      },
    ]),
  ];
};

const modelShares = (
  models: { terms: string[]; probability: number }[],
  id: string,
  title: string,
  caption: string,
) => [
  table({ id, title, caption }, models, [
    ["Share (%)", (it) => 100 * it.probability, 1],
    ["Terms", (it) => listed(it.terms)],
  ]),
];

const posterior: Show<"posterior"> = ({ by, models, acceptance }) =>
  modelShares(
    models,
    "posterior",
    "The most probable models",
    sentences(
      `By ${by}.`,
      acceptance !== undefined && `${formatNumber(100 * acceptance, 0)}% of the moves were taken.`,
    ),
  );

const bootstrap: Show<"bootstrap"> = ({ samples, failed, size, models }) =>
  modelShares(
    models,
    "sampled-models",
    "The commonest final models",
    `Of ${plural(samples, "sample")} of ${plural(size, "subject")}, ${failed} failed.`,
  );

const inclusion: Show<"inclusion"> = (terms) => {
  const ranked = terms.toSorted((a, b) => b.probability - a.probability);
  const estimates = ranked.map(({ term, probability, se }) => ({
    label: term,
    value: 100 * probability,
    lower: se === null ? null : 100 * Math.max(0, probability - Z95 * se),
    upper: se === null ? null : 100 * Math.min(1, probability + Z95 * se),
  }));
  const caption = terms.some(({ se }) => se) ? "Lines are 95% intervals of the Monte Carlo error." : undefined;
  return [
    figure({ id: "inclusion", title: "Inclusion of each term", caption }, 1, [
      forest(estimates, { label: "Inclusion (%)", include: [0, 100], limits: [0, 100] }, [dashedRule("x", 50)], 0),
    ]),
    table({ id: "inclusion", title: "Inclusion of each term", main: true }, ranked, [
      ["Term", (it) => it.term],
      ["Inclusion (%)", (it) => 100 * it.probability, 1],
      ["Monte Carlo SE", ({ se }) => se && 100 * se, 1],
    ]),
  ];
};

const sizes: Show<"sizes"> = (all) => {
  const x = all.map(({ size }) => size);
  return [
    figure(
      {
        id: "sizes",
        title: "Cross-validation of the model's size",
        caption: "The dashed line is the size chosen.",
      },
      2,
      [
        {
          x: { label: "Terms", ticks: x },
          y: { label: "OFV of the held-out subjects" },
          layers: [
            dashedRule("x", ...all.filter((it) => it.chosen).map((it) => it.size)),
            { mark: "line", colour: 0, markers: true, x, y: all.map((it) => rounded(it.heldOut)) },
          ],
        },
      ],
    ),
  ];
};

const relevance: Show<"relevance"> = (terms) => [
  table(
    {
      id: "relevance",
      title: "Significance and relevance in the full model",
      caption:
        "Ratios are to the reference, from the covariate's 5th to its 95th percentile or over its levels. On a logit-normal parameter they are odds ratios.",
      main: true,
    },
    terms,
    [
      ["Term", (it) => it.term],
      ["Wald's p", (it) => it.p],
      ["Lowest ratio", (it) => it.lowest, 2],
      ["Highest ratio", (it) => it.highest, 2],
      ["Verdict", (it) => it.verdict.replace("-", " ")],
    ],
    (it) => it.verdict.startsWith("kept"),
  ),
];

const frem: Show<"frem"> = (coefficients) => [
  table(
    { id: "frem", title: "Coefficients of the full random effects model" },
    coefficients,
    [
      ["Term", (it) => pairKey(it) + (it.level === null ? "" : `=${it.level}`)],
      ["Coefficient", (it) => it.coefficient],
      ["5%", (it) => it.lower],
      ["95%", (it) => it.upper],
      ["Significant", (it) => (it.significant ? "yes" : "no")],
    ],
    (it) => it.significant,
  ),
];

const SHOWN: { [Key in keyof Required<Findings>]: Show<Key> } = {
  linearisedSteps: (steps) => stepSummary(steps, true),
  sizes,
  steps: (steps) => stepSummary(steps),
  setAside: (terms) => [factBlock({ "Set aside": listed(terms) })],
  path,
  gam,
  iterations,
  wam,
  generations,
  inclusion,
  posterior,
  bootstrap,
  relevance,
  frem,
};

export const findingBlocks = (findings: Findings, names: Names): Block[] =>
  present(
    Object.entries(SHOWN).flatMap(([key, show]) => {
      const finding = findings[key as keyof Findings];
      return finding && show(finding as never, names);
    }),
  );
