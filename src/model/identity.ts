// Hashes that tell whether a fit meets its own model and its own data again, however they are written.
import type { Identity } from "../../schemas/fit.ts";
import type { Dataset } from "../data/dataset.ts";
import { cached } from "../data/table.ts";
import {
  call,
  choice,
  type Expression,
  inputsOf,
  name,
  number,
  operandsOf,
  type Statement,
} from "../language/syntax.ts";
import { entry, triangle, workingArray } from "../numerics/linear.ts";
import { range } from "../numerics/statistics.ts";
import { variableOf, withFactors } from "./effect-site.ts";
import { codeOf, type Model } from "./model.ts";
import { readsOf } from "./reads.ts";
import { isActive, MATRICES, type Matrix } from "./slots.ts";

/** Raise it with any change that gives an unchanged model another hash. Older fits are then matched by names alone. */
export const HASH_VERSION = 1;

const ARRAYS: Record<string, Matrix | "theta" | undefined> = {
  THETA: "theta",
  ETA: "omega",
  EPS: "sigma",
  ERR: "sigma",
};
/** The variables that the solvers and the likelihood read. Others count only through these. */
const OUTPUTS = /^(Y|F_FLAG|YLO|YUP|CALLFL|exit|SC|([SFDR]|ALAG)\d+|(A_0|DADT|MTIME)\(\d+\))$/;

const DOUBLE = new Float64Array(1);
const HALVES = new Int32Array(DOUBLE.buffer);

function mixInto(lanes: Int32Array, values: Float64Array): void {
  let a = lanes[0];
  let b = lanes[1];
  for (let k = 0; k < values.length; k++) {
    DOUBLE[0] = Number.isNaN(values[k]) ? Infinity : values[k] + 0;
    a = (Math.imul(a ^ (a >>> 15) ^ HALVES[1], 0x85ebca6b) + b) | 0;
    b = (Math.imul(b ^ (b >>> 13) ^ HALVES[0], 0xc2b2ae35) + a) | 0;
  }
  lanes[0] = a;
  lanes[1] = b;
}

/** A loop that meets many kinds of array reads them several times more slowly. */
function doublesOf(part: string | ArrayLike<number>): Float64Array {
  if (part instanceof Float64Array) return part;
  const values = workingArray(part.length);
  if (typeof part !== "string") values.set(part);
  else for (let k = 0; k < part.length; k++) values[k] = part.charCodeAt(k);
  return values;
}

/** Against mistakes, not forgery: SHA-256 of the data would take a third as long as a small fit. */
function digest(parts: readonly (string | ArrayLike<number>)[]): string {
  const lanes = Int32Array.of(1, 2);
  for (const part of parts) mixInto(lanes, doublesOf(part));
  return [lanes[0], lanes[1]].map((lane) => (lane >>> 0).toString(16).padStart(8, "0")).join("");
}

/** A value as a function of the parameters that it `reads`, which are numbered as they first occur. */
interface Value {
  hash: string;
  reads: string[];
}

function combined(operation: string, operands: readonly Value[]): Value {
  const reads = [...new Set(operands.flatMap((it) => it.reads))];
  const parts = operands.flatMap((it) => [it.hash, it.reads.map((parameter) => reads.indexOf(parameter))]);
  return { hash: digest([operation, ...parts]), reads };
}

function hashed(term: Expression, variables: ReadonlyMap<string, Value>): Value {
  const known = term.kind === "name" && variables.get(term.name);
  if (known) return known;
  const operands = operandsOf(term);
  const kind = term.kind === "call" && ARRAYS[term.name];
  if (kind && operands[0]?.kind === "number") return { hash: kind, reads: [`${kind} ${operands[0].value - 1}`] };
  const own =
    "name" in term ? term.name : "operator" in term ? term.operator : "value" in term && (term.label ?? term.value);
  return combined(
    `${term.kind} ${own}`,
    operands.map((it) => hashed(it, variables)),
  );
}

function run(statements: readonly Statement[], variables: Map<string, Value>, conditions: Expression[] = []): void {
  for (const it of statements) {
    if (it.kind === "assign") {
      const value = conditions.reduce((yes, condition) => choice(condition, yes, name(it.target)), it.value);
      variables.set(it.target, hashed(value, variables));
      continue;
    }
    const test = name(`if ${conditions.length}`);
    variables.set(`if ${conditions.length}`, hashed(it.condition, variables));
    run(it.yes, variables, [...conditions, test]);
    run(it.no, variables, [...conditions, { kind: "unary", operator: "not", operand: test }]);
  }
}

type OfModel = Omit<Identity, "data" | "sites">;
const identities = new WeakMap<Model, OfModel>();

/** The order of statements and parameters, their names, initial values and bounds, and the method do not count. */
export const identityOf = (model: Model): OfModel => cached(identities, model, () => identify(model));

function identify(model: Model): OfModel {
  const { kinetics, pkReads, errorRuns, initial, prior } = model;
  const variables = new Map<string, Value>();
  run(codeOf(model), variables);
  // What is read before it is set is carried over from the record before.
  const carried = inputsOf(codeOf(model));
  const outputs = [...variables.keys()].filter((it) => OUTPUTS.test(it) || carried.has(it)).sort();
  const rates =
    kinetics?.kind === "mammillary"
      ? [
          kinetics.absorption ?? number(0),
          kinetics.elimination,
          ...kinetics.peripherals.flatMap(({ to, from }) => [to, from]),
        ]
      : [];
  const defaults = kinetics?.kind === "differential" && [kinetics.defaultDose, kinetics.defaultObservation];
  const values = [...rates, ...outputs.map(name)].map((it) => hashed(it, variables));
  const shares = new Map<string, Value>();
  run(model.mixture?.code ?? [], shares);
  if (model.mixture)
    values.push(
      ...model.mixture.names.map((_, k) => hashed(name(`P(${k + 1})`), shares)),
      hashed(name("NSPOP"), shares),
    );
  const { hash, reads } = combined([defaults, pkReads, errorRuns, outputs].join(), values);
  const orderOf = (kind: Matrix | "theta") => {
    const used = reads.filter((it) => it.startsWith(kind)).map((it) => Number(it.split(" ")[1]));
    return [...new Set([...used.filter((k) => k in initial[kind]), ...range(initial[kind].length)])];
  };
  const thetas = orderOf("theta").map((k) => {
    const normal = prior?.theta.find(({ members }) => members.includes(k));
    const at = normal?.members.indexOf(k) ?? 0;
    return [model.theta[k].fixed && initial.theta[k], normal?.mean[at], normal?.covariance[at][at]];
  });
  const matrices = MATRICES.map((kind) => {
    const [order, { blocks }] = [orderOf(kind), model[kind]];
    return triangle(order.length, (i, j) => {
      const own = blocks.find(({ members }) => members.includes(order[i]) && members.includes(order[j]));
      if (!own) return 0;
      if (own.sameAs !== undefined) return -2 - order.indexOf(blocks[own.sameAs].members[0]);
      if (own.fixed || !isActive(model, kind, own)) return entry(initial[kind], order[i], order[j]);
      const wishart = prior?.[kind].find(({ block }) => blocks[block] === own);
      const [row, column] = [i, j].map((k) => own.members.indexOf(order[k]));
      return wishart ? wishart.df * (1 + entry(wishart.mode, row, column)) : -1;
    });
  });
  return {
    version: HASH_VERSION,
    equations: hash,
    parameters: digest([JSON.stringify([thetas, matrices])]),
    theta: orderOf("theta").map((k) => model.theta[k].name),
    omega: orderOf("omega").map((k) => model.omega.names[k]),
    sigma: orderOf("sigma").map((k) => model.sigma.names[k]),
  };
}

/** Of the equations with a mark where an effect on `parameter` enters. That goes by its name, which `identityOf` ignores. */
export function siteHashOf(model: Model, parameter: string): string {
  if (!variableOf(model, parameter)) return "";
  const mark = { parameter, additive: false, before: [], value: call("MISSING", number(0)) };
  return identityOf(withFactors(model, [mark])).equations;
}

/** Of the values as this model reads them, so the file's format, its IDs and its other columns do not count. */
export function dataHashOf(model: Model, dataset: Dataset): string {
  const { inputs, covariates } = readsOf(model);
  const columns = (names: Iterable<string>, covariate: boolean) =>
    [...new Set(names)]
      .filter((it) => dataset.table.has(it))
      .sort()
      .map((it) => dataset.values({ name: it, covariate, at: "record" }));
  return digest([
    dataset.starts,
    dataset.observed,
    ...Object.values(dataset.events ?? {}),
    ...columns(["DV", "L2", ...inputs], false),
    ...columns(covariates, true),
  ]);
}

/** The OFVs of two models can be compared only if this is the same. */
export const observationHashOf = (dataset: Dataset): string => digest([dataset.dv]);
