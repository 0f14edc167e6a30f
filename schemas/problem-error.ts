import type { Problem } from "./problem.ts";

/** A request was refused, or a job ended without a result. `problem.code` says why. */
export class ProblemError extends Error {
  override name = "ProblemError";

  constructor(readonly problem: Problem) {
    super(problem.detail);
  }
}
