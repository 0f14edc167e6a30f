// What a data set holds, in counts and one line for each covariate.

import { labelOf } from "../../schemas/effect.ts";
import { InputError } from "../../schemas/input-error.ts";
import type { ColumnSummary, DataSummary, Exclusion } from "../../schemas/validation.ts";
import { range, sum } from "../numerics/statistics.ts";
import { bySubject, countLevels, summariseSubjects } from "./covariates.ts";
import { type Dataset, EVENT_ITEMS } from "./dataset.ts";
import { DATE_ORDERS } from "./dates.ts";
import { isDose, zeroIfBlank } from "./events.ts";
import { noteExclusion, type Source } from "./source.ts";

const OTHER_ITEMS = ["ID", "TIME", "DV", "L2", ...Object.keys(DATE_ORDERS)];

/** The model has a say in this, so the caller decides. */
type IsCategorical = (name: string) => boolean;

function summariseColumn(dataset: Dataset, name: string, isCategorical: IsCategorical): ColumnSummary {
  const subjects = bySubject(dataset, name);
  const { median, minimum, maximum } = summariseSubjects(subjects);
  const labels = dataset.labels(name);
  const levels = isCategorical(name) ? countLevels(name, subjects) : undefined;
  return {
    name,
    kind: levels ? "categorical" : "continuous",
    missing: dataset.subjects - subjects.length,
    timeVarying: subjects.some((own) => own.some((value) => value !== own[0])),
    median,
    minimum,
    maximum,
    levels: levels?.map(([level, count]) => ({ level, label: labelOf({ labels }, level), subjects: count })),
  };
}

function covariatesOf(dataset: Dataset, isCategorical: IsCategorical): ColumnSummary[] {
  return dataset.table.names.flatMap((name) => {
    if (EVENT_ITEMS.has(name) || OTHER_ITEMS.includes(name)) return [];
    try {
      return [summariseColumn(dataset, name, isCategorical)];
    } catch (error) {
      // The column is free text or empty, which is an error only if a model uses it.
      if (error instanceof InputError) return [];
      throw error;
    } finally {
      dataset.release(name);
    }
  });
}

/** Takes an `Analysis`. */
export function summariseData(
  {
    dataset,
    source,
  }: {
    dataset: Dataset;
    source?: Pick<Source, "exclusions" | "units">;
  },
  isCategorical: IsCategorical,
): DataSummary {
  const { table, observed, subjects } = dataset;
  const evid = dataset.events?.evid ?? zeroIfBlank(table, "EVID");
  const isInferred = !table.has("EVID");
  const unused: Exclusion[] = [];
  let doses = 0;
  for (let record = 0; record < table.size; record++) {
    if (isDose(evid[record])) doses++;
    else if (!observed[record] && (isInferred || evid[record] === 0)) noteExclusion(unused, "MDV=1", table.row(record));
  }
  const exclusions = [...(source?.exclusions ?? []), ...unused];
  return {
    subjects,
    subjectsWithoutObservations: range(subjects).filter((subject) => dataset.observationsOf(subject) === 0).length,
    records: table.size,
    doses,
    observations: dataset.observations,
    excludedRows: sum(exclusions.map(({ count }) => count)),
    exclusions,
    columns: [...table.names],
    units: source?.units ?? {},
    covariates: covariatesOf(dataset, isCategorical),
  };
}
