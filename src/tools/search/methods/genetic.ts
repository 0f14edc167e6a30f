// A genetic algorithm with niching and downhill search (Bies et al. 2006, J Pharmacokinet Pharmacodyn 33:195).
import type { Findings } from "../../../../schemas/findings.ts";
import { Random } from "../../../numerics/random.ts";
import { finiteOrNull, median, range, sum } from "../../../numerics/statistics.ts";
import type { Fitted } from "../../../workflow/fit-cache.ts";
import type { Procedure } from "../../../workflow/procedure.ts";
import { penaltyOf } from "../criterion.ts";
import { fitBase, type Method, Stream } from "../search.ts";
import { baseStates, effectsOf, openTerms, type States } from "../space.ts";

interface Individual {
  genes: States;
  model: Fitted;
  score: number;
}

const CROSSOVER = 0.95;
/** What a model loses in fitness to each twin, in units of the criterion. */
const CROWDING = 2;

const distance = (a: States, b: States) => a.reduce((count, gene, k) => count + +(gene !== b[k]), 0);
const byScore = (individuals: Individual[]) => individuals.toSorted((a, b) => a.score - b.score || 0);

export const genetic: Method<"genetic"> = function* (search, settings) {
  const { cache, space } = search;
  const { population: size, nicheRadius } = settings;
  const ranking = yield* penaltyOf(search, settings.criterion);
  const open = openTerms(space);
  const random = new Random(search.position, Stream.genetic).at(0);
  const pick = (count: number) => Math.floor(count * random.uniform());
  const base = yield* fitBase(search);
  const founder = { genes: baseStates(space), model: base, score: ranking.of(base) };

  /** Each model starts from the most similar of its elders. */
  function* assess(genomes: States[], elders: Individual[]): Procedure<Individual[]> {
    const sound = [...elders.filter(({ score }) => score < Infinity), founder];
    const nearest = (genes: States) =>
      sound.reduce((best, it) => (distance(it.genes, genes) < distance(best.genes, genes) ? it : best)).model;
    const models = yield* cache.fit(
      genomes.map((genes) => effectsOf(space, genes)),
      genomes.map(nearest),
      true,
    );
    return models.map((model, k) => ({ genes: genomes[k], model, score: ranking.of(model) }));
  }
  const mutated = (genes: States, rate: number) =>
    genes.map((gene, term) => {
      const forms = space[term].states.length;
      return !space[term].forced && random.uniform() < rate ? (gene + 1 + pick(forms)) % (forms + 1) : gene;
    });
  /** The best model, the best outside its niche, and so on. */
  function leaders(individuals: Individual[]): Individual[] {
    const found: Individual[] = [];
    for (const it of byScore(individuals))
      if (found.every(({ genes }) => distance(genes, it.genes) > nicheRadius)) found.push(it);
    return found.slice(0, Math.min(settings.niches, size >> 1));
  }
  function breed(parents: Individual[], count: number): States[] {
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
  function* descend(from: Individual): Procedure<Individual> {
    const neighbours = open.flatMap((term) =>
      range(space[term].states.length + 1).map((to) => from.genes.with(term, to)),
    );
    const [best] = byScore([from, ...(yield* assess(neighbours, [from]))]);
    return best.score < from.score ? yield* descend(best) : from;
  }

  // Most candidates have no effect, so the first models are sparse in a large space.
  const density = Math.min(0.5, 1 / Math.sqrt(open.length));
  const first = range(size - 1).map(() => mutated(founder.genes, density));
  let population = [founder, ...(yield* assess(first, []))];
  const generations: NonNullable<Findings["generations"]> = [];
  for (;;) {
    const scores = population.map(({ score }) => score);
    generations.push({ best: Math.min(...scores), median: finiteOrNull(median(scores)), fits: cache.asked.size });
    search.publish?.({ generations });
    const hasSettled = generations.at(-1 - settings.patience)?.best === generations.at(-1)?.best;
    if (hasSettled || generations.length > settings.generations) break;
    const elite = leaders(population);
    population = [...elite, ...(yield* assess(breed(population, size - elite.length), population))];
  }
  if (settings.downhill) for (const leader of leaders(population)) population.push(yield* descend(leader));
  return { final: byScore(population)[0].model, ranking, findings: { generations } };
};
