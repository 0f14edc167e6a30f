// The observations before any model: a line for each subject, also by dose and by covariate.
import { group, median } from "d3-array";
import type { CovariateSummary } from "../../schemas/covariates.ts";
import type { Axis, Figure, Panel } from "../../schemas/plot.ts";
import type { Units } from "../../schemas/report.ts";
import type { Dataset } from "../data/dataset.ts";
import { doseRecords } from "../data/dose-times.ts";
import { describeRecords } from "../estimation/diagnostics/records.ts";
import { quantile, sorted } from "../numerics/statistics.ts";
import { formatNumber, formatShort } from "../plots/format.ts";
import { columnsFor, figure, plural, present, sentences, withUnit } from "./blocks.ts";
import { type Endpoint, endpointsOf } from "./goodness-of-fit.ts";
import { dashedRule, evenly, isValue, PROFILE_SPAN, rounded, runsOf, scatter, sharing, spansFactor } from "./series.ts";

/** More lines than this hide each other. */
const LINES = { subjects: 100, points: 1500 };
const LEVELS = 6;
const COVARIATES = 8;

type Clock = "time" | "tad";

/** Records that share a panel. */
interface Facet {
  title: string;
  records: number[];
}

/** By level, or in thirds if a number takes many values. */
function facetsOf(records: number[], read: (record: number) => number, labelOf?: (value: number) => string) {
  const known = records.filter((k) => isValue(read(k)));
  const levels = [...group(known, read)].sort(([a], [b]) => a - b);
  if (labelOf || levels.length <= LEVELS)
    return levels
      .slice(0, 2 * LEVELS)
      .map(([value, own]) => ({ title: (labelOf ?? formatShort)(value), records: own }));
  const ascending = sorted(known.map(read));
  const edges = [1 / 3, 2 / 3].map((p) => quantile(ascending, p));
  const thirds = group(levels, ([value]) => edges.filter((edge) => value > edge).length);
  return [...thirds.values()].map((own) => ({
    title: [...new Set([own[0], own[own.length - 1]])].map(([value]) => formatNumber(value)).join(" to "),
    records: own.flatMap(([, members]) => members).sort((a, b) => a - b),
  }));
}

export class SubjectLines {
  private readonly records;
  private readonly endpoints: Endpoint[];

  constructor(
    private readonly dataset: Dataset,
    private readonly units: Units,
  ) {
    this.records = describeRecords(dataset);
    this.endpoints = endpointsOf(this.records, units);
  }

  overTime(): Figure[] {
    return this.endpoints.flatMap((endpoint) => {
      const { id, title, records } = endpoint;
      const clocks: Clock[] = this.hasTad(records) ? ["time", "tad"] : ["time"];
      const panels = clocks.flatMap((clock) => [false, true].map((log) => this.panel(endpoint, records, clock, log)));
      const caption = "A line joins one subject's observations, on a linear and on a logarithmic axis.";
      const amounts = this.dataset.events?.amount ?? [];
      const doses = doseRecords(this.dataset);
      const byDose = facetsOf(records, (k) => amounts[doses[k]] ?? 0);
      return present([
        figure({ id: `observations${id}`, title: `Observations${title}`, caption }, 2, panels),
        this.faceted(endpoint, byDose, "Dose", `by-dose${id}`, this.units.AMT),
      ]);
    });
  }

  byCovariate({ covariates }: CovariateSummary): Figure[] {
    return this.endpoints.flatMap((endpoint) =>
      covariates.slice(0, COVARIATES).flatMap(({ name, levels }, place) => {
        const values = this.dataset.values({ name, covariate: true, at: "record" });
        const labelOf = levels && ((value: number) => levels.find((it) => it.level === value)?.label ?? `${value}`);
        const facets = facetsOf(endpoint.records, (k) => values[k], labelOf);
        return this.faceted(endpoint, facets, name, `by-covariate-${place + 1}${endpoint.id}`, this.units[name]) ?? [];
      }),
    );
  }

  private hasTad(records: number[]): boolean {
    const { time, tad } = this.records;
    return records.some((k) => tad[k] !== null && tad[k] !== time[k]);
  }

  private faceted(endpoint: Endpoint, facets: Facet[], name: string, id: string, unit?: string): Figure | undefined {
    if (facets.length < 2) return undefined;
    const clock = this.hasTad(endpoint.records) ? "tad" : "time";
    const dv = endpoint.of(this.records.dv);
    const log = spansFactor(PROFILE_SPAN, [dv]);
    const guide = dashedRule("y", median(dv.filter(isValue)) ?? 0);
    const panels = facets.map(({ title, records }) => {
      const panel = this.panel(endpoint, records, clock, log, true);
      return panel && { ...panel, title: sentences(name, title, unit), layers: [...panel.layers, guide] };
    });
    const head = {
      id: `observations-${id}`,
      title: `Observations by ${name === "Dose" ? "dose" : name}${endpoint.title}`,
      caption: "The dashed line is the median of all observations.",
    };
    return figure(head, columnsFor(facets.length), sharing("x", sharing("y", present(panels))));
  }

  private panel(endpoint: Endpoint, records: number[], clock: Clock, log: boolean, small = false): Panel | undefined {
    const { subject, time, dv, [clock]: xs } = this.records;
    const subjects = [...group(records, (k) => subject[k]).values()];
    const room = Math.floor((LINES.points * subjects.length) / records.length);
    const drawn = room < 2 ? subjects.slice(0, 1) : evenly(subjects, Math.min(LINES.subjects, room));
    // The time of the latest dose, or 0. A line ends where its clock starts again, and between visits.
    const origin = (k: number) => (time[k] ?? 0) - (xs[k] ?? 0);
    const restarts = (k: number, before: number) =>
      (xs[k] ?? 0) < (xs[before] ?? 0) || Math.abs(origin(k) - origin(before)) > 1e-6;
    const path = drawn.flatMap((all) => {
      const own = evenly(all, LINES.points);
      const visits = new Set(runsOf(own.map((k) => ({ k, x: time[k] ?? 0 }))).map(([{ k }]) => k));
      return own.flatMap((k, place) => (visits.has(k) || restarts(k, own[place - 1]) ? [-1, k] : [k]));
    });
    const [x, y] = [xs, dv].map((column) => path.map((k) => rounded(column[k])));
    const across: Axis = { label: withUnit(clock === "tad" ? "Time after dose" : "Time", this.units.TIME) };
    return scatter(
      records.map((k) => xs[k]),
      records.map((k) => dv[k]),
      {
        x: across,
        y: { label: withUnit("DV", endpoint.unit), log },
        small,
        note: drawn.length < subjects.length ? `lines of ${plural(drawn.length, "subject")}` : undefined,
        guides: [{ mark: "line", colour: 0, faint: true, x, y }],
      },
    );
  }
}
