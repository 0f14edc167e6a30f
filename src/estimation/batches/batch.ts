// A batch of subjects in the registers: their way in, the search for their modes, and their way out.
import type { Dataset } from "../../data/dataset.ts";
import { BATCH } from "../../language/interpreter-code.ts";
import type { Program } from "../../language/schedule.ts";
import { countWork } from "../../numerics/meter.ts";
import type { Tape } from "../../prediction/tape.ts";
import { isLower, isWorthTrying, MAX_STEP, nextReach, shortened } from "../likelihood/line-search.ts";
import { SLOW } from "../likelihood/mode.ts";
import type { BatchPrograms, Rows } from "./programs.ts";

/** A subject that needs more measurements than this would keep the others waiting. */
const MOST_ROUNDS = 12;
/** Of moving a row of values, in instruction words. */
const ROW_WORK = 12;

const enum Search {
  Open,
  Done,
  Lost,
}

/** A subject's place in its line search. */
class Descent {
  readonly z: number[] = [];
  readonly step: number[] = [];
  value = 0.5;
  decrement = 0.5;
  length = 0.5;
  reach = 0.5;
  iterations = 0;
}

/** Sets of members are bits, of which the lowest is the batch's first subject. */
export class Batch {
  work = 0;
  /** Valid from `enter` until another file is claimed. */
  r: Float64Array;
  /** Those with observations. */
  members = 0;
  private first = 0;
  /** How many subjects it holds. The remaining places repeat the last. */
  private size = 0;
  private readonly columns: { values: Float64Array; row: number }[];
  private readonly descents: Descent[] = [];

  constructor(
    readonly programs: BatchPrograms,
    private readonly dataset: Dataset,
    private readonly constants: readonly number[],
  ) {
    this.r = programs.file.registers;
    this.columns = programs.columns.map(({ view, row }) => ({ values: dataset.values(view), row }));
  }

  /** With `goesOn`, these are the parameters last given, and nobody else has used the programs since. */
  enter(first: number, parameters: Float64Array, goesOn = false): void {
    const { programs, dataset, columns } = this;
    const r = programs.file.claim();
    const size = Math.min(BATCH, dataset.subjects - first);
    if (!goesOn || r !== this.r) this.setParameters(r, parameters);
    this.first = first;
    this.size = size;
    this.members = 0;
    for (let m = 0; m < BATCH; m++) {
      if (m < size && dataset.observationsOf(first + m)) this.members |= 1 << m;
      const record = dataset.starts[first + Math.min(m, size - 1)];
      for (let k = 0; k < columns.length; k++) r[columns[k].row + m] = columns[k].values[record];
    }
    this.run(programs.subject);
    // Whether the memory was cleared must not show in the work.
    if (!goesOn) this.count(programs.population.words);
  }

  private setParameters(r: Float64Array, parameters: Float64Array): void {
    const { rows, file, population } = this.programs;
    this.r = r;
    for (let k = 0; k < rows.parameters.length; k++) {
      const value = k < parameters.length ? parameters[k] : this.constants[k - parameters.length];
      for (let m = 0, row = rows.parameters[k]; m < BATCH; m++) r[row + m] = value;
    }
    file.runBatch(population);
  }

  run(program: Program): void {
    this.count(this.programs.file.runBatch(program));
  }

  /** From a column with a row for each subject from `origin` on; without one, zeros. */
  read(rows: Rows, column?: Float64Array, origin = 0): void {
    const { r, size } = this;
    const width = rows.length;
    for (let k = 0; k < width; k++) {
      const row = rows[k];
      let at = (this.first - origin) * width + k;
      for (let m = 0; m < BATCH; m++) {
        r[row + m] = column ? column[at] : 0;
        if (m + 1 < size) at += width;
      }
    }
  }

  write(rows: Rows, column: Float64Array): void {
    const { r, members } = this;
    const width = rows.length;
    for (let k = 0; k < width; k++)
      for (let m = 0, row = rows[k], at = this.first * width + k; m < BATCH; m++, at += width)
        if (members & (1 << m)) column[at] = r[row + m];
  }

  /** Whether these rows hold the `values`, which then become theirs. */
  repeats(rows: Rows, values: Float64Array): boolean {
    const { r } = this;
    let isSame = true;
    for (let k = 0, at = 0; k < rows.length; k++) {
      for (let m = 0, row = rows[k]; m < BATCH; m++, at++) {
        isSame &&= values[at] === r[row + m];
        values[at] = r[row + m];
      }
    }
    return isSame;
  }

  /** Those members for which every one of these rows is finite. */
  finite(rows: Rows, members: number): number {
    const { r } = this;
    for (let k = 0; k < rows.length; k++)
      for (let m = 0, row = rows[k]; m < BATCH; m++) if (!Number.isFinite(r[row + m])) members &= ~(1 << m);
    return members;
  }

  /** Sums over the observations at z. */
  measure({ steps, values }: Tape): void {
    const { r, programs } = this;
    let work = programs.file.runBatch(programs.begin) + (ROW_WORK * values.length) / BATCH;
    for (let step = 0, at = 0; step < steps.length; step++) {
      const { program, rows } = programs.steps[steps[step]];
      for (let k = 0; k < rows.length; k++) for (let m = 0, row = rows[k]; m < BATCH; m++) r[row + m] = values[at++];
      work += programs.file.runBatch(program);
    }
    this.count(work);
  }

  /** Moves each z to its mode, by the steps of `ModeFinder`. Returns the members whose search is not a plain one. */
  solve(tape: Tape, tolerance: number): number {
    const { r, programs } = this;
    const value = programs.rows.value[0];
    const decrement = programs.rows.decrement[0];
    let open = this.members;
    let lost = 0;
    for (let round = 0; open && round < MOST_ROUNDS; round++) {
      this.measure(tape);
      this.run(programs.step);
      for (let m = 0; m < BATCH; m++) {
        if (!(open & (1 << m))) continue;
        const isAtMode = r[decrement + m] < tolerance && Number.isFinite(r[value + m]);
        const state = round === 0 && isAtMode ? Search.Done : this.advance(m, round === 0, isAtMode);
        if (state !== Search.Open) open &= ~(1 << m);
        if (state === Search.Lost) lost |= 1 << m;
      }
    }
    return open | lost;
  }

  /** Judges the member's z that was just measured, and sets the next. */
  private advance(m: number, isFirst: boolean, isAtMode: boolean): Search {
    const { r } = this;
    const { rows } = this.programs;
    this.descents[m] ??= new Descent();
    const own = this.descents[m];
    const q = rows.states.length;
    const value = Number.isFinite(r[rows.value[0] + m]) ? r[rows.value[0] + m] : Infinity;
    if (isFirst || isLower(value, own.value, own.length * own.decrement)) {
      if (isAtMode) return Search.Done;
      own.reach = isFirst ? 1 : nextReach(own.reach, own.length, own.decrement, own.value - value);
      own.iterations = isFirst ? 0 : own.iterations + 1;
      own.value = value;
      own.decrement = r[rows.decrement[0] + m];
      if (!(value + own.decrement < Infinity) || own.iterations > SLOW) return Search.Lost;
      own.length = own.reach;
      for (let a = 0; a < q; a++) {
        own.z[a] = r[rows.states[a] + m];
        own.step[a] = r[rows.step[a] + m];
        own.length = Math.min(own.length, MAX_STEP / Math.abs(own.step[a]));
      }
    } else {
      own.length *= shortened(value - own.value, own.length * own.decrement);
      if (!isWorthTrying(own.length * own.decrement)) return Search.Lost;
    }
    for (let a = 0; a < q; a++) r[rows.states[a] + m] = own.z[a] + own.length * own.step[a];
    return Search.Open;
  }

  /** After `finish`: adds the members' expected Hessians to a lower triangle. */
  addInformation(total: Float64Array, members: number): void {
    const { r, programs } = this;
    const { scores } = programs.rows;
    const size = scores.length;
    const moving: number[] = [];
    this.run(programs.inform);
    for (const root of programs.roots) {
      this.run(root);
      let count = 0;
      for (let i = 0; i < size; i++) {
        let moves = false;
        for (let m = 0, row = scores[i]; m < BATCH; m++) {
          if (members & (1 << m) && Number.isFinite(r[row + m])) moves ||= r[row + m] !== 0;
          else r[row + m] = 0;
        }
        if (moves) moving[count++] = i;
      }
      for (let i = 0; i < count; i++) {
        for (let j = 0, a = scores[moving[i]]; j <= i; j++) {
          let sum = 0;
          for (let m = 0, b = scores[moving[j]]; m < BATCH; m++) sum += r[a + m] * r[b + m];
          total[moving[i] * size + moving[j]] += 2 * sum;
        }
      }
      this.count(ROW_WORK * (size + (count * count) / 2));
    }
  }

  private count(words: number): void {
    this.work += words;
    countWork(words);
  }
}
