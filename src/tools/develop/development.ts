// The search for a whole model. Its parts depend on each other, so they take turns until none changes the model.
import { type DevelopProgress, type DevelopResult, Part } from "../../../schemas/develop.ts";
import { InputError } from "../../../schemas/input-error.ts";
import { type SettingsOf, settingsOf } from "../../../schemas/methods.ts";
import { ScmRules } from "../../../schemas/scm.ts";
import { SELECTION_LIMITS } from "../../../schemas/search.ts";
import { pairKey } from "../../model/effects.ts";
import { type Position, Random } from "../../numerics/random.ts";
import { FitCache } from "../../workflow/fit-cache.ts";
import { ask, attempt, type Procedure } from "../../workflow/procedure.ts";
import type { Workspace } from "../../workflow/workspace.ts";
import { type Penalty, penaltyOf } from "../search/criterion.ts";
import { byScore, enumerate, evolve, type Landscape, stepDown } from "../search/landscape.ts";
import { RIVALS } from "../search/presentation.ts";
import { Stream } from "../search/search.ts";
import { adjacentChains, choicesOf, type Options } from "./choices.ts";
import { type Covariate, selectCovariates } from "./covariates.ts";
import { changeOf, type Design, settled, structureOf } from "./design.ts";
import { type Context, pairOf, type Specimen } from "./json.ts";
import { controlStream, on, workspaceOf } from "./tasks.ts";
import { estimated, keyOf, ofvOf, type Place, type Trial, Trials } from "./trials.ts";

export interface Brief extends Context {
  start: Specimen;
  options: Options;
  covariates: Covariate[];
  warnings: string[];
}

/** With some twenty candidates and nothing to find, the customary 0.01 would keep a false one in a fifth of searches. */
const SELECTION = { method: "scm", ...ScmRules.parse({ pForward: 0.01, pBackward: 0.005 }) } as const;
/** A change of structure that has raised the OFV by this much is not tried again after other parts have changed. */
const HOPELESS = 100;
/** For each faulty parameter, so that a model with fewer comes first. */
const DISQUALIFIED = 1e8;

export class Development {
  readonly trials: Trials;
  private readonly path: Trial[] = [];
  private readonly warnings: Set<string>;
  /** The designs, without their effects, on which covariates have been selected. */
  private readonly selectedOn = new Set<string>();
  /** The pairs of a parameter and a covariate that are no longer candidates. */
  private readonly barred = new Set<string>();
  private searches: DevelopResult["searches"] = [];
  private penalty?: Penalty;
  private round = 0;
  /**
   * A search may at first pass through faulty models, since the way to a sound one often leads there: a variance on
   * its bound is dropped in the next step. Only if it ends on one are they ruled out.
   */
  private isStrict = false;

  constructor(
    private readonly workspace: Workspace,
    private readonly brief: Brief,
    private readonly position: Position,
  ) {
    this.trials = new Trials(workspace, brief);
    this.warnings = new Set([...brief.survey.warnings, ...brief.warnings]);
  }

  private get current(): Trial {
    return this.path[this.path.length - 1];
  }

  private readonly criterionOf = (it: Trial): number => ofvOf(it) + (this.penalty?.total(it.parameters) ?? 0);

  private scoreOf(it: Trial): number {
    return this.criterionOf(it) + (this.isStrict && it.fault ? DISQUALIFIED * (it.doubts?.length ?? it.parameters) : 0);
  }

  /** The first of equals. */
  private lowest(among: Trial[]): Trial {
    return among.toSorted((a, b) => this.scoreOf(a) - this.scoreOf(b) || 0)[0];
  }

  private soundest(): Trial | undefined {
    const sound = this.trials.all.filter(({ fault, isChecked }) => isChecked && !fault);
    return sound.sort((a, b) => this.criterionOf(a) - this.criterionOf(b))[0];
  }

  /** A model that has only a term to drop is of more use than a sound one that is no rival to it. */
  private bestSoFar(): Trial | undefined {
    const { current } = this;
    if (!current?.fault) return current;
    const sound = this.soundest();
    const isFarWorse = sound && this.criterionOf(sound) > this.criterionOf(current) + RIVALS.delta;
    return isFarWorse && current.fit?.status === "converged" ? current : sound;
  }

  /** Undefined until some model is sound. */
  progress(chosen = this.bestSoFar()): DevelopProgress | undefined {
    return (
      chosen && {
        model: estimated(chosen).json,
        structure: structureOf(chosen.design),
        criterion: this.penalty?.label ?? "",
        models: this.trials.describe(this.criterionOf),
        chosen: chosen.index,
        visited: this.path.map(({ index, design }, k) => ({
          model: index,
          change: k ? changeOf(this.path[k - 1].design, design) : "start",
        })),
      }
    );
  }

  *search(): Procedure<Trial> {
    const { brief, position } = this;
    const cache = new FitCache(workspaceOf(this.workspace, brief.start.json));
    const search = { cache, space: [], position, warnings: this.warnings };
    this.penalty = yield* on(brief.start.json, penaltyOf(search, brief.settings.criterion));
    this.path.push(yield* this.trials.first(brief.start));
    do yield* this.goRound();
    while (yield* this.shedEffect());
    if (!this.current.fault) return this.current;
    this.isStrict = true;
    this.moveTo(this.soundest() ?? this.current);
    yield* this.goRound();
    const chosen = this.current.fault ? this.soundest() : this.current;
    if (!chosen) {
      const reason = `None of the ${this.trials.all.length} models that were tried is sound. The best has ${structureOf(this.current.design).features.join(", ")}. ${this.current.fault}`;
      throw new InputError("fit-failed", reason.replace(/\.$/, ""), { pointer: "/data" });
    }
    this.moveTo(chosen);
    return chosen;
  }

  *result(): Procedure<DevelopResult> {
    const chosen = yield* this.search();
    const fit = chosen.fit as NonNullable<Trial["fit"]>;
    const cache = new FitCache(workspaceOf(this.workspace, chosen.json));
    const { report } = yield* on(chosen.json, cache.examine({ effects: [], fit, refitted: false }, "sandwich"));
    const [{ nonmem, warnings }] = yield* on(chosen.json, ask(controlStream, [report.estimates]));
    const deltaOf = (it: Trial) => this.criterionOf(it) - this.criterionOf(chosen);
    const others = this.trials.all.filter((it) => it !== chosen).sort((a, b) => deltaOf(a) - deltaOf(b) || 0);
    const rivals = others.filter((it) => !it.fault && deltaOf(it) < RIVALS.delta).slice(0, RIVALS.count);
    const higher = others.filter((it) => it.fault && deltaOf(it) < 0);
    const passedOver = higher.slice(0, 1).map((it) => {
      const rest = higher.length > 1 ? ` So would ${higher.length - 1} more; see the list of models.` : "";
      return `Model ${it.index + 1} (${changeOf(chosen.design, it.design)}) would rank higher by ${(-deltaOf(it)).toFixed(1)}, but cannot win. ${it.fault}${rest}`;
    });
    return {
      ...(this.progress(chosen) as DevelopProgress),
      final: report,
      nonmem,
      rivals: rivals.map((it) => ({ model: it.index, delta: deltaOf(it), change: changeOf(chosen.design, it.design) })),
      searches: this.searches,
      warnings: [...passedOver, ...this.warnings, ...warnings],
    };
  }

  private moveTo(trial: Trial): void {
    if (trial !== this.current) this.path.push(trial);
  }

  /** Rules out one selected effect that is at fault, which would otherwise take the others with it. False if none is. */
  private *shedEffect(): Procedure<boolean> {
    const { current } = this;
    const { design, doubts = [] } = current;
    const doubted = new Set(doubts.map(pairOf));
    const culprits = design.effects.filter((it) => !it.forced && doubted.has(pairKey(it)));
    const culprit = culprits.at(-1);
    // Where other parameters are at fault too, the effects may only share in that.
    if (!culprit || culprits.length < doubted.size || this.barred.has(pairKey(culprit))) return false;
    this.barred.add(pairKey(culprit));
    this.warnings.add(
      `${culprit.covariate} on ${culprit.parameter} was ruled out in model ${current.index + 1}. ${current.fault}`,
    );
    this.selectedOn.clear();
    const without = { ...design, effects: design.effects.filter((it) => it !== culprit) };
    const [trial] = yield* this.trials.fitFrom(current, [without], { part: "covariates", round: this.round });
    this.moveTo(trial);
    return true;
  }

  private *goRound(): Procedure<void> {
    const parts = Part.options.filter((part) => this.brief.settings.parts?.includes(part) ?? true);
    for (let turn = 0, unchanged = 0; unchanged < parts.length; turn++) {
      if (turn % parts.length === 0) this.round++;
      const [part, before] = [parts[turn % parts.length], this.current];
      yield* part === "covariates" ? this.select() : this.improve(part);
      unchanged = this.current === before ? unchanged + 1 : 1;
    }
  }

  private landscapeOf(part: Exclude<Part, "covariates">): Landscape<Trial> {
    const { current, trials, brief } = this;
    const changed = (design: Design, to: Design) => settled(design, to, brief.options);
    const key = keyOf(current.design);
    const choices = choicesOf(part, current.design, brief.options)
      .map((all) => all.filter(({ apply }) => keyOf(changed(current.design, apply(current.design))) !== key))
      .filter(({ length }) => length);
    const designOf = (genes: readonly number[]) =>
      genes.reduce((it, state, k) => (state ? changed(it, choices[k][state - 1].apply(it)) : it), current.design);
    const isHopeless = (design: Design) => part === "structure" && trials.lossOf(current.design, design) > HOPELESS;
    const place: Place = { part, round: this.round };
    const scoreOf = (it: Trial) => this.scoreOf(it);
    return {
      founder: { genes: choices.map(() => 0), model: current, score: scoreOf(current) },
      sizes: choices.map(({ length }) => length + 1),
      isNear: (gene, state) =>
        state === 0 ||
        (!choices[gene][state - 1].isFar && !isHopeless(designOf(choices.map((_, k) => (k === gene ? state : 0))))),
      *assess(genomes, parents) {
        const fitted = yield* trials.fit(genomes.map(designOf), parents, place);
        return fitted.map((model, k) => ({ genes: genomes[k], model, score: scoreOf(model) }));
      },
    };
  }

  private *bestOf(landscape: Landscape<Trial>, part: Part): Procedure<Trial> {
    const { search } = this.brief.settings;
    if (search === "genetic") {
      const random = new Random(this.position, Stream.genetic).at(this.trials.all.length);
      return (yield* evolve(landscape, settingsOf(search) as SettingsOf<"genetic">, random)).model;
    }
    if (search === "exhaustive") {
      const count = landscape.sizes.reduce((product, size) => product * size, 1);
      const most = SELECTION_LIMITS.enumeratedModels;
      if (count <= most) return byScore(yield* enumerate(landscape))[0].model;
      this.warnings.add(`The part ${part} has over ${most} models, so it was searched stepwise.`);
    }
    return (yield* stepDown(landscape, landscape.founder)).model;
  }

  /** The choices depend on the design, so they are drawn up again after each move. */
  private *improve(part: Exclude<Part, "covariates">): Procedure<void> {
    for (let before: Trial | undefined; before !== this.current; ) {
      before = this.current;
      this.moveTo(yield* this.bestOf(this.landscapeOf(part), part));
      if (part === "structure" && before === this.current) this.moveTo(yield* this.bestChain());
    }
  }

  /** A step tries only some lengths of chain, and one between them may beat the current model where none of them did. */
  private *bestChain(): Procedure<Trial> {
    const { current, trials, brief } = this;
    const chains = trials.all.filter((it) => it.design.kinetics?.transitCompartments && it.origins.has(current));
    if (!chains.length || current.design.kinetics?.transitCompartments) return current;
    const place: Place = { part: "structure", round: this.round };
    let chain = this.lowest(chains);
    for (let before: Trial | undefined; before !== chain; ) {
      before = chain;
      chain = this.lowest([
        chain,
        ...(yield* trials.fitFrom(chain, adjacentChains(chain.design, brief.options), place)),
      ]);
    }
    return this.lowest([current, chain]);
  }

  private *select(): Procedure<void> {
    const { current, workspace, brief, trials, barred, position } = this;
    const key = keyOf({ ...current.design, effects: [] });
    if (current.fit?.status !== "converged" || this.selectedOn.has(key)) return;
    this.selectedOn.add(key);
    const { selection = SELECTION } = brief.settings;
    const selector = { workspace, context: brief, trials, covariates: brief.covariates, barred, position };
    const place: Place = { part: "covariates", round: this.round };
    const outcome = yield* attempt(selectCovariates({ ...selector, method: settingsOf(selection) }, current, place));
    if (outcome instanceof InputError) {
      if (outcome.code !== "fit-failed") throw outcome;
      this.warnings.add(`No covariates could be selected for model ${current.index + 1}. ${outcome.message}`);
      return;
    }
    this.searches = outcome.searches;
    for (const warning of outcome.warnings) this.warnings.add(warning);
    this.moveTo(outcome.chosen);
  }
}
