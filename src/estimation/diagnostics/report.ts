// A fit as users see it.

import { type CovarianceKind, DEFAULT_OFV_ERROR, type FitResult } from "../../../schemas/fit.ts";
import { isRecordItem } from "../../data/items.ts";
import { informedSubjects } from "../../data/resample.ts";
import type { Analysis } from "../../formats/analysis.ts";
import { packSamples } from "../../formats/samples.ts";
import { fittedRelations } from "../../model/effects.ts";
import { dataHashOf, identityOf, observationHashOf, siteHashOf } from "../../model/identity.ts";
import type { Model } from "../../model/model.ts";
import { isActive, MATRICES, type Matrix, slotsOf } from "../../model/slots.ts";
import { ENGINE, variablesOf } from "../../model/variables.ts";
import { entry, triangle } from "../../numerics/linear.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { naturalCovariance, usableKind } from "../covariance/covariance.ts";
import { withModelErrors } from "../covariance/small-sample.ts";
import { historyOf } from "../estimators/history.ts";
import type { Fit } from "../estimators/result.ts";
import type { LikelihoodSurface } from "../estimators/surface.ts";
import { diagnosticsOf } from "./flags.ts";
import { type Individuals, individualsOf, NO_INDIVIDUALS } from "./individuals.ts";
import { withMeaning } from "./meaning.ts";

export interface ReportOptions extends Pick<Analysis, "written" | "effects" | "warnings"> {
  covariance: CovarianceKind;
  tables: boolean;
  /** If other tasks have found them. */
  individuals?: Individuals;
  modeStarts: number;
}

const packed = (i: number, j: number) => (i * (i + 1)) / 2 + j;

function criteriaOf({ model, dataset }: LikelihoodSurface, ofv: number | null) {
  const parameterCount = slotsOf(model).filter(({ free }) => free).length;
  const penalised = (each: number) => (ofv === null ? null : ofv + each * parameterCount);
  return { parameterCount, aic: penalised(2), bic: penalised(Math.log(informedSubjects(dataset).length)) };
}

function covariatesOf({ dataset }: LikelihoodSurface, { written, effects }: ReportOptions): string[] {
  const variables = variablesOf(written);
  const isParameter = (name: string) =>
    name !== ENGINE && variables.estimated.has(name) && !variables.predicted.has(name);
  const coded = dataset.table.names.filter(
    (name) =>
      !isRecordItem(name) && !variables.live.includes(name) && [...variables.computedFrom(name)].some(isParameter),
  );
  return [...new Set([...effects.map(({ covariate }) => covariate), ...coded])];
}

/** The error is itself an estimate, so only one this many times too large is worth a warning. */
const IMPRECISE = 2;

function imprecision({ ofvError: asked = DEFAULT_OFV_ERROR }: Model, { ofvError = 0 }: Fit): string[] {
  if (ofvError <= IMPRECISE * asked) return [];
  return [
    `The OFV has a standard error of ${ofvError.toPrecision(2)}, and not the ${asked} aimed at. Set a smaller options.ofvError to allow it more work.`,
  ];
}

export function reportOf(surface: LikelihoodSurface, fit: Fit, options: ReportOptions, compiler: Compiler): FitResult {
  const { model, dataset, coordinates } = surface;
  const { estimates } = fit;
  const natural = fit.covariance && naturalCovariance(coordinates, fit.point, fit.covariance);
  const withError: { name: string; at: number }[] = [];
  const describe = (name: string, label: string, estimate: number, fixed: boolean, at: number, repeats = false) => {
    const se = Math.sqrt(natural?.[at][at] ?? 0) || null;
    if (se && !repeats) withError.push({ name: label, at });
    return { name, estimate, se, fixed };
  };
  const theta = withModelErrors(
    model.theta.map(({ name, fixed }, k) => describe(name, name, estimates.theta[k], fixed, k)),
    coordinates,
    fit,
  );
  const elementsOf = (kind: Matrix) => {
    const { names, blocks } = model[kind];
    const nameOf = (i: number, j: number) => (i === j ? names[i] : `${names[j]}-${names[i]}`);
    const first = theta.length + (kind === "sigma" ? packed(estimates.omega.length, 0) : 0);
    return blocks.flatMap((block) =>
      block.members.flatMap((i, row) =>
        block.members.slice(0, row + 1).map((j) => {
          const label = `${kind.toUpperCase()}(${i + 1},${j + 1})`;
          const fixed = block.fixed || !isActive(model, kind, block);
          const own = describe(
            nameOf(i, j),
            label,
            estimates[kind][i][j],
            fixed,
            first + packed(i, j),
            block.sameAs !== undefined,
          );
          const original = blocks[block.sameAs ?? -1]?.members;
          const sameAs = original && nameOf(original[row], original[block.members.indexOf(j)]);
          return { ...own, row: i + 1, column: j + 1, ...(sameAs && { sameAs }) };
        }),
      ),
    );
  };
  const [omega, sigma] = MATRICES.map((kind) => elementsOf(kind).sort((a, b) => a.row - b.row || a.column - b.column));
  const covariance = natural && {
    kind: usableKind(surface, options.covariance),
    names: withError.map(({ name }) => name),
    matrix: triangle(withError.length, (i, j) => entry(natural, withError[i].at, withError[j].at)),
  };
  const {
    etaBar,
    warnings = [],
    ...individuals
  } = options.individuals ??
  (fit.ofv === null ? NO_INDIVIDUALS : individualsOf(surface, fit, options.tables, compiler));
  const result = {
    status: fit.status,
    ofv: fit.ofv,
    ...criteriaOf(surface, fit.ofv),
    ofvError: model.method === "exact" ? (fit.ofvError ?? 0) : undefined,
    method: model.method,
    subjects: dataset.subjects,
    observations: dataset.observations,
    ...withMeaning(model, dataset, { theta, omega, relations: fittedRelations(options.effects, estimates.theta) }),
    sigma,
    estimates,
    covariates: covariatesOf(surface, options),
    onBound: fit.onBound,
    otherOptima: fit.otherOptima,
    covariance: covariance ?? null,
    ...individuals,
    warnings: [...options.warnings, ...fit.messages, ...imprecision(model, fit), ...warnings],
    iterations: fit.iterations,
    evaluations: fit.evaluations,
    attempts: fit.attempts,
    history: fit.path && fit.ofv !== null ? historyOf(surface, fit.path, fit.status) : undefined,
    identity: {
      ...identityOf(options.written),
      sites: Object.fromEntries(options.effects.map((it) => [it.parameter, siteHashOf(options.written, it.parameter)])),
      data: dataHashOf(model, dataset),
      observations: observationHashOf(dataset),
    },
    settings: {
      missingValue: dataset.conventions.missingValue,
      modeStarts: options.modeStarts,
      ofvError: model.ofvError,
    },
    samples: fit.samples && packSamples(fit.samples),
  };
  return { ...result, diagnostics: diagnosticsOf(result, etaBar) };
}
