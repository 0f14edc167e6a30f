// The report of model development: the path, the rivals, and every model that was tried.
import type { DevelopProgress, DevelopResult, TriedModel } from "../../schemas/develop.ts";
import type { Figure } from "../../schemas/plot.ts";
import type { Block, Section } from "../../schemas/report.ts";
import { formatCount, formatNumber } from "../plots/format.ts";
import { type Content, type Field, facts, figure, note, plural, section, sentences, table } from "./blocks.ts";
import { fitWarnings, formatOfv } from "./estimates.ts";
import { rounded } from "./series.ts";

/** A difference of BIC under 6 is less than strong evidence (Kass & Raftery 1995, J Am Stat Assoc 90:773). */
const CLOSE = 6;
const LABEL_LENGTH = 44;
const TICKS = [0, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000];

const deltaOf = ({ models, chosen }: DevelopProgress, { criterion }: TriedModel) =>
  criterion === null ? null : criterion - (models[chosen].criterion ?? 0);

const scoreFields = <T>(progress: DevelopProgress, indexOf: (item: T, k: number) => number): Field<T>[] => {
  const of = (item: T, k: number) => progress.models[indexOf(item, k)];
  return [
    ["OFV", (it, k) => of(it, k).ofv, 2],
    ["Parameters", (it, k) => of(it, k).parameters],
    ["Δ", (it, k) => deltaOf(progress, of(it, k)), 2],
  ];
};

/** The first steps gain hundreds of points and the last ones a few, so the axis is logarithmic in 1 + Δ. */
function pathFigure(progress: DevelopProgress): Figure {
  const { models, visited } = progress;
  const lowest = Math.min(0, ...models.map((it) => deltaOf(progress, it) ?? 0));
  const placeOf = (it: TriedModel) => rounded(1 + (deltaOf(progress, it) ?? Number.NaN) - lowest);
  const rowOf = (k: number | null): number => {
    const row = visited.findLastIndex(({ model }) => model === k);
    return k === null ? 0 : row >= 0 ? row : rowOf(models[k].parent);
  };
  const others = models.filter((it, k) => it.criterion !== null && !visited.some(({ model }) => model === k));
  const points = (name: string, own: TriedModel[], colour?: number) => ({
    mark: "points" as const,
    name,
    colour,
    x: own.map(placeOf),
    y: own.map(({ parent }) => rowOf(parent) + 1),
  });
  const label = ({ change }: (typeof visited)[number]) => {
    const short = change.replace(/ in place of .*| \([^)]*\)/g, "");
    return short.length > LABEL_LENGTH ? `${short.slice(0, LABEL_LENGTH - 1)}…` : short;
  };
  const caption =
    "Each row is a step. The line joins the models that the search moved to, and the points beside one are the others that were tried for that step. Further left is better.";
  const path = visited.map(({ model }) => models[model]);
  return figure({ id: "path", title: "Path of the search", caption }, 1, [
    {
      x: {
        label: "Criterion above the lowest",
        log: true,
        ticks: TICKS.map((it) => 1 + it),
        tickLabels: TICKS.map(formatCount),
      },
      y: { label: "", categories: [...visited.map(label), "no further step"] },
      layers: [
        points(
          "Other candidates",
          others.filter(({ fault }) => !fault),
        ),
        points(
          "Could not win",
          others.filter(({ fault }) => fault),
          1,
        ),
        {
          mark: "line",
          name: "Path",
          colour: 0,
          markers: true,
          x: path.map(placeOf),
          y: path.map((_, k) => k),
        },
      ],
      margin: path.map(({ ofv }) => `OFV ${formatOfv(ofv)}`),
    },
  ]);
}

function rivalBlocks(result: DevelopResult): Block[] {
  const { rivals } = result;
  const close = rivals.filter(({ delta, change }) => delta < CLOSE && !change.startsWith("add "));
  const named = close.slice(0, 3).map(({ change, delta }) => `${change} (Δ ${formatNumber(delta, 1)})`);
  const text = sentences(
    close.length
      ? `The data do not clearly tell the chosen model from ${plural(close.length, "other")}: ${named.join("; ")}.`
      : `No sound model that is simpler or different came within ${CLOSE} of the chosen one.`,
    rivals.some(({ delta }) => delta < 0) &&
      "A rival with a Δ below 0 has effects that the selection method did not keep.",
    "The standard errors take no account of the search.",
  );
  return [
    note(text),
    table({ id: "rivals", title: "Near-best models", main: true }, rivals, [
      ["Model", (it) => it.model + 1],
      ["Difference from the chosen model", (it) => it.change],
      ...scoreFields<(typeof rivals)[number]>(result, (it) => it.model),
    ]),
  ];
}

function sectionsOf(progress: DevelopProgress, more: Block[] = []): Section[] {
  const { models, visited, chosen, criterion, structure } = progress;
  const caption = `Δ is the criterion, ${criterion}, less that of model ${chosen + 1}. Lower is better.`;
  return [
    section("search", "Search", [
      note(`Model ${chosen + 1} has ${structure.features.join(", ")}.`),
      table({ id: "steps", title: "Steps of the search", caption, main: true }, visited, [
        ["Model", (it) => it.model + 1],
        ["Change", (it) => it.change],
        ...scoreFields<(typeof visited)[number]>(progress, (it) => it.model),
      ]),
      pathFigure(progress),
      ...more,
    ]),
    section("candidates", "Candidates", [
      table(
        { id: "models", title: "Every model that was tried", caption },
        models,
        [
          ["Model", (_, k) => k + 1],
          ["Parent", ({ parent }) => (parent === null ? null : parent + 1)],
          ["Round", (it) => it.round],
          ["Change", (it) => it.change],
          ...scoreFields(progress, (_, k) => k),
          ["Why it cannot win", (it) => it.fault],
        ],
        (_, k) => k === chosen,
      ),
    ]),
  ];
}

const headlineOf = ({ structure, models, chosen }: DevelopProgress, name: string) =>
  facts({
    [name]: structure.features.filter((it) => !/^(η|occasions) on |^correlated /.test(it)).join(", "),
    OFV: formatOfv(models[chosen].ofv),
    "Models tried": models.length,
    "Could not win": models.filter(({ fault }) => fault).length,
  });

export const developContent = (result: DevelopResult): Content => ({
  title: "Model development",
  headline: headlineOf(result, "Final model"),
  warnings: [...result.warnings, ...fitWarnings(result.final)],
  sections: sectionsOf(result, rivalBlocks(result)),
  files: () => [["model.json", [JSON.stringify(result.model, null, 2), "\n"]]],
});

/** Of a search that is still running, or was cancelled. */
export const developSoFar = (progress: DevelopProgress): Content => ({
  title: "Unfinished model development",
  headline: headlineOf(progress, "Best model so far"),
  warnings: [],
  sections: sectionsOf(progress),
  files: () => [["model.json", [JSON.stringify(progress.model, null, 2), "\n"]]],
});
