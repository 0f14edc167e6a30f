// One large fit over many lanes. The search itself is cheap and stays with the plan; each pass over the subjects
// becomes a wave of tasks. The digits are those of the same fit in one piece.

import type { FitState } from "../estimation/estimators/fit.ts";
import { type Part, type Pass, runPass } from "../estimation/estimators/passes.ts";
import type { LikelihoodSurface } from "../estimation/estimators/surface.ts";
import type { Range } from "../estimation/likelihood/evaluation.ts";
import { NEAR } from "../estimation/likelihood/mode.ts";
import { clamp, range } from "../numerics/statistics.ts";
import type { FitOutcome, FitWork, Slice, Variant, Workspace } from "./workspace.ts";

/** A pass of less work than this is not worth the waves, nor a task of less its call. */
const LEAST = { pass: 1e8, task: 5e7 };
const SAMPLED = 3;

/** Either the fit itself, or the work of one pass if that is large. */
interface Attempt {
  kind: "lone-fit";
  work: FitWork;
  /** A fit that is done but for its report. */
  from?: FitState;
}

interface Share {
  kind: "share";
  variant: Variant;
  pass: Pass;
  /** These subjects' part of the current evaluation. */
  current?: Float64Array[];
}

export type SpreadTask = Attempt | Share;
type Answer = Part & { trial?: Float64Array[] };

export const isSpreadTask = (task: { kind: string }): task is SpreadTask =>
  task.kind === "lone-fit" || task.kind === "share";

function passWork({ objective, coordinates, dataset, model }: LikelihoodSurface, { start }: FitWork): number {
  const parameters = coordinates.toVector(coordinates.toPoint(start?.estimates ?? model.initial));
  for (const k of range(SAMPLED)) {
    const subject = Math.floor(((k + 0.5) * dataset.subjects) / SAMPLED);
    objective.sweep(parameters, { kind: "start", tolerance: NEAR }, undefined, [subject, subject + 1]);
  }
  // From a cold start each mode takes about twice the usual.
  return (objective.work * dataset.subjects) / SAMPLED / 2;
}

export class Spreader {
  private last?: { key: string; surface: LikelihoodSurface };

  constructor(
    private readonly workspace: Workspace,
    private readonly least = LEAST,
  ) {}

  *fit(work: FitWork): Generator<SpreadTask[], FitOutcome, (index: number) => unknown> {
    const { workspace } = this;
    const answer = (yield [{ kind: "lone-fit", work }])(0) as FitOutcome | number;
    if (typeof answer !== "number") return answer;
    const { start: _, ...variant } = work;
    const surface = workspace.surfaceOf(work);
    const { objective, blocks } = surface;
    const fitter = workspace.fitterOf(surface, work);
    const steps = fitter.steps();
    for (let step = steps.next(); !step.done; ) {
      const pass = step.value;
      const [first, end] = pass.blocks;
      const size = answer * (pass.kind === "hessian" ? pass.moved.length : 1);
      const count = clamp(2 * Math.ceil(size / this.least.task / 2), 1, end - first);
      const cut = (k: number) => first + Math.round((k * (end - first)) / count);
      const ranges = range(count).map((k): Range => [cut(k), cut(k + 1)]);
      const builds = pass.kind !== "sweep" || pass.origin.kind === "current";
      const read = yield ranges.map((own) => ({
        kind: "share",
        variant,
        pass: blocks.narrow(pass, own),
        current: builds ? objective.current.partsOf(blocks.subjectsOf(own)) : undefined,
      }));
      const parts = ranges.map((own, k) => {
        const { trial, ...part } = read(k) as Answer;
        if (trial) objective.trial.install(blocks.subjectsOf(own), trial);
        return part;
      });
      step = steps.next(parts);
    }
    const needsModel = work.report && (work.report.tables || surface.model.method === "fo");
    if (!needsModel) return workspace.outcomeOf(surface, work, fitter);
    return (yield [{ kind: "lone-fit", work, from: fitter.checkpoint() }])(0) as FitOutcome;
  }

  run(task: SpreadTask, budget: number, state?: FitState): Slice<unknown, unknown> {
    const { workspace } = this;
    if (task.kind === "share") return { result: this.share(task) };
    const from = state ?? task.from;
    const size = from ? 0 : passWork(workspace.surfaceOf(task.work), task.work);
    return size > this.least.pass ? { result: size } : workspace.run(task.work, budget, from);
  }

  private share({ variant, pass, current }: Share): Answer {
    const key = JSON.stringify(variant);
    if (this.last?.key !== key) this.last = { key, surface: this.workspace.surfaceOf(variant) };
    const { surface } = this.last;
    const subjects = surface.blocks.subjectsOf(pass.blocks);
    if (current) surface.objective.current.install(subjects, current);
    const part = runPass(surface, pass);
    return pass.kind === "sweep"
      ? { ...part, trial: surface.objective.trial.partsOf(subjects).map((it) => it.slice()) }
      : part;
  }
}
