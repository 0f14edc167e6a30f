// Kinetics that may suit the data as well as a fit's own, but which no descent from there reaches: a lag or duration
// between other samples, and absorption swapped with a rate of disposition.
import type { Dataset } from "../../data/dataset.ts";
import { isDose } from "../../data/events.ts";
import type { Node } from "../../language/graph.ts";
import { reachable } from "../../language/graph.ts";
import { graphOf } from "../../model/code-graph.ts";
import type { Model } from "../../model/model.ts";
import { typicalKineticsOf } from "../../model/typical-kinetics.ts";
import { cholesky, dot, matrix, solveInto } from "../../numerics/linear.ts";
import { clamp, median, range } from "../../numerics/statistics.ts";
import type { Coordinates } from "./coordinates.ts";
import { samplesByEndpoint, scalesOf } from "./rough-values.ts";

interface Fitted {
  model: Model;
  dataset: Dataset;
  coordinates: Coordinates;
  reach: Float64Array;
}

/** The kinetics are read at so many doses, so that covariates keep their effects. */
const DOSES = 6;
/** Samples whose times after a dose differ by less than this factor count as one. */
const APART = 1.3;
const MAX_STEPS = 12;

function dosesOf({ events, table }: Dataset): number[] {
  const all: number[] = [];
  for (let record = 0; events && record < table.size; record++)
    if (isDose(events.evid[record]) && events.amount[record] > 0) all.push(record);
  return range(Math.min(DOSES, all.length)).map((k) => all[Math.floor((k * all.length) / Math.min(DOSES, all.length))]);
}

/** Some quantities of the typical kinetics, as functions of the point: a row for each dose. */
function readerOf({ model, dataset, coordinates }: Fitted, nodes: Node[]): (point: Float64Array) => number[][] {
  const readers = nodes.map((node) => typicalKineticsOf(model).code.onRecord(node, dataset));
  const doses = dosesOf(dataset).slice(0, readers.some(({ readsData }) => readsData) ? DOSES : 1);
  return (point) => {
    const theta = [...coordinates.toVector(point)];
    return doses.map((record) => readers.map((read) => read(record, theta)));
  };
}

/**
 * The nearest point at which the quantities have these values, by Gauss–Newton steps on their logarithms. That serves
 * however the model is parameterised. Undefined if the free θ cannot bring them even half the way.
 */
function pointWith(fitted: Fitted, read: ReturnType<typeof readerOf>, wanted: number[][], from: Float64Array) {
  const { coordinates, reach } = fitted;
  const goals = wanted.flat();
  const gapsAt = (at: Float64Array) =>
    read(at)
      .flat()
      .map((value, k) => (goals[k] > 0 ? Math.log(goals[k] / value) : 0));
  const axes = range(from.length).filter((k) => reach[k] > 0 && coordinates.slotOf(k).kind === "theta");
  const point = from.slice();
  let gaps = gapsAt(point);
  const first = dot(gaps, gaps);
  for (let count = 0; count < MAX_STEPS && dot(gaps, gaps) > 1e-3; count++) {
    const slopes = axes.map((k) => gapsAt(point.with(k, point[k] + 1e-6)).map((gap, at) => (gaps[at] - gap) / 1e-6));
    const normal = matrix(
      axes.length,
      (i, j) => dot(slopes[i], slopes[j]) * (i === j ? 1.0001 : 1) + 1e-8 * +(i === j),
    );
    const root = cholesky(normal, axes.length);
    if (!root) return undefined;
    const step = Float64Array.from(slopes, (slope) => dot(slope, gaps));
    solveInto(step, root, axes.length);
    // A θ on the natural scale would overshoot 0 in a longer step.
    const length = Math.min(0.7 / Math.max(...gaps.map(Math.abs)), 1);
    for (const [a, k] of axes.entries())
      point[k] = clamp(point[k] + length * step[a], coordinates.axes[k].lower, coordinates.axes[k].upper);
    gaps = gapsAt(point);
  }
  return dot(gaps, gaps) < first / 4 ? point : undefined;
}

/** For each lag and duration: the point with it in the first interval between samples, and in those around its own. */
export function otherDelays(
  fitted: Fitted,
  point: Float64Array,
): Map<`delay ${string}`, () => Float64Array | undefined> {
  const { model, dataset } = fitted;
  const found = new Map<`delay ${string}`, () => Float64Array | undefined>();
  if (![...graphOf(model).scope.variables.keys()].some((name) => /^(ALAG|D)\d+$/.test(name))) return found;
  const { lags, durations } = typicalKineticsOf(model);
  const times: number[] = [];
  for (const delay of scalesOf(dataset, samplesByEndpoint(dataset).flat()).delays)
    if (!(delay < APART * times[times.length - 1])) times.push(delay);
  for (const [k, node] of [...lags, ...durations].entries()) {
    const read = readerOf(fitted, [node]);
    const values = read(point);
    const typical = median(values.flat().filter((value) => value > 0));
    const own = times.filter((time) => time < typical).length;
    // A delay may rest on a sample, and then lies in neither interval.
    const isOwn = (at: number) =>
      at === own && ![times[at - 1], times[at]].some((it) => Math.abs(it / typical - 1) < 0.01);
    for (const at of typical > 0 ? [own, own - 1, own + 1, own - 2, 0] : []) {
      const middle = at === 0 ? 0.7 * times[0] : Math.sqrt(times[at - 1] * times[at]);
      const wanted = values.map(([value]) => [(value * middle) / typical]);
      if (middle > 0)
        found.set(`delay ${k} ${at}`, () => (isOwn(at) ? undefined : pointWith(fitted, read, wanted, point)));
    }
  }
  return found;
}

/**
 * One or two compartments give the same curve if the absorption rate changes places with a faster exponent of
 * disposition, and the volume follows (Gibaldi & Perrier 1982, Pharmacokinetics, chapters 1 and 2: flip-flop).
 */
function swapped([ka, volume, k10, k12 = 0, k21 = 0]: number[]): number[] | undefined {
  const total = k10 + k12 + k21;
  const alpha = (total + Math.sqrt(total * total - 4 * k10 * k21)) / 2;
  const faster = ka > k21 ? alpha : total - alpha;
  if (!(faster > ka)) return undefined;
  const elimination = (k10 * ka) / faster;
  const rates = [faster, (volume * faster) / ka, elimination];
  return k21 ? [...rates, total - faster + ka - elimination - k21, k21] : rates;
}

/** Most models are seen at once to have no absorption, or one that is faster than all disposition. */
function isPlainlyFaster({ model, dataset, coordinates }: Fitted, point: Float64Array): boolean {
  const { kinetics } = model;
  if (kinetics?.kind !== "mammillary") return !kinetics;
  if (!kinetics.absorption) return true;
  const code = graphOf(model);
  const rates = [kinetics.elimination, ...kinetics.peripherals.flatMap(({ to, from }) => [to, from])];
  const [absorption, ...others] = [kinetics.absorption, ...rates].map((rate) => code.scope.evaluate(rate));
  const lead = code.onRecord(code.graph.subtract(absorption, code.graph.sum(others)), dataset);
  const theta = [...coordinates.toVector(point)];
  return dosesOf(dataset).every((record) => lead(record, theta) > 0);
}

/** Where absorption is the slower, the point at which it is the faster. */
export function swappedRates(fitted: Fitted, point: Float64Array): Float64Array | undefined {
  if (isPlainlyFaster(fitted, point)) return undefined;
  const { code, absorption, volume, elimination, peripherals } = typicalKineticsOf(fitted.model);
  if (absorption === code.graph.zero || peripherals.length > 1) return undefined;
  const rates = [elimination, ...peripherals.flatMap(({ to, from }) => [to, from])];
  if (reachable(rates).some((node) => code.amounts.has(node))) return undefined;
  const read = readerOf(fitted, [absorption, volume, ...rates]);
  const values = read(point);
  const wanted = values.map(swapped);
  if (2 * wanted.filter(Boolean).length <= wanted.length) return undefined;
  return pointWith(
    fitted,
    read,
    wanted.map((own, k) => own ?? values[k].map(() => Number.NaN)),
    point,
  );
}
