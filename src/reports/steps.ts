// The steps of a stepwise search: its path, and every candidate that it tried.
import type { Figure } from "../../schemas/plot.ts";
import type { Block, Table } from "../../schemas/report.ts";
import type { ScmCandidate, ScmStep } from "../../schemas/scm.ts";
import { pairKey } from "../model/effects.ts";
import { formatNumber } from "../plots/format.ts";
import { type Field, figure, present, sentences, table } from "./blocks.ts";
import { rounded } from "./series.ts";

type Change = NonNullable<ScmStep["chosen"]>;

function changeText({ from, to, group, ...pair }: Change): string {
  if (group) return `${to ? "add" : "drop"} ${group}`;
  return from && to ? `${pairKey(pair)}, ${from} → ${to}` : `${to ? "add" : "drop"} ${pairKey(pair)}, ${to ?? from}`;
}

const winnerOf = ({ candidates, chosen }: ScmStep) =>
  chosen ? candidates.find((it) => changeText(it) === changeText(chosen)) : undefined;

/** A p-value that underflows is printed from its logarithm. */
const pOf = ({ p }: ScmCandidate) => (p === 0 ? "< 10⁻³⁰⁰" : p);

const testFields = <T>(of: (item: T) => ScmCandidate | undefined): Field<T>[] => {
  const field = (label: string, cell: Field<ScmCandidate>[1], decimals?: number): Field<T> => [
    label,
    (item, k) => {
      const candidate = of(item);
      return candidate && cell(candidate, k);
    },
    decimals,
  ];
  return [
    field("OFV", (it) => it.ofv, 3),
    field("ΔOFV", (it) => it.drop && -it.drop, 3),
    field("df", (it) => Math.abs(it.df)),
    field("p", pOf),
  ];
};

function pathFigure(steps: readonly ScmStep[], id: string, title: string): Figure {
  const reached = steps.map((step) => winnerOf(step)?.ofv ?? step.baseOfv);
  const others = steps.flatMap((step, k) =>
    step.candidates.filter((it) => it !== winnerOf(step) && it.drop !== null).map(({ ofv }) => ({ ofv, row: k + 1 })),
  );
  const path = [steps[0].baseOfv, ...reached].map(rounded);
  const label = (step: ScmStep) =>
    step.chosen ? changeText(step.chosen) : `nothing to ${step.direction === "forward" ? "add" : "drop"}`;
  return figure(
    { id: `${id}path`, title, caption: "The OFV after each step, among those of the candidates that were not chosen." },
    1,
    [
      {
        x: { label: "OFV" },
        y: { label: "", categories: ["start", ...steps.map(label)] },
        layers: [
          {
            mark: "points",
            name: "Other candidates",
            x: others.map((it) => rounded(it.ofv)),
            y: others.map((it) => it.row),
          },
          { mark: "line", name: "Current model", colour: 0, markers: true, x: path, y: path.map((_, row) => row) },
        ],
        margin: [steps[0].baseOfv, ...reached].map((ofv) => formatNumber(ofv, 2)),
      },
    ],
  );
}

const namesOf = (isLinearised: boolean) => (isLinearised ? ["linearised-", "linearised search"] : ["", "search"]);

export function stepSummary(steps: readonly ScmStep[], isLinearised = false): Block[] {
  const [id, name] = namesOf(isLinearised);
  if (steps.length === 0) return [];
  return [
    table({ id: `${id}steps`, title: `Steps of the ${name}`, main: true }, steps, [
      ["Step", (_, k) => k + 1],
      ["Direction", (it) => it.direction],
      ["Change", (it) => (it.chosen ? changeText(it.chosen) : "none")],
      ...testFields(winnerOf),
      ["Candidates", (it) => it.candidates.length],
      ["Failed", (it) => it.candidates.filter(({ drop }) => drop === null).length],
    ]),
    pathFigure(steps, id, `Path of the ${name}`),
  ];
}

export function candidateTables(steps: readonly ScmStep[], isLinearised = false): Table[] {
  const [id, name] = namesOf(isLinearised);
  return steps.map((step, k) =>
    table(
      {
        id: `${id}step-${k + 1}`,
        title: `Step ${k + 1} of the ${name}, ${step.direction}`,
        caption: sentences(`From an OFV of ${formatNumber(step.baseOfv, 3)}.`, !step.chosen && "Nothing was chosen."),
      },
      step.candidates.toSorted((a, b) => (b.drop ?? -Infinity) - (a.drop ?? -Infinity) || 0),
      [
        ["Change", changeText],
        ...testFields((it: ScmCandidate) => it),
        ["Qualifies", (it) => (it.qualifies ? "yes" : "no")],
        ["Status", (it) => it.status],
        [
          "Notes",
          ({ onBound, refitted, warnings }) =>
            present([
              onBound.length && `On a bound: ${onBound.join(", ")}.`,
              refitted && "Refitted.",
              ...warnings,
            ]).join(" "),
        ],
      ],
      (it) => it === winnerOf(step),
    ),
  );
}
