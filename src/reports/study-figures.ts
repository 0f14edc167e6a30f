// A study's operating characteristics, arranged after Figures 2 to 6 of Amann & Wicha 2023 (J Pharmacokinet
// Pharmacodyn 50:315): power, bias and imprecision by size; predictive fraction by power; type I error by size.

import { extent, group, median } from "d3-array";
import type { Axis, Figure, Layer, Panel } from "../../schemas/plot.ts";
import type { MethodMetrics, ScenarioMetrics, StudySpec } from "../../schemas/study.ts";
import { Z95 } from "../numerics/distributions.ts";
import { chunks } from "../numerics/statistics.ts";
import { formatShort } from "../plots/format.ts";
import { columnsFor, figure, percent, present, sentences } from "./blocks.ts";
import { dodge, intervals, isValue, rounded, rule, sharing } from "./series.ts";

export const METRICS = {
  power: "Power (%)",
  rbias: "rbias (%)",
  rrmse: "rrmse (%)",
  predictive: "Predictive (%)",
  typeI: "Type I error (%)",
  cov2: "Correlate included (%)",
  exact: "Exact model (%)",
  falseInclusions: "False inclusions (%)",
  predictionError: "Prediction error (%)",
};
export type Metric = keyof typeof METRICS;

const FACTORS = { subjects: "Subjects", effect: "Effect", correlation: "Correlation" };
type Factor = keyof typeof FACTORS;
type Scenario = Pick<ScenarioMetrics, Factor>;

const COLOURS = 6;
const COLUMNS = 4;
const FIGURES = 12;

const levelText = (factor: Factor, value: number) =>
  `${FACTORS[factor]} ${factor === "correlation" ? percent(value) : formatShort(value)}`;

const limitsOf = (metric: Metric): number[] | undefined =>
  metric === "rbias" ? undefined : [0, metric === "rrmse" || metric === "predictionError" ? Number.MAX_VALUE : 100];

function metricAxis(metric: Metric): Axis {
  const include = metric === "power" || metric === "exact" ? [0, 100] : [0];
  return { label: METRICS[metric], include, limits: limitsOf(metric) };
}

/** A figure with the 95% interval of its Monte Carlo error. */
function estimateOf(metrics: MethodMetrics | undefined, metric: Metric) {
  const [value, error] = [metrics?.[metric] ?? Number.NaN, Z95 * (metrics?.mcse[metric] ?? Number.NaN)];
  const [least, most] = limitsOf(metric) ?? [-Infinity, Infinity];
  // A rate of none or all has a standard error of 0, but Wilson's interval still has a width.
  const isExtreme = error === 0 && metrics && most === 100 && (value === 0 || value === 100);
  const reach = isExtreme
    ? (100 * Z95 ** 2) / (metrics[metric === "predictive" ? "found" : "replicates"] + Z95 ** 2)
    : error;
  return { value, lower: Math.max(value - reach, least), upper: Math.min(value + reach, most) };
}

/** One line of a panel. */
interface Curve extends Pick<Layer, "name" | "meaning" | "colour"> {
  method: string;
  at: Partial<Scenario>;
  dashed?: boolean;
}

export class StudyFigures {
  private readonly levels: Record<Factor, number[]>;
  private readonly methods: string[];
  /** The factor on the x axis, that of the columns, and the third. */
  private readonly roles: Factor[];

  /** A running study lacks some scenarios; the axes come from the specification, and so stay put. */
  constructor(
    private readonly study: StudySpec,
    private readonly scenarios: readonly ScenarioMetrics[],
  ) {
    const ascending = (values: number[]) => [...new Set(values)].sort((a, b) => a - b);
    this.levels = {
      subjects: ascending(study.subjects),
      effect: ascending(study.effects),
      correlation: ascending(study.correlations),
    };
    this.methods = Object.keys(study.methods);
    this.roles = (Object.keys(FACTORS) as Factor[]).sort((a, b) => +this.varies(b) - +this.varies(a));
  }

  all(): Figure[] {
    if (this.scenarios.length === 0) return [];
    if (!this.varies(this.roles[0])) return [this.sideBySide()];
    const pairs = this.pairs();
    const curves = pairs.length ? pairs.flatMap((pair) => this.paired(pair)) : this.coloured();
    const caption = (own: Figure, k: number) =>
      sentences(
        own.caption,
        k + 1 === FIGURES && curves.length > FIGURES && "The remaining scenarios are in the table only.",
      );
    return [
      ...curves
        .slice(0, FIGURES)
        .map((own, k) => ({ ...own, id: `characteristics-${k + 1}`, caption: caption(own, k) })),
      ...chunks(
        this.methods.filter((method) => this.has("power", [method])),
        COLOURS,
      ).flatMap((methods, k) => [this.predictive(methods, k + 1), this.typeI(methods, k + 1)]),
    ];
  }

  private varies(factor: Factor): boolean {
    return this.levels[factor].length > 1;
  }

  private has(metric: Metric, methods: readonly string[]): boolean {
    return methods.some((method) => this.scenarios.some((it) => isValue(it.methods[method]?.[metric])));
  }

  /** The paper's comparisons, for a study of scm against frem: each scm with frem's selection, and the first with frem. */
  private pairs(): string[][] {
    const entries = Object.entries(this.study.methods).filter(([, it]) => !("without" in it && it.without));
    const [scm, posthoc, frem] = ["scm", "frem-posthoc", "frem"].map((kind) =>
      entries.filter(([, { method }]) => method === kind).map(([name]) => name),
    );
    const isPapers = scm.length + posthoc.length + frem.length === entries.length && scm.length > 0;
    if (!isPapers || !this.varies(this.roles[2]) || this.levels[this.roles[2]].length > COLOURS) return [];
    return [...scm.flatMap((a) => posthoc.map((b) => [a, b])), ...frem.map((b) => [scm[0], b])];
  }

  private paired(methods: string[]): Figure[] {
    const third = this.roles[2];
    const curves = methods.flatMap((method, k) =>
      this.levels[third].map((level, colour) => ({
        method,
        at: { [third]: level },
        meaning: `${method}, ${levelText(third, level).toLowerCase()}`,
        colour,
        dashed: k > 0,
      })),
    );
    const key = (name: string, style: { colour?: number; dashed?: boolean; markers?: boolean }): Layer => ({
      mark: "line",
      name,
      ...style,
      x: [],
      y: [],
    });
    const legend = [
      ...methods.map((method, k) => key(method, { dashed: k > 0 })),
      ...this.levels[third].map((level, colour) => key(levelText(third, level), { colour, markers: true })),
    ];
    const metrics = (["power", "rbias", "rrmse"] as const).filter((it) =>
      methods.every((method) => this.has(it, [method])),
    );
    return this.grids(methods.join(" against "), metrics, curves, legend);
  }

  private coloured(): Figure[] {
    const third = this.roles[2];
    return this.levels[third].flatMap((level) =>
      chunks(this.methods, COLOURS).flatMap((methods) =>
        this.grids(
          `Operating characteristics${this.varies(third) ? ` at ${levelText(third, level).toLowerCase()}` : ""}`,
          (["power", "rbias", "rrmse", "exact", "falseInclusions", "predictionError"] as const).filter((it) =>
            this.has(it, methods),
          ),
          methods.map((method, colour) => ({
            method,
            at: { [third]: level },
            name: method,
            colour,
            dashed: colour % 2 === 1,
          })),
        ),
      ),
    );
  }

  /** A row for each metric and a column for each level of the second factor. */
  private grids(title: string, metrics: readonly Metric[], curves: Curve[], legend: Layer[] = []): Figure[] {
    const [first, second] = this.roles;
    const levels = this.levels[first];
    const x: Axis = { label: FACTORS[first], log: first === "subjects", ticks: levels, include: levels };
    const line = (metric: Metric, column: number, { method, at, ...style }: Curve, place: number): Layer[] => {
      const own = this.scenarios.filter((it) => it[second] === column && it[this.roles[2]] === at[this.roles[2]]);
      const estimates = levels.map((level) =>
        estimateOf(own.find((it) => it[first] === level)?.methods[method], metric),
      );
      const [y, lower, upper] = (["value", "lower", "upper"] as const).map((key) =>
        estimates.map((it) => rounded(it[key])),
      );
      // A little to the side, so that the curves' bars do not hide each other.
      const [least, most, shift] = [levels[0], levels[levels.length - 1], dodge(place, curves.length) / 8];
      const beside = levels.map((level) =>
        rounded(x.log ? level * (most / least) ** shift : level + shift * (most - least)),
      );
      return [
        { mark: "intervals", colour: style.colour, along: "y", at: beside, value: y.map(() => null), lower, upper },
        { mark: "line", markers: true, ...style, x: levels, y },
      ];
    };
    const caption =
      "Bars are 95% intervals of the Monte Carlo error. rbias and rrmse are those of the true effect's coefficient, over the replicates that found it.";
    return chunks(this.levels[second], COLUMNS).map((columns) => {
      const panels = metrics.flatMap((metric) =>
        sharing(
          "y",
          columns.map(
            (column): Panel => ({
              title: this.varies(second) ? levelText(second, column) : undefined,
              x,
              y: metricAxis(metric),
              layers: [
                ...legend,
                ...present([metric === "rbias" && rule("y", 0)]),
                ...curves.flatMap((curve, place) => line(metric, column, curve, place)),
              ],
            }),
          ),
        ),
      );
      return figure(
        { id: "", title, caption },
        this.varies(second)
          ? Math.max(2, this.levels[second].length > COLUMNS ? COLUMNS : columns.length)
          : columnsFor(panels.length),
        panels,
      );
    });
  }

  private predictive(methods: string[], part: number): Figure {
    const layers = methods.map((method, colour): Layer => {
      const [x, y] = (["power", "predictive"] as const).map((metric) =>
        this.scenarios.map((it) => rounded(it.methods[method]?.[metric])),
      );
      return { mark: "points", name: method, colour, solid: true, x, y };
    });
    const caption =
      "One point for each scenario. An estimate is predictive if it lies between 0 and twice the true value.";
    return figure({ id: `predictive-${part}`, title: "Predictive estimates against power", caption }, 1, [
      this.has("predictive", methods) && {
        x: metricAxis("power"),
        y: { label: METRICS.predictive, include: [90, 100], limits: [0, 100] },
        layers,
      },
    ]);
  }

  private typeI(methods: string[], part: number): Figure {
    const { subjects } = this.levels;
    const bySize = group(this.scenarios, (it) => it.subjects);
    const layers = methods.map((method, colour): Layer => {
      const spreads = subjects.map((size) => {
        const values = (bySize.get(size) ?? []).map((it) => it.methods[method]?.typeI).filter(isValue);
        const [lower, upper] = extent(values);
        return { value: median(values), lower, upper };
      });
      return { ...intervals("y", spreads, dodge(colour, methods.length)), name: method, colour };
    });
    const caption =
      "How often a covariate without any effect counts, by each method's own rule in the table below: the median, lowest and highest over the scenarios of each size.";
    return figure({ id: `type-i-${part}`, title: "Type I error", caption }, 1, [
      this.has("typeI", methods) && {
        x: { label: FACTORS.subjects, categories: subjects.map(String) },
        y: metricAxis("typeI"),
        layers,
      },
    ]);
  }

  /** Compares the methods directly, for a study with one scenario and so no curves. */
  private sideBySide(): Figure {
    const [{ methods }] = this.scenarios;
    const metrics = (Object.keys(METRICS) as Metric[]).filter((metric) => this.has(metric, this.methods));
    const panels = metrics.map((metric): Panel => {
      const estimates = this.methods.map((method) => estimateOf(methods[method], metric));
      return { x: metricAxis(metric), y: { label: "", categories: this.methods }, layers: [intervals("x", estimates)] };
    });
    const caption = "Lines are 95% intervals of the Monte Carlo error.";
    return figure({ id: "characteristics-1", title: "Operating characteristics", caption }, 2, panels);
  }
}
