// Where in a request a fault lies, in the form's own words.
import type { Fault } from "../../../schemas/problem.ts";
import type { Fields } from "../../client/requests.ts";
import { at, fieldsIn } from "./binding.ts";

/** By a field's name, wherever it stands. */
export const LABELS = {
  method: "Method",
  covariance: "Standard errors",
  seed: "Seed",
  samples: "Samples",
  stratify: "Stratify on",
  x: "Against",
  log: "Log axis",
  bins: "Bins",
  lloq: "LLOQ",
  predictionCorrected: "Pred-corrected",
  pForward: "p to enter",
  pBackward: "p to stay",
  criterion: "Ranking criterion",
  initial: "Initial value",
  centre: "Centre",
  stage: "Stage",
  limit: "LLOQ, for M3",
  amount: "Dose",
  interval: "Interval",
  draws: "Draws",
  route: "Route",
  replicates: "Replicates",
  subjects: "Subjects",
  correlations: "Correlations",
  psnConfig: "PsN configuration",
  error: "Residual error",
  trueEffect: "Studied effect",
  units: "Units",
  label: "Name",
};

/** They only hold others. */
const UNSAID = /^(options|rules|parameters|nonmem|belowLimit|text|rows|kind|parameter|covariate|name)$/;

export function placeOf(pointer: string, request?: Fields): string {
  const names = pointer.split("/").slice(1);
  const words = names.flatMap((name, k) => {
    const { parameter, covariate, name: own } = fieldsIn(at(request, names.slice(0, k + 1).join("/")));
    if (/^\d+$/.test(name)) return covariate ? `${covariate} on ${parameter}` : `${own ?? `no. ${Number(name) + 1}`}`;
    if (name === "effects" && k === 0 && request?.kind === "study") return "True effects";
    if (name === "method" && names[k - 1] === "options") return "Estimation method";
    if (UNSAID.test(name) || (name === "method" && k < names.length - 1)) return [];
    return (LABELS as Fields)[name] ?? name.replace(/^[a-z]/, (letter) => (k ? letter : letter.toUpperCase()));
  });
  return words.join(" › ");
}

export function faultText({ pointer = "", detail }: Fault, request?: Fields): string {
  const place = placeOf(pointer, request);
  const reason = detail.startsWith(`${pointer}: `) ? detail.slice(pointer.length + 2) : detail;
  const said = reason.replace(/^Invalid input: expected \w+, received undefined$/, "This is needed");
  return place ? `${place}: ${said}` : said;
}
