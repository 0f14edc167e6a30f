// One replicate: each of a study's methods on one simulated data set. The methods share their fits.
import type { FremCovariate, Uncertainty } from "../../schemas/frem.ts";
import { InputError } from "../../schemas/input-error.ts";
import type { MethodOutcome, ReplicateResult, StudyMethod } from "../../schemas/study.ts";
import type { Workspace } from "../estimation/workspace.ts";
import { covariatesOf, factorAt, fittedRelations, pairKey } from "../model/effects.ts";
import type { Position } from "../numerics/random.ts";
import { finiteOrNull, sum } from "../numerics/statistics.ts";
import { FitBook, type Fitted } from "../selection/fit-book.ts";
import { codedValue, fremDesign } from "../selection/frem/design.ts";
import { type FremFit, findingsOf, fitFrem, sampleFrem, univariateCoefficients } from "../selection/frem/estimate.ts";
import type { Procedure } from "../selection/procedure.ts";
import { failedFits, scm } from "../selection/scm.ts";
import { type SearchSpace, searchSpaceOf } from "../selection/search-space.ts";
import { coefficientOf, parametersOf } from "./estimates.ts";
import type { Study } from "./study.ts";

type Success = Extract<MethodOutcome, { status: "ok" }>;

export class Replicate {
  private readonly book: FitBook;
  private space?: SearchSpace;
  private readonly frems = new Map<string, FremFit>();

  constructor(
    private readonly study: Study,
    private readonly workspace: Workspace,
    private readonly position: Position,
  ) {
    this.book = new FitBook(workspace);
  }

  *run(): Procedure<ReplicateResult["methods"]> {
    const outcomes: ReplicateResult["methods"] = {};
    for (const [name, method] of Object.entries(this.study.spec.methods)) {
      try {
        const outcome = yield* method.method === "scm"
          ? this.scm(method)
          : this.frem(method.method === "frem" ? undefined : method.uncertainty);
        const isExcluded =
          "without" in method && method.without !== undefined && outcome.selected.includes(method.without);
        outcomes[name] = { ...outcome, found: outcome.found && !isExcluded };
      } catch (error) {
        // A sample may lack a level or defeat a fit. That is a result of the study, not a fault of its request.
        if (!(error instanceof InputError)) throw error;
        const failed = +(error.code === "fit-failed");
        outcomes[name] = { status: "failed", fits: failed, failedFits: failed, reason: error.message };
      }
    }
    return outcomes;
  }

  private *scm(method: Extract<StudyMethod, { method: "scm" }>): Procedure<Success> {
    const { study, workspace } = this;
    this.space ??= searchSpaceOf(workspace, study.candidates, (k) => `/candidates/${k}`);
    const path = yield* scm(this.book, this.space, { ...method, testsRemoval: true });
    const { effects, fit } = path.final;
    const relation = fittedRelations(effects, fit.estimates.theta).find(
      (it) => pairKey(it) === pairKey(study.spec.trueEffect),
    );
    const coefficient = relation ? coefficientOf(study, (value) => factorAt(relation, value)) : Number.NaN;
    return {
      status: "ok",
      fits: path.steps.reduce((count, { candidates }) => count + candidates.length, 1),
      failedFits: failedFits(path),
      selected: covariatesOf(path.final.effects),
      entered: covariatesOf((method.direction === "backward" ? path.final : path.afterForward).effects),
      found: relation !== undefined,
      coefficient: finiteOrNull(coefficient),
      parameters: this.parametersAt(fit, relation ? factorAt(relation, study.contrast[0]) : 1),
    };
  }

  /** Without `uncertainty` nothing is selected, and every estimate counts. */
  private *frem(uncertainty?: Uncertainty): Procedure<Success> {
    const { study, workspace } = this;
    const { trueEffect } = study.spec;
    const frem = yield* this.fremFit(uncertainty?.covariance);
    const { points } = uncertainty ? yield* sampleFrem(frem, uncertainty, this.position) : {};
    if (uncertainty && !points)
      throw new InputError("fit-failed", `The FREM model has no intervals. ${frem.fit.messages.join(" ")}`.trim());

    const { variables, etas } = frem.design;
    const findings = findingsOf(frem, points && univariateCoefficients(frem, points))
      .map((finding) => ({
        ...finding,
        ...variables[finding.variable],
        parameter: workspace.model.omega.names[etas[finding.eta]],
      }))
      .filter((finding) => study.candidates.some((candidate) => pairKey(candidate) === pairKey(finding)));
    const own = findings.filter((finding) => pairKey(finding) === pairKey(trueEffect));
    if (own.length === 0)
      throw new InputError("invalid-model", `${trueEffect.parameter} has no random effect for frem to explain`);
    const factor = (value: number) =>
      Math.exp(sum(own.map((it) => it.coefficient * (codedValue(it, value) - it.mean))));
    const selected = covariatesOf(findings.filter(({ significant }) => significant));
    return {
      status: "ok",
      fits: 2,
      failedFits: 0,
      selected,
      entered: selected,
      found: !uncertainty || own.some(({ significant, largest }) => significant && largest),
      coefficient: finiteOrNull(coefficientOf(study, factor)),
      parameters: this.parametersAt(frem.fit, factor(study.contrast[0])),
    };
  }

  /** A method that needs no covariance step shares the fit of one that does. */
  private *fremFit(wanted?: Uncertainty["covariance"]): Procedure<FremFit> {
    const posthoc = Object.values(this.study.spec.methods).find((method) => method.method === "frem-posthoc");
    const covariance = wanted ?? posthoc?.uncertainty.covariance ?? "none";
    const frem = this.frems.get(covariance) ?? (yield* fitFrem(this.book, this.fremDesign(), covariance));
    this.frems.set(covariance, frem);
    return frem;
  }

  private fremDesign() {
    const { candidates } = this.study;
    const covariates = covariatesOf(candidates).map((name): FremCovariate => {
      const form = candidates.find(({ covariate }) => covariate === name)?.form;
      return { name, categorical: form === "categorical", log: form === "power" };
    });
    return fremDesign(this.workspace.model, this.workspace.dataset, covariates);
  }

  /** `factor` carries the typical value of the true effect's parameter to that effect's centre. */
  private parametersAt(fit: Fitted["fit"], factor: number): Record<string, number> {
    const parameters = parametersOf(this.workspace.model, fit.estimates);
    const { parameter } = this.study.spec.trueEffect;
    for (const name of [parameter, `TV${parameter}`]) if (name in parameters) parameters[name] *= factor;
    return parameters;
  }
}
