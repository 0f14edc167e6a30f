// NONMEM gives an additional dose before a record at its very time. Under a JSON model that record is a trough.
import type { Dataset } from "../../../data/dataset.ts";
import { type Events, isDose } from "../../../data/events.ts";
import { expressionsOf, termsOf } from "../../../language/syntax.ts";
import { asDifferential } from "../../../model/flows.ts";
import type { Model } from "../../../model/model.ts";

/** As a share of the dosing interval: well beyond what the solvers take for the same time, and far too little to matter. */
const LEAD = 1e-7;

/** The records' times, a little earlier where a bolus that the predictions would show falls on them. */
export function troughTimes(dataset: Dataset, events: Events, model: Model): Float64Array {
  const { evid, rate, interval, additional, compartment } = events;
  if (dataset.conventions.dosesFirst || !model.kinetics) return events.time;
  const { defaultDose, defaultObservation, observesCmt } = asDifferential(model.kinetics);
  const seen = new Set([defaultObservation]);
  for (const term of expressionsOf([...model.pk, ...model.error]).flatMap(termsOf))
    if (term.kind === "call" && term.name === "A" && term.args[0].kind === "number") seen.add(term.args[0].value);
  if (observesCmt) for (const [k, own] of compartment.entries()) if (!isDose(evid[k])) seen.add(Math.abs(own));
  const time = events.time.slice();
  for (let subject = 0; subject < dataset.subjects; subject++) {
    let series: number[] = [];
    for (let k = dataset.starts[subject]; k < dataset.starts[subject + 1]; k++) {
      const phaseOf = (dose: number) => (events.time[k] - events.time[dose]) / interval[dose];
      series = series.filter((dose) => phaseOf(dose) >= 0 && phaseOf(dose) < additional[dose] + 1);
      for (const dose of series) {
        const index = Math.round(phaseOf(dose));
        const isTied = index >= 1 && index <= additional[dose] && Math.abs(phaseOf(dose) - index) < LEAD;
        if (isTied) time[k] = Math.min(time[k], time[dose] + (index - LEAD) * interval[dose]);
      }
      if (k > dataset.starts[subject] && events.time[k] === events.time[k - 1]) time[k] = time[k - 1];
      if (isDose(evid[k]) && additional[k] > 0 && rate[k] === 0 && seen.has(compartment[k] || defaultDose))
        series.push(k);
    }
  }
  return time;
}
