// The covariates before any fit: their spread, their rare levels and how they correlate, which Hutmacher & Kowalski
// advise judging by the eigenvalues.

import { EigenvalueDecomposition } from "ml-matrix";
import { type CovariateSummary, type CovariateSummaryRequest, SummaryLimits } from "../../../schemas/covariates.ts";
import { labelOf } from "../../../schemas/effect.ts";
import type { Inline } from "../../../schemas/fit.ts";
import { within } from "../../../schemas/input-error.ts";
import { quoted, throwFault } from "../../data/cells.ts";
import { levelsOf, summariseContinuous } from "../../data/covariates.ts";
import { type Dataset, MISSING_VALUE } from "../../data/dataset.ts";
import { checked } from "../../estimation/estimators/given-fit.ts";
import { readData } from "../../formats/analysis.ts";
import { readFitted } from "../../formats/fitted-model.ts";
import { isCategorical } from "../../model/covariate-kind.ts";
import { subjectMeans } from "../../model/effect-design.ts";
import type { Model } from "../../model/model.ts";
import { dot, entry, triangle } from "../../numerics/linear.ts";
import { covariateExtremes, mean, quantile, range, sorted, standardDeviation } from "../../numerics/statistics.ts";
import { Compiler } from "../../prediction/compiler.ts";

type Covariates = CovariateSummaryRequest["covariates"];

const FEWEST_SUBJECTS = 5;
/** The decomposition costs the cube of this. */
const MAX_VARIABLES = 250;
const SINGULAR = 1e-10;
/** Belsley's limit of 30, which is on the square root. */
const ILL_CONDITIONED = 900;

const known = (values: Float64Array) => values.filter((x) => !Number.isNaN(x));

function describe(dataset: Dataset, { name, categorical }: Covariates[number], limits: SummaryLimits) {
  const { minimum, maximum } = summariseContinuous(dataset, name);
  const meansOf = (f?: (x: number) => number) => subjectMeans(dataset, name, f, Number.NaN);
  const means = meansOf();
  const values = dataset.values({ name, covariate: true, at: "record" });
  const changes = (subject: number) =>
    new Set(known(values.subarray(dataset.starts[subject], dataset.starts[subject + 1]))).size > 1;
  const ascending = sorted(known(means));
  const counts = {
    name,
    missing: dataset.subjects - ascending.length,
    varying: range(dataset.subjects).filter(changes).length,
  };
  const labels = dataset.labels(name);
  if (!categorical && !labels) {
    const [p5, p95] = covariateExtremes(ascending);
    const statistics = {
      mean: mean(ascending),
      sd: standardDeviation(ascending) || 0,
      minimum,
      p5,
      median: quantile(ascending, 0.5),
      p95,
      maximum,
    };
    return { covariate: { ...counts, statistics }, variables: [{ covariate: name, name, values: means }] };
  }
  const indicators = levelsOf(dataset, name).map((level) => ({ level, values: meansOf((x) => +(x === level)) }));
  const levels = indicators.map(({ level, values: own }) => {
    const subjects = own.filter((share) => share > 0).length;
    return {
      level,
      label: labelOf({ labels }, level),
      subjects,
      rare: subjects < Math.max(FEWEST_SUBJECTS, limits.rare * ascending.length),
    };
  });
  return {
    covariate: { ...counts, levels: levels.sort((a, b) => a.level - b.level) },
    variables: indicators.slice(1).map(({ level, values: own }) => ({
      covariate: name,
      name: `${name}=${labelOf({ labels }, level)}`,
      values: own,
    })),
  };
}

/** Of unit length. A missing value counts as the mean, which keeps the matrix a correlation matrix. */
function standardised(values: Float64Array): Float64Array {
  const centre = mean(known(values));
  const centred = values.map((x) => x - centre || 0);
  const length = Math.sqrt(dot(centred, centred));
  return centred.map((x) => x / length);
}

export function summariseCovariates(
  dataset: Dataset,
  list: Covariates,
  limits = SummaryLimits.parse({}),
): CovariateSummary {
  const described = list.map((it, k) => within(`/covariates/${k}`, () => describe(dataset, it, limits)));
  const covariates: CovariateSummary["covariates"] = described.map(({ covariate }) => covariate);
  const differing = described
    .flatMap(({ variables }) => variables)
    .filter(({ values }) => new Set(known(values)).size > 1);
  const variables = differing.slice(0, MAX_VARIABLES);
  const columns = variables.map(({ values }) => standardised(values));
  const correlations = triangle(columns.length, (i, j) => (i === j ? 1 : dot(columns[i], columns[j])));
  const square = columns.map((_, i) => columns.map((_, j) => entry(correlations, i, j)));
  const ascending = square.length ? new EigenvalueDecomposition(square, { assumeSymmetric: true }).realEigenvalues : [];
  const eigenvalues = ascending.map((value) => (value > SINGULAR ? value : 0)).reverse();
  const conditionNumber = ascending[0] > SINGULAR ? eigenvalues[0] / ascending[0] : null;
  const collinear = variables.flatMap((one, i) =>
    range(i)
      .filter((j) => variables[j].covariate !== one.covariate && Math.abs(correlations[i][j]) >= limits.collinear)
      .map((j) => ({ between: [variables[j].name, one.name], correlation: correlations[i][j] })),
  );

  const warnings = [
    ...collinear
      .slice(0, 20)
      .map(
        ({ between, correlation }) =>
          `${between.join(" and ")} correlate by ${correlation.toFixed(2)}, so a search may take one for the other.`,
      ),
    ...covariates.flatMap(({ name, levels = [] }) =>
      levels
        .filter(({ rare }) => rare)
        .map(({ label, subjects }) => `Only ${subjects} of the subjects have ${name} = ${label}.`),
    ),
    ...covariates
      .filter(({ name }) => !differing.some(({ covariate }) => covariate === name))
      .map(({ name }) => `${name} does not differ between subjects, and is left out of the correlations.`),
  ];
  if (differing.length > MAX_VARIABLES)
    warnings.push(`The correlations cover only the first ${MAX_VARIABLES} variables.`);
  if (variables.length && (conditionNumber ?? Infinity) > ILL_CONDITIONED)
    warnings.push("Some covariate follows, or nearly follows, from the others.");
  const names = variables.map(({ name }) => name);
  return {
    subjects: dataset.subjects,
    covariates,
    variables: names,
    correlations,
    eigenvalues,
    conditionNumber,
    collinear,
    warnings,
  };
}

export function covariateSummary(request: Inline<CovariateSummaryRequest, "data">) {
  const { model, data, covariates, collinear, rare } = request;
  const { dataset, ...read }: { dataset: Dataset; model?: Model } = model
    ? checked(readFitted({ ...request, model }), new Compiler())
    : readData(data, { nonmem: false, dosing: false, missingValue: MISSING_VALUE });
  // Without a model no event is checked, so a line of totals or a note below the data would pass for a subject.
  const last = dataset.subjects - 1;
  if (
    !model &&
    last > 0 &&
    range(dataset.subjects).every((subject) => Number.isNaN(Number(dataset.id(subject))) === (subject === last))
  )
    throwFault(`${quoted(dataset.id(last))} is the only ID that is no number. Remove the line if it is no subject`, {
      row: dataset.table.row(dataset.starts[last]),
      column: "ID",
    });
  const settled = covariates.map(({ name, categorical }, k) => ({
    name,
    categorical: categorical ?? within(`/covariates/${k}`, () => isCategorical(dataset, name, read.model)),
  }));
  return summariseCovariates(dataset, settled, { collinear, rare });
}
