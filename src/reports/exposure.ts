// The reports of forest plots and simulated exposures.
import { group } from "d3-array";
import { EXPOSURES, type ExposureResult, type ForestResult, type Regimen } from "../../schemas/exposure.ts";
import type { Layer, Panel } from "../../schemas/plot.ts";
import type { Units } from "../../schemas/report.ts";
import { formatNumber, formatShort } from "../plots/format.ts";
import {
  type Content,
  columnsFor,
  factBlock,
  facts,
  figure,
  listed,
  percent,
  plural,
  section,
  sentences,
  table,
  withUnit,
} from "./blocks.ts";
import { csvOf } from "./csv.ts";
import { fitWarnings } from "./estimates.ts";
import { type Estimate, forest, rounded, rule, sharing } from "./series.ts";

const NAMES = { auc: "AUC", cmax: "Cmax", trough: "Trough" };

const SOURCES: Record<string, string> = { draws: "the covariance step", sir: "SIR", bootstrap: "the bootstrap" };

const BAND: readonly [number, number] = [0.8, 1.25];

export function ratioPanel(title: string, estimates: readonly Estimate[], [from, to] = BAND): Panel {
  const ticks = [0.001, 0.01, 0.1, 0.25, 0.5, from, 1, to, 2, 4, 10, 100, 1000].sort((a, b) => a - b);
  const x = { label: "Ratio to the reference", log: true, include: [from / 1.1, to * 1.1], ticks };
  const band: Layer = { mark: "strip", name: `${formatShort(from)} to ${formatShort(to)}`, from, to };
  return { title, ...forest(estimates, x, [band, rule("x", 1)], 2) };
}

function unitOf(name: string, units: Units): string | undefined {
  if (name === NAMES.auc) return units.AUC ?? (units.DV && units.TIME && `${units.TIME}·${units.DV}`);
  return name === NAMES.cmax || name === NAMES.trough ? units.DV : units[name];
}

const withOwnUnit = (value: string, unit?: string) => sentences(value, unit);

const regimenText = ({ amount, per, interval, doses, duration }: Regimen, units: Units) =>
  sentences(
    withOwnUnit(formatShort(amount), units.AMT),
    per && `per unit of ${per}`,
    duration && `over ${withOwnUnit(formatShort(duration), units.TIME)}`,
    doses !== 1 && `every ${withOwnUnit(formatShort(interval), units.TIME)},`,
    doses === 1 ? "once" : doses ? `after ${plural(doses, "dose")}` : "at steady state",
  );

export function forestContent(result: ForestResult, units: Units): Content {
  const { fit, confidence, band, quantities, rows, regimen } = result;
  const labelOf = ({ group, label }: (typeof rows)[number]) => (group === "Subgroups" ? label : `${group} ${label}`);
  // Where a covariate has no effect on a parameter, the ratio of 1 is the model's assumption and not a finding.
  const ratios = quantities.flatMap(({ name, label: quantity = name, kind }, k) =>
    rows
      .map((row) => ({ name, quantity, label: labelOf(row), value: row.ratios[k].ratio, ...row.ratios[k] }))
      .filter(({ ratio, lower }) => kind === "exposure" || ratio !== 1 || (lower ?? 1) !== 1),
  );
  const reference = listed(
    Object.entries(result.reference).map(([name, value]) =>
      withOwnUnit(`${name} ${typeof value === "string" ? value : formatShort(value)}`, units[name]),
    ),
  );
  const plot = (kind: "parameter" | "exposure") => {
    const panels = quantities.flatMap(({ name, label = name, reference, ...own }) => {
      const estimates = ratios.filter((it) => it.name === name);
      const title = `${label}, ${withOwnUnit(formatNumber(reference), unitOf(name, units))} at the reference`;
      return own.kind === kind && estimates.length ? [ratioPanel(title, estimates, band)] : [];
    });
    const caption = sentences(
      `Ratios with ${percent(confidence)} intervals. The reference subject has ${reference}.`,
      kind === "exposure" && regimen && `The regimen is ${regimenText(regimen, units)}.`,
    );
    return figure(
      { id: `forest-${kind}s`, title: `Effects of covariates on ${kind}s`, caption },
      1,
      sharing("x", panels),
    );
  };
  const count = (relevance: string) => ratios.filter((it) => it.relevance === relevance).length;
  return {
    title: "Clinical relevance of covariates",
    headline: facts({
      Band: `${formatShort(band[0])} to ${formatShort(band[1])}`,
      "Intervals outside it": count("outside"),
      "Across its edge": count("inconclusive"),
      "Within it": count("within"),
    }),
    warnings: [...result.warnings, ...fitWarnings(fit)],
    sections: [
      section("forest", "Forest plots", [
        factBlock({
          "Reference subject": reference,
          Uncertainty: `${plural(result.draws, "parameter vector")} from ${SOURCES[result.uncertainty] ?? result.uncertainty}`,
        }),
        plot("parameter"),
        plot("exposure"),
        table({ id: "ratios", title: "Ratios to the reference subject", main: true }, ratios, [
          ["Quantity", (it) => it.quantity],
          ["Subject", (it) => it.label],
          ["Ratio", (it) => it.ratio, 3],
          [percent((1 - confidence) / 2), (it) => it.lower, 3],
          [percent((1 + confidence) / 2), (it) => it.upper, 3],
          ["Against the band", (it) => it.relevance],
        ]),
      ]),
    ],
  };
}

export function exposureContent({ coverage, groups, warnings, uncertainty }: ExposureResult, units: Units): Content {
  const label = (key: keyof typeof NAMES) => withUnit(NAMES[key], unitOf(NAMES[key], units));
  const regimens = [...group(groups, (it) => it.regimen)];
  const profiles = regimens.map(([title, own]): Panel => {
    const series = own.map(({ subgroup, profile }, colour) => {
      const [x, y, lower, upper] = [profile.time, profile.median, profile.lower, profile.upper].map((it) =>
        it.map(rounded),
      );
      const band: Layer = { mark: "band", meaning: subgroup, colour, x, lower, upper };
      const line: Layer = { mark: "line", name: subgroup, colour, dashed: colour % 2 === 1, x, y };
      return { band, line };
    });
    return {
      title,
      x: { label: withUnit("Time after dose", units.TIME) },
      y: { label: withUnit("Prediction", units.DV), include: [0] },
      layers: [...series.map((it) => it.band), ...series.map((it) => it.line)],
    };
  });
  const spreads = EXPOSURES.map((key) =>
    forest(
      groups.map((it) => ({ label: `${it.subgroup}, ${it.regimen}`, value: it[key].median, ...it[key] })),
      { label: label(key), include: [0] },
      [],
    ),
  );
  const rows = EXPOSURES.flatMap((key) => groups.map((it) => ({ ...it, ...it[key], key })));
  const caption = sentences(
    `Medians, and the range that holds ${percent(coverage)} of the subjects.`,
    !uncertainty && "They take the estimates as known; ask for draws to add their uncertainty.",
  );
  const statistics = {
    median: "Median",
    mean: "Mean",
    lower: percent((1 - coverage) / 2),
    upper: percent((1 + coverage) / 2),
  };
  const uncertain = rows.flatMap(({ intervals, ...row }) =>
    (Object.keys(statistics) as (keyof typeof statistics)[]).flatMap((name) =>
      intervals ? [{ ...row, name, value: row[name], ...intervals[name] }] : [],
    ),
  );
  const medians = EXPOSURES.map((key) => {
    const own = uncertain.filter((it) => it.key === key && it.name === "median");
    const estimates = own.map((it) => ({ ...it, label: `${it.subgroup}, ${it.regimen}` }));
    return own.length > 0 && forest(estimates, { label: `Median ${label(key)}` }, []);
  });
  const { confidence = 0, draws = 0 } = uncertainty ?? {};
  const intervalsCaption = `${percent(confidence)} confidence intervals, from ${plural(draws, "parameter vector")} of the covariance step.`;
  return {
    title: "Exposure by regimen and subgroup",
    headline: facts({ Regimens: regimens.length, Subgroups: groups.length / regimens.length }),
    warnings,
    sections: [
      section("exposure", "Exposure", [
        figure(
          { id: "exposure-profiles", title: "Profiles over the dosing interval", caption },
          columnsFor(profiles.length),
          sharing("y", profiles),
        ),
        figure({ id: "exposures", title: "Exposures", caption }, 1, spreads),
        table({ id: "exposures", title: "Exposures", main: true }, rows, [
          ["Quantity", (it) => label(it.key)],
          ["Regimen", (it) => it.regimen],
          ["Subgroup", (it) => it.subgroup],
          ["Subjects", (it) => it.subjects],
          ["Mean", (it) => it.mean],
          ["Median", (it) => it.median],
          [percent((1 - coverage) / 2), (it) => it.lower],
          [percent((1 + coverage) / 2), (it) => it.upper],
        ]),
        figure({ id: "exposure-medians", title: "Uncertainty of the medians", caption: intervalsCaption }, 1, medians),
        table(
          { id: "exposure-intervals", title: "Uncertainty of the exposures", caption: intervalsCaption, main: true },
          uncertain,
          [
            ["Quantity", (it) => label(it.key)],
            ["Regimen", (it) => it.regimen],
            ["Subgroup", (it) => it.subgroup],
            ["Statistic", (it) => statistics[it.name]],
            ["Estimate", (it) => it.value],
            ["Lower limit", (it) => it.lower],
            ["Upper limit", (it) => it.upper],
          ],
        ),
      ]),
    ],
    // As one table, the most that a result may list would not fit a Worker's memory beside it.
    *files() {
      const individuals = groups.flatMap((it) => it.individuals ?? []);
      const groupOf = groups.flatMap((it) => it.individuals?.map(() => it) ?? []);
      const header = ["Regimen", "Subgroup", "ID", ...EXPOSURES.map((key) => label(key))];
      const parts = csvOf(header, individuals, (it, k) => [
        groupOf[k].regimen,
        groupOf[k].subgroup,
        it.id,
        ...EXPOSURES.map((key) => it[key]),
      ]);
      if (individuals.length) yield ["tables/individual-exposures.csv", parts];
    },
  };
}
