// Each subject's random effects, against the covariates.

import { max } from "d3-array";
import type { CovariateSummary } from "../../schemas/covariates.ts";
import type { Figure, Panel } from "../../schemas/plot.ts";
import type { Table, Units } from "../../schemas/report.ts";
import { baselineValues } from "../data/covariates.ts";
import type { Dataset } from "../data/dataset.ts";
import { formatNumber } from "../plots/format.ts";
import { type Field, figure, present, sentences, table, withUnit } from "./blocks.ts";
import type { FitWithTables } from "./goodness-of-fit.ts";
import { boxes, correlation, rule, scatter, sharing } from "./series.ts";
import { actsOn, membershipFields } from "./subpopulations.ts";

const ETAS = 8;
const COVARIATES = 12;

const variancesOf = ({ omega }: FitWithTables) =>
  omega.filter(({ row, column, estimate }) => row === column && estimate > 0);

export function etaFigures(fit: FitWithTables, dataset: Dataset, summary: CovariateSummary, units: Units): Figure[] {
  // A subject without observations has an η of 0 for lack of data, and is left out.
  const informed = fit.individuals.filter((_, subject) => dataset.observationsOf(subject) > 0);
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
