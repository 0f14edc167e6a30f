import type { Findings } from "../../../../schemas/findings.ts";
import { Random } from "../../../numerics/random.ts";
import { penaltyOf } from "../criterion.ts";
import { evolve } from "../landscape.ts";
import { landscapeOf, type Method, Stream } from "../search.ts";

export const genetic: Method<"genetic"> = function* (search, settings) {
  const ranking = yield* penaltyOf(search, settings.criterion);
  const random = new Random(search.position, Stream.genetic).at(0);
  const generations: NonNullable<Findings["generations"]> = [];
  const { model } = yield* evolve(yield* landscapeOf(search, ranking.of), settings, random, (generation) => {
    generations.push({ ...generation, fits: search.cache.asked.size });
    search.publish?.({ generations });
  });
  return { final: model, ranking, findings: { generations } };
};
