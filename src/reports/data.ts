// What the data hold: counts, exclusions, the observations over time, and the covariates.
import type { CovariateSummary } from "../../schemas/covariates.ts";
import type { InlineData } from "../../schemas/data.ts";
import type { Form } from "../../schemas/effect.ts";
import type { Figure } from "../../schemas/plot.ts";
import type { Section, Units } from "../../schemas/report.ts";
import type { DataSummary } from "../../schemas/validation.ts";
import type { Dataset } from "../data/dataset.ts";
import { isDose } from "../data/events.ts";
import { headerOf } from "../data/header.ts";
import { type Labels, ownLabels } from "../data/own-labels.ts";
import { summariseData } from "../data/summary.ts";
import type { Analysis } from "../formats/analysis.ts";
import { isCategorical } from "../model/covariate-kind.ts";
import { entry } from "../numerics/linear.ts";
import { formatCount, formatNumber } from "../plots/format.ts";
import { summariseCovariates } from "../tools/covariates/summary.ts";
import { factBlock, figure, note, plural, section, sentences, table, withUnit } from "./blocks.ts";
import { correlationTiles } from "./series.ts";
import { SubjectLines } from "./subject-lines.ts";

const COVARIATES = 60;
/** Columns that describe a record and not a subject. */
const OF_RECORDS = ["DVID", "TAD"];
const CORRELATED = 24;
const ROWS_LISTED = 40;

function dataSection(summary: DataSummary, figures: Figure[]): Section {
  const rowsText = ({ rows, count }: DataSummary["exclusions"][number]) =>
    sentences(
      rows.slice(0, ROWS_LISTED).join(", "),
      count > ROWS_LISTED && `and ${formatCount(count - ROWS_LISTED)} more`,
    );
  return section("data", "Data", [
    factBlock({
      Subjects: summary.subjects,
      "Of those, without observations": summary.subjectsWithoutObservations || null,
      "Dose records": summary.doses,
      Observations: summary.observations,
      "Rows left out": summary.excludedRows,
    }),
    table({ id: "exclusions", title: "Rows left out" }, summary.exclusions, [
      ["Reason", (it) => it.reason],
      ["Count", (it) => it.count],
      ["Rows", rowsText],
    ]),
    ...summary.unreadable.map(({ detail }) => note(detail)),
    ...figures,
  ]);
}

/** A covariate that a frem request or an effect names. */
export type Covariate = { name: string; categorical?: boolean; log?: boolean } | { covariate: string; form: Form };

/** The covariates that the request names, and may declare categorical, and then the data's other ones. */
function covariateSummaryOf(dataset: Dataset, { covariates }: DataSummary, named: readonly Covariate[]) {
  const stated = named.map((it) =>
    "form" in it
      ? { name: it.covariate, categorical: it.form === "categorical" }
      : { name: it.name, categorical: it.log ? false : it.categorical },
  );
  const own = (name: string) => stated.filter((it) => it.name === name);
  const all = covariates
    .filter(({ name }) => own(name).length || !OF_RECORDS.includes(name))
    .map(({ name, kind }) => ({
      name,
      categorical: own(name).length
        ? own(name).some((it) => it.categorical ?? kind === "categorical")
        : kind === "categorical",
    }))
    .sort((a, b) => +!own(a.name).length - +!own(b.name).length);
  return { ...summariseCovariates(dataset, all.slice(0, COVARIATES)), unlisted: Math.max(0, all.length - COVARIATES) };
}

function recordsByLevel(dataset: Dataset, name: string) {
  const counts = new Map<number, { doses: number; observations: number }>();
  dataset.values({ name, covariate: true, at: "record" }).forEach((level, record) => {
    const own = counts.get(level) ?? { doses: 0, observations: 0 };
    own.doses += +isDose(dataset.events?.evid[record] ?? 0);
    own.observations += dataset.observed[record];
    counts.set(level, own);
  });
  return counts;
}

function covariateSection(summary: CovariateSummary & { unlisted: number }, dataset: Dataset, units: Units): Section {
  const { covariates, variables, correlations, eigenvalues, conditionNumber, subjects, unlisted } = summary;
  const continuous = covariates.flatMap(({ statistics, ...own }) => (statistics ? [{ ...own, ...statistics }] : []));
  const levels = covariates.flatMap(({ levels = [], ...own }) => {
    const counts = levels.length ? recordsByLevel(dataset, own.name) : undefined;
    return levels.map((it) => ({ ...own, ...it, ...counts?.get(it.level) }));
  });
  const shown = variables.slice(0, CORRELATED);
  const caption = sentences(
    "Over subjects. A categorical covariate has an indicator for each level but its commonest.",
    `The eigenvalues are ${eigenvalues.map((value) => formatNumber(value, 2)).join(", ")},`,
    conditionNumber === null
      ? "so one variable follows from the others."
      : `and the condition number is ${formatNumber(conditionNumber)}.`,
    variables.length > CORRELATED && `The first ${CORRELATED} of ${variables.length} variables are shown.`,
  );
  return section("covariates", "Covariates", [
    summary.warnings.length && note(summary.warnings.join(" ")),
    unlisted && note(`The data have ${plural(unlisted, "further column")}.`),
    table(
      {
        id: "continuous-covariates",
        title: "Continuous covariates",
        caption: "Each subject counts once, by its mean. The last two columns count subjects.",
      },
      continuous,
      [
        ["Covariate", ({ name }) => withUnit(name, units[name])],
        ["Median", (it) => it.median],
        ["Mean", (it) => it.mean],
        ["SD", (it) => it.sd],
        ["Lowest", (it) => it.minimum],
        ["5%", (it) => it.p5],
        ["95%", (it) => it.p95],
        ["Highest", (it) => it.maximum],
        ["Missing in", (it) => it.missing],
        ["Varies in", (it) => it.varying],
      ],
    ),
    table({ id: "categorical-covariates", title: "Categorical covariates" }, levels, [
      ["Covariate", (it) => it.name],
      ["Level", (it) => it.label],
      ["Subjects", (it) => it.subjects],
      ["Share (%)", (it) => (100 * it.subjects) / subjects, 1],
      ["Dose records", (it) => it.doses],
      ["Observations", (it) => it.observations],
      ["Missing in", (it) => it.missing],
      ["Varies in", (it) => it.varying],
      ["Note", (it) => (it.rare ? "rare" : "")],
    ]),
    shown.length > 1 &&
      figure(
        { id: "covariate-correlations", title: "Correlations of the covariates", caption },
        shown.length > 7 ? 1 : 2,
        [correlationTiles(shown, (row, column) => entry(correlations, row, column))],
      ),
  ]);
}

export class DescribedData {
  readonly summary: DataSummary;
  readonly covariates;
  readonly units: Units;
  readonly labels: Labels;
  private readonly dataset: Dataset;

  constructor(
    read: Pick<Analysis, "dataset" | "source"> & Partial<Analysis>,
    data: InlineData,
    units: Units,
    named: readonly Covariate[] = [],
  ) {
    const { dataset, model, effects = [] } = read;
    this.dataset = dataset;
    this.summary = summariseData(read, (name) => isCategorical(dataset, name, model));
    this.covariates = covariateSummaryOf(dataset, this.summary, [...named, ...effects]);
    this.units = { ...this.summary.units, ...units };
    this.labels = ownLabels(headerOf(data), data.columns);
  }

  /** After a fit, the η tell more about the covariates than the observations do. */
  sections(isBeforeFit = false): Section[] {
    const { summary, dataset, covariates, units } = this;
    const lines = new SubjectLines(dataset, units);
    const figures = [...lines.overTime(), ...(isBeforeFit ? lines.byCovariate(covariates) : [])];
    return [dataSection(summary, figures), covariateSection(covariates, dataset, units)];
  }
}
