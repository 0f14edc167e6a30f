// Observations against predictions, residuals, and individual fits, from a fit's tables.

import { extent, group, mean, range } from "d3-array";
import type { FitResult, Records } from "../../schemas/fit.ts";
import type { Axis, Figure, Layer, Panel } from "../../schemas/plot.ts";
import type { Units } from "../../schemas/report.ts";
import { chunks } from "../numerics/statistics.ts";
import { formatCount } from "../plots/format.ts";
import { type File, figure, plural, present, sentences, withUnit } from "./blocks.ts";
import { csvOf } from "./csv.ts";
import { dashedRule, evenly, IDENTITY, isValue, normalQuantiles, rounded, rule, scatter, suitsLog } from "./series.ts";

export type FitWithTables = FitResult & Required<Pick<FitResult, "records" | "individuals">>;
type Column = readonly (number | null)[];

const ENDPOINTS = 6;
const INDIVIDUALS = { shown: 12, page: 20, archived: 400, points: 150 };

/** The measured observations of one endpoint. */
interface Endpoint {
  records: number[];
  /** For ids and titles; empty if the data have one endpoint. */
  id: string;
  title: string;
  unit?: string;
  of(column: Column): Column;
}

export function endpointsOf({ type, endpoint }: Pick<Records, "type" | "endpoint">, units: Units): Endpoint[] {
  const observations = range(type.length).filter((k) => type[k] === "observation");
  const groups = [...group(observations, (k) => endpoint[k])].sort(([a], [b]) => (a ?? 0) - (b ?? 0));
  return groups.slice(0, ENDPOINTS).map(([value, records], k) => ({
    records,
    id: groups.length > 1 ? `-${k + 1}` : "",
    title: groups.length > 1 ? `, endpoint ${value}` : "",
    unit: units[`DV${value}`] ?? (groups.length > 1 ? undefined : units.DV),
    of: (column) => records.map((record) => column[record]),
  }));
}

/** A residual against time, time after dose where that differs, and the prediction; and its normal quantiles. */
export function residualPanels(
  records: Records,
  endpoint: Endpoint,
  units: Units,
  name: string,
  column: Column,
): Panel[] {
  const [values, time, tad, pred] = [column, records.time, records.tad, records.pred].map(endpoint.of);
  const against = (xs: Column, x: Axis) =>
    scatter(xs, values, {
      x,
      y: { label: name, include: [-3, 3] },
      guides: [rule("y", 0), dashedRule("y", -1.96, 1.96)],
      trend: true,
    });
  return present([
    against(time, { label: withUnit("Time", units.TIME) }),
    against(pred, { label: withUnit("Population prediction", endpoint.unit), log: suitsLog(pred) }),
    tad.some((value, k) => value !== null && value !== time[k]) &&
      against(tad, { label: withUnit("Time after dose", units.TIME) }),
    normalQuantiles(values, name),
  ]);
}

export function goodnessOfFit({ records }: FitWithTables, units: Units): Figure[] {
  const endpoints = new Set(records.endpoint.filter((_, k) => records.type[k] === "observation")).size;
  const unmeasured = records.type.filter((type) => type === "likelihood").length;
  return endpointsOf(records, units).map((endpoint) => {
    const [dv, pred, ipred, iwres] = [records.dv, records.pred, records.ipred, records.iwres].map(endpoint.of);
    const log = suitsLog(dv, pred, ipred);
    const include = extent([dv, pred, ipred].flatMap((values) => extent(values.filter(isValue))).filter(isValue));
    const axis = (label: string) => ({ label: withUnit(label, endpoint.unit), log, include: include.filter(isValue) });
    const observed = (xs: Column, label: string) =>
      scatter(xs, dv, { x: axis(label), y: axis("Observation"), guides: [IDENTITY], trend: true });
    const residuals = residualPanels(records, endpoint, units, "CWRES", records.cwres);
    const size = iwres.map((value) => value && Math.abs(value));
    const x = { label: withUnit("Individual prediction", endpoint.unit), log };
    return figure(
      {
        id: `goodness-of-fit${endpoint.id}`,
        title: `Goodness of fit${endpoint.title}`,
        caption: sentences(
          "Orange lines are local regressions. 95% of the CWRES should lie between the dashed lines.",
          endpoints > ENDPOINTS && `The first ${ENDPOINTS} of ${endpoints} endpoints are plotted.`,
          unmeasured &&
            `${plural(unmeasured, "record")} not shown: those that count by a likelihood, as below the limit of quantification, have no residual.`,
        ),
      },
      2,
      [
        observed(pred, "Population prediction"),
        observed(ipred, "Individual prediction"),
        ...residuals,
        residuals.length !== 4 && scatter(ipred, size, { x, y: { label: "|IWRES|", include: [0] }, trend: true }),
      ],
    );
  });
}

function individualPanel(fit: FitWithTables, all: readonly number[], x: Axis, y: Axis): Panel {
  const { time, dv, pred, ipred, subject } = fit.records;
  const own = evenly(all, INDIVIDUALS.points);
  // The line is broken where TIME starts again, as after a reset.
  const path = own.flatMap((k, place) => (place && (time[k] ?? 0) < (time[own[place - 1]] ?? 0) ? [-1, k] : [k]));
  const series = (column: Column) => ({
    x: path.map((k) => (k < 0 ? null : rounded(time[k] ?? k - all[0] + 1))),
    y: path.map((k) => rounded(column[k])),
  });
  const markers = own.length === 1 || undefined;
  const layers: Layer[] = [
    { mark: "line", name: "Population prediction", colour: 1, dashed: true, markers, ...series(pred) },
    { mark: "line", name: "Individual prediction", colour: 0, markers, ...series(ipred) },
    { mark: "points", name: "Observation", ...series(dv) },
  ];
  const note = own.length < all.length ? `${own.length} of ${formatCount(all.length)} records` : undefined;
  return { title: `ID ${fit.individuals[subject[all[0]]].id}`, note, x, y, layers };
}

function individualFigures(
  fit: FitWithTables,
  units: Units,
  draw: (endpoint: Endpoint, subjects: number[][], panelOf: (records: number[]) => Panel) => Figure[],
): Figure[] {
  const { subject, time, dv, ipred } = fit.records;
  return endpointsOf(fit.records, units).flatMap((endpoint) => {
    const log = suitsLog(endpoint.of(dv), endpoint.of(ipred));
    const x = { label: time.some(isValue) ? withUnit("Time", units.TIME) : "Record" };
    const y = { label: withUnit("DV", endpoint.unit), log, include: [0] };
    const subjects = [...group(endpoint.records, (k) => subject[k]).values()];
    return draw(endpoint, subjects, (records) => individualPanel(fit, records, x, y));
  });
}

const AT_OBSERVATIONS = "Lines join the predictions at the times of observation.";

export const individualFits = (fit: FitWithTables, units: Units): Figure[] =>
  individualFigures(fit, units, ({ id, title }, subjects, panelOf) => {
    const { cwres, iwres } = fit.records;
    const ranked = subjects
      .map((records) => ({ records, misfit: mean(records, (k) => (cwres[k] ?? iwres[k] ?? 0) ** 2) ?? 0 }))
      .sort((a, b) => a.misfit - b.misfit);
    const chosen = evenly(ranked, INDIVIDUALS.shown);
    const caption = `${chosen.length < ranked.length ? `${chosen.length} of ${plural(ranked.length, "subject")}, at even steps` : "All subjects,"} from the lowest mean square of CWRES to the highest. ${AT_OBSERVATIONS}`;
    const panels = chosen.map(({ records }) => panelOf(records));
    return [figure({ id: `individual-fits${id}`, title: `Individual fits${title}`, caption }, 4, panels)];
  });

export const individualPages = (fit: FitWithTables, units: Units): Figure[] =>
  individualFigures(fit, units, ({ id, title }, subjects, panelOf) =>
    chunks(subjects.slice(0, INDIVIDUALS.archived), INDIVIDUALS.page).map((page, k) =>
      figure(
        { id: `individual-fits${id}-page-${k + 1}`, title: `Individual fits${title}`, caption: AT_OBSERVATIONS },
        4,
        page.map(panelOf),
      ),
    ),
  );

/** The records as CSV, written in parts because they may be too many to hold as a table. */
export function recordFile({ records, individuals }: FitWithTables, npde?: Column): File {
  const { row, subject, type, time, tad, endpoint, dv, pred, ipred, iwres, cwres } = records;
  const columns = { type, time, tad, endpoint, dv, pred, ipred, iwres, cwres, ...(npde && { npde }) };
  const header = ["row", "id", ...Object.keys(columns)].map((name) => name.toUpperCase());
  const values = Object.values(columns);
  const rowOf = (own: number, k: number) => [own, individuals[subject[k]].id, ...values.map((column) => column[k])];
  return ["tables/records.csv", csvOf(header, row, rowOf)];
}
