// The JSON model, lowered to the code that a NONMEM user would have written.

import type { Level } from "../../../schemas/effect.ts";
import type { JsonModel } from "../../../schemas/model.ts";
import { targetsOf } from "../../language/syntax.ts";
import { checkCounts, type Model } from "../../model/model.ts";
import type { Piece } from "../../model/references.ts";
import { needsLaplace, Observations } from "./observations.ts";
import { parametersOf } from "./parameters.ts";
import { Sources } from "./source.ts";
import { Structure } from "./structure.ts";
import { mixtureOf } from "./subpopulations.ts";

/** The model without its `effects`, which need the data; and the user's own code, in which amounts still have their names. */
export function lowerJson(
  json: JsonModel,
  occasions: readonly Level[],
): { model: Model; pieces: Piece[]; amounts: string[] } {
  const sources = new Sources();
  const { theta, initial, omega, prior: thetaPrior, code } = parametersOf(json, occasions);
  const pk = [...code, ...sources.code("equations", json.equations)];
  const structure = new Structure(json, targetsOf(pk), sources);
  const { code: observations, sigma } = new Observations(json, structure, sources);
  checkCounts(0, sigma.effects.names.length);
  const { kinetics, error } = structure.finish(observations);
  const prior = { theta: thetaPrior, omega: omega.prior, sigma: sigma.prior };
  const mixture = mixtureOf(
    json,
    theta.map(({ name }) => name),
    sources,
  );
  const model: Model = {
    theta,
    omega: omega.effects,
    sigma: sigma.effects,
    initial: { theta: initial, omega: omega.values, sigma: sigma.values },
    constants: [],
    kinetics,
    pk: structure.withAmounts([...pk, ...structure.pk]),
    pkReads: "record",
    error,
    errorRuns: "record",
    method: json.method ?? ([json, ...json.endpoints].some(needsLaplace) ? "laplace" : "focei"),
    ...(Object.values(prior).some(({ length }) => length) && { prior }),
    ...([json, ...json.endpoints].some(({ error }) => error?.logNormal) && { fitsLogarithms: true }),
    ...(mixture && { mixture }),
    origin: {
      pk: "/model/equations",
      des: "/model/odes",
      error: json.endpoints.length ? "/model/endpoints" : "/model/prediction",
    },
  };
  return { model, pieces: sources.pieces, amounts: structure.names };
}
