// The report of a simulation study, finished or not.
import { group, rollup, sum } from "d3-array";
import type { SampleSize, StudyResult } from "../../schemas/study.ts";
import { readModel } from "../formats/analysis.ts";
import { equationsText } from "../formats/nonmem/export/text.ts";
import { pairKey } from "../model/effects.ts";
import { decimalsOf, formatCount, formatShort } from "../plots/format.ts";
import { trueStructureOf } from "../tools/study/development.ts";
import { pointOf, subjectsFor } from "../tools/study/sample-size.ts";
import { type Content, type Field, factBlock, facts, listed, plural, present, section, table } from "./blocks.ts";
import { METRICS, type Metric, StudyFigures } from "./study-figures.ts";
import { meaningTable, rankingTable } from "./study-methods.ts";

type Scenario = Pick<StudyResult["scenarios"][number], "effect" | "correlation">;

function sizeText({ status, subjects, lower, upper, curve }: SampleSize): string {
  const [least, most] = [curve[0].subjects, curve[curve.length - 1].subjects];
  if (status === "reached-already") return `reached already at ${least}`;
  if (status === "not-reached") return `not reached at ${most}`;
  return `${subjects} (${lower ?? `≤ ${least}`} to ${upper ?? `> ${most}`})`;
}

export function studyContent({ study, scenarios, sampleSizes = [] }: StudyResult): Content {
  const rows = scenarios.flatMap(({ methods, ranking, ...scenario }) =>
    Object.entries(methods).map(([method, metrics]) => ({ ...scenario, method, ...metrics })),
  );
  type Row = (typeof rows)[number];
  const setting: Field<Scenario>[] = [
    ["Effect", (it) => it.effect, decimalsOf(study.effects)],
    ["Correlation", (it) => it.correlation, decimalsOf(study.correlations)],
  ];
  const scenario: Field<Scenario & { subjects: number }>[] = [["Subjects", (it) => it.subjects], ...setting];
  const key: Field<Row>[] = [...scenario, ["Method", (it) => it.method]];
  const metrics = Object.keys(METRICS) as Metric[];
  const accuracies = (
    of: (row: Row) => NonNullable<Row["relations"]> | Row["parameters"],
    head: Parameters<typeof table>[0],
  ) =>
    table(
      head,
      rows.flatMap((row) => Object.entries(of(row)).map(([name, own]) => ({ ...row, power: null, ...own, name }))),
      [
        ...key,
        ["Name", (it) => it.name],
        ...(["power", "rbias", "rrmse"] as const).map((it): Field<Row> => [METRICS[it], (row) => row[it], 1]),
      ],
    );
  const failures = rollup(
    rows.flatMap(({ method, failures }) => failures.map((it) => ({ ...it, method }))),
    (own) => sum(own, ({ count }) => count),
    ({ method, reason }) => `${method}: ${reason}`,
  );
  const [failed, failedFits, fits] = (["failedReplicates", "failedFits", "fits"] as const).map((name) =>
    sum(rows, (it) => it[name]),
  );
  const own = "effects" in study.model ? study.model.effects : [];
  const others = [...own, ...study.trueEffects].map(pairKey).filter((name) => name !== pairKey(study.trueEffect));
  // A result of 0.1.0 has no curves, and its numbers may be extrapolated, so they are read anew from its scenarios.
  const reread = (size: SampleSize) => {
    const own = scenarios.filter(
      ({ effect, correlation }) => effect === size.effect && correlation === size.correlation,
    );
    return {
      ...size,
      ...subjectsFor(
        study.targetPower,
        own.map((scenario) => pointOf(scenario, size.method)),
      ),
    };
  };
  const sizes = sampleSizes.map((size) => (size.curve ? size : reread(size))).filter(({ curve }) => curve.length);
  const needs = [...group(sizes, (it) => `${it.effect} ${it.correlation}`).values()];
  return {
    title: "Simulation study",
    headline: facts({
      Scenarios: study.subjects.length * study.effects.length * study.correlations.length,
      "Replicates of each": study.replicates,
      Methods: Object.keys(study.methods).length,
      Fits: fits,
    }),
    warnings: present([
      failed &&
        `A method had no answer for a replicate ${plural(failed, "time")}. Rates are over the replicates with an answer.`,
      ...[...failures].slice(0, 10).map(([reason, count]) => `${reason} (${plural(count, "replicate")})`),
      failedFits && `${formatCount(failedFits)} of ${plural(fits, "fit")} did not converge.`,
    ]),
    sections: [
      section("characteristics", "Operating characteristics", [
        ...new StudyFigures(study, scenarios).all(),
        meaningTable(study),
        table(
          { id: "structures", title: "Structures that were found", main: true },
          rows.flatMap((row) => Object.entries(row.structures ?? {}).map(([name, share]) => ({ ...row, name, share }))),
          [
            ...key,
            ["Structure", (it) => it.name],
            ["True", (it) => (it.name === trueStructureOf(study) ? "yes" : "")],
            ["Found (%)", (it) => it.share, 1],
            ["Monte Carlo SE", (it) => it.mcse.structures?.[it.name], 1],
          ],
        ),
        table(
          {
            id: "sample-sizes",
            title: `Subjects needed for ${study.targetPower}% power`,
            caption: "Interpolated between sizes that were simulated, with the 95% Monte Carlo interval.",
            main: true,
          },
          needs.map((own) => ({ ...own[0], own })),
          [
            ...setting,
            ...Object.keys(study.methods).map(
              (name): Field<{ own: SampleSize[] }> => [
                name,
                ({ own }) => own.filter((it) => it.method === name).map(sizeText)[0],
              ],
            ),
          ],
        ),
      ]),
      section("design", "Design", [
        factBlock({
          "True effect": `${pairKey(study.trueEffect)}, ${study.trueEffect.form}`,
          "Its sizes": listed(study.effects.map(formatShort)),
          "Other true effects": others.length > 0 && listed(others),
          Correlate: study.correlate && `${study.correlate}, by ${listed(study.correlations.map(formatShort))}`,
          Subjects: listed(study.subjects.map(String)),
          Candidates: listed([...new Set(study.candidates.map(pairKey))]),
        }),
        {
          type: "code",
          title: "The true model, before its effects",
          text: equationsText(readModel(study.model).model),
        },
      ]),
      section("scenarios", "Scenarios", [
        table(
          {
            id: "metrics",
            title: "Figures of each scenario and method",
            caption: "The archive adds their Monte Carlo standard errors.",
            main: true,
          },
          rows,
          [
            ...key,
            ["Replicates", (it) => it.replicates],
            ...metrics.map((metric): Field<Row> => [METRICS[metric], (it) => it[metric], 1]),
          ],
        ),
        rankingTable(scenarios, scenario),
        accuracies((it) => it.relations ?? {}, { id: "relations", title: "Figures of each true effect" }),
      ]),
    ],
    attachments: () => [
      table({ id: "monte-carlo-errors", title: "Monte Carlo standard errors" }, rows, [
        ...key,
        ["Replicates", (it) => it.replicates],
        ["Found", (it) => it.found],
        ["Failed", (it) => it.failedReplicates],
        ...metrics.map((metric): Field<Row> => [METRICS[metric], (it) => it.mcse[metric]]),
      ]),
      accuracies((it) => it.parameters, { id: "parameters", title: "Accuracy of the other parameters" }),
    ],
  };
}
