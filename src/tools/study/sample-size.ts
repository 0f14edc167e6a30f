// How many subjects give a power, read from the scenarios that differ only in their number of subjects.
import type { SampleSize, ScenarioMetrics, StudySpec } from "../../../schemas/study.ts";
import { normalQuantile } from "../../numerics/distributions.ts";

interface Point {
  subjects: number;
  found: number;
  replicates: number;
}

/**
 * The probit of a test's power is close to linear in √N, so the line through the two sizes on either side of the
 * target is used, or through the two nearest to it if all lie on one side.
 */
export function subjectsFor(target: number, points: readonly Point[]): Pick<SampleSize, "subjects" | "extrapolated"> {
  const curve = points
    .filter(({ replicates }) => replicates > 0)
    .sort((a, b) => a.subjects - b.subjects)
    .map(({ subjects, found, replicates }) => ({
      root: Math.sqrt(subjects),
      probit: normalQuantile((found + 0.5) / (replicates + 1)) - normalQuantile(target / 100),
    }));
  const reached = curve.findIndex(({ probit }) => probit >= 0);
  const [low, high] = reached < 0 ? curve.slice(-2) : curve.slice(Math.max(reached - 1, 0));
  const root =
    high?.probit > low?.probit ? low.root - (low.probit * (high.root - low.root)) / (high.probit - low.probit) : 0;
  return { subjects: root > 0 && root < 1e4 ? Math.ceil(root ** 2) : null, extrapolated: reached <= 0 };
}

export function sampleSizesOf(spec: StudySpec, scenarios: readonly ScenarioMetrics[]): SampleSize[] {
  if (spec.subjects.length < 2) return [];
  const methods = Object.keys(spec.methods).filter((name) => spec.methods[name].method !== "frem");
  return spec.effects.filter(Boolean).flatMap((effect) =>
    spec.correlations.flatMap((correlation) => {
      const own = scenarios.filter((it) => it.effect === effect && it.correlation === correlation);
      return methods.map((method) => {
        const points = own.map(({ subjects, methods: all }) => ({ ...all[method], subjects }));
        return { effect, correlation, method, ...subjectsFor(spec.targetPower, points) };
      });
    }),
  );
}
