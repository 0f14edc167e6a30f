// The JSON model, lowered to the code that a NONMEM user would have written.
import { InputError, within } from "../../schemas/input-error.ts";
import type { JsonModel, JsonParameter } from "../../schemas/model.ts";
import { parse } from "../language/parser.ts";
import { assignmentsOf, binary, name, type Statement } from "../language/syntax.ts";
import { isPositiveDefinite, triangle } from "../numerics/linear.ts";
import { assemble, type Block, checkCounts, type Kinetics, type Model, type Theta } from "./model.ts";

type Distribution = NonNullable<JsonParameter["iiv"]>["distribution"];

const INDIVIDUAL: Record<Distribution, (typical: string, eta: string) => string> = {
  "log-normal": (typical, eta) => `${typical} * EXP(${eta})`,
  normal: (typical, eta) => `${typical} + ${eta}`,
  proportional: (typical, eta) => `${typical} * (1 + ${eta})`,
  "logit-normal": (odds, eta) => `1 - 1 / (1 + ${odds} * EXP(${eta}))`,
};

/** Parameters of the default dose compartment, and NONMEM's names for them. */
const DOSING = { LAG: "ALAG1", BIO: "F1", DUR: "D1" };
const PHARMACOKINETIC = /^(CL|V[123]?|Q[23]?|KA|LAG|BIO|DUR|(ALAG|[FDR])\d)$/;
const DEFAULT_VARIANCE = 0.1;

function fail(pointer: string, reason: string): never {
  throw new InputError("invalid-model", reason, { pointer: `/model/${pointer}` });
}

function thetaOf(key: string, { initial, lower, upper, fixed, iiv }: JsonParameter): Theta {
  const isFraction = iiv?.distribution === "logit-normal";
  const isPositive = PHARMACOKINETIC.test(key) || isFraction || iiv?.distribution === "log-normal";
  const theta = {
    name: key,
    lower: lower ?? (isPositive ? 0 : -Infinity),
    upper: upper ?? (isFraction ? 1 : Infinity),
    fixed,
  };
  if (key === "F" || key === "Y" || key === "IPRED")
    fail(`parameters/${key}`, `${key} is a prediction; bioavailability is BIO`);
  if (theta.lower >= theta.upper)
    fail(`parameters/${key}`, `The bounds [${theta.lower}, ${theta.upper}] leave no room`);
  if (initial === undefined && fixed) fail(`parameters/${key}/initial`, "A fixed parameter needs its value");
  if (initial !== undefined && (initial < theta.lower || initial > theta.upper)) {
    fail(`parameters/${key}/initial`, `${initial} is outside the bounds [${theta.lower}, ${theta.upper}]`);
  }
  return theta;
}

function parameterCode(parameters: [string, JsonParameter][], etas: string[]): string[] {
  return parameters.flatMap(([key, { iiv }], k) => {
    const theta = `THETA(${k + 1})`;
    // The typical value of a fraction is its odds, so that no covariate effect can push it past 1.
    const typical = iiv?.distribution === "logit-normal" ? `${theta} / (1 - ${theta})` : theta;
    const individual = iiv ? INDIVIDUAL[iiv.distribution](`TV${key}`, `ETA(${etas.indexOf(key) + 1})`) : `TV${key}`;
    return [`TV${key} = ${typical}`, `${key} = ${individual}`];
  });
}

function kineticsOf(compartments: number, defined: Set<string>): { kinetics: Kinetics; code: string[] } {
  const need = (...names: string[]) =>
    names.find((it) => defined.has(it)) ??
    fail("parameters", `A model with ${compartments} compartments needs ${names[0]}`);
  const ratio = (a: string, b: string) => binary(name(a), "/", name(b));
  const volume = need("V", "V1");
  const peripherals = [["Q", "Q2"], ["Q3"]].slice(0, compartments - 1).map((names, k) => {
    return { to: ratio(need(...names), volume), from: ratio(need(...names), need(`V${k + 2}`)) };
  });
  const absorption = defined.has("KA") ? name("KA") : undefined;
  const scale = `S${absorption ? 2 : 1}`;
  const code = Object.entries(DOSING).flatMap(([ours, theirs]) => (defined.has(ours) ? [`${theirs} = ${ours}`] : []));
  if (!defined.has(scale)) code.push(`${scale} = ${volume}`);
  return {
    kinetics: {
      kind: "mammillary",
      absorption,
      elimination: ratio(need("CL"), volume),
      peripherals,
      observesCmt: false,
    },
    code,
  };
}

function omegaOf({ parameters, blocks }: JsonModel, names: string[]) {
  const variance = (k: number) => {
    const { initial = Number.NaN, iiv } = parameters[names[k]];
    return iiv?.variance ?? DEFAULT_VARIANCE * (iiv?.distribution === "normal" ? initial ** 2 || Number.NaN : 1);
  };
  const isFixed = (k: number) => parameters[names[k]].iiv?.fixed === true;
  const taken = new Set<string>();
  const joint = blocks.map((block, b): Block => {
    for (const key of block.parameters) {
      if (!names.includes(key)) fail(`blocks/${b}/parameters`, `${key} is not a parameter with iiv`);
      if (taken.has(key)) fail(`blocks/${b}/parameters`, `${key} is in a block already`);
      taken.add(key);
    }
    const members = block.parameters.map((key) => names.indexOf(key)).sort((i, j) => i - j);
    if (members.some(isFixed) !== members.every(isFixed))
      fail(`blocks/${b}`, "Fix all of a block's variances, or none");
    if (!isPositiveDefinite(triangle(members.length, (i, j) => (i === j ? 1 : block.correlation)))) {
      fail(`blocks/${b}/correlation`, `${members.length} variables cannot all be correlated by ${block.correlation}`);
    }
    return { members, fixed: isFixed(members[0]) };
  });
  const single = names.flatMap((key, k) => (taken.has(key) ? [] : [{ members: [k], fixed: isFixed(k) }]));
  const omega = { names, blocks: [...joint, ...single] };
  const values = assemble(omega, (b) => {
    const own = omega.blocks[b].members.map(variance);
    return triangle(own.length, (i, j) => (i === j ? own[i] : blocks[b].correlation * Math.sqrt(own[i] * own[j]) || 0));
  });
  return { omega, values };
}

function residualOf({ error }: JsonModel) {
  const terms = (["proportional", "additive"] as const).flatMap((kind) =>
    error[kind] ? [{ kind, ...error[kind] }] : [],
  );
  if (terms.length === 0) fail("error", "Give an additive error, a proportional one, or both");
  if (error.logTransformed && error.proportional)
    fail("error", "Log-transformed observations take an additive error only");
  const noise = terms.map(({ kind }, k) => ` + ${kind === "proportional" ? "IPRED * " : ""}EPS(${k + 1})`);
  return {
    code: `Y = ${error.logTransformed ? "LOG(IPRED)" : "IPRED"}${noise.join("")}`,
    sigma: { names: terms.map(({ kind }) => kind), blocks: terms.map(({ fixed }, k) => ({ members: [k], fixed })) },
    values: triangle(terms.length, (i, j) => (i === j ? (terms[i].sd ?? Number.NaN) ** 2 : 0)),
  };
}

/** Generated code has no line to point to. */
const generated = (lines: string[]): Statement[] => parse(lines.join("\n"), Number.NaN);

/** The model without its `effects`, which need the data. */
export function lowerJson(json: JsonModel): Model {
  const parameters = Object.entries(json.parameters);
  const etas = parameters.filter(([, { iiv }]) => iiv).map(([key]) => key);
  checkCounts(parameters.length, etas.length);
  const origin = { pk: "/model/equations", error: "/model/prediction" };
  const pk = [...generated(parameterCode(parameters, etas)), ...within(origin.pk, () => parse(json.equations ?? ""))];
  const prediction = within(origin.error, () => parse(json.prediction ?? ""));
  const defined = new Set(assignmentsOf(pk).map(({ target }) => target));
  const structure = json.compartments ? kineticsOf(json.compartments, defined) : undefined;
  if (
    !(structure && json.prediction === undefined) &&
    !assignmentsOf(prediction).some(({ target }) => target === "IPRED")
  ) {
    fail("prediction", "The prediction must set IPRED");
  }
  const { omega, values } = omegaOf(json, etas);
  const residual = residualOf(json);
  return {
    theta: parameters.map(([key, parameter]) => thetaOf(key, parameter)),
    omega,
    sigma: residual.sigma,
    initial: {
      theta: parameters.map(([, { initial }]) => initial ?? Number.NaN),
      omega: values,
      sigma: residual.values,
    },
    constants: [],
    kinetics: structure?.kinetics,
    pk: [...pk, ...generated(structure?.code ?? [])],
    pkReads: "record",
    error: [...generated(structure ? ["IPRED = F"] : []), ...prediction, ...generated([residual.code])],
    method: json.method,
    origin,
  };
}
