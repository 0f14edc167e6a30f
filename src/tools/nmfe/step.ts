// One $ESTIMATION of a stream, run by itself.
import type { Estimates } from "../../../schemas/common.ts";
import { FitRequest, type FitResult, type Inline } from "../../../schemas/fit.ts";
import { InputError } from "../../../schemas/input-error.ts";
import { parse } from "../../../schemas/parse.ts";
import { type Analysis, methodOf, type ReadModel, readModel } from "../../formats/analysis.ts";
import { readEstimation } from "../../formats/nonmem/estimation.ts";
import { STREAM } from "../../formats/nonmem/import.ts";
import { Problem } from "../../formats/nonmem/records.ts";
import type { Step, StepResult } from "../../formats/nonmem/results/run.ts";
import { readStepRecord, type StepRecord } from "../../formats/nonmem/results/step-record.ts";
import { isFirstOrder } from "../../model/model.ts";
import { activeEtasOf } from "../../model/slots.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { fitTask } from "../../workflow/fit-task.ts";
import { spreading } from "../../workflow/spread.ts";
import { fitRequested, type RequestedFit, requestedFit } from "../fit/fit.ts";
import { stepResultOf, subjectEstimatesOf } from "../outputs/step.ts";
import type { Tabled } from "../outputs/table-columns.ts";
import type { Host } from "./host.ts";

export interface StepStart {
  estimates?: Estimates;
  /** Every η of the model, for each subject in turn; after a mixture's fit, in each subpopulation. */
  etas?: Float64Array;
  samples?: Float64Array;
}

/** It has only `step` if the objective function has no value. */
export interface StepOutcome {
  step: Step;
  fit?: FitResult;
  end?: StepStart;
  tabled?: Tabled;
}

/** The stream of a single subject has its residual variances in $OMEGA. */
function asOneSubject(result: StepResult): StepResult {
  const swapped = ({ theta, sigma }: Estimates) => ({ theta, omega: sigma, sigma: [] });
  const iterations = result.history.iterations.map((it) => ({ ...it, estimates: swapped(it.estimates) }));
  const history = { ...result.history, iterations };
  return { ...result, estimates: swapped(result.estimates), history, shrinkage: undefined };
}

/** A model that cannot be compiled is refused. One without a value here may have one at other initial values. */
function faultAtStart({ workspace, work }: RequestedFit): string | undefined {
  workspace.surfaceOf(work);
  try {
    workspace.check();
    return undefined;
  } catch (error) {
    if (error instanceof InputError && error.code === "invalid-model") return error.message;
    throw error;
  }
}

export class StepRunner {
  readonly read: ReadModel;
  readonly record: StepRecord;
  readonly estimates: boolean;

  /** The step is the last $ESTIMATION of `stream`. */
  constructor(
    private readonly stream: string,
    private readonly host: Host,
    private readonly compiler: Compiler,
  ) {
    const [read, problem] = [readModel({ nonmem: stream }), new Problem(stream)];
    const { lastMoves, aboutSteps } = readEstimation(problem, false);
    this.estimates = lastMoves;
    this.read = { ...read, warnings: read.warnings.filter((warning) => !aboutSteps.includes(warning)) };
    const { foreign } = read.settings;
    if (foreign) {
      const reason = `${foreign.name} is not supported. Leave this step out, or give it METHOD=COND, SAEM or IMP`;
      throw new InputError("unsupported", reason, { pointer: STREAM, line: foreign.line });
    }
    this.record = readStepRecord(problem, methodOf(read.settings), lastMoves);
  }

  /** `data` is the text of the analysis's data, unless they are simulated. */
  async run(analysis: Analysis, from: StepStart, data?: string): Promise<StepOutcome> {
    const { host, compiler, record } = this;
    const began = host.seconds();
    const options = {
      estimate: this.estimates,
      // Given η are the first of MCETA's starts.
      modeStarts: Math.max(analysis.settings.modeStarts - +!!from.etas, 0),
      ...(!record.asksCovariance && { covariance: "none" }),
    };
    const fields = { model: { nonmem: this.stream }, data: { text: data ?? "simulated" }, options };
    const request = parse(FitRequest, fields) as Inline<FitRequest>;
    const requested = this.started(requestedFit(request, compiler, analysis), from);
    const fault = from.estimates ? undefined : faultAtStart(requested);
    if (fault) return { step: { ...record, result: fault } };

    const { workspace } = requested;
    const job = spreading({ context: workspace, tasks: [fitTask], plan: () => fitRequested(requested) });
    const { report: fit, samples } = await host.drive(job, data ? { kind: "fit", ...request } : undefined);
    const { ofv, estimates } = fit;
    if (ofv === null) return { step: { ...record, result: fit.warnings.join("\n") } };
    const seconds = host.seconds() - began;
    const { model, dataset } = workspace;
    const fitted = { model: { ...model, initial: estimates }, dataset, compiler, ...subjectEstimatesOf(fit) };
    const result = stepResultOf(fitted, { ...fit, ofv }, { record, written: model });
    return {
      step: { ...record, seconds, result: this.read.layout?.isSingleSubject ? asOneSubject(result) : result },
      fit,
      end: { estimates, etas: fitted.subpopulations?.etas ?? fitted.etas, samples },
      tabled: {
        ...fitted,
        etas: isFirstOrder(model) && !record.isPosthoc ? fitted.etas.map(() => 0) : fitted.etas,
        objectives: result.subjects.map((subject) => subject.ofv),
      },
    };
  }

  private started(requested: RequestedFit, { estimates, etas, samples }: StepStart): RequestedFit {
    if (!estimates && !etas) return requested;
    const { model } = requested.workspace;
    const [active, count] = [activeEtasOf(model), model.omega.names.length];
    const start = {
      estimates: estimates ?? model.initial,
      etas: etas?.filter((_, k) => active.includes(k % count)),
      samples,
      // The η may come from a far cruder method, so the fit is as wary of local optima as a first one.
      isRough: model.method !== "exact",
    };
    return { ...requested, work: { ...requested.work, start } };
  }
}
