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
/** Overlapping infusions can take far more steps than there are records. */
const MOST_STEPS = 20_000;
/** Of a data set's tapes, so many values are kept. The others are recorded again at each use. */
const KEPT_VALUES = 1_000_000;

export function formatOf(kernel: Kernel): Format | undefined {
  const { kinetics, file, observe, outputs } = kernel;
  if (kernel.carry || kernel.callsAtDoses || (kinetics && !(kinetics.kind === "closed" && kinetics.isStatic)))
    return undefined;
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
  /** Each step's program, and then what that reads. */
  notes: number[] = [];
  steps = 0;
  words = 0;

  constructor(
    private readonly kernel: Kernel,
    private readonly format: Format,
  ) {
    super(kernel.file.image);
  }

  override claimOften(): Float64Array {
    return this.claim();
  }

  override run(program: Program): number {
    const { registers, notes } = this;
    const { kinetics, observe } = this.kernel;
    const reads = this.format.reads[program.index];
    if (!reads) return super.run(program);
    if (program.words === 0 && program !== observe) return 0;
    // That is how the solver refuses a dose.
    if (kinetics?.kind === "closed" && Number.isNaN(registers[kinetics.state.first])) this.steps = Infinity;
    if (++this.steps > MOST_STEPS) return program.words;
    this.words += program.words;
    notes.push(program.index);
    for (let k = 0; k < reads.length; k++) notes.push(registers[reads[k]]);
    return 0;
  }
}

/** A subject's steps, and how far the merge has come in them and in its observations. */
interface Member {
  place: number;
  notes: number[];
  at: number;
  left: number;
  dv: number;
}

const NOTHING = new Float64Array();
const shared = new WeakMap<Routing, Map<string, Tapes>>();

/** A kernel's tapes on one data set. */
export class Tapes {
  private readonly recorder: Recorder;
  private readonly predictor: Predictor;
  private readonly kept: (Tape | null)[] = [];
  private keptValues = 0;

  private constructor(
    private readonly kernel: Kernel,
    private readonly format: Format,
    private readonly dataset: Dataset,
    routing: Routing,
  ) {
    this.recorder = new Recorder(kernel, format);
    const silent = { ...kernel, file: this.recorder, givenCount: 0, outputs: new Int32Array() };
    this.predictor = new Predictor(silent, { dataset, routing, wanted: dataset.observed });
  }

  static of(kernel: Kernel, format: Format, dataset: Dataset, routing: Routing): Tapes {
    const known = shared.get(routing) ?? new Map<string, Tapes>();
    const tapes = known.get(format.key) ?? new Tapes(kernel, format, dataset, routing);
    shared.set(routing, known.set(format.key, tapes));
    return tapes;
  }

  /** For the batch that begins with this subject. Null if its subjects are better taken one by one. */
  at(first: number): Tape | null {
    const known = this.kept[first / BATCH];
    if (known !== undefined) return known;
    const tape = this.record(first);
    if (this.keptValues < KEPT_VALUES) {
      this.kept[first / BATCH] = tape;
      this.keptValues += tape?.values.length ?? 0;
    }
    return tape;
  }

  private record(first: number): Tape | null {
    const { recorder, dataset } = this;
    const members: Member[] = [];
    recorder.steps = 0;
    recorder.words = 0;
    for (let subject = first; subject < Math.min(first + BATCH, dataset.subjects); subject++) {
      if (dataset.observationsOf(subject) === 0) continue;
      const before = recorder.steps;
      recorder.notes = [];
      this.predictor.predictInto(NOTHING, subject, NOTHING, NOTHING);
      if (recorder.steps > MOST_STEPS) return null;
      const dv = dataset.observationStarts[subject];
      members.push({ place: subject - first, notes: recorder.notes, at: 0, left: recorder.steps - before, dv });
    }
    const tape = this.merge(members);
    const { programs } = this.kernel.file.image;
    const together = tape.steps.reduce((words, step) => words + COST.batch * programs[step >> 1].words, COST.subject);
    return together < recorder.words + COST.step * recorder.steps + COST.subject * members.length ? tape : null;
  }

  /** The subject with the most steps left says which comes next, and all that wait for the same program join it. */
  private merge(members: Member[]): Tape {
    const { dv } = this.dataset;
    const steps: number[] = [];
    const values: number[] = [];
    while (members.some(({ left }) => left > 0)) {
      const leader = members.reduce((most, member) => (member.left > most.left ? member : most));
      const program = leader.notes[leader.at];
      const joining = members.filter(({ notes, at }) => notes[at] === program);
      const isMasked = joining.length < members.length;
      const count = this.format.reads[program]?.length ?? 0;
      const observes = program === this.kernel.observe.index;
      steps.push(2 * program + +isMasked);
      const mask = values.length;
      const first = isMasked ? mask + BATCH : mask;
      // Those that sit it out compute what the leader does, so that no argument is out of range.
      for (let m = mask; m < first; m++) values.push(0);
      for (let k = 1; k <= count + +observes; k++)
        for (let m = 0; m < BATCH; m++) values.push(k > count ? dv[leader.dv] : leader.notes[leader.at + k]);
      for (const member of joining) {
        const { place, notes, at } = member;
        if (isMasked) values[mask + place] = 1;
        for (let k = 0; k < count; k++) values[first + BATCH * k + place] = notes[at + 1 + k];
        if (observes) values[first + BATCH * count + place] = dv[member.dv++];
        member.at += 1 + count;
        member.left--;
      }
    }
    return { steps, values: new Float64Array(values) };
  }
}
