// The variables by which NONMEM tells code where in the data it is.
import type { Dataset } from "../data/dataset.ts";

/** Each one's value at a record, given that record's subject and the subject's first record and end. */
const COUNTERS = {
  /** 0 on the very first record, 1 on any other subject's first, and else 2. */
  NEWIND: (record, _subject, first) => (record > first ? 2 : Math.min(record, 1)),
  /** The number of the subject, the number of the record within it, and how many it has. */
  NIREC: (_record, subject) => subject + 1,
  NDREC: (record, _subject, first) => record - first + 1,
  LIREC: (_record, _subject, first, end) => end - first,
  /** The time of an additional dose while the code runs for that dose; 0 at a record. */
  DOSTIM: () => 0,
} satisfies Record<string, (record: number, subject: number, first: number, end: number) => number>;

export type Counter = keyof typeof COUNTERS;

export const isCounter = (name: string): name is Counter => Object.hasOwn(COUNTERS, name);

export function counterValues(counter: Counter, { table, starts, subjects }: Dataset): Float64Array {
  const values = new Float64Array(table.size);
  const valueAt: (...place: [number, number, number, number]) => number = COUNTERS[counter];
  for (let subject = 0; subject < subjects; subject++) {
    const [first, end] = [starts[subject], starts[subject + 1]];
    for (let record = first; record < end; record++) values[record] = valueAt(record, subject, first, end);
  }
  return values;
}
