// What a data set holds, in counts and one line for each covariate.

import { labelOf } from "../../schemas/effect.ts";
import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import type { ColumnSummary, DataSummary, Exclusion, UnreadableColumn } from "../../schemas/validation.ts";
import { range, sum } from "../numerics/statistics.ts";
import { CellReader, isBlank, quoted, throwFault } from "./cells.ts";
import { bySubject, countLevels, summariseSubjects } from "./covariates.ts";
import type { Dataset } from "./dataset.ts";
import { isDose, zeroIfBlank } from "./events.ts";
import { isItem } from "./items.ts";
import { noteExclusion, type Source } from "./source.ts";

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

/** A number with a unit or a limit, such as "71 kg" or "<5", and not a date or a time. */
const LIKE_NUMBER = /^[<>≤≥~]?=?\s*[-+]?[.,]?\d(?!\d*[-/.:]\w+[-/.:]|\d*:|\d*[A-Za-z]{3}\d)/;

/** In a column of numbers and text, the cell to mend is the first of the rarer kind. Undefined for free text and dates. */
function faultOf({ table }: Dataset, column: string, { reason, location }: InputError): UnreadableColumn | undefined {
  const reader = new CellReader(true, throwFault);
  const filled = range(table.size).filter((record) => !isBlank(table.label(column, record)));
  const isNumber = (record: number) => reader.parse(table.label(column, record)) !== undefined;
  const [numbers, texts] = [true, false].map((wanted) => filled.filter((record) => isNumber(record) === wanted));
  const fault = (row: number | undefined, cause: string) => ({
    column,
    row,
    detail: `${column} cannot be a covariate: ${cause}${row ? ` (row ${row})` : ""}.`,
  });
  const at = (record: number, cause: string) =>
    fault(table.row(record), `${quoted(table.label(column, record))} ${cause}`);
  if (texts.length === 0) return location.column ? fault(location.row, reason) : undefined;
  const meant = numbers.length + texts.filter((record) => LIKE_NUMBER.test(table.label(column, record))).length;
  if (2 * meant >= filled.length) return at(texts[0], "is not a number");
  const labels = new Set(texts.map((record) => table.label(column, record)));
  return numbers.length && labels.size <= LIMITS.levels ? at(numbers[0], "is a number among labels") : undefined;
}

function covariatesOf(dataset: Dataset, isCategorical: IsCategorical): Pick<DataSummary, "covariates" | "unreadable"> {
  const { table } = dataset;
  const covariates: ColumnSummary[] = [];
  const unreadable: UnreadableColumn[] = [];
  for (const name of table.names.filter((it) => !isItem(table, it) && table.synonyms(it).at(-1) === it)) {
    try {
      covariates.push(summariseColumn(dataset, name, isCategorical));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      // That is an error only if a model uses the column, and free text or an empty column is not worth a word.
      const fault = faultOf(dataset, name, error);
      if (fault) unreadable.push(fault);
    } finally {
      dataset.release(name);
    }
  }
  return { covariates, unreadable };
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
  const isFlagged = zeroIfBlank(table, "MDV");
  const unused: Exclusion[] = [];
  let doses = 0;
  for (let record = 0; record < table.size; record++) {
    if (isDose(evid[record])) doses++;
    else if (!observed[record] && (isInferred || evid[record] === 0))
      noteExclusion(
        unused,
        isFlagged[record] || !dataset.conventions.ignoreZerosBeforeDose ? "MDV=1" : "0 before the first dose",
        table.row(record),
      );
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
    ...covariatesOf(dataset, isCategorical),
  };
}
