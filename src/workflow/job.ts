// What a kind of job is to the coordinator and to lanes: waves of independent tasks, and a way to run one.
import type { InlineData } from "../../schemas/data.ts";
import type { JobPartial, JobRequest, JobResult } from "../../schemas/job.ts";
import type { FitState } from "../estimation/estimators/fit.ts";
import type { Procedure } from "./procedure.ts";
import { isSpreadTask, Spreader, type SpreadTask } from "./spread.ts";
import type { FitWork, Outcome, Slice, Work, WorkState, Workspace } from "./workspace.ts";

export interface Wave {
  count: number;
  /** Plain data, which `run` receives. */
  task(index: number): unknown;
  /** How many of the job's `fits` it stands for, if not one for each task. 0 if it carries on an earlier task. */
  fits?: number;
  /** The order in which to run the tasks, if not that of their index. */
  order?: readonly number[];
  /** Receives each result while the wave still runs, strictly in that order. */
  take?(index: number, result: unknown): void;
  /** A result that says "failed", for a task that keeps crashing its lane. Without one, such a task fails the job. */
  lost?(index: number, reason: string): unknown;
}

/** After each wave a plan gets a reader of that wave's results, which may be too many to hold at once. */
export type Plan = Generator<Wave, JobResult, (index: number) => unknown>;

/** The coordinator only follows the plan, whose first step checks the job's inputs. Lanes only run tasks. */
export interface OpenJob {
  plan(): Plan;
  run(task: unknown, budget: number, state?: unknown): Slice<unknown, unknown>;
  /** What the plan knows of the result so far. */
  partial?(): JobPartial | undefined;
  /** Roughly how many fits the whole job takes, for the dry run and the time left. */
  fits?: number;
}

export type JobOf<Kind extends JobRequest["kind"]> = Extract<JobRequest, { kind: Kind }> & { data: InlineData };

/** A method can go on without one of its fits, but not without the fit that it reports, or other work. */
function failedFit(workspace: Workspace, work: Work, reason: string): Outcome | undefined {
  if (work.kind !== "fit" || work.report) return undefined;
  return { ...workspace.abandon(work), status: "failed", ofv: null, messages: [reason] };
}

/** A job whose tasks are the fits that a method asks for. */
export function ofProcedure(
  workspace: Workspace,
  procedure: (publish: (partial: JobPartial) => void) => Procedure<JobResult>,
  fits?: number,
): OpenJob {
  let published: JobPartial | undefined;
  const spreader = new Spreader(workspace);
  /** With nothing else to run, a large fit has all the lanes. */
  function* loneFit(work: FitWork): Generator<Wave, Outcome, (index: number) => unknown> {
    const steps = spreader.fit(work);
    let step = steps.next();
    for (let own = 1; !step.done; own = 0) {
      const tasks = step.value;
      const lost = (_: number, reason: string) =>
        tasks[0].kind === "share" ? undefined : failedFit(workspace, work, reason);
      step = steps.next(yield { count: tasks.length, task: (index) => tasks[index], lost, fits: own });
    }
    return step.value;
  }
  return {
    fits,
    partial: () => published,
    *plan() {
      const steps = procedure((partial) => {
        published = partial;
      });
      for (let step = steps.next(); ; ) {
        if (step.done) return step.value;
        const works = step.value;
        if (works.length === 1 && works[0].kind === "fit") {
          step = steps.next([yield* loneFit(works[0])]);
          continue;
        }
        const read = yield {
          count: works.length,
          task: (index) => works[index],
          lost: (index, reason) => failedFit(workspace, works[index], reason),
        };
        step = steps.next(works.map((_, index) => read(index) as Outcome));
      }
    },
    run(given, budget, state) {
      const task = given as Work | SpreadTask;
      return isSpreadTask(task)
        ? spreader.run(task, budget, state as FitState | undefined)
        : workspace.run(task, budget, state as WorkState | undefined);
    },
  };
}
