// An estimator is a way to integrate η out of one subject's likelihood. The search, the covariance step, checkpoints
// and every tool know it only through this interface.
import type { Compiled } from "./compiled.ts";
import type { Conditional } from "./conditional.ts";
import type { Evaluation } from "./evaluation.ts";

export interface Estimator<Own extends Evaluation = Evaluation> {
  readonly compiled: Pick<Compiled, "slots" | "activeEtas" | "isUsed" | "noise">;
  /** In instruction words, so far. */
  readonly work: number;
  newEvaluation(): Own;
  setParameters(parameters: Float64Array): void;

  /**
   * These three write the subject's OFV, its error and its gradient `into` an evaluation, and are false if there is no
   * finite OFV. `start` begins at the given η or else at their mean; `follow` builds on an evaluation at other
   * parameters; `restore` repeats, bit for bit, the evaluation that had this state. `tolerance` is in units of OFV.
   * With a `renewal`, `follow` may replace a sample that has drifted, and so change the function itself.
   */
  start(subject: number, into: Own, tolerance: number, eta?: Float64Array, sampling?: Sampling): boolean;
  follow(subject: number, into: Own, tolerance: number, from: Own, renewal?: Renewal): boolean;
  restore(subject: number, into: Own, state: Float64Array): boolean;

  /** Of the subject last evaluated: the model at its mode, and the conditional variance of its η. */
  readonly conditional: Conditional;
  readonly variance: Float64Array;
  /** Of a mixture, those two are the most probable subpopulation's. This gives any other's. */
  within?(subpopulation: number): Pick<Estimator, "conditional" | "variance">;
  /** Adds that subject's expected Hessian to a lower triangle. */
  addInformation(total: Float64Array): void;

  /** Looks for a better state than the subject has in `current`, which was evaluated at the parameters last set. */
  review(subject: number, current: Own, search: ModeSearch, found: ModesFound): void;
  /** For the covariance step. It may overwrite `scratch`. */
  scoreChanges(parameters: Float64Array, moved: readonly Float64Array[], current: Own, scratch: Own): ScoreChanges;
  /** If it can also take a `BATCH` of subjects at once, which is several times quicker. */
  readonly batches?: Batches<Own>;
}

/** What an evaluation builds on. `values` has a row for each subject of the sweep. */
export type Origin =
  /** These η, or else their mean. `samples` are the states of an exact fit, in rows likewise. */
  | { kind: "start"; tolerance: number; values?: Float64Array; samples?: Float64Array; isDraft?: boolean }
  | { kind: "current"; tolerance: number; values?: undefined; renewal?: Renewal }
  /** The states of an earlier evaluation, which is repeated. */
  | { kind: "restore"; values: Float64Array };

/** One evaluation of the subjects from `first` on. */
export interface Sweep<Own extends Evaluation> {
  parameters: Float64Array;
  origin: Origin;
  first: number;
  into: Own;
  from: Own;
  /** Evaluates one subject by the estimator's own methods. */
  alone(subject: number): boolean;
  informationOf?(subject: number): Float64Array;
}

/** A batch is named by its first subject, whose number is a multiple of `BATCH`. */
export interface Batches<Own extends Evaluation> {
  /** Whether every subject has a finite OFV. Undefined if these subjects must be taken one by one. */
  sweep(first: number, sweep: Sweep<Own>): boolean | undefined;
  /** As `scoreChanges`, for all its subjects. False, with nothing added, if they must be taken one by one. */
  addScoreChanges(
    total: Float64Array,
    first: number,
    points: { parameters: Float64Array; moved: readonly Float64Array[] },
    current: Own,
    scratch: Own,
  ): boolean;
}

/** For an estimator that sums over a sample. The others ignore it. */
export interface Sampling {
  /** The subject's state in an earlier fit, perhaps of another model. */
  state?: Float64Array;
  /** Whether the parameters are still to move so far that a new sample may be a rough one. */
  isDraft?: boolean;
}

export interface Renewal extends Pick<Sampling, "isDraft"> {
  /** The least at which a subject's sample is renewed. */
  drift: number;
  /** Whether its later evaluations are to sum more points. */
  grows?: boolean;
}

/**
 * Adds a row for each moved parameter vector: the change of the subject's `score`, which it may replace by a more exact
 * one. False if a change is not finite.
 */
export type ScoreChanges = { addInto(rows: Float64Array, subject: number, score: Float64Array): boolean };

export interface ModeSearch {
  seed: number;
  /** Random starts for every subject. */
  starts: number;
  /** Whether subjects that raise no doubt get the descent in short steps too. */
  everyone?: boolean;
  /** Whether modes are sought beyond the kinks next to a subject's own, which no descent from η = 0 need reach. */
  beyondKinks?: boolean;
  /** Whether a subject that is held at a kink, beyond which its mode lies, stays there unless its OFV would fall. */
  onlyFalls?: boolean;
  /** The subjects to search, in place of those that fit badly or are far from linear. */
  only?: ReadonlySet<number>;
}

/** A mode that is worse than the current one here, but might not be at other parameters. */
export interface Rival {
  subject: number;
  state: Float64Array;
  /** How the objective and its score would change. */
  excess: number;
  score: Float64Array;
}

export interface ModesFound {
  better: Pick<Rival, "subject" | "state">[];
  rivals: Rival[];
  /** The subjects with a still better mode that only random starts reach. */
  remote: number[];
}
