// Data that a model would compute with in silence, to a result that nobody means.

import type { Dataset } from "../data/dataset.ts";
import { dependents, Tangents } from "../language/derivatives.ts";
import { reachable } from "../language/graph.ts";
import { inputsOf, type Statement } from "../language/syntax.ts";
import { range } from "../numerics/statistics.ts";
import { graphOf, perCode } from "./code-graph.ts";
import { amount } from "./flows.ts";
import { subpopulationCount } from "./mixture.ts";
import { codeOf, type Model } from "./model.ts";
import { ENGINE, readBy, variablesOf } from "./variables.ts";

const testedIn = (code: readonly Statement[]): string[] =>
  code.flatMap((it) => (it.kind === "if" ? [...readBy(it.condition), ...testedIn([...it.yes, ...it.no])] : []));

/** Whether the code tests the column or a copy of it, or takes it from other records: then it may know of the code. */
function isGuarded(model: Model, column: string, inputs: ReadonlySet<string>): boolean {
  const variables = variablesOf(model);
  const tested = new Set(testedIn(codeOf(model)));
  return [...variables.computedFrom(column)].some(
    (it) => (tested.has(it) && !variables.estimated.has(it)) || (it !== column && inputs.has(it)),
  );
}

function missingCodeWarning({ table, conventions: { missingValue } }: Dataset, name: string, record: number): string {
  return `${name} is ${missingValue} in row ${table.row(record)}, and the model computes with that number, as NONMEM does. If it stands for a missing value, the results are wrong: give a value, or let the code decide with IF (${name}.EQ.${missingValue}).`;
}

/** A mixture's probabilities read a subject's first observation. */
function mixtureInputWarnings({ mixture }: Model, dataset: Dataset): string[] {
  const { table, starts, conventions } = dataset;
  const tested = testedIn(mixture?.code ?? []);
  const names = [...inputsOf(mixture?.code ?? [])].filter((it) => table.has(it) && !tested.includes(it));
  return names.flatMap((name) => {
    const values = dataset.values({ name, covariate: false, at: "baseline" });
    const subject = starts.findIndex((record) => values[record] === conventions.missingValue);
    return subject < 0 ? [] : [missingCodeWarning(dataset, name, dataset.baseline(subject))];
  });
}

const inputsOfCode = perCode((model) => inputsOf(codeOf(model)));

/** To a control stream −99 is a number, so that its code can test for it. Code that never does computes with it. */
export function missingCodeWarnings(model: Model, dataset: Dataset): string[] {
  const { table, observed, starts, conventions } = dataset;
  const { missingValue } = conventions;
  const inputs = inputsOfCode(model);
  const warnings = mixtureInputWarnings(model, dataset);
  for (const name of [...inputs].filter((it) => table.has(it))) {
    const values = dataset.values({ name, covariate: false, at: "record" });
    if (!values.includes(missingValue) || isGuarded(model, name, inputs)) continue;
    // Among other negative values it may be one of them.
    if (values.some((value) => value < 0 && value !== missingValue)) continue;
    const usual = values.find((value) => value > 0) ?? 1;
    const mended = values.map((value) => (value === missingValue ? usual : value));
    const [code, variables] = [graphOf(model), variablesOf(model)];
    const outputs = variables.live.filter((it) => variables.readersOf(it).includes(ENGINE));
    const root = code.graph.sum(outputs.map((it) => code.nodeOf(it)));
    const before = code.onRecord(root, dataset);
    const after = code.onRecord(root, {
      table,
      values: (view) => (view.name === name && !view.covariate ? mended : dataset.values(view)),
    });
    // A coefficient that starts at 0 will not stay there.
    const theta = model.initial.theta.map((value, k) => (value || model.theta[k].fixed ? value : 1e-3));
    const records =
      model.pkReads === "first" ? [...starts.subarray(0, -1)] : range(table.size).filter((k) => observed[k]);
    const differs = (k: number, own: number) => !Object.is(before(k, theta, [], own), after(k, theta, [], own));
    const subpopulations = range(subpopulationCount(model));
    const record = records.find((k) => values[k] === missingValue && subpopulations.some((own) => differs(k, own)));
    if (record !== undefined) warnings.push(missingCodeWarning(dataset, name, record));
  }
  return warnings;
}

/** Whether the amounts after two doses are the sum of those after each. */
function superposes(model: Model): boolean {
  if (model.kinetics?.kind !== "differential") return true;
  const code = graphOf(model);
  const g = code.graph;
  const numbers = range(model.kinetics.compartments.length).map((k) => k + 1);
  const amounts = numbers.map((n) => code.scope.evaluate(amount(n)));
  const slopes = numbers.map((n) => code.nodeOf(`DADT(${n})`));
  const tangents = new Tangents(g);
  for (const [k, node] of amounts.entries()) tangents.coordinate(node, k);
  const rates = slopes.flatMap((slope) => amounts.map((_, k) => tangents.of(slope, k)));
  const inputs = g.substitute(slopes, new Map(amounts.map((node) => [node, g.zero])));
  const moving = dependents(reachable(rates), amounts);
  return !rates.some((rate) => moving.has(rate)) && inputs.every((node) => node === g.zero);
}

/** A control stream gets NONMEM's sum all the same, with this warning. Any other model is refused. */
export function checkSuperposition(model: Model, { table, events, conventions }: Dataset): string[] {
  const record = events?.steadyState.indexOf(2) ?? -1;
  if (record < 0 || superposes(model)) return [];
  const row = table.row(record);
  const reason =
    "adds one steady state to another, which is wrong for equations that are nonlinear or have an input of their own. Give enough of the earlier doses with ADDL";
  if (conventions.nonmem) return [`As in NONMEM, SS 2 in row ${row} ${reason}.`];
  table.report(`SS 2 ${reason}`, { row, column: "SS" });
  return [];
}
