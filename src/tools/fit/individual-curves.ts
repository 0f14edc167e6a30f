// A fit's predictions between a subject's records, from the same records with further ones put in.
import type { FitResult } from "../../../schemas/fit.ts";
import { InputError } from "../../../schemas/input-error.ts";
import { Dataset } from "../../data/dataset.ts";
import { isDose, isReset } from "../../data/events.ts";
import { EVENT_ITEMS } from "../../data/items.ts";
import { selectRecords, type Table } from "../../data/table.ts";
import { endpointColumn } from "../../estimation/diagnostics/endpoints.ts";
import type { Analysis } from "../../formats/analysis.ts";
import { range, sum } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Evaluator, Output } from "../../prediction/evaluator.ts";
import { inputsOf } from "../../simulation/inputs.ts";
import { clockOf } from "../exposure/clocks.ts";

/** Of a subject with more doses, only the intervals with observations are drawn. */
const DOSES = 30;
const POINTS = { least: 50, perDose: 14, perGap: 3 };
/** So many records make a curve by themselves, or too much work. */
const RECORDS = 300;
const SAME = 1e-3;

type Tables = Required<Pick<FitResult, "records" | "individuals">>;

/** NaN breaks the curve. */
export type Curve = Record<"time" | "pred" | "ipred", number[]>;

interface Point {
  time: number;
  /** The record itself; or for a point that is put in, the next one, whose covariates hold until then. */
  record: number;
  /** For a point that is put in, the observation that says what is measured. */
  like?: number;
  startsCurve?: boolean;
}

/** The subject's records up to the last of these observations, with points in the gaps. */
function pointsOf({ events, starts }: Dataset, { records }: Tables, observations: readonly number[]): Point[] {
  const first = starts[records.subject[observations[0]]];
  const own = range(observations[observations.length - 1] + 1 - first).map((k) => first + k);
  if (!events || own.length > RECORDS) return [];
  const { time, evid, additional, steadyState } = events;
  const doses = sum(own.map((k) => +isDose(evid[k]) * (1 + additional[k])));
  // Before a later steady state, the model knows nothing of the doses that led to it.
  const isWhole = doses <= DOSES && !own.some((k) => steadyState[k] && time[k] > time[first]);
  const gaps = own.map((k) => {
    const gap = k === first || isReset(evid[k]) ? 0 : time[k] - time[k - 1];
    return isWhole ? gap : records.type[k] === "dose" ? 0 : Math.min(gap, records.tad[k] ?? gap);
  });
  const step = sum(gaps) / Math.max(POINTS.least, isWhole ? POINTS.perDose * doses : 0);
  return own.flatMap((record, place) => {
    const gap = gaps[place];
    const count = gap && Math.ceil(gap / step) + POINTS.perGap;
    const like = observations.find((k) => k >= record);
    // The first lies just after the gap's start, where a bolus has its peak.
    const times = range(count).map((k) => time[record] - gap * (1 - Math.max(k / count, 1e-6)));
    const points: Point[] = [...times.map((at) => ({ time: at, record, like })), { time: time[record], record }];
    points[0].startsCurve = place > 0 && (isReset(evid[record]) || gap < time[record] - time[record - 1]);
    return points;
  });
}

function designOf(dataset: Dataset, subjects: Point[][]): Dataset {
  const { table, conventions } = dataset;
  const points = subjects.flat();
  const measures = [...EVENT_ITEMS, "DV", endpointColumn(dataset), conventions.selectors, conventions.flags].flat();
  const [ofNext, ofObservation] = [points.map((it) => it.record), points.map((it) => it.like ?? it.record)].map(
    (records) => selectRecords(table, Int32Array.from(records)),
  );
  const from = (name: string) => (table.synonyms(name).some((it) => measures.includes(it)) ? ofObservation : ofNext);
  const times = Float64Array.from(points, (it) => it.time);
  const mixed: Table = {
    ...ofNext,
    numbers: (name) => (table.synonyms(name).includes("TIME") ? times : from(name).numbers(name)),
    categories: (name) => from(name).categories(name),
    label: (name, record) => from(name).label(name, record),
  };
  const starts = new Int32Array(subjects.length + 1);
  for (const [k, { length }] of subjects.entries()) starts[k + 1] = starts[k] + length;
  return new Dataset(mixed, conventions, starts);
}

function curvesOf(analysis: Analysis, fit: Tables, compiler: Compiler, subjects: readonly number[][]) {
  const { model, dataset, given } = analysis;
  const all = subjects.map((observations) => pointsOf(dataset, fit, observations));
  const drawn = range(all.length).filter((k) => all[k].length);
  const curves = new Map<number, Curve>();
  // A column such as TAD would stand still between the records.
  const readsClock = inputsOf(model, dataset, compiler).views.some(
    (view) => !dataset.table.synonyms(view.name).includes("TIME") && clockOf(dataset, view.name, dataset.values(view)),
  );
  if (drawn.length === 0 || readsClock) return curves;
  const design = designOf(
    dataset,
    drawn.map((k) => all[k]),
  );
  const evaluator = new Evaluator(model, design, compiler, [], design.observed);
  const individuals = drawn.map((k) => fit.individuals[fit.records.subject[subjects[k][0]]]);
  const etas = Float64Array.from(individuals.flatMap(({ eta }) => eta));
  const classes = individuals.map(({ subpopulation = 1 }) => subpopulation - 1);
  const [pred, ipred] = [undefined, etas].map((own) => {
    const values = evaluator.evaluate(given?.estimates ?? model.initial, own, classes);
    const flags = evaluator.column(values, Output.Flag);
    return evaluator.column(values, Output.Y).map((y, record) => (flags[record] ? Number.NaN : y));
  });
  for (const [place, k] of drawn.entries()) {
    const curve: Curve = { time: [], pred: [], ipred: [] };
    let isFaithful = true;
    for (const [index, { time, record, like, startsCurve }] of all[k].entries()) {
      const at = design.starts[place] + index;
      if (startsCurve) for (const values of Object.values(curve)) values.push(Number.NaN);
      if (like === undefined && !subjects[k].includes(record)) continue;
      const fitted = like === undefined ? (fit.records.ipred[record] ?? Number.NaN) : ipred[at];
      if (like === undefined) isFaithful &&= Math.abs(ipred[at] - fitted) <= SAME * Math.abs(fitted) + 1e-9;
      curve.time.push(time);
      curve.pred.push(pred[at]);
      curve.ipred.push(ipred[at]);
    }
    if (isFaithful) curves.set(subjects[k][0], curve);
  }
  return curves;
}

/**
 * Takes each subject's observations of one endpoint, and gives its curve under the first of them. A subject has none if
 * further records change the model's predictions, as where its code counts records.
 */
export function individualCurves(...inputs: Parameters<typeof curvesOf>): Map<number, Curve> {
  try {
    return curvesOf(...inputs);
  } catch (error) {
    if (error instanceof InputError) return new Map();
    throw error;
  }
}
