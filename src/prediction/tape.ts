// Where the data alone say when doses start and end, every run over a subject takes the same steps, whatever the
// parameters are. A tape holds the steps of a batch of subjects, merged, so that each can run for all of them at once.
import type { Dataset } from "../data/dataset.ts";
import { BATCH } from "../language/interpreter-code.ts";
import { RegisterFile } from "../language/register-file.ts";
import { instructionsOf, type Program } from "../language/schedule.ts";
import { range } from "../numerics/statistics.ts";
import type { Kernel } from "./kernel.ts";
import { Argument } from "./linear-programs.ts";
import { Predictor } from "./predictor.ts";
import type { Routing } from "./routes.ts";

/** What a tape depends on, besides the data. */
export interface Format {
  /** Kernels with the same key share their tapes, as those of a search's candidates mostly do. */
  key: string;
  /** For each program, the registers that it reads and that the records set. Undefined if it only times the doses. */
  reads: (number[] | undefined)[];
}

export interface Tape {
  /** Twice a program's index, plus 1 if some subject sits it out. */
  steps: number[];
  /** Rows of `BATCH`. Each step has its mask if it needs one, what its program reads, and for an observation DV. */
  values: Float64Array;
}

/**
 * In instruction words: what a step and a subject cost alone besides their programs. A batch costs `batch` times its
 * programs, since its searches also wait for the slowest.
 */
export const COST = { step: 100, subject: 2000, batch: 4.5 };
export const MOST = {
  /**
   * Of one batch, whose tape can be `BATCH` times as long. Overlapping infusions take far more steps than there are
   * records, and a step may read many columns.
   */
  notes: 100_000,
  /** Of a data set's tapes. Those beyond are recorded again at each use. */
  keptValues: 1_000_000,
};

export function formatOf(kernel: Kernel): Format | undefined {
  const { kinetics, file, observe, outputs } = kernel;
  if (kernel.carry || kernel.callsAtDoses || kernel.level) return undefined;
  if (kinetics && !(kinetics.kind === "closed" && kinetics.isStatic)) return undefined;
  const loads = [...kernel.segmentLoads, ...kernel.recordLoads];
  const dose = kinetics ? range(kinetics.dose.size).map((k) => kinetics.dose.first + k) : [];
  const given = kinetics ? range(Argument.Interval + 1).map((k) => kinetics.arguments + k) : [];
  const reads = file.image.programs.map((program) => {
    const own = [...instructionsOf(program)];
    if (own.some(({ target }) => dose.includes(target))) return undefined;
    const read = new Set([...own.flatMap(({ operands }) => operands), ...(program === observe ? outputs : [])]);
    return [...given, ...dose, ...loads.map(({ register }) => register)].filter((register) => read.has(register));
  });
  const { programs, numbers } = file.image;
  return { key: [programs.map(({ code }) => code).join(";"), numbers, JSON.stringify([loads, reads])].join(), reads };
}

/** Notes the programs that it is asked to run, and runs only those that time the doses. */
class Recorder extends RegisterFile {
  /** For each step: its program, the number of its values, and those. The first `size` are of this batch. */
  readonly notes = [0.5];
  size = 0;
  steps = 0;
  words = 0;
  /** False once the notes are too long, or the solver has refused a dose. */
  isUsable = true;
  /** The next among the data's. */
  private observation = 0;

  constructor(
    private readonly kernel: Kernel,
    private readonly format: Format,
    private readonly dv: Float64Array,
  ) {
    super(kernel.file.image);
  }

  /** Nothing is left of the batch before, so a tape is the same whichever were recorded earlier. */
  begin(observation: number): void {
    this.claim().set(this.image.numbers);
    this.size = 0;
    this.steps = 0;
    this.words = 0;
    this.isUsable = true;
    this.observation = observation;
  }

  override claimOften(): Float64Array {
    return this.claim();
  }

  /** A tape may be kept or not, so making it counts as no work, unless it is too long to be one. */
  override run(program: Program): number {
    const { registers, notes } = this;
    const { kinetics, observe } = this.kernel;
    const reads = this.format.reads[program.index];
    if (!reads) super.run(program);
    if (!reads || (program.words === 0 && program !== observe)) return 0;
    const hasRefused = kinetics?.kind === "closed" && Number.isNaN(registers[kinetics.state.first]);
    if (hasRefused || this.size > MOST.notes) this.isUsable = false;
    if (!this.isUsable) return program.words;
    this.steps++;
    this.words += program.words;
    let { size } = this;
    notes[size++] = program.index;
    notes[size++] = reads.length + +(program === observe);
    for (let k = 0; k < reads.length; k++) notes[size++] = registers[reads[k]];
    if (program === observe) notes[size++] = this.dv[this.observation++];
    this.size = size;
    return 0;
  }
}

/**
 * The subject with the most steps `left` says which comes next, and all that wait for the same program join it. `at`
 * holds the place of each one's next step among the notes.
 */
function merged(notes: readonly number[], at: number[], left: number[], members: number): Tape {
  const steps: number[] = [];
  /** For each step and subject, the place of its notes, with its bits inverted if it sits the step out. */
  const sources: number[] = [];
  let size = 0;
  for (;;) {
    let leader = 0;
    for (let m = 1; m < BATCH; m++) if (left[m] > left[leader]) leader = m;
    if (left[leader] === 0) return { steps, values: valuesOf(notes, steps, sources, size) };
    const first = at[leader];
    const count = notes[first + 1] | 0;
    let joining = 0;
    for (let m = 0; m < BATCH; m++) {
      const joins = left[m] > 0 && notes[at[m]] === notes[first];
      // Those that sit it out compute what the leader does, so that no argument is out of range.
      sources.push(joins ? at[m] : ~first);
      if (!joins) continue;
      joining |= 1 << m;
      at[m] += 2 + count;
      left[m]--;
    }
    steps.push(2 * (notes[first] | 0) + +(joining !== members));
    size += BATCH * (count + +(joining !== members));
  }
}

function valuesOf(notes: readonly number[], steps: readonly number[], sources: readonly number[], size: number) {
  const values = new Float64Array(size);
  for (let step = 0, row = 0; step < steps.length; step++) {
    const isMasked = steps[step] & 1;
    let count = 0;
    for (let m = 0; m < BATCH; m++) {
      const source = sources[BATCH * step + m];
      const first = source < 0 ? ~source : source;
      count = notes[first + 1] | 0;
      if (isMasked) values[row + m] = +(source >= 0);
      for (let k = 0; k < count; k++) values[row + BATCH * (isMasked + k) + m] = notes[first + 2 + k];
    }
    row += BATCH * (isMasked + count);
  }
  return values;
}

const NOTHING = new Float64Array();
const latest = new WeakMap<Routing, Tapes>();

/** A kernel's tapes on one data set. */
export class Tapes {
  private readonly recorder: Recorder;
  private readonly predictor: Predictor;
  private readonly kept: (Tape | null)[] = [];
  private keptValues = 0;

  private constructor(
    kernel: Kernel,
    private readonly format: Format,
    private readonly dataset: Dataset,
    routing: Routing,
  ) {
    this.recorder = new Recorder(kernel, format, dataset.dv);
    const silent = { ...kernel, file: this.recorder, givenCount: 0, outputs: new Int32Array() };
    this.predictor = new Predictor(silent, { dataset, routing, wanted: dataset.observed });
  }

  static of(kernel: Kernel, format: Format, dataset: Dataset, routing: Routing): Tapes {
    const known = latest.get(routing);
    const tapes = known?.format.key === format.key ? known : new Tapes(kernel, format, dataset, routing);
    latest.set(routing, tapes);
    return tapes;
  }

  /** For the batch that begins with this subject. Null if its subjects are better taken one by one. */
  at(first: number): Tape | null {
    const known = this.kept[first / BATCH];
    if (known !== undefined) return known;
    const tape = this.record(first);
    if (!tape || this.keptValues < MOST.keptValues) {
      this.kept[first / BATCH] = tape;
      this.keptValues += tape?.values.length ?? 0;
    }
    return tape;
  }

  private record(first: number): Tape | null {
    const { recorder, dataset } = this;
    const at: number[] = [];
    const left: number[] = [];
    let members = 0;
    let alone = 0;
    recorder.begin(dataset.observationStarts[first]);
    for (let m = 0; m < BATCH; m++) {
      const before = recorder.steps;
      at.push(recorder.size);
      if (first + m < dataset.subjects && dataset.observationsOf(first + m) > 0) {
        this.predictor.predictInto(NOTHING, first + m, NOTHING, NOTHING);
        members |= 1 << m;
        alone += COST.subject;
      }
      if (!recorder.isUsable) return null;
      left.push(recorder.steps - before);
    }
    const tape = merged(recorder.notes, at, left, members);
    let together = COST.subject;
    for (const step of tape.steps) together += COST.batch * recorder.image.programs[step >> 1].words;
    return together < alone + recorder.words + COST.step * recorder.steps ? tape : null;
  }
}
