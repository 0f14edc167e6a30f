// θ, Ω and the code that makes each subject's parameters of them.

import type { Level } from "../../../schemas/effect.ts";
import type { JsonModel, JsonParameter } from "../../../schemas/model.ts";
import { assign, element, type Statement, when } from "../../language/syntax.ts";
import { isLevel } from "../../model/labels.ts";
import { checkCounts, type Prior, type Theta } from "../../model/model.ts";
import { fail, generated } from "./source.ts";
import { sharesOf, type Variant, variantsOf } from "./subpopulations.ts";
import { type Variance, type Variances, variancesOf } from "./variances.ts";

type Distribution = NonNullable<JsonParameter["iiv"]>["distribution"];

const INDIVIDUAL: Record<Distribution, (typical: string, eta: string) => string> = {
  "log-normal": (typical, eta) => `${typical} * EXP(${eta})`,
  normal: (typical, eta) => `${typical} + ${eta}`,
  proportional: (typical, eta) => `${typical} * (1 + ${eta})`,
  "logit-normal": (odds, eta) => `1 - 1 / (1 + ${odds} * EXP(${eta}))`,
};

const POSITIVE = /^(CL|V[123]?|Q[23]?|KA|LAG|BIO|DUR|(ALAG|[FDR])\d|MTT|VMAX|KM|KOUT|KE0|[EI]C50|HILL)$/;
const PREDICTIONS = ["F", "Y", "IPRED"];
const DEFAULT_VARIANCE = 0.1;

const distributionOf = ({ iiv, iov }: JsonParameter) => iiv?.distribution ?? (iov && "log-normal");

export const hasOccasions = ({ parameters }: JsonModel): boolean => Object.values(parameters).some(({ iov }) => iov);

function thetaOf(key: string, parameter: JsonParameter, { response }: JsonModel, pointer = `parameters/${key}`): Theta {
  const { initial, lower, upper, fixed } = parameter;
  const isInhibition = response?.startsWith("inhibit") && (key === "IMAX" || key === "EMAX");
  const isFraction = distributionOf(parameter) === "logit-normal" || isInhibition;
  const isPositive = POSITIVE.test(key) || isFraction || distributionOf(parameter) === "log-normal";
  const theta = {
    name: key,
    lower: lower ?? (isPositive ? 0 : -Infinity),
    upper: upper ?? (isFraction ? 1 : Infinity),
    fixed,
  };
  if (PREDICTIONS.includes(key)) fail(`parameters/${key}`, `${key} is a prediction; bioavailability is BIO`);
  if (theta.lower >= theta.upper) fail(pointer, `The bounds [${theta.lower}, ${theta.upper}] leave no room`);
  if (initial === undefined && fixed) fail(`${pointer}/initial`, "A fixed parameter needs its value");
  if (initial !== undefined && (initial < theta.lower || initial > theta.upper)) {
    fail(`${pointer}/initial`, `${initial} is outside the bounds [${theta.lower}, ${theta.upper}]`);
  }
  return theta;
}

function varianceOf(key: string, parameter: JsonParameter, kind: "iiv" | "iov", name = key): Variance {
  const { initial = Number.NaN, iiv } = parameter;
  const scale = distributionOf(parameter) === "normal" ? initial ** 2 || Number.NaN : 1;
  const { variance = DEFAULT_VARIANCE * scale, fixed = false } = parameter[kind] ?? {};
  return {
    name,
    variance,
    fixed,
    prior: kind === "iiv" ? iiv?.prior : undefined,
    pointer: `parameters/${key}/${kind}`,
  };
}

export interface Parameters {
  theta: Theta[];
  initial: number[];
  omega: Variances;
  prior: Prior["theta"];
  code: Statement[];
}

/**
 * Every parameter's η comes first, then those of subpopulations, and then for each parameter its η of each occasion. The
 * θ of subpopulations follow the parameters' too, and their probabilities come last.
 */
export function parametersOf(json: JsonModel, occasions: readonly Level[]): Parameters {
  const parameters = Object.entries(json.parameters);
  const etas = parameters.flatMap(([key, own]) => (own.iiv ? [varianceOf(key, own, "iiv")] : []));
  const [variants, shares] = [variantsOf(json), sharesOf(json)];
  const typicals = variants.filter(({ parameter }) => parameter.initial !== undefined);
  for (const { key, name, parameter, pointer } of variants.filter(({ parameter }) => parameter.iiv)) {
    const sized = { ...parameter, initial: parameter.initial ?? json.parameters[key].initial };
    etas.push({ ...varianceOf(key, sized, "iiv", name), pointer: `${pointer}/iiv` });
  }
  const subjectEtas = etas.map(({ name }) => name);
  checkCounts(
    parameters.length + typicals.length + shares.length,
    etas.length + occasions.length * parameters.filter(([, { iov }]) => iov).length,
  );
  const code = parameters.flatMap(([key, parameter], k) => {
    const distribution = distributionOf(parameter);
    const first = etas.length;
    const byOccasion = (parameter.iov ? occasions : []).map((level, j) => {
      etas.push({
        ...varianceOf(key, parameter, "iov", `${key}_${json.occasions.column}${j + 1}`),
        sameAs: j ? first : undefined,
      });
      return when(isLevel(json.occasions.column, level), [assign(`IOV${key}`, element("ETA", first + j))]);
    });
    const typical = (index: number) => {
      const theta = `THETA(${index + 1})`;
      // The typical value of a fraction is its odds, so that no covariate effect can push it past 1.
      return `TV${key} = ${distribution === "logit-normal" ? `${theta} / (1 - ${theta})` : theta}`;
    };
    const individual = (eta: string, shape = distribution) => {
      const index = subjectEtas.indexOf(eta);
      const random = [index >= 0 && `ETA(${index + 1})`, parameter.iov && `IOV${key}`].filter(Boolean);
      return `${key} = ${shape ? INDIVIDUAL[shape](`TV${key}`, random.join(" + ")) : `TV${key}`}`;
    };
    const differing = (among: Variant[], line: (variant: Variant) => string) =>
      among.filter((it) => it.key === key).map((it) => `IF (MIXNUM == ${it.subpopulation}) ${line(it)}`);
    for (const taken of [`TV${key}`, `IOV${key}`]) {
      if (taken in json.parameters) fail(`parameters/${taken}`, `${taken} is the name of a part of ${key}`);
    }
    return [
      ...(parameter.iov ? [...generated(`IOV${key} = 0`), ...byOccasion] : []),
      ...generated(
        typical(k),
        ...differing(typicals, (it) => typical(parameters.length + typicals.indexOf(it))),
        individual(key),
        ...differing(
          variants.filter((it) => it.parameter.iiv),
          (it) => individual(it.name, distributionOf(it.parameter)),
        ),
      ),
    ];
  });
  const blocks = json.blocks.map(({ parameters: names, correlation }, b) => {
    const lacking = names.find((key) => !subjectEtas.includes(key));
    if (lacking) fail(`blocks/${b}/parameters`, `${lacking} is not a parameter with iiv`);
    return { names, correlation, pointer: `blocks/${b}` };
  });
  const all = [...parameters.map(([, parameter]) => parameter), ...typicals.map(({ parameter }) => parameter)];
  const informed = all.flatMap(({ prior }, index) => (prior ? [{ index, ...prior }] : []));
  return {
    theta: [
      ...parameters.map(([key, parameter]) => thetaOf(key, parameter, json)),
      ...typicals.map(({ key, name, parameter, pointer }) => {
        const { iiv = parameter.iiv, iov } = json.parameters[key];
        return { ...thetaOf(key, { ...parameter, iiv, iov }, json, pointer), name };
      }),
      ...shares.map(({ name, fixed }) => ({ name, lower: 0, upper: 1, fixed })),
    ],
    initial: [...all, ...shares].map(({ initial }) => initial ?? Number.NaN),
    omega: variancesOf(etas, blocks),
    prior: informed.map(({ index, mean, sd }) => ({ members: [index], mean: [mean], covariance: [[sd ** 2]] })),
    code,
  };
}
