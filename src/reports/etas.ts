// Each subject's random effects: their distributions, and against each other and the covariates.
import { max, range } from "d3-array";
import type { CovariateSummary } from "../../schemas/covariates.ts";
import type { Figure, Layer, Panel } from "../../schemas/plot.ts";
import type { Table, Units } from "../../schemas/report.ts";
import { baselineValues } from "../data/covariates.ts";
import type { Dataset } from "../data/dataset.ts";
import { formatNumber } from "../plots/format.ts";
import { columnsFor, type Field, figure, present, sentences, table, withUnit } from "./blocks.ts";
import type { FitWithTables } from "./goodness-of-fit.ts";
import { boxes, correlation, histogram, isValue, rounded, rule, scatter, sharing } from "./series.ts";
import { actsOn, membershipFields } from "./subpopulations.ts";

const ETAS = 8;
const COVARIATES = 12;
const PAIRS = 15;

const variancesOf = ({ omega }: FitWithTables) =>
  omega.filter(({ row, column, estimate }) => row === column && estimate > 0);

/** A subject without observations has an η of 0 for lack of data, and is left out. */
const informedOf = ({ individuals }: FitWithTables, dataset: Dataset) =>
  individuals.filter((_, subject) => dataset.observationsOf(subject) > 0);

/** The counts that a normal distribution of this variance would give bars of this width. */
function normalCurve(variance: number, count: number, width: number): Layer {
  const sd = Math.sqrt(variance);
  const z = range(-30, 31).map((k) => k / 10);
  const y = z.map((it) => rounded((count * width * Math.exp(-(it ** 2) / 2)) / (sd * Math.sqrt(2 * Math.PI))));
  return { mark: "line", colour: 1, x: z.map((it) => rounded(it * sd)), y };
}

export function etaDistributions(fit: FitWithTables, dataset: Dataset): Figure[] {
  const informed = informedOf(fit, dataset);
  const variances = variancesOf(fit);
  const etas = variances.slice(0, ETAS).map((it) => ({
    ...it,
    axis: { label: `η of ${it.name}` },
    values: informed.map((own) => (actsOn(fit, own, it.row - 1) ? own.eta[it.row - 1] : null)),
  }));
  const histograms = etas.map(({ axis, values, estimate, row }): Panel => {
    const bars = histogram(values);
    return {
      note: `shrinkage ${formatNumber(fit.shrinkage?.eta[row - 1], 0)}%`,
      x: axis,
      y: { label: "Subjects" },
      layers: [bars, normalCurve(estimate, values.filter(isValue).length, bars.width)],
    };
  });
  const pairs = etas.flatMap((y, k) => etas.slice(0, k).map((x) => ({ x, y, r: correlation(x.values, y.values) })));
  const strongest = pairs.toSorted((a, b) => Math.abs(b.r) - Math.abs(a.r)).slice(0, PAIRS);
  const clouds = pairs
    .filter((it) => strongest.includes(it))
    .map(({ x, y, r }) => {
      const guides = [rule("x", 0), rule("y", 0)];
      const note = `r = ${formatNumber(r, 2)}`;
      return scatter(x.values, y.values, { x: x.axis, y: y.axis, note, guides, trend: true, small: true });
    });
  const first = variances.length > ETAS && `The first ${ETAS} of ${variances.length} η are shown.`;
  const captions = [
    sentences("The curve is the estimated normal distribution. Shrinkage makes the bars narrower than it.", first),
    sentences(
      "A correlation that Ω lacks may call for a block. Shrinkage can hide one, or feign one.",
      pairs.length > PAIRS && `The ${PAIRS} of ${pairs.length} pairs that correlate most are shown.`,
    ),
  ];
  return [
    figure(
      { id: "eta-histograms", title: "Distributions of η", caption: captions[0] },
      columnsFor(etas.length),
      histograms,
    ),
    figure({ id: "eta-pairs", title: "η against η", caption: captions[1] }, columnsFor(clouds.length), clouds),
  ];
}

export function etaFigures(fit: FitWithTables, dataset: Dataset, summary: CovariateSummary, units: Units): Figure[] {
  const informed = informedOf(fit, dataset);
  const covariates = summary.covariates.map((it) => ({ ...it, values: baselineValues(dataset, it.name) }));
  const variances = variancesOf(fit);
  return variances.slice(0, ETAS).map(({ name, row }, place) => {
    const isShown = (_: unknown, k: number) => actsOn(fit, informed[k], row - 1);
    const etas = informed.filter(isShown).map(({ eta }) => eta[row - 1]);
    const y = { label: `η of ${name}` };
    const strengthOf = ({ values, levels }: (typeof covariates)[number]) => {
      const variables = levels?.map(({ level }) => values.map((value) => +(value === level))) ?? [values];
      return max(variables, (variable) => Math.abs(correlation(variable, etas))) ?? -1;
    };
    const varying = covariates
      .map((it) => ({ ...it, values: it.values.filter(isShown) }))
      .map((it) => ({ ...it, strength: strengthOf(it) }))
      .filter(({ strength }) => strength >= 0);
    const strongest = varying.toSorted((a, b) => b.strength - a.strength).slice(0, COVARIATES);
    const panels = varying
      .filter((it) => strongest.includes(it))
      .map(({ name, values, levels }): Panel | undefined => {
        const label = withUnit(name, units[name]);
        if (!levels) {
          const note = `r = ${formatNumber(correlation(values, etas), 2)}`;
          return scatter(values, etas, { x: { label }, y, note, guides: [rule("y", 0)], trend: true, small: true });
        }
        const { layers, note } = boxes(levels.map(({ level }) => etas.filter((_, k) => values[k] === level)));
        return { x: { label, categories: levels.map((it) => it.label) }, y, note, layers: [rule("y", 0), ...layers] };
      });
    const shrinkage = fit.shrinkage?.eta[row - 1];
    const caption = sentences(
      `Covariates are at the first observation. This η shrinks by ${formatNumber(shrinkage, 0)}%.`,
      (shrinkage ?? 0) > 30 && "That may hide a trend, or feign one.",
      varying.length > COVARIATES && `The ${COVARIATES} of ${varying.length} covariates that correlate most are shown.`,
      place + 1 === ETAS && variances.length > ETAS && "The remaining η are in the archive's table of individuals.",
    );
    const columns = panels.length === 4 || panels.length > 6 ? 4 : 3;
    return figure(
      { id: `eta-${row}`, title: `η of ${name} against the covariates`, caption },
      columns,
      sharing("y", present(panels)),
    );
  });
}

export function individualTable(fit: FitWithTables): Table {
  type Individual = FitWithTables["individuals"][number];
  return table({ id: "individuals", title: "Individuals" }, fit.individuals, [
    ["ID", (it) => it.id],
    ["OFV", (it) => it.ofv],
    ...membershipFields(fit),
    ...variancesOf(fit).map(({ name, row }): Field<Individual> => [`ETA ${name}`, ({ eta }) => eta[row - 1]]),
    ...Object.keys(fit.individuals[0].parameters).map((name): Field<Individual> => [name, (it) => it.parameters[name]]),
  ]);
}
