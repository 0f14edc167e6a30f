// What a study's figures mean for each of its methods, and how the methods rank.

import type { Table } from "../../schemas/report.ts";
import { RankedFigure, type ScenarioMetrics, type StudyMethod, type StudySpec } from "../../schemas/study.ts";
import { Z95 } from "../numerics/distributions.ts";
import { formatShort } from "../plots/format.ts";
import { type Field, sentences, table } from "./blocks.ts";
import { isValue } from "./series.ts";
import { METRICS } from "./study-figures.ts";

function powerText(method: StudyMethod): string {
  if (method.method === "frem") return "None: nothing is selected, and every replicate's estimate counts.";
  return sentences(
    method.method === "frem-posthoc"
      ? "The true effect's 90% interval excludes no effect, and it is the largest effect on its parameter."
      : "The final model has the true effect, in any form, with or without others.",
    "without" in method && method.without && `It also lacks ${method.without}.`,
  );
}

/** These methods report the model that their forward steps reached. */
const TWO_PHASES = ["scm", "scm-plus", "linearised-scm"];

function typeIText(method: StudyMethod): string {
  if (method.method === "frem") return "None.";
  if (method.method === "frem-posthoc") return "Its 90% interval excludes no effect, on any parameter.";
  const isForward = TWO_PHASES.includes(method.method) && !("direction" in method && method.direction === "backward");
  if (!isForward || !("pForward" in method)) return "It is in the final model, on any parameter.";
  const rule = method.criterion ? "" : ` at p < ${formatShort(method.pForward)}`;
  return `It enters in a forward step${rule}, on any parameter, even if a backward step removes it.`;
}

export const meaningTable = ({ methods }: StudySpec): Table =>
  table(
    {
      id: "meanings",
      title: "What power and type I error count",
      caption:
        "Both are shares of the replicates with an answer. The type I error is the mean over the covariates that have no effect and are uncorrelated, or that the study lists as noise. To compare methods by their final models alone, take the false inclusions.",
    },
    Object.entries(methods),
    [
      ["Method", ([name]) => name],
      ["Power: when the effect is found", ([, method]) => powerText(method)],
      ["Type I error: when a covariate counts", ([, method]) => typeIText(method)],
    ],
  );

type Methods = ScenarioMetrics["methods"];

/** One more than the number of methods that are better by more than the Monte Carlo error. `=` marks a shared rank. */
export function ranksOf(methods: Methods, figure: (typeof RankedFigure.options)[number]): Map<string, string> {
  const sign = figure === "power" || figure === "exact" ? -1 : 1;
  const all = Object.entries(methods).flatMap(([name, { [figure]: value, mcse }]) =>
    isValue(value) ? [{ name, loss: sign * Math.abs(value), error: mcse[figure] ?? Infinity }] : [],
  );
  const ranks = all.map(
    (own) => 1 + all.filter((it) => own.loss - it.loss > Z95 * Math.hypot(own.error, it.error) + 1e-9).length,
  );
  const isShared = (rank: number) => ranks.indexOf(rank) !== ranks.lastIndexOf(rank);
  return new Map(all.length < 2 ? [] : all.map(({ name }, k) => [name, `${ranks[k]}${isShared(ranks[k]) ? "=" : ""}`]));
}

export function rankingTable(scenarios: readonly ScenarioMetrics[], key: Field<ScenarioMetrics>[]): Table {
  const rows = scenarios.flatMap((scenario) => {
    const ranks = RankedFigure.options.map((figure) => ranksOf(scenario.methods, figure));
    return Object.keys(scenario.methods)
      .map((method) => ({ ...scenario, method, ranks: ranks.map((own) => own.get(method)) }))
      .filter((it) => it.ranks.some(Boolean));
  });
  type Row = (typeof rows)[number];
  const caption =
    "A method's rank is one more than the number that beat it by over 1.96 Monte Carlo standard errors of the difference, taken as independent. = marks a tie.";
  return table({ id: "ranking", title: "Ranks of the methods", caption }, rows, [
    ...key,
    ["Method", (it) => it.method],
    ...RankedFigure.options.map((figure, k): Field<Row> => [METRICS[figure].replace(" (%)", ""), (it) => it.ranks[k]]),
  ]);
}
