// A model's θ, Ω and Σ, and the values of $PRIOR NWPRI that stand among them or in records of their own.
import { checkCounts, isZero, type Prior, type WishartPrior } from "../../model/model.ts";
import { entry, triangle } from "../../numerics/linear.ts";
import { invalid, optionsOf, type Problem, unsupported } from "./records.ts";
import { readThetas, type ThetaEntry } from "./thetas.ts";
import { readVariances, sizeOf, type ValuedBlock } from "./variances.ts";

const COUNTS = ["NTHETA", "NETA", "NEPS", "NTHP", "NETP", "NEPP", "NPEXP"];
/** These act on simulations or on the listing. */
const HARMLESS = /^(NWPRI|PLEV|ITYP|NSAM|ISS|CNT|ICMAX|DISPLAY|\(EST\w*\))$/;
/** With this variance fixed for every η, NONMEM leaves the population out of the likelihood. */
const UNCONSTRAINED = 1e6;

export interface Parameters {
  thetas: ThetaEntry[];
  omega: ValuedBlock[];
  sigma: ValuedBlock[];
  prior?: Prior;
  /** An element of THETA, OMEGA or SIGMA, from 0, if it lies beyond the model's own and so belongs to the prior. */
  priorValue?: (array: string, i: number, j: number) => number | undefined;
}

function countsOf(problem: Problem): Record<string, number | undefined> {
  const options = problem.all("PRIOR").flatMap((record) => optionsOf(record));
  for (const { key, value, line } of options) {
    if (!COUNTS.includes(key) && !HARMLESS.test(key)) unsupported(`$PRIOR ${key}`, line);
    if (COUNTS.includes(key) && !/^\d+$/.test(value ?? "")) invalid(`${key} needs a number`, line);
    if (key === "NPEXP" && Number(value) > 1) unsupported("NPEXP above 1", line);
  }
  if (!options.some(({ key }) => key === "NWPRI")) invalid("$PRIOR must name NWPRI", problem.one("PRIOR").line);
  return Object.fromEntries(options.map(({ key, value }) => [key, Number(value)]));
}

/** Removes the first blocks, which hold `size` random effects, and numbers them from 0. */
function takeBlocks(blocks: ValuedBlock[], size: number, count: string, line: number): ValuedBlock[] {
  const first = blocks[0]?.members[0] ?? 0;
  const taken = blocks.splice(0, blocks.filter(({ members }) => members[0] < first + size).length);
  if (sizeOf(taken) !== size) invalid(`${count}=${size} does not end where a block of variances does`, line);
  return taken.map((block) => ({ ...block, members: block.members.map((member) => member - first) }));
}

/** Each block of the prior that is not SAME takes one of `df`. It may span several of the model's blocks. */
function wishartOf(
  own: readonly ValuedBlock[],
  modes: readonly ValuedBlock[],
  df: number[],
  name: string,
): WishartPrior[] {
  return modes.flatMap(({ members, values, sameAs, line }) => {
    if (sameAs !== undefined) return [];
    const freedom = df.shift() ?? invalid(`This block lacks its degrees of freedom; give them in $${name}PD`, line);
    const covered = own.filter((block) => block.members.some((member) => members.includes(member)));
    if (sizeOf(covered) !== members.length || covered[0].members[0] !== members[0])
      invalid(`This prior does not match the blocks of $${name}`, line);
    if (!(freedom >= 0)) invalid("Degrees of freedom cannot be negative", line);
    return covered
      .filter((block) => block.sameAs === undefined && !isZero(block.values) && freedom > 0)
      .map((block) => {
        const offset = block.members[0] - members[0];
        return {
          block: own.indexOf(block),
          mode: triangle(block.members.length, (i, j) => values[offset + i][offset + j]),
          df: freedom,
        };
      });
  });
}

/**
 * In the old style, $THETA goes on with the prior's means and then its degrees of freedom, and $OMEGA with the
 * covariance of θ and then the prior of Ω.
 */
function withPrior(problem: Problem, thetas: ThetaEntry[], omegas: ValuedBlock[], sigmas: ValuedBlock[]): Parameters {
  const { line } = problem.one("PRIOR");
  const counts = countsOf(problem);
  const written = { thetas: [...thetas], omega: [...omegas], sigma: [...sigmas] };
  const later = thetas.splice(counts.NTHETA ?? thetas.length).map(({ initial }) => initial);
  if (thetas.length < (counts.NTHETA ?? 0))
    invalid(`NTHETA=${counts.NTHETA}, but $THETA has ${thetas.length} values`, line);
  const numbers = (name: string) =>
    problem.all(name).length
      ? problem
          .all(name)
          .flatMap(readThetas)
          .map(({ initial }) => initial)
      : undefined;
  const blocks = (name: string, rest: ValuedBlock[], count: string, size = counts[count] ?? 0) =>
    problem.all(name).length ? readVariances(problem.all(name)) : takeBlocks(rest, size, count, line);
  const omega = takeBlocks(omegas, counts.NETA ?? sizeOf(omegas), "NETA", line);
  const sigma = takeBlocks(sigmas, counts.NEPS || sizeOf(sigmas), "NEPS", line);
  const mean = numbers("THETAP") ?? later.splice(0, counts.NTHP ?? 0);
  const covariance = blocks("THETAPV", omegas, "NTHP", mean.length);
  if (sizeOf(covariance) !== mean.length || mean.length > thetas.length) {
    invalid(`The prior has ${mean.length} means and ${sizeOf(covariance)} variances for ${thetas.length} thetas`, line);
  }
  for (const block of covariance) if (isZero(block.values)) invalid("A prior's variance cannot be 0", block.line);
  const [omegaDf = later, sigmaDf = later] = ["OMEGAPD", "SIGMAPD"].map(numbers);
  const prior = {
    theta: covariance.map(({ members, values }) => ({
      members,
      mean: members.map((k) => mean[k]),
      covariance: values,
    })),
    omega: wishartOf(omega, blocks("OMEGAP", omegas, "NETP"), omegaDf, "OMEGA"),
    sigma: wishartOf(sigma, blocks("SIGMAP", sigmas, "NEPP"), sigmaDf, "SIGMA"),
  };
  if ([later, omegaDf, sigmaDf, omegas, sigmas].some(({ length }) => length) || mean.some(Number.isNaN))
    invalid("The counts of $PRIOR do not match the values that are given", line);
  if (Object.values(prior).every(({ length }) => length === 0))
    invalid("$PRIOR has no values; give $THETAP or $OMEGAP, or NTHP and NETP", line);
  const priorValue = (array: string, i: number, j: number) => {
    if (array === "THETA") return i >= thetas.length ? written.thetas[i]?.initial : undefined;
    if (array !== "OMEGA" && array !== "SIGMA") return undefined;
    const [own, all] = array === "OMEGA" ? [omega, written.omega] : [sigma, written.sigma];
    const block = all.find(({ members }) => members.includes(i));
    if (!block || i < sizeOf(own)) return undefined;
    return block.members.includes(j) ? entry(block.values, i - block.members[0], j - block.members[0]) : 0;
  };
  return { thetas, omega, sigma, prior, priorValue };
}

export function readParameters(problem: Problem): Parameters {
  const hasPrior = problem.all("PRIOR").length > 0;
  const stray = problem.records.find(({ name }) => /^(THETA|OMEGA|SIGMA)P/.test(name));
  if (stray && !hasPrior) invalid(`$${stray.name} needs $PRIOR NWPRI`, stray.line);
  const thetas = problem.all("THETA").flatMap(readThetas);
  const [omega, sigma] = ["OMEGA", "SIGMA"].map((name) => readVariances(problem.all(name), hasPrior ? 3 : 1));
  const parameters = hasPrior ? withPrior(problem, thetas, omega, sigma) : { thetas, omega, sigma };
  checkCounts(parameters.thetas.length, Math.max(sizeOf(parameters.omega), sizeOf(parameters.sigma)));
  if (
    parameters.omega.length &&
    parameters.omega.every(({ fixed, values }) => fixed && values[0][0] === UNCONSTRAINED)
  ) {
    unsupported("An analysis with unconstrained etas", parameters.omega[0].line);
  }
  return parameters;
}
