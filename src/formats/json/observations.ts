// The code that sets Y for each endpoint, and Σ.
import type { Level } from "../../../schemas/effect.ts";
import type { JsonModel, Likelihood, Observation } from "../../../schemas/model.ts";
import { assign, name, type Statement, targetsOf, when } from "../../language/syntax.ts";
import { isLevel } from "../../model/labels.ts";
import { fail, generated, type Sources } from "./source.ts";
import type { Structure } from "./structure.ts";
import { type Variance, type Variances, variancesOf } from "./variances.ts";

export interface Endpoint extends Observation {
  /** Both are undefined if the model has a single endpoint. */
  name?: string;
  value?: Level;
  /** The JSON pointer to the endpoint in the request. */
  prefix: string;
}

export const TERMS = ["proportional", "additive", "logNormal"] as const;
const LIKELIHOODS: Record<Exclude<Likelihood, "time-to-event">, string[]> = {
  binary: ["F_FLAG = 1", "Y = DV * IPRED + (1 - DV) * (1 - IPRED)"],
  poisson: ["F_FLAG = 2", "Y = 2 * (IPRED + GAMLN(DV + 1))", "IF (DV > 0) Y = Y - 2 * DV * LOG(IPRED)"],
  custom: ["F_FLAG = 1"],
  "custom-2ll": ["F_FLAG = 2"],
};

export function endpointsOf(json: JsonModel): Endpoint[] {
  const { prediction, error, belowLimit, likelihood, endpoints } = json;
  const own = { prediction, error, belowLimit, likelihood };
  if (endpoints.length === 0) return [{ ...own, prefix: "" }];
  for (const [field, value] of Object.entries(own))
    if (value !== undefined) fail(field, `Give each endpoint its own ${field}`);
  return endpoints.map((endpoint, k) => {
    for (const field of ["name", "value"] as const) {
      const spelling = (other: typeof endpoint) => String(other[field]).toUpperCase();
      if (endpoints.findIndex((other) => spelling(other) === spelling(endpoint)) < k)
        fail(`endpoints/${k}/${field}`, `An earlier endpoint has this ${field}`);
    }
    return { ...endpoint, prefix: `endpoints/${k}/` };
  });
}

export const needsLaplace = ({ belowLimit, likelihood }: Observation): boolean => Boolean(belowLimit ?? likelihood);

export const termName = (endpoint: string | undefined, kind: (typeof TERMS)[number]): string =>
  (endpoint ? `${endpoint} ` : "") + (kind === "logNormal" ? "log-normal" : kind);

/**
 * In an estimation, the residual is DV × (ln DV − ln IPRED) and its variance DV² σ². That is the normal likelihood of
 * the logarithms with their Jacobian, so the OFV can be compared with that of any other error.
 */
const logNormal = (noise: string, censored?: string) => [
  `Y = IPRED * EXP(${noise})`,
  `IF (ICALL == 2 && MDV == 0${censored ? ` && .NOT. (${censored})` : ""}) Y = DV * (1 + LOG(IPRED / DV) + ${noise})`,
];

export class Observations {
  readonly code: Statement[];
  readonly sigma: Variances;
  private readonly epsilons: Variance[] = [];
  /** Runs for every record, before its endpoint's code. */
  private readonly opening: Statement[] = [];

  constructor(
    private readonly json: JsonModel,
    private readonly structure: Structure,
    private readonly sources: Sources,
  ) {
    const endpoints = endpointsOf(json);
    const [first, ...others] = endpoints.map((endpoint) => this.codeOf(endpoint));
    // Records that are no observation go with the first endpoint.
    const chosen = others.reduceRight(
      (rest, own, k) => [when(isLevel(json.endpointColumn, json.endpoints[k + 1].value), own, rest)],
      first,
    );
    this.code = [...(endpoints.some(needsLaplace) ? generated("F_FLAG = 0") : []), ...this.opening, ...chosen];
    const groups = json.errorBlocks.flatMap(({ endpoints: names, correlation }, b) => {
      const shared = TERMS.map((kind) => names.map((own) => termName(own, kind))).filter((terms) =>
        terms.every((term) => this.epsilons.some((epsilon) => epsilon.name === term)),
      );
      if (shared.length === 0) fail(`errorBlocks/${b}/endpoints`, "Name endpoints that share a kind of error");
      return shared.map((terms) => ({ names: terms, correlation, pointer: `errorBlocks/${b}` }));
    });
    this.sigma = variancesOf(this.epsilons, groups);
  }

  private codeOf(endpoint: Endpoint): Statement[] {
    const { likelihood, error, belowLimit, prefix } = endpoint;
    const prediction = this.predictionOf(endpoint);
    if (!likelihood) return [...prediction, ...this.residual(endpoint)];
    if (error || belowLimit) fail(`${prefix}likelihood`, "A likelihood takes the place of error and belowLimit");
    return [
      ...prediction,
      ...(likelihood === "time-to-event" ? this.survival(endpoint, prediction) : generated(...LIKELIHOODS[likelihood])),
    ];
  }

  private predictionOf({ prediction, likelihood, prefix, name: own }: Endpoint): Statement[] {
    const { json, sources } = this;
    const pointer = `${prefix}prediction`;
    const target = likelihood?.startsWith("custom") ? "Y" : "IPRED";
    const usual = json.response && !own ? "RESPONSE" : json.compartments ? "F" : undefined;
    if (prediction === undefined && usual && !likelihood) return [assign(target, name(usual))];
    if (prediction?.trim() && !prediction.includes("=")) return [assign(target, sources.formula(pointer, prediction))];
    const code = sources.code(pointer, prediction);
    if (!targetsOf(code).has(target)) fail(pointer, `The prediction must set ${target}`);
    return [...(usual && !likelihood ? [assign(target, name(usual))] : []), ...code];
  }

  /** Code that sets what `scale` and `power` add to the terms. */
  private errorFactors({ error, prefix }: Endpoint): Statement[] {
    const { scale, power, proportional } = error ?? {};
    const formula = (field: string, text: string | number) => this.sources.formula(`${prefix}error/${field}`, text);
    if (power && !proportional) fail(`${prefix}error/power`, "A power needs a proportional error");
    return [
      ...(scale === undefined ? [] : [assign("ERROR_SCALE", formula("scale", scale))]),
      ...(power
        ? [
            assign("ERROR_POWER", formula("power/exponent", power.exponent)),
            // A prediction of 0 is kept out of the power, which has no derivative there.
            ...generated(
              "ERROR_SIZE = 0",
              `IF (IPRED /= 0) ERROR_SIZE = ${power.centre} * (ABS(IPRED) / ${power.centre})**ERROR_POWER`,
            ),
          ]
        : []),
    ];
  }

  private residual(endpoint: Endpoint): Statement[] {
    const { error, belowLimit, prefix, name: own } = endpoint;
    const terms = TERMS.flatMap((kind) => {
      const term = error?.[kind];
      if (!term) return [];
      const { sd = Number.NaN, fixed, prior } = term;
      const index = this.epsilons.push({
        name: termName(own, kind),
        variance: sd ** 2,
        fixed,
        prior: prior && { variance: prior.sd ** 2, df: prior.df },
        pointer: `${prefix}error/${kind}`,
      });
      const factors = [
        ...(error.scale === undefined ? [] : ["ERROR_SCALE"]),
        ...(kind === "proportional" ? [error.power ? "ERROR_SIZE" : "IPRED"] : []),
      ];
      const noise = [...factors, `EPS(${index})`].join(" * ");
      return [{ noise, variance: [...factors.map((it) => `${it}**2`), `SIGMA(${index},${index})`].join(" * ") }];
    });
    if (!error || terms.length === 0)
      fail(`${prefix}error`, "Give an additive error, a proportional one, or both; a log-normal one; or a likelihood");
    if (error.logTransformed && !(error.additive && terms.length === 1))
      fail(`${prefix}error`, "Log-transformed observations take an additive error only");
    if (error.logNormal && terms.length > 1) fail(`${prefix}error`, "A log-normal error stands alone");
    const noise = terms.map((it) => it.noise).join(" + ");
    const asDv = (text: string | number) => (error.logTransformed ? `LOG(${text})` : text);
    const scaled = (text: string | number) => (error.logNormal ? `LOG(${text})` : asDv(text));
    const isBelow = belowLimit && (belowLimit.flag ? `${belowLimit.flag} /= 0` : `DV < ${asDv(belowLimit.limit)}`);
    const normal = [
      ...this.errorFactors(endpoint),
      ...generated(...(error.logNormal ? logNormal(noise, isBelow) : [`Y = ${scaled("IPRED")} + ${noise}`])),
    ];
    if (!belowLimit) return normal;
    const { limit } = belowLimit;
    for (const [field, column] of Object.entries(belowLimit))
      if (typeof column === "string") this.sources.formula(`${prefix}belowLimit/${field}`, column);
    // Beal's M3 (2001). A simulation draws the value itself.
    const censored = generated(
      `IF (ICALL /= 4 && MDV == 0 && ${isBelow}) THEN`,
      "F_FLAG = 1",
      `Y = PHI((${scaled(limit)} - ${scaled("IPRED")}) / SQRT(${terms.map(({ variance }) => variance).join(" + ")}))`,
      "ENDIF",
    );
    return [...normal, ...censored];
  }

  /** Each record counts the survival since the one before, so that events may repeat. */
  private survival({ name: own }: Endpoint, hazard: Statement[]): Statement[] {
    const total = own ? `HAZARD_${own}` : "HAZARD_SUM";
    const seen = `${total}_SEEN`;
    this.structure.addIntegral(total, hazard, "IPRED");
    this.opening.push(
      ...generated("IF (NEWIND /= 2 || EVID >= 3) THEN", `${seen} = 0`, "ELSE", `${seen} = ${seen}`, "ENDIF"),
    );
    return generated(
      "F_FLAG = 2",
      `Y = 2 * (${total} - ${seen})`,
      "IF (DV == 1) Y = Y - 2 * LOG(IPRED)",
      `IF (EVID == 0 && MDV == 0) ${seen} = ${total}`,
    );
  }
}
