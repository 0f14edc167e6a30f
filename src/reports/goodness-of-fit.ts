// Observations against predictions, and residuals, from a fit's tables.

import { extent, group, range } from "d3-array";
import type { FitResult, Records } from "../../schemas/fit.ts";
import type { Axis, Figure, Panel } from "../../schemas/plot.ts";
import type { Units } from "../../schemas/report.ts";
import { type File, figure, plural, present, sentences, withUnit } from "./blocks.ts";
import { csvOf } from "./csv.ts";
import { dashedRule, IDENTITY, isValue, normalQuantiles, rule, scatter, suitsLog } from "./series.ts";

export type FitWithTables = FitResult & Required<Pick<FitResult, "records" | "individuals">>;
type Column = readonly (number | null)[];

const ENDPOINTS = 6;

/** The measured observations of one endpoint. */
export interface Endpoint {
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

/** The records as CSV, written in parts because they may be too many to hold as a table. */
export function recordFile({ records, individuals }: FitWithTables, npde?: Column): File {
  const { row, subject, type, time, tad, endpoint, dv, pred, ipred, iwres, cwres } = records;
  const columns = { type, time, tad, endpoint, dv, pred, ipred, iwres, cwres, ...(npde && { npde }) };
  const header = ["row", "id", ...Object.keys(columns)].map((name) => name.toUpperCase());
  const values = Object.values(columns);
  const rowOf = (own: number, k: number) => [own, individuals[subject[k]].id, ...values.map((column) => column[k])];
  return ["tables/records.csv", csvOf(header, row, rowOf)];
}
