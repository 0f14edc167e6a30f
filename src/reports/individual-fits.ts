// Each subject's observations with its predictions.
import { group, mean, min } from "d3-array";
import type { Axis, Figure, Layer, Panel } from "../../schemas/plot.ts";
import { chunks } from "../numerics/statistics.ts";
import { formatCount } from "../plots/format.ts";
import { type Curve, individualCurves } from "../tools/fit/individual-curves.ts";
import { figure, plural, sentences, withUnit } from "./blocks.ts";
import { type Endpoint, endpointsOf, type FitWithTables } from "./goodness-of-fit.ts";
import type { Inputs } from "./inputs.ts";
import { evenly, isValue, rounded, suitsLog } from "./series.ts";

const INDIVIDUALS = { shown: 12, page: 20, archived: 400, points: 150 };
/** On a logarithmic axis, a curve ends this far below the subject's lowest value. */
const DEPTH = 5;

function panelOf(fit: FitWithTables, all: readonly number[], x: Axis, y: Axis, curve?: Curve): Panel {
  const { time, dv, ipred, subject } = fit.records;
  const own = evenly(all, INDIVIDUALS.points);
  // The line is broken where TIME starts again, as after a reset.
  const path = own.flatMap((k, place) => (place && (time[k] ?? 0) < (time[own[place - 1]] ?? 0) ? [-1, k] : [k]));
  const series = (name: "dv" | "pred" | "ipred") => ({
    x: path.map((k) => (k < 0 ? null : rounded(time[k] ?? k - all[0] + 1))),
    y: path.map((k) => rounded(fit.records[name][k])),
  });
  const floor = y.log ? (min(own.flatMap((k) => [dv[k], ipred[k]]).filter(isValue)) ?? 0) / DEPTH : -Infinity;
  const line = (name: "pred" | "ipred") =>
    curve
      ? { x: curve.time.map(rounded), y: curve[name].map((value) => (value > floor ? rounded(value) : null)) }
      : { ...series(name), markers: own.length === 1 || undefined };
  const layers: Layer[] = [
    { mark: "line", name: "Population prediction", colour: 1, dashed: true, ...line("pred") },
    { mark: "line", name: "Individual prediction", colour: 0, ...line("ipred") },
    { mark: "points", name: "Observation", ...series("dv") },
  ];
  const note = own.length < all.length ? `${own.length} of ${formatCount(all.length)} records` : undefined;
  return { title: `ID ${fit.individuals[subject[all[0]]].id}`, note, x, y, layers };
}

/** Each of `subjects` holds one subject's observations of the endpoint. */
function figureOf(
  fit: FitWithTables,
  { analysis, compiler, units }: Inputs,
  endpoint: Endpoint,
  subjects: readonly number[][],
  head: { id: string; caption?: string; log: boolean },
): Figure {
  const x = { label: fit.records.time.some(isValue) ? withUnit("Time", units.TIME) : "Record" };
  const y = { label: withUnit("DV", endpoint.unit), log: head.log, include: [0] };
  const curves = individualCurves(analysis, fit, compiler, subjects);
  const joined = subjects.length - curves.size;
  const caption = sentences(
    head.caption,
    joined &&
      `${curves.size ? `For ${plural(joined, "subject")}, lines` : "Lines"} only join the predictions at the times of observation.`,
  );
  const panels = subjects.map((records) => panelOf(fit, records, x, y, curves.get(records[0])));
  return figure({ id: head.id, title: `Individual fits${endpoint.title}`, caption }, 4, panels);
}

const endpointsWithSubjects = ({ records }: FitWithTables, { units }: Inputs) =>
  endpointsOf(records, units).map((endpoint) => ({
    endpoint,
    subjects: [...group(endpoint.records, (k) => records.subject[k]).values()],
    log: suitsLog(endpoint.of(records.dv), endpoint.of(records.ipred)),
  }));

export const individualFits = (fit: FitWithTables, inputs: Inputs): Figure[] =>
  endpointsWithSubjects(fit, inputs).map(({ endpoint, subjects, log }) => {
    const { cwres, iwres } = fit.records;
    const ranked = subjects
      .map((records) => ({ records, misfit: mean(records, (k) => (cwres[k] ?? iwres[k] ?? 0) ** 2) ?? 0 }))
      .sort((a, b) => a.misfit - b.misfit);
    const chosen = evenly(ranked, INDIVIDUALS.shown).map(({ records }) => records);
    const caption = `${chosen.length < ranked.length ? `${chosen.length} of ${plural(ranked.length, "subject")}, at even steps` : "All subjects,"} from the lowest mean square of CWRES to the highest.`;
    return figureOf(fit, inputs, endpoint, chosen, { id: `individual-fits${endpoint.id}`, caption, log });
  });

export const individualPages = (fit: FitWithTables, inputs: Inputs): Figure[] =>
  endpointsWithSubjects(fit, inputs).flatMap(({ endpoint, subjects, log }) =>
    chunks(subjects.slice(0, INDIVIDUALS.archived), INDIVIDUALS.page).map((page, k) =>
      figureOf(fit, inputs, endpoint, page, { id: `individual-fits${endpoint.id}-page-${k + 1}`, log }),
    ),
  );
