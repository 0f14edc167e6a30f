// A scenario's operating characteristics (Amann & Wicha 2023, equations 3 to 5), with their Monte Carlo standard
// errors (Morris, White & Crowther 2019, Stat Med 38:2074).
import type { Figures, MethodMetrics, MethodOutcome, ReplicateResult, ScenarioMetrics } from "../../schemas/study.ts";
import { covariatesOf } from "../model/effects.ts";
import { finiteOrNull, mean, standardDeviation, sum } from "../numerics/statistics.ts";
import { parametersOf } from "./estimates.ts";
import type { Study } from "./study.ts";

/** A figure and its standard error, as fractions. */
type Measure = [value: number, error: number];

const average = (values: number[]): Measure => [
  mean(values),
  standardDeviation(values) / Math.sqrt(values.length || Number.NaN),
];

function rootMeanSquare(values: number[]): Measure {
  const [square, error] = average(values.map((value) => value * value));
  return [Math.sqrt(square), error / (2 * Math.sqrt(square))];
}

function commonestFailures(outcomes: readonly MethodOutcome[]): MethodMetrics["failures"] {
  const counts = new Map<string, number>();
  for (const it of outcomes) if (it.status === "failed") counts.set(it.reason, (counts.get(it.reason) ?? 0) + 1);
  return [...counts]
    .map(([reason, count]) => ({ reason, count }))
    .sort((a, b) => b.count - a.count)
    .slice(0, 5);
}

function metricsOf(study: Study, effect: number, selects: boolean, outcomes: MethodOutcome[]): MethodMetrics {
  const { spec, noise, truth } = study;
  const answers = outcomes.filter((outcome) => outcome.status === "ok");
  const found = answers.filter((answer) => answer.found);
  const rate = (holds: (answer: (typeof answers)[number]) => boolean) =>
    average(answers.map((answer) => +holds(answer)));
  const relative = (estimates: (number | null | undefined)[], value: number) =>
    value === 0
      ? []
      : estimates.flatMap((estimate) => (typeof estimate === "number" ? [(estimate - value) / value] : []));
  const errors = relative(
    found.map(({ coefficient }) => coefficient),
    effect,
  );
  const covariates = covariatesOf(spec.candidates);
  const shared = parametersOf(study.analysis.model, study.analysis.model.initial);
  const parameters = Object.entries(parametersOf(truth.model, truth.model.initial)).filter(([name]) => name in shared);

  const figures = (part: 0 | 1): Figures => {
    const percent = (measure: Measure) => finiteOrNull(100 * measure[part]);
    const accuracy = (own: number[]) => ({ rbias: percent(average(own)), rrmse: percent(rootMeanSquare(own)) });
    const inclusion = Object.fromEntries(
      covariates.map((name) => [name, percent(rate(({ selected }) => selected.includes(name)))]),
    );
    const selection = {
      power: percent(rate((answer) => answer.found)),
      typeI: percent(average(answers.map(({ entered }) => mean(noise.map((name) => +entered.includes(name)))))),
      cov2: (spec.correlate && inclusion[spec.correlate]) ?? null,
      inclusion,
    } as Partial<Figures>;
    return {
      ...(selects && selection),
      ...accuracy(errors),
      predictive: percent(average(errors.map((error) => +(Math.abs(error) < 1)))),
      parameters: Object.fromEntries(
        parameters.map(([name, value]) => [
          name,
          accuracy(
            relative(
              found.map((it) => it.parameters[name]),
              value,
            ),
          ),
        ]),
      ),
    };
  };
  return {
    ...figures(0),
    mcse: figures(1),
    replicates: answers.length,
    found: found.length,
    failedReplicates: outcomes.length - answers.length,
    failures: commonestFailures(outcomes),
    fits: sum(outcomes.map(({ fits }) => fits)),
    failedFits: sum(outcomes.map(({ failedFits }) => failedFits)),
  };
}

/** `results` must be in the order of their index, so that sums do not depend on who ran what. */
export function scenarioMetrics(study: Study, scenario: number, results: readonly ReplicateResult[]): ScenarioMetrics {
  const own = study.scenarios[scenario];
  const methods = Object.entries(study.spec.methods).map(([name, { method }]) => {
    return [
      name,
      metricsOf(
        study,
        own.effect,
        method !== "frem",
        results.map((result) => result.methods[name]),
      ),
    ];
  });
  return { ...own, methods: Object.fromEntries(methods) };
}
