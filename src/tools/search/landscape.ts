// The searches that need only a score for each model: downhill, exhaustive and genetic. A model is a state of each
// gene, and a gene may stand for a covariate's effect or for a choice of structure.
import type { Findings } from "../../../schemas/findings.ts";
import type { SettingsOf } from "../../../schemas/methods.ts";
import type { Random } from "../../numerics/random.ts";
import { finiteOrNull, median, range, sum } from "../../numerics/statistics.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import type { States } from "./space.ts";

export interface Individual<Model> {
  genes: States;
  model: Model;
  /** Lower is better, and ∞ cannot be chosen. */
  score: number;
}

export interface Landscape<Model> {
  /** Its open genes are at 0. */
  founder: Individual<Model>;
  /** How many states each gene has. One with a single state keeps the founder's. */
  sizes: readonly number[];
  /** Whether a downhill step tries this state. Default: all. */
  isNear?(gene: number, state: number): boolean;
  /** Fits each model from its parent. */
  assess(genomes: States[], parents: Model[]): Procedure<Individual<Model>[]>;
}

const CROSSOVER = 0.95;
/** What a model loses in fitness to each twin, in units of the criterion. */
const CROWDING = 2;

const distance = (a: States, b: States) => a.reduce((count, gene, k) => count + +(gene !== b[k]), 0);
const openGenes = ({ sizes }: Landscape<unknown>) => range(sizes.length).filter((gene) => sizes[gene] > 1);

export const byScore = <Model>(individuals: Individual<Model>[]): Individual<Model>[] =>
  individuals.toSorted((a, b) => a.score - b.score || 0);

/** The best model that differs in one gene, or `from` itself if none is better. */
export function* stepDown<Model>(landscape: Landscape<Model>, from: Individual<Model>): Procedure<Individual<Model>> {
  const genomes = openGenes(landscape).flatMap((gene) =>
    range(landscape.sizes[gene])
      .filter((state) => state !== from.genes[gene] && (landscape.isNear?.(gene, state) ?? true))
      .map((state) => from.genes.with(gene, state)),
  );
  const parents = genomes.map(() => from.model);
  return byScore([from, ...(yield* landscape.assess(genomes, parents))])[0];
}

/** One wave for each number of changes, so that each model starts from the best of those with one change fewer. */
export function* enumerate<Model>(landscape: Landscape<Model>): Procedure<Individual<Model>[]> {
  const open = openGenes(landscape);
  const all = [landscape.founder];
  let level = all.slice();
  for (const _ of open) {
    const next = new Map<string, { genes: States; parent: Model }>();
    for (const { genes: own, model: parent } of byScore(level))
      for (const gene of open.filter((it) => !own[it]))
        for (const genes of range(landscape.sizes[gene] - 1).map((state) => own.with(gene, state + 1)))
          if (!next.has(genes.join())) next.set(genes.join(), { genes, parent });
    level = yield* landscape.assess(
      [...next.values()].map(({ genes }) => genes),
      [...next.values()].map(({ parent }) => parent),
    );
    all.push(...level);
  }
  return all;
}

export type Generation = Omit<NonNullable<Findings["generations"]>[number], "fits">;

/** A genetic algorithm with niching and downhill search (Bies et al. 2006, J Pharmacokinet Pharmacodyn 33:195). */
export function* evolve<Model>(
  landscape: Landscape<Model>,
  settings: SettingsOf<"genetic">,
  random: Random,
  onGeneration?: (generation: Generation) => void,
): Procedure<Individual<Model>> {
  const { founder, sizes } = landscape;
  const { population: size, nicheRadius } = settings;
  const open = openGenes(landscape);
  const pick = (count: number) => Math.floor(count * random.uniform());

  /** Each model starts from the most similar of its elders. */
  function assess(genomes: States[], elders: Individual<Model>[]) {
    const sound = [...elders.filter(({ score }) => score < Infinity), founder];
    const nearest = (genes: States) =>
      sound.reduce((best, it) => (distance(it.genes, genes) < distance(best.genes, genes) ? it : best)).model;
    return landscape.assess(genomes, genomes.map(nearest));
  }
  const mutated = (genes: States, rate: number) =>
    genes.map((state, gene) =>
      sizes[gene] > 1 && random.uniform() < rate ? (state + 1 + pick(sizes[gene] - 1)) % sizes[gene] : state,
    );
  /** The best model, the best outside its niche, and so on. */
  function leaders(individuals: Individual<Model>[]): Individual<Model>[] {
    const found: Individual<Model>[] = [];
    for (const it of byScore(individuals))
      if (found.every(({ genes }) => distance(genes, it.genes) > nicheRadius)) found.push(it);
    return found.slice(0, Math.min(settings.niches, size >> 1));
  }
  function breed(parents: Individual<Model>[], count: number): States[] {
    // Fitness sharing (Goldberg & Richardson 1987) keeps the population from gathering in one niche.
    const fitness = parents.map(({ genes, score }) => {
      const shares = parents.map((other) => Math.max(1 - distance(genes, other.genes) / nicheRadius, 0) || 0);
      return score + CROWDING * sum(shares);
    });
    const tournament = () => {
      const [a, b] = [pick(parents.length), pick(parents.length)];
      return parents[fitness[a] <= fitness[b] ? a : b].genes;
    };
    return range(count).map(() => {
      const [mother, father] = [tournament(), tournament()];
      const crosses = random.uniform() < CROSSOVER;
      return mutated(
        mother.map((gene, k) => (crosses && random.uniform() < 0.5 ? father[k] : gene)),
        1 / Math.max(open.length, 4),
      );
    });
  }
  function* descend(from: Individual<Model>): Procedure<Individual<Model>> {
    const best = yield* stepDown(landscape, from);
    return best === from ? from : yield* descend(best);
  }

  // Most candidates have no effect, so the first models are sparse in a large space.
  const density = Math.min(0.5, 1 / Math.sqrt(open.length));
  const first = range(size - 1).map(() => mutated(founder.genes, density));
  let population = [founder, ...(yield* assess(first, []))];
  const bests: number[] = [];
  for (;;) {
    const scores = population.map(({ score }) => score);
    const best = Math.min(...scores);
    bests.push(best);
    onGeneration?.({ best, median: finiteOrNull(median(scores)) });
    if (bests.at(-1 - settings.patience) === best || bests.length > settings.generations) break;
    const elite = leaders(population);
    population = [...elite, ...(yield* assess(breed(population, size - elite.length), population))];
  }
  if (settings.downhill) for (const leader of leaders(population)) population.push(yield* descend(leader));
  return byScore(population)[0];
}
