// A mixture's subpopulations, and how surely the subjects belong to them.
import type { FitResult } from "../../schemas/fit.ts";
import type { Table } from "../../schemas/report.ts";
import { type Field, table } from "./blocks.ts";

type Individual = NonNullable<FitResult["individuals"]>[number];

export function subpopulationTable({ subpopulations = [] }: FitResult): Table {
  const caption =
    "A subject is counted in its most probable subpopulation, and its η, predictions and residuals are those in that one. Where the certainty is low, the counts favour the commoner subpopulation.";
  return table({ id: "subpopulations", title: "Subpopulations", caption, main: true }, subpopulations, [
    ["Subpopulation", (it) => it.name],
    ["Probability", (it) => it.probability, 3],
    ["Subjects", (it) => it.subjects, 0],
    ["Their mean probability of it", (it) => it.certainty, 3],
  ]);
}

/** For the table of individuals. */
export const membershipFields = ({ subpopulations = [] }: FitResult): Field<Individual>[] => [
  ...subpopulations
    .slice(0, 1)
    .map((): Field<Individual> => ["Subpopulation", ({ subpopulation = 1 }) => subpopulations[subpopulation - 1].name]),
  ...subpopulations.map(({ name }, k): Field<Individual> => [`P ${name}`, (it) => it.probabilities?.[k]]),
];

/** Whether the η, counted from 0, has a part in the subject's subpopulation. */
export const actsOn = ({ subpopulations }: FitResult, { subpopulation = 1 }: Individual, eta: number): boolean =>
  subpopulations?.[subpopulation - 1].shrinkage.ebv[eta] !== null;
