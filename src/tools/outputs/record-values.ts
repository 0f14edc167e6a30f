// A model's variables on every record, with Y's derivatives along the η and the ε.

import type { Dataset } from "../../data/dataset.ts";
import { withColumns } from "../../data/with-columns.ts";
import { idsOf } from "../../formats/nonmem/export/data-file.ts";
import { tabledVariablesOf } from "../../formats/nonmem/results/vocabulary.ts";
import { name, namesIn, rewritten, type Statement, targetsOf } from "../../language/syntax.ts";
import { Call, decided } from "../../model/calls.ts";
import { codeOf, type Model, withCode } from "../../model/model.ts";
import type { Triangle } from "../../numerics/linear.ts";
import { range } from "../../numerics/statistics.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { Evaluator, Output, slopeOfY } from "../../prediction/evaluator.ts";

/** A model at its estimates, which are its initial values, on its data. */
export interface Fitted {
  model: Model;
  dataset: Dataset;
  compiler: Compiler;
  /** Every η of the model, for each subject in turn. */
  etas: Float64Array;
  /** Of a mixture: the subpopulation that these η belong to, and after a fit the η in each. */
  subpopulations?: { classes: number[]; etas?: Float64Array };
  /** Whether the files go with an export, which numbers the subjects anew unless their IDs are whole numbers. */
  isExported?: boolean;
}

/** Under a log-normal error, residuals are weighted by the Y of the estimation, which is not the prediction. */
export const asEstimated = (fitted: Fitted): Fitted => ({
  ...fitted,
  model: { ...fitted.model, fitsLogarithms: false },
});

/** For each record. */
export function idColumn({ dataset, isExported }: Fitted): Float64Array {
  const { ids, isRenumbered } = idsOf(dataset);
  if (isExported || !isRenumbered) return ids;
  return ids
    .map((subject) => Number(dataset.id(subject - 1)))
    .map((id, record) => (Number.isNaN(id) ? ids[record] : id));
}

/** Y at ε = 0, and its derivatives: NONMEM's G along the η, H along the ε, and those of H along the η. */
export interface Expansion {
  etas: Float64Array;
  mean: Float64Array;
  variance: Float64Array;
  /** Marks the observations that have residuals. */
  isGaussian: Uint8Array;
  variable(name: string): Float64Array;
  h: Float64Array[];
  slopes(): { g: Float64Array[]; hByEta: Float64Array[][] };
}

/** Of the central differences, in standard deviations of the η. */
const STEP = 1e-3;

/** The code without the branches that this value of COMACT does not take. */
const atPass = (model: Model, comact: number): Model =>
  withCode(model, (code) => {
    const asCall = rewritten(decided(code, Call.estimation), (term) =>
      term.kind === "name" && term.name === "COMACT" ? name("ICALL") : term,
    );
    return decided(asCall, comact);
  });

/** A random effect without variance drops out of a model, but Y has a derivative along it all the same. */
const withAllEffects = (model: Model): Model => {
  const active = (rows: Triangle) => rows.map((row, k) => row.with(k, row[k] || 1));
  return {
    ...model,
    initial: { ...model.initial, omega: active(model.initial.omega), sigma: active(model.initial.sigma) },
  };
};

/** The variables that some record may pass over. */
const conditionalIn = (code: readonly Statement[]) => {
  const always = targetsOf(code.filter(({ kind }) => kind === "assign"));
  return new Set([...targetsOf(code)].filter((target) => !always.has(target)));
};

export class RecordValues {
  private readonly evaluator: Evaluator;
  private readonly names: string[];
  private readonly dataset: Dataset;
  private readonly conditional: Set<string>;
  private readonly expansions = new Map<boolean, Expansion>();

  constructor(
    private readonly fitted: Fitted,
    variables: readonly string[],
  ) {
    const { model, dataset } = namesIn(codeOf(fitted.model)).has("COMACT") ? this.afterTypicalPass() : fitted;
    const assigned = tabledVariablesOf(model);
    const own = [...new Set([...variables, "MDVRES"])].filter((variable) => assigned.has(variable));
    this.dataset = dataset;
    this.conditional = conditionalIn(codeOf(model));
    this.names = [...model.sigma.names.map((_, k) => slopeOfY(k)), ...own];
    this.evaluator = new Evaluator(withAllEffects(model), dataset, fitted.compiler, this.names);
  }

  /** At each subject's η, or else at η = 0. */
  at(isConditional: boolean): Expansion {
    const { etas } = this.fitted;
    const known = this.expansions.get(isConditional) ?? this.expand(isConditional ? etas : etas.map(() => 0));
    this.expansions.set(isConditional, known);
    return known;
  }

  /**
   * NONMEM runs the code for its tables twice: with COMACT = 1 at η = 0, and with COMACT = 2 at the subject's η. What
   * only the first pass sets keeps its value, so the second reads it like a column.
   */
  private afterTypicalPass(): Pick<Fitted, "model" | "dataset"> {
    const { model, dataset, compiler, subpopulations } = this.fitted;
    const [first, second] = [1, 2].map((comact) => atPass(model, comact));
    const later = targetsOf(codeOf(second));
    const kept = [...targetsOf(codeOf(first))].filter((variable) => !later.has(variable));
    const evaluator = new Evaluator(first, dataset, compiler, kept);
    const values = evaluator.evaluate(model.initial, undefined, subpopulations?.classes);
    const columns = kept.map(
      (it, k) => [it, new Float64Array(evaluator.column(values, Output.Parameters + k))] as const,
    );
    return { model: second, dataset: withColumns(dataset, new Map(columns)) };
  }

  private pass(etas: Float64Array): (output: number) => Float64Array {
    const { evaluator, fitted } = this;
    const { width } = evaluator;
    const values = evaluator.evaluate(fitted.model.initial, etas, fitted.subpopulations?.classes);
    return (output) => {
      const column = new Float64Array(values.length / width);
      for (let record = 0; record < column.length; record++) column[record] = values[record * width + output];
      return column;
    };
  }

  private expand(etas: Float64Array): Expansion {
    const { dataset, names } = this;
    const column = this.pass(etas);
    const variable = (own: string) => {
      if (!names.includes(own)) return dataset.values({ name: own, covariate: false, at: "record" });
      const values = column(Output.Parameters + names.indexOf(own));
      // As in NONMEM, a variable is 0 until a line sets it.
      return this.conditional.has(own) ? values.map((value) => value || 0) : values;
    };
    const [flag, isLeftOut] = [column(Output.Flag), names.includes("MDVRES") ? variable("MDVRES") : undefined];
    let slopes: ReturnType<Expansion["slopes"]> | undefined;
    return {
      etas,
      variable,
      mean: column(Output.Mean),
      variance: column(Output.Variance),
      isGaussian: dataset.observed.map((isObserved, k) => +(isObserved > 0 && flag[k] === 0 && !isLeftOut?.[k])),
      h: this.fitted.model.sigma.names.map((_, k) => column(Output.Parameters + k)),
      slopes: () => (slopes ??= this.differences(etas)),
    };
  }

  private differences(etas: Float64Array): ReturnType<Expansion["slopes"]> {
    const { omega, sigma } = this.fitted.model.initial;
    const along = omega.map((row, eta) => {
      // A variance that has all but vanished would make the step drown in rounding.
      const step = STEP * (row[eta] > 1e-12 ? Math.sqrt(row[eta]) : 0.01);
      const [above, below] = [step, -step].map((by) =>
        this.pass(etas.map((x, k) => (k % omega.length === eta ? x + by : x))),
      );
      const slope = (output: number) => {
        const lower = below(output);
        return above(output).map((x, record) => (x - lower[record]) / (2 * step));
      };
      return { g: slope(Output.Mean), h: range(sigma.length).map((k) => slope(Output.Parameters + k)) };
    });
    return { g: along.map(({ g }) => g), hByEta: along.map(({ h }) => h) };
  }
}
