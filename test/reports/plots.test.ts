import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Figure } from "../../schemas/plot.ts";
import { Purpose, Random } from "../../src/numerics/random.ts";
import { range, sum } from "../../src/numerics/statistics.ts";
import { formatNumber } from "../../src/plots/format.ts";
import { figure } from "../../src/reports/blocks.ts";
import { svgOf } from "../../src/reports/document.tsx";
import { boxes, correlation, forest, histogram, normalQuantiles, scatter } from "../../src/reports/series.ts";

const axes = { x: { label: "x" }, y: { label: "y" } };
const drawn = (...panels) => svgOf(Figure.parse(figure({ id: "a", title: "A" }, 1, panels)));
const layerOf = (panel, mark) => panel.layers.find((it) => it.mark === mark);

function normals(count, stream) {
  const random = new Random({ seed: 1 }, Purpose.retry).at(stream);
  return range(count).map(() => random.normal());
}

describe("series", () => {
  test("a large cloud is binned, says so, counts every point and keeps a lone outlier", () => {
    const [x, y] = [normals(100_000, 0), normals(100_000, 1).with(7, 40)];
    const panel = scatter(x, y, { ...axes, trend: true });
    const cells = layerOf(panel, "density");
    expect(panel.note).toMatch(/100,000 points, binned/);
    expect(sum(cells.count)).toBe(100_000);
    expect(cells.count[cells.y.indexOf(40)]).toBe(1);
    expect(drawn(panel).length).toBeLessThan(30_000);
  });

  test("points that a logarithmic axis cannot show are counted in the note", () => {
    const panel = scatter([1, 2, 3, 4], [1, 0, -1, null], { ...axes, y: { label: "y", log: true } });
    expect([layerOf(panel, "points").x, panel.note]).toEqual([[1], "2 at or below 0 not shown"]);
  });

  test("the trend on bins agrees with a local regression on every point", () => {
    const x = normals(3000, 2);
    const y = normals(3000, 3).map((noise, k) => Math.sin(2 * x[k]) + 0.3 * noise);
    const trend = layerOf(scatter(x, y, { ...axes, trend: true }), "line");
    trend.x.forEach((at, k) => {
      const reach = x.map((it) => Math.abs(it - at)).sort((a, b) => a - b)[0.66 * 3000];
      const weights = x.map((it) => Math.max(0, 1 - Math.abs((it - at) / reach) ** 3) ** 3);
      const average = (values) => sum(values.map((it, j) => it * weights[j])) / sum(weights);
      const [mx, my] = [average(x), average(y)];
      const slope = average(x.map((it, j) => (it - mx) * (y[j] - my))) / average(x.map((it) => (it - mx) ** 2));
      // A window ends at a bin's edge, and is a hundredth wider.
      expect(Math.abs(trend.y[k] - (my + slope * (at - mx)))).toBeLessThan(0.05);
    });
  });

  test("thinned quantiles keep both tails whole", () => {
    const values = normals(20_000, 4);
    const { y } = layerOf(normalQuantiles(values, "z"), "points");
    const ascending = values.sort((a, b) => a - b).map((it) => Number(it.toPrecision(6)));
    expect([y.slice(0, 50), y.slice(-50)]).toEqual([ascending.slice(0, 50), ascending.slice(-50)]);
  });

  test("each bar of a histogram counts the values under it", () => {
    const values = normals(700, 5).map((it) => 3 + it / 7);
    const { x, y, width } = histogram(values);
    expect(y).toEqual(x.map((centre) => values.filter((it) => Math.abs(it - centre) < width / 2).length));
    expect(sum(y)).toBe(700);
  });

  test("whiskers end at the last values within one and a half boxes", () => {
    const [box, far] = boxes([[1, 2, 3, 4, 5, 6, 7, 8, 30]]).layers;
    expect(box).toMatchObject({ lower: [1], q1: [3], median: [5], q3: [7], upper: [8] });
    expect(far.y).toEqual([30]);
  });

  test("a correlation passes over missing values", () => {
    expect(correlation([1, 2, Number.NaN, 3], [2, 1, 50, 3])).toBeCloseTo(0.5, 12);
  });
});

describe("drawing", () => {
  test("an estimate stands at its tick, and its interval spans the ticks of its limits", () => {
    const svg = drawn(
      forest([{ label: "A", value: 2, lower: 0.5, upper: 4 }], { label: "", log: true, ticks: [0.5, 2, 4] }, []),
    );
    const tick = (label) => svg.match(new RegExp(`translate\\(([\\d.]+),\\d+\\)">${label}<`))[1];
    expect(svg).toMatch(new RegExp(`M${tick("0.5")},([\\d.]+)L${tick("4")},\\1"`));
    expect(svg).toMatch(new RegExp(`d="M${tick("2")},[\\d.]+m`));
    expect((tick("2") - tick("0.5")) / (tick("4") - tick("2"))).toBeCloseTo(2, 2);
  });

  test("any values give finite positions inside the figure", () => {
    const value = fc.oneof(fc.constantFrom(null, 0, 1), fc.double({ min: -1e100, max: 1e100 }), fc.integer());
    const pairs = fc.array(fc.tuple(value, value), { maxLength: 30 });
    fc.assert(
      fc.property(pairs, fc.boolean(), (all, log) => {
        const [x, y] = [0, 1].map((side) => all.map((pair) => pair[side]));
        const panels = [
          scatter(x, y, { ...axes, y: { label: "y", log } }),
          { ...axes, x: { label: "", categories: ["a", "b"] }, layers: boxes([x, y]).layers },
          x.some(Number.isFinite) && { ...axes, layers: [histogram(x)] },
        ];
        const svg = drawn(...panels);
        expect(svg).not.toMatch(/NaN|Infinity|undefined/);
        for (const [, across, up] of svg.matchAll(/[ML](-?[\d.e+]+),(-?[\d.e+]+)/g))
          expect(across >= 0 && across <= 720 && up >= 0 && up <= 300, `${across},${up}`).toBe(true);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test.each([
    [0.000123456, undefined, "0.000123"],
    [-1.5e-7, undefined, "−1.50×10⁻⁷"],
    [999.7, undefined, "1000"],
    [12345.6, undefined, "12346"],
    [-0.001, 2, "0.00"],
    [null, 2, "–"],
  ])("%s with %s decimals reads %s", (value, decimals, text) => {
    expect(formatNumber(value, decimals)).toBe(text);
  });
});
