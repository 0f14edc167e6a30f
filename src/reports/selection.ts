// The reports of scm, select and compare.
import { range } from "d3-array";
import type { Findings } from "../../schemas/findings.ts";
import type { FitResult } from "../../schemas/fit.ts";
import type { Block, Section, Table, Units } from "../../schemas/report.ts";
import type { ScmResult, ScmStep } from "../../schemas/scm.ts";
import type { CompareResult, RankedModel, SearchContext, Selection, SelectResult } from "../../schemas/select.ts";
import { pairKey } from "../model/effects.ts";
import {
  type Content,
  type Field,
  factBlock,
  facts,
  figure,
  listed,
  type Names,
  note,
  plural,
  present,
  section,
  table,
} from "./blocks.ts";
import { errorLabel, fitWarnings, formatOfv, parameterLabel } from "./estimates.ts";
import { findingBlocks } from "./findings.ts";
import { candidateTables, stepSummary } from "./steps.ts";

const AFTER_SELECTION = note(
  "The final model's standard errors take no account of the search, and so are too small. Effects that only just passed tend to be overestimated.",
);

const effectsOf = ({ relations }: FitResult) => listed(relations.map(pairKey));

const searchHeadline = (baseOfv: number | null, final: FitResult) =>
  facts({
    "Final effects": effectsOf(final),
    "Base OFV": formatOfv(baseOfv),
    "Final OFV": formatOfv(final.ofv),
    Status: final.status,
  });

const failureWarnings = (failed: number) =>
  present([failed && `${plural(failed, "fit")} of the search did not converge.`]);

function explainedTable(base: FitResult["estimates"], final: FitResult): Table {
  const variances = final.omega
    .filter(({ row, column, fixed }) => row === column && !fixed)
    .map((it) => ({ ...it, base: base.omega[it.row - 1][it.row - 1] }));
  return table({ id: "explained", title: "Variability explained by the covariates" }, variances, [
    ["η", (it) => it.name],
    ["ω², base", (it) => it.base],
    ["ω², final", (it) => it.estimate],
    ["Explained (%)", (it) => 100 * (1 - it.estimate / it.base), 1],
  ]);
}

/** The report of a search that is still running. */
export const stepsSoFar = (steps: readonly ScmStep[]): Section[] => [
  section("search", "Search", stepSummary(steps)),
  section("candidates", "Candidates", candidateTables(steps)),
];

export function scmContent({ base, linearisedSteps, steps, final, failedFits, warnings = [] }: ScmResult): Content {
  return {
    title: "Stepwise covariate search",
    headline: searchHeadline(base.ofv, final),
    warnings: [...warnings, ...failureWarnings(failedFits), ...fitWarnings(final)],
    sections: [
      section("search", "Search", [
        ...(linearisedSteps ? stepSummary(linearisedSteps, true) : []),
        ...stepSummary(steps),
        explainedTable(base.estimates, final),
        AFTER_SELECTION,
      ]),
      section("candidates", "Candidates", [...candidateTables(linearisedSteps ?? [], true), ...candidateTables(steps)]),
    ],
  };
}

function comparisonTable({ table: rows, final }: Selection, units: Units): Table {
  const model = (name: "base" | "full" | "final"): Field<(typeof rows)[number]>[] => [
    [name[0].toUpperCase() + name.slice(1), (it) => it[name]?.estimate],
    [`SE, ${name}`, (it) => it[name]?.se],
  ];
  const labelOf = ({ kind, name }: (typeof rows)[number]) =>
    parameterLabel(kind, [...final.omega, ...final.sigma].find((it) => it.name === name) ?? { name }, units);
  return table(
    {
      id: "base-full-final",
      title: "Base, full and final estimates",
      caption: `Each SE is an ${errorLabel(final)}. Both 95% intervals lie around the final estimate. That from the full model's standard error allows for the effects that were dropped.`,
    },
    rows,
    [
      ["Parameter", labelOf],
      ...model("base"),
      ...model("full"),
      ...model("final"),
      ["2.5%", (it) => it.interval?.lower],
      ["97.5%", (it) => it.interval?.upper],
      ["2.5%, full SE", (it) => it.fullInterval?.lower],
      ["97.5%, full SE", (it) => it.fullInterval?.upper],
    ],
  );
}

function modelTable(id: string, title: string, models: readonly RankedModel[], { effects }: SearchContext): Table {
  const name = (k: number) => {
    const hasForms = effects.filter((it) => pairKey(it) === pairKey(effects[k])).length > 1;
    return hasForms ? `${pairKey(effects[k])} (${effects[k].form})` : pairKey(effects[k]);
  };
  const names = range(effects.length).map(name);
  return table({ id, title, caption: "Δ is the criterion less that of the chosen model; lower is better." }, models, [
    ["OFV", (it) => it.ofv, 3],
    ["Coefficients", (it) => it.coefficients],
    ["Criterion", (it) => it.criterion, 3],
    ["Δ", (it) => it.delta, 2],
    ["Status", (it) => it.status + (it.refitted ? ", refitted" : "")],
    ["Effects", (it) => listed(it.effectIndexes.map((k) => names[k]))],
  ]);
}

const allModels = ({ models }: Selection, context: SearchContext) =>
  modelTable("models", "Every model that was fitted", models, context);

const fullModelFacts = ({ full }: SearchContext) => ({
  "Full model": full && `${full.fit.status}, OFV ${formatOfv(full.fit.ofv)}`,
  "Its condition number": full?.conditionNumber,
  "That of its covariate block": full?.covariateConditionNumber,
});

/** Marks the blocks' ids and titles with their stage or method. */
const within = <T extends Block>(blocks: T[], id: string, name: string): T[] =>
  blocks.map((it) => ("id" in it ? { ...it, id: `${id}-${it.id}`, title: `${it.title} (${name})` } : it));

const byStage = <T extends Block>({ searches }: Selection, blocksOf: (search: Findings) => T[]): T[] =>
  searches.flatMap(({ stage, ...search }) =>
    searches.length > 1 ? within(blocksOf(search), `stage-${stage}`, `stage ${stage}`) : blocksOf(search),
  );

const searchBlocks = (selection: Selection, names: Names) => byStage(selection, (it) => findingBlocks(it, names));

const stepTables = (selection: Selection) =>
  byStage(selection, ({ steps = [], linearisedSteps = [] }) => [
    ...candidateTables(linearisedSteps, true),
    ...candidateTables(steps),
  ]);

export function selectContent(result: SelectResult, names: Names): Content {
  const { method, base, final } = result;
  const steps = stepTables(result);
  const all = allModels(result, result);
  return {
    title: `Covariate selection by ${method}`,
    headline: searchHeadline(base.ofv, final),
    warnings: [...result.warnings, ...failureWarnings(result.failedFits), ...fitWarnings(final)],
    sections: [
      section("search", "Search", [
        factBlock({ Criterion: result.criterion, Fits: result.fits, ...fullModelFacts(result) }),
        ...searchBlocks(result, names),
        modelTable("rivals", "Near-best rivals", result.rivals, result),
        comparisonTable(result, names.units),
        explainedTable(base.estimates, final),
        AFTER_SELECTION,
      ]),
      section("candidates", "Candidates", steps.length ? steps : [all]),
    ],
    attachments: () => (steps.length ? [all] : []),
  };
}

export function compareContent(result: CompareResult, naming: Names): Content {
  const { agreement, choices, failures, fits } = result;
  const methods = Object.entries(result.methods);
  const names = methods.map(([name]) => name);
  const chosen = agreement.flatMap(({ chosenBy }, y) => chosenBy.map((name) => ({ x: names.indexOf(name), y })));
  const grid = figure({ id: "agreement", title: "Terms chosen by each method" }, 1, [
    {
      x: { label: "", categories: names },
      y: { label: "", categories: agreement.map(({ term }) => term) },
      layers: [{ mark: "points", colour: 0, solid: true, x: chosen.map(({ x }) => x), y: chosen.map(({ y }) => y) }],
      margin: agreement.map(({ chosenBy }) => `${chosenBy.length} of ${names.length}`),
    },
  ]);
  return {
    title: "Comparison of selection methods",
    headline: facts({
      "Commonest choice": choices[0] && listed(choices[0].terms),
      "Made by": choices[0] && `${choices[0].chosenBy.length} of ${plural(names.length, "method")}`,
      "Distinct choices": choices.length,
    }),
    warnings: [
      ...result.warnings,
      ...Object.entries(failures).map(([name, reason]) => `${name} has no answer: ${reason}`),
      ...methods.flatMap(([name, { warnings, failedFits }]) =>
        [...warnings, ...failureWarnings(failedFits)].map((text) => `${name}: ${text}`),
      ),
    ],
    sections: [
      section("agreement", "Agreement", [
        factBlock({ "Fits asked for": fits.asked, "Fits run": fits.run, ...fullModelFacts(result) }),
        grid,
        table({ id: "methods", title: "Each method's final model", main: true }, methods, [
          ["Method", ([name]) => name],
          ["OFV", ([, it]) => it.final.ofv, 3],
          ["Status", ([, it]) => it.final.status],
          ["Fits", ([, it]) => it.fits],
          ["Effects", ([, it]) => effectsOf(it.final)],
        ]),
        AFTER_SELECTION,
      ]),
      ...methods.map(([name, selection], k) =>
        section(
          `method-${k + 1}`,
          `Search by ${name}`,
          within(searchBlocks(selection, naming), `${k + 1}-${name}`, name),
        ),
      ),
    ],
    attachments: () =>
      methods.flatMap(([name, selection], k) =>
        within(
          [comparisonTable(selection, naming.units), allModels(selection, result), ...stepTables(selection)],
          `${k + 1}-${name}`,
          name,
        ),
      ),
  };
}
