// The report of a visual predictive check, with its NPDE.
import { sum } from "d3-array";
import type { Axis, Layer, Panel } from "../../schemas/plot.ts";
import type { Block, Units } from "../../schemas/report.ts";
import type { VpcResult } from "../../schemas/vpc.ts";
import { formatCount } from "../plots/format.ts";
import { GREY } from "../plots/marks.tsx";
import {
  type Content,
  type Field,
  facts,
  figure,
  percent,
  plural,
  present,
  section,
  sentences,
  table,
  withUnit,
} from "./blocks.ts";
import { fitWarnings } from "./estimates.ts";
import { endpointsOf, residualPanels } from "./goodness-of-fit.ts";
import { isValue, PROFILE_SPAN, rounded, rule, runsOf, scatter, sharing, spansFactor } from "./series.ts";

type Stratum = VpcResult["strata"][number];
type Bin = Stratum["bins"][number];
type Compared = Bin["percentiles"][number];

const STRATA = 36;

function xAxis(name: string, units: Units): Axis {
  if (name === "TIME" || name === "TAD")
    return { label: withUnit(name === "TAD" ? "Time after dose" : "Time", units.TIME) };
  return { label: name === "PRED" ? withUnit("Population prediction", units.DV) : withUnit(name, units[name]) };
}

/** A statistic of the data as a line, and its range over the simulations as a band, or as a bar for a lone bin. */
function comparison(bins: Bin[], of: (bin: Bin) => Compared | undefined, name: string, isCentral: boolean, scale = 1) {
  const runs = runsOf(bins);
  const seriesOf = (own: Bin[][]) => {
    const path = own.flatMap((run, k) => (k ? [undefined, ...run] : run));
    const [y, lower, value, upper] = (["observed", "lower", "median", "upper"] as const).map((key) =>
      path.map((bin) => rounded(scale * ((bin && of(bin)?.[key]) ?? Number.NaN))),
    );
    return { x: path.map((bin) => rounded(bin?.x)), y, lower, value, upper };
  };
  const style = { name: `Simulated ${name}`, colour: isCentral ? 1 : 0 };
  const [joined, lone] = [runs.filter(({ length }) => length > 1), runs.filter(({ length }) => length === 1)].map(
    seriesOf,
  );
  const simulated = present<Layer>([
    joined.x.length && { mark: "band", ...style, x: joined.x, lower: joined.lower, upper: joined.upper },
    lone.x.length && {
      mark: "intervals",
      ...style,
      along: "y",
      at: lone.x,
      value: lone.value,
      lower: lone.lower,
      upper: lone.upper,
    },
  ]);
  const { x, y } = seriesOf(runs);
  const observed: Layer = { mark: "line", name: `Observed ${name}`, dashed: !isCentral, markers: true, x, y };
  return { simulated, observed };
}

function checkPanel({ label, lloq, bins, points }: Stratum, result: VpcResult, x: Axis, y: Axis): Panel | undefined {
  const outer = result.percentiles.filter((p) => p !== 0.5).map(percent);
  const compared = result.percentiles.map((p, k) =>
    comparison(bins, (bin) => bin.percentiles[k], p === 0.5 ? "median" : `${outer.join(", ")} quantiles`, p === 0.5),
  );
  const limit = lloq !== null &&
    !result.predictionCorrected && { ...rule("y", lloq), name: "Limit of quantification", colour: 2 };
  return scatter(points.x, points.y, {
    title: label || undefined,
    x,
    y,
    small: result.strata.length > 4,
    style: { colour: GREY },
    guides: present([...compared.flatMap((it) => it.simulated), limit, ...compared.map((it) => it.observed)]),
  });
}

function belowLimitPanel({ label, bins }: Stratum, x: Axis): Panel | undefined {
  if (!bins.some((bin) => bin.belowLimit)) return undefined;
  const { simulated, observed } = comparison(bins, (bin) => bin.belowLimit, "share", true, 100);
  return {
    title: label || undefined,
    x,
    y: { label: "Below the limit (%)", include: [0], limits: [0, 100] },
    layers: [...simulated, observed],
  };
}

function binTable({ strata, percentiles }: VpcResult) {
  const rows = strata.flatMap(({ label, bins }) => bins.map((bin) => ({ ...bin, label })));
  const fields = (name: string, of: (bin: Bin) => Compared | undefined) =>
    (["observed", "lower", "median", "upper"] as const).map(
      (key): Field<Bin> => [`${name} ${key}`, (bin) => of(bin)?.[key]],
    );
  return table({ id: "vpc-bins", title: "Bins" }, rows, [
    ["Stratum", (it) => it.label],
    ["From", (it) => it.from],
    ["To", (it) => it.to],
    ["Median", (it) => it.x],
    ["Observations", (it) => it.observations],
    ...percentiles.flatMap((p, k) => fields(percent(p), (bin) => bin.percentiles[k])),
    ...fields("Share below the limit", (bin) => bin.belowLimit),
  ]);
}

function npdeBlocks({ npde, fit }: VpcResult, units: Units): Block[] {
  if (!npde || !fit.records) return [];
  // Records below the limit have an NPDE too. Without them, only the high values of late times would be left.
  const records = {
    ...fit.records,
    type: fit.records.type.map((type) => (type === "likelihood" ? "observation" : type)),
    pred: npde.pred ?? fit.records.pred,
  };
  const caption = "Under the true model, NPDE is standard normal.";
  return [
    table({ id: "npde", title: "Normalised prediction distribution errors", caption, main: true }, npde.summaries, [
      ["Endpoint", (it) => it.endpoint],
      ["Observations", (it) => it.observations],
      ["Mean", (it) => it.mean, 3],
      ["p, mean 0", (it) => it.meanP],
      ["Variance", (it) => it.variance, 3],
      ["p, variance 1", (it) => it.varianceP],
      ["p, normality", (it) => it.normalityP],
    ]),
    ...endpointsOf(records, units).map((endpoint) =>
      figure(
        {
          id: `npde${endpoint.id}`,
          title: `NPDE${endpoint.title}`,
          caption: "Orange lines are local regressions. Values below the limit are imputed.",
        },
        2,
        residualPanels(records, endpoint, units, "NPDE", npde.values),
      ),
    ),
  ];
}

export function vpcContent(result: VpcResult, units: Units): Content {
  const { fit, confidence, samples, predictionCorrected } = result;
  const title = predictionCorrected ? "Prediction-corrected visual predictive check" : "Visual predictive check";
  const strata = result.strata.slice(0, STRATA);
  const hasOneEndpoint = !fit.records || endpointsOf(fit.records, units).length <= 1;
  const x = xAxis(result.x, units);
  const label = withUnit(predictionCorrected ? "Prediction-corrected DV" : "DV", hasOneEndpoint ? units.DV : undefined);
  const logOf = (own: Stratum[]) =>
    result.log ??
    spansFactor(
      PROFILE_SPAN,
      own.map(({ points }) => points.y),
    );
  const shared = hasOneEndpoint ? logOf(strata) : undefined;
  const panels = present(strata.map((it) => checkPanel(it, result, x, { label, log: shared ?? logOf([it]) })));
  const columns = strata.length === 1 ? 1 : strata.length <= 4 ? 2 : 3;
  const compared = result.strata
    .flatMap(({ bins }) => bins.flatMap((bin) => bin.percentiles))
    .filter(({ observed, lower, upper }) => [observed, lower, upper].every(isValue));
  const outside = sum(
    compared,
    ({ observed, lower, upper }) => +(Number(observed) < Number(lower) || Number(observed) > Number(upper)),
  );
  const caption = sentences(
    `Grey points are observations. Bands hold ${percent(confidence)} of each statistic over ${plural(samples, "simulated data set")}; they and the lines join the bins' medians, but not across a gap in the design.`,
    ...(result.reasons ?? []),
    strata.some(({ lloq }) => lloq !== null) &&
      "A line ends, and a band reaches the axis, where it falls below the limit.",
    result.strata.length > STRATA && `The first ${STRATA} of ${result.strata.length} strata are shown.`,
  );
  return {
    title,
    headline: facts({
      Simulations: samples,
      Strata: result.strata.length,
      Against: result.x === "TIME" ? undefined : x.label,
      [`Observed quantiles outside their ${percent(confidence)} band`]: `${formatCount(outside)} of ${formatCount(compared.length)}`,
    }),
    warnings: [...result.warnings, ...fitWarnings(fit)],
    sections: [
      section("vpc", "Predictive check", [
        figure({ id: "vpc", title, caption }, columns, hasOneEndpoint ? sharing("y", panels) : panels),
        figure(
          { id: "vpc-below-limit", title: "Share of observations below the limit of quantification" },
          columns,
          sharing("y", present(strata.map((it) => belowLimitPanel(it, x)))),
        ),
        ...npdeBlocks(result, units),
      ]),
    ],
    attachments: () => [binTable(result)],
  };
}
