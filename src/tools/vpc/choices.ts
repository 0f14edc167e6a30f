// What a predictive check does where its request leaves that open. Each choice depends on the design alone, or on
// the sign of the observations, and comes with its reason.
import type { Inline } from "../../../schemas/fit.ts";
import type { VpcRequest } from "../../../schemas/vpc.ts";
import type { Dataset } from "../../data/dataset.ts";
import { doseRecords, timesAfterDose } from "../../data/dose-times.ts";
import { withColumns } from "../../data/with-columns.ts";
import { targetsOf } from "../../language/syntax.ts";
import { logBaseOf } from "../../model/log-prediction.ts";
import type { Model } from "../../model/model.ts";
import { type Choices, stratified } from "./layout.ts";
import { endpointsOf, observedRecords } from "./observed.ts";
import { splitStrata } from "./subpopulations.ts";

/** A stratum of fewer subjects has no outer percentiles to speak of. */
const STRATA = { most: 4, subjects: 10 };
/** Of the observations. Fewer than this may differ from the rest without spoiling a bin. */
const MINORITY = 0.1;
/** Doses within this factor count as one, as where they are rounded to whole tablets. */
const SAME_DOSE = 1.25;

/** With DOSE and ROUTE, unless it has them: the amount and the compartment of the latest dose. */
function withDoseColumns(dataset: Dataset): Dataset {
  const { events, table } = dataset;
  if (!events) return dataset;
  const doses = doseRecords(dataset);
  const columns = Object.entries({ DOSE: events.amount, ROUTE: events.compartment })
    .filter(([name]) => !table.has(name))
    .map(([name, values]) => [name, Float64Array.from(doses, (k) => values[k] ?? 0)] as const);
  return withColumns(dataset, new Map(columns));
}

/** Whether more than a minority lie further than `factor` from the median. */
function differ(values: number[], factor = 1): boolean {
  const middle = values.toSorted((a, b) => a - b)[values.length >> 1];
  const others = values.filter((value) => value > middle * factor || value < middle / factor);
  return others.length > MINORITY * values.length;
}

export function settled(request: Inline<VpcRequest>, model: Model, given: Dataset) {
  const dataset = withDoseColumns(given);
  const { events, starts } = dataset;
  const open: Choices = { x: "TIME", stratify: [], predictionCorrected: false };
  const reasons: string[] = [];
  const records = observedRecords(dataset);
  if (events) {
    const [doses, tad] = [doseRecords(dataset), timesAfterDose(dataset)];
    const subjectOf = new Int32Array(doses.length);
    for (let subject = 0; subject < dataset.subjects; subject++)
      subjectOf.fill(subject, starts[subject], starts[subject + 1]);
    const isRepeated = (k: number) =>
      events.steadyState[doses[k]] > 0 || events.time[k] - tad[k] > events.time[doses[starts[subjectOf[k]]]] + 1e-9;
    const share = (holds: (record: number) => boolean) => records.filter(holds).length / records.length;

    // Edges that the request gives are times, and a response may lag far behind the latest dose.
    const canFold = !request.x && !Array.isArray(request.bins) && endpointsOf(dataset).size === 1;
    const isShifted = (k: number) => Math.abs(events.time[k] - tad[k]) > 1e-9;
    if (canFold && share(isShifted) > MINORITY && share((k) => Number.isNaN(tad[k])) <= MINORITY) {
      open.x = "TAD";
      reasons.push("It is drawn against the time after dose, since samples follow doses at other times than 0.");
    }

    const designs: [column: string, of: (record: number) => number, factor: number][] = [
      ["ROUTE", (k) => events.compartment[doses[k]] ?? 0, 1],
      ["DOSE", (k) => events.amount[doses[k]] ?? 0, SAME_DOSE],
    ];
    const strataBy = (columns: string[]) =>
      stratified(dataset, columns).map(({ members }) => members.map((k) => records[k]));
    const varies = (strata: number[][], [, of, factor]: (typeof designs)[number]) =>
      strata.some((own) => differ(own.map(of), factor));
    for (const design of request.stratify ? [] : designs) {
      const [name] = design;
      if (!varies(strataBy(open.stratify), design) || (name === "DOSE" && request.predictionCorrected)) continue;
      if (new Set(records.map((k) => dataset.table.label(name, k))).size > STRATA.most) continue;
      const strata = strataBy([...open.stratify, name]);
      const isLarge = (own: number[]) => new Set(own.map((k) => subjectOf[k])).size >= STRATA.subjects;
      if (varies(strata, design) || !strata.every(isLarge)) continue;
      open.stratify.push(name);
      reasons.push(`It is stratified on ${name}, since the ${name.toLowerCase()}s differ.`);
    }

    const strata = strataBy(splitStrata(model, request.stratify ?? open.stratify).columns);
    const isFolded = (request.x ?? open.x) === "TAD";
    const mixesDoses = isFolded && varies(strata, ["", (k) => +isRepeated(k), 1]);
    const isMixed = mixesDoses || designs.some((design) => varies(strata, design));
    if (request.predictionCorrected === undefined && isMixed && suitsCorrection(request, model, dataset, records)) {
      open.predictionCorrected = true;
      reasons.push(
        `It is prediction-corrected, since a bin holds ${mixesDoses ? "first and later" : "different"} doses.`,
      );
    }
  }
  const { x = open.x, stratify = open.stratify, predictionCorrected = open.predictionCorrected } = request;
  return { request: { ...request, x, stratify, predictionCorrected }, dataset, reasons };
}

/** The correction is a ratio to a positive prediction, and would move a limit of quantification. */
function suitsCorrection({ lloq, x, lowerBound }: VpcRequest, model: Model, dataset: Dataset, records: number[]) {
  if (x === "PRED" || lloq !== undefined || targetsOf(model.error).has("F_FLAG")) return false;
  const low = dataset.dv.filter((value) => value < lowerBound).length;
  return low <= MINORITY * records.length || logBaseOf(model, dataset, records) !== undefined;
}
