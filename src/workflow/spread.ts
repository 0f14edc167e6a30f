// One large fit over many lanes. The search itself is cheap and stays with the plan; each pass over the subjects
// becomes a wave of tasks. The digits are those of the same fit in one piece.
import { withModes } from "../estimation/diagnostics/individuals.ts";
import type { FitState } from "../estimation/estimators/fit.ts";
import { type Part, type Pass, runPass } from "../estimation/estimators/passes.ts";
import type { LikelihoodSurface } from "../estimation/estimators/surface.ts";
import type { Range } from "../estimation/likelihood/evaluation.ts";
import { NEAR } from "../estimation/likelihood/mode.ts";
import { isFirstOrder } from "../model/model.ts";
import { clamp, range } from "../numerics/statistics.ts";
import { LongPass, MAX_WORK } from "../prediction/pass-limit.ts";
import type { Candidate } from "./candidate.ts";
import { type FitOutcome, FitRun, type FitWork, firstOf, fitTask, lostFit } from "./fit-task.ts";
import { hashOf } from "./hash.ts";
import { individualsInParts } from "./individuals-in-parts.ts";
import { ask, type Job, type Procedure } from "./procedure.ts";
import type { Task, TaskKind } from "./task.ts";
import type { Workspace } from "./workspace.ts";

/** The least work of a pass that is spread, and of each of its tasks. Below it, the calls cost more than they save. */
const LEAST = { pass: 1e8, task: 5e7 };
/** Above this work of a pass, one lane might not finish a harder one, so nothing is left to a single task. */
const MOST_FOR_ONE_LANE = MAX_WORK.pass / 10;
const SAMPLED = 3;
/** Under the exact method, a pass that sums whole samples takes about this many times the work of the others. */
const WHOLE_SAMPLE = 16;

interface LoneFit {
  work: FitWork;
  /** The work of a pass above which the task returns that number, and not the fit. */
  limit: number;
  /** The state of a finished fit, of which only the report remains to be made. */
  from?: FitState;
}

interface Share {
  candidate: Candidate;
  pass: Pass;
  /** These subjects' part of the current evaluation. */
  current?: Float64Array[];
}

function passWork({ objective, coordinates, dataset, model }: LikelihoodSurface, { start }: FitWork): number {
  const parameters = coordinates.toVector(coordinates.toPoint(start?.estimates ?? model.initial));
  for (const k of range(SAMPLED)) {
    const subject = Math.floor(((k + 0.5) * dataset.subjects) / SAMPLED);
    objective.sweep(parameters, { kind: "start", tolerance: NEAR, isDraft: true }, undefined, [subject, subject + 1]);
  }
  // From a cold start each mode takes about twice the usual.
  return (objective.work * dataset.subjects) / SAMPLED / 2;
}

const loneFit: TaskKind<Workspace, LoneFit, FitOutcome | number, FitState> = {
  name: "lone-fit",
  run(workspace, { work, limit, from }, budget, state = from) {
    const size = state ? 0 : passWork(workspace.surfaceOf(work), work);
    if (size > limit) return { result: size };
    try {
      return fitTask.run(workspace, work, budget, state);
    } catch (error) {
      // The sampled subjects may have been far cheaper than the others.
      if (error instanceof LongPass && !from) return { result: MAX_WORK.pass };
      throw error;
    }
  },
  fits: ({ from }) => +!from,
  lost: (workspace, { work }, reason) => lostFit(workspace, work, reason),
};

/** A lane keeps the surface of the fit that it is sharing in. */
function shareTask(): TaskKind<Workspace, Share, Part & { trial?: Float64Array[] }> {
  let last: { key: string; surface: LikelihoodSurface } | undefined;
  return {
    name: "share",
    run(workspace, { candidate, pass, current }) {
      const key = hashOf(candidate);
      if (last?.key !== key) last = { key, surface: workspace.surfaceOf(candidate) };
      const { objective, blocks } = last.surface;
      const subjects = blocks.subjectsOf(pass.blocks);
      if (current) objective.current.install(subjects, current);
      const part = runPass(last.surface, pass);
      const trial = pass.kind === "sweep" ? objective.trial.partsOf(subjects).map((it) => it.slice()) : undefined;
      return { result: { ...part, trial } };
    },
    fits: () => 0,
  };
}

const mayAnchor = (pass: Pass) =>
  pass.kind === "sweep" && (pass.origin.kind === "start" || (pass.origin.kind === "current" && !!pass.origin.renewal));

const isFit = ({ kind }: Task) => kind === fitTask.name;

/** The same job, in which a large fit that is alone in its wave has all the lanes, and so has every fit after a huge one. */
export function spreading<Result>(job: Job<Result, Workspace>, least = LEAST, most = MOST_FOR_ONE_LANE): Job<Result> {
  const share = shareTask();

  function* spread(work: FitWork, found: { isHuge: boolean }): Procedure<FitOutcome> {
    const [answer] = yield* ask(loneFit, [{ work, limit: least.pass }]);
    if (typeof answer !== "number") return answer;
    const { start: _, ...candidate } = work;
    found.isHuge ||= answer > most;
    const run = new FitRun(job.context, work);
    const { objective, blocks, model } = run.surface;
    const steps = run.fitter.steps();
    for (let step = steps.next(); !step.done; ) {
      const pass = step.value;
      const [first, end] = pass.blocks;
      const size =
        answer *
        (pass.kind === "hessian" ? pass.moved.length : model.method === "exact" && mayAnchor(pass) ? WHOLE_SAMPLE : 1);
      const count = clamp(2 * Math.ceil(size / least.task / 2), 1, end - first);
      const cut = (k: number) => first + Math.round((k * (end - first)) / count);
      const ranges = range(count).map((k): Range => [cut(k), cut(k + 1)]);
      const builds = pass.kind !== "sweep" || pass.origin.kind === "current";
      const shares = ranges.map((own) => ({
        candidate,
        pass: blocks.narrow(pass, own),
        current: builds ? objective.current.partsOf(blocks.subjectsOf(own)) : undefined,
      }));
      const parts = yield* ask(share, shares);
      for (const [k, { trial }] of parts.entries())
        if (trial) objective.trial.install(blocks.subjectsOf(ranges[k]), trial);
      step = steps.next(parts);
    }
    const needsModel = work.report && (work.report.tables || withModes(model) !== model);
    if (!needsModel) return run.outcome();
    // The search for the modes after FO takes some ten times the work of its own pass.
    if (found.isHuge || (isFirstOrder(model) && 10 * answer > most))
      return run.outcome(yield* individualsInParts(run.fitter.result(), work, run.surface, job.context.compiler));
    return (yield* ask(loneFit, [{ work, limit: Infinity, from: run.fitter.checkpoint() }]))[0] as FitOutcome;
  }

  /** The fits of a wave one after the other, each over all the lanes, and then its other tasks. */
  function* inTurn(wave: Task[], found: { isHuge: boolean }): Procedure<unknown[]> {
    const results = new Map<Task, unknown>();
    for (const task of wave.filter(isFit))
      results.set(task, yield* spread(firstOf(job.context, task.input as FitWork), found));
    const others = wave.filter((task) => !isFit(task));
    for (const [k, result] of (others.length ? yield others : []).entries()) results.set(others[k], result);
    return wave.map((task) => results.get(task));
  }

  return {
    ...job,
    tasks: [...job.tasks, loneFit, share],
    *plan() {
      const found = { isHuge: false };
      const steps = job.plan();
      let step = steps.next();
      while (!step.done) {
        const wave = step.value;
        const isSpread = (wave.length === 1 || found.isHuge) && wave.some(isFit);
        step = steps.next(isSpread ? yield* inTurn(wave, found) : yield wave);
      }
      return step.value;
    },
  };
}
