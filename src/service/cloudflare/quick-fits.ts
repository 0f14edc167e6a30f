// Locally, the way to a fit process and back takes as long as a small fit, and may lead past a job's turn. So a caller
// who is alone, and whose model has just been fitted quickly, gets the next fit from the API's own thread.
import type { FitRequest, Inline } from "../../../schemas/fit.ts";
import { InputError } from "../../../schemas/input-error.ts";
import { OutOfWork, withCeiling, workDone } from "../../numerics/meter.ts";
import { jsonOf } from "../../workflow/answer.ts";
import { TURN_BUDGET } from "../../workflow/budgets.ts";
import type { Outcome } from "../jobs/answers.ts";
import { fit } from "../jobs/stateless.ts";

/** The time covers what is not counted as work, such as reading the model. */
const QUICK = { ms: 100, work: TURN_BUDGET / 2, dataCharacters: 200_000, modelCharacters: 20_000, models: 32 };

export class QuickFits {
  /** The requests with a body that the API is reading or answering. */
  underWay = 0;
  private readonly models = new Set<string>();

  async answer(request: Inline<FitRequest>, elsewhere: () => Promise<Outcome>): Promise<Outcome> {
    const { model, data } = request;
    const key = JSON.stringify(model);
    const size = "text" in data ? data.text.length : data.rows.length * JSON.stringify(data.rows[0] ?? {}).length;
    if (key.length > QUICK.modelCharacters || size > QUICK.dataCharacters) return elsewhere();
    const own = this.underWay === 1 && this.models.has(key) && this.here(request);
    if (own) return own;
    const start = Date.now();
    const outcome = await elsewhere();
    if (this.models.size === QUICK.models) this.models.clear();
    if ("body" in outcome && outcome.work < QUICK.work && Date.now() - start < QUICK.ms) this.models.add(key);
    else this.models.delete(key);
    return outcome;
  }

  /** Undefined if the fit turns out to be long, or has a fault to report. */
  private here(request: Inline<FitRequest>): Outcome | undefined {
    const before = workDone();
    try {
      const result = withCeiling(2 * TURN_BUDGET, () => fit(request, TURN_BUDGET));
      const work = workDone() - before;
      return result.status === "exhausted" || work >= TURN_BUDGET ? undefined : { body: jsonOf(result), work };
    } catch (error) {
      if (error instanceof OutOfWork || error instanceof InputError) return undefined;
      throw error;
    }
  }
}

export const quickFits = new QuickFits();
