import { analyse, bolusModel, bolusRows, effect } from "../../support.ts";

export const label = ({ parameter, covariate }) => `${parameter}-${covariate}`;
export const chosenBy = ({ final }) => final.relations.map(label);

export const rows = bolusRows(40, 2);
export const inputs = { model: bolusModel, data: { rows } };
export const TRUE = ["CL-WT", "CL-SEX", "V-WT"];
export const effects = [
  effect("CL", "WT", "power"),
  effect("CL", "SEX", "categorical"),
  effect("CL", "RACE", "categorical"),
  effect("V", "WT", "power"),
  effect("V", "AGE", "linear"),
];

export const select = (method, rest = {}, budget = Infinity) =>
  analyse({ kind: "select", ...inputs, effects, method, fullModel: false, ...rest }, budget);
