// The designs that a search has fitted. Each is fitted once, from its parent.
import type { Kinetics, Part, TriedModel } from "../../../schemas/develop.ts";
import { InputError } from "../../../schemas/input-error.ts";
import type { JsonModel } from "../../../schemas/model.ts";
import { ACCEPTED_DIFFERENCE } from "../../estimation/estimators/fit.ts";
import type { Fit } from "../../estimation/estimators/result.ts";
import type { Model } from "../../model/model.ts";
import { slotsOf } from "../../model/slots.ts";
import { finiteOrNull } from "../../numerics/statistics.ts";
import { startByName } from "../../workflow/candidate.ts";
import { ABOVE } from "../../workflow/fit-cache.ts";
import { ask, type Procedure, together } from "../../workflow/procedure.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { changeOf, type Design, featuresOf } from "./design.ts";
import { type Context, jsonOf, priorCount, type Specimen, valuesOf, withEstimates } from "./json.ts";
import { startsOf } from "./starts.ts";
import { type Outcome, on, trial, workspaceOf } from "./tasks.ts";

export interface Place {
  part: Part | null;
  round: number;
}

interface Attempt extends Outcome {
  /** As it was fitted. */
  json: JsonModel;
  model?: Model;
  /** Under the exact method: the pilot's OFV of this model, or of its last ancestor that had an exact fit. */
  pilotOfv?: number;
}

export interface Trial extends Attempt, Place {
  design: Design;
  index: number;
  parent?: Trial;
  parameters: number;
  /** A candidate of a covariate search has not been asked whether the data determine it. */
  isChecked: boolean;
  /** The parents from which it has been fitted. */
  origins: Set<Trial | undefined>;
}

export const keyOf = (design: Design): string => featuresOf(design).join();
export const ofvOf = ({ fit }: Outcome): number => fit?.ofv ?? Infinity;

export function estimated({ design, json, model, fit }: Trial): Specimen {
  return { design, json: model && fit?.ofv != null ? withEstimates(json, model, fit) : json };
}

/** Far from the data an exact fit takes many times longer, and no approximation errs by this much in a difference. */
const BEYOND_PILOT = 50;
/** A sound fit is preferred to a faulty one that is only a little lower. */
const merit = (it: Outcome) => ofvOf(it) + (it.fault ? ACCEPTED_DIFFERENCE : 0);

/**
 * A fit without η to start from is a cold one, and also looks for the other optima that a new absorption brings. With
 * differential equations that is worth its time only for a lag, whose optimum may lie between any two samples.
 */
function needsRestarts(from?: Kinetics, to?: Kinetics): boolean {
  if (!from || !to || (from.absorption === to.absorption && from.lag === to.lag)) return false;
  return (to.lag && !from.lag) || (to.elimination === "linear" && !to.transitCompartments);
}

export class Trials {
  private readonly byKey = new Map<string, Trial>();

  constructor(
    private readonly workspace: Workspace,
    private readonly context: Context,
  ) {}

  get all(): Trial[] {
    return [...this.byKey.values()];
  }

  *first({ design, json }: Specimen): Procedure<Trial> {
    return this.record(design, yield* this.attempt(json), undefined, { part: null, round: 1 });
  }

  *fit(designs: Design[], parents: Trial[], place: Place): Procedure<Trial[]> {
    const keys = designs.map(keyOf);
    const due = [...new Map(keys.map((key, k) => [key, k])).values()].filter((k) => this.isDue(keys[k], parents[k]));
    const attempts = yield* together(due.map((k) => this.attemptFrom(parents[k], designs[k])));
    for (const [at, k] of due.entries()) this.record(designs[k], attempts[at], parents[k], place);
    return keys.map((key) => this.byKey.get(key) as Trial);
  }

  fitFrom(parent: Trial, designs: Design[], place: Place): Procedure<Trial[]> {
    const parents = designs.map(() => parent);
    return this.fit(designs, parents, place);
  }

  /** Lists a model that another search has fitted. */
  note(design: Design, attempt: Attempt, parent: Trial, place: Place): Trial {
    return (
      this.byKey.get(keyOf(design)) ?? Object.assign(this.record(design, attempt, parent, place), { isChecked: false })
    );
  }

  /** The least rise of the OFV that this change of compartments or absorption has brought, whatever the rest was. */
  lossOf(from: Design, to: Design): number {
    const shapeOf = ({ kinetics }: Design) => JSON.stringify({ ...kinetics, elimination: undefined });
    const [before, after] = [from, to].map(shapeOf);
    const losses = this.all.flatMap((it) =>
      it.parent &&
      shapeOf(it.parent.design) === before &&
      shapeOf(it.design) === after &&
      it.fit?.status === "converged"
        ? ofvOf(it) - ofvOf(it.parent)
        : [],
    );
    return losses.length ? Math.min(...losses) : 0;
  }

  describe(criterionOf: (it: Trial) => number): TriedModel[] {
    return this.all.map((it) => ({
      parent: it.parent?.index ?? null,
      change: it.parent ? changeOf(it.parent.design, it.design) : "start",
      part: it.part,
      round: it.round,
      status: it.fit?.status ?? "failed",
      ofv: it.fit?.ofv ?? null,
      parameters: it.parameters,
      criterion: finiteOrNull(criterionOf(it)),
      fault: it.fault,
    }));
  }

  /** A model that lies above a simpler neighbour has probably missed its optimum, and is fitted again from there. */
  private isDue(key: string, parent: Trial): boolean {
    const known = this.byKey.get(key);
    if (!known?.isChecked) return true;
    return !known.origins.has(parent) && known.parameters > parent.parameters && ofvOf(known) > ofvOf(parent) + ABOVE;
  }

  private record(design: Design, attempt: Attempt, parent: Trial | undefined, place: Place): Trial {
    const parameters = attempt.model ? slotsOf(attempt.model).filter(({ free }) => free).length : 0;
    const fresh = { design, index: this.byKey.size, parent, ...place, origins: new Set<Trial | undefined>() };
    const known = this.byKey.get(keyOf(design));
    const own = Object.assign(
      known ?? (fresh as Trial),
      (!known?.isChecked || merit(attempt) < merit(known)) && {
        fault: undefined,
        doubts: undefined,
        ...attempt,
        parameters,
      },
      { isChecked: true },
    );
    own.origins.add(parent);
    this.byKey.set(keyOf(design), own);
    return own;
  }

  private *attemptFrom(parent: Trial, design: Design): Procedure<Attempt> {
    const from = estimated(parent);
    const isCold = needsRestarts(parent.design.kinetics, design.kinetics);
    const starts = startsOf(from.design, design, valuesOf(from.json), this.context.survey.endpoints);
    const attempts = yield* together(
      starts.map((values) => this.attempt(jsonOf(design, from, values, this.context), parent, isCold)),
    );
    return attempts.reduce((best, it) => (merit(it) < merit(best) ? it : best));
  }

  private *attempt(json: JsonModel, parent?: Trial, isCold?: boolean): Procedure<Attempt> {
    if (parent && priorCount(json) !== priorCount(parent.json))
      return { json, fault: "It has other priors, so its OFV cannot be compared." };
    let model: Model;
    try {
      ({ model } = workspaceOf(this.workspace, json));
    } catch (error) {
      if (error instanceof InputError && parent) return { json, fault: `${error.message}.` };
      throw error;
    }
    const carried = parent?.model && parent.fit?.ofv != null && startByName(parent.fit as Fit, parent.model, model);
    const start = carried && {
      estimates: { ...model.initial, omega: carried.estimates.omega },
      etas: isCold ? undefined : carried.etas,
    };
    const isPilot = model.method === "exact";
    const parentOfv = parent && ofvOf(parent);
    const [first] = yield* on(json, ask(trial, [{ start: start || undefined, isPilot, parentOfv }]));
    if (!isPilot || first.fit?.ofv == null) return { json, model, ...first };
    const { ofv, estimates, etas, status } = first.fit;
    const excess = ofv - (parent?.pilotOfv ?? ofv);
    if (excess > BEYOND_PILOT || (parent && status === "failed")) {
      const reason = status === "failed" ? first.fault : `It lies ${excess.toFixed(0)} above the last exact model.`;
      const fault = `${reason} Only its pilot was fitted, so its OFV is an approximation.`;
      return { json, model, ...first, fault, pilotOfv: parent?.pilotOfv };
    }
    const [exact] = yield* on(json, ask(trial, [{ start: { estimates, etas } }]));
    return { json, model, ...exact, pilotOfv: ofv };
  }
}
