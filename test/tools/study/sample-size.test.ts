import { describe, expect, it } from "vitest";
import { StudyRequest, StudyResult } from "../../../schemas/study.ts";
import { normalCdf } from "../../../src/numerics/distributions.ts";
import { studyContent } from "../../../src/reports/study.ts";
import { openStudy, studyJob } from "../../../src/tools/study/job.ts";
import { nextSize, subjectsFor } from "../../../src/tools/study/sample-size.ts";
import { LocalRun } from "../../../src/workflow/local.ts";

/** A z test at the one-sided 2.5% level needs ((1.96 + 0.8416) / effect)² subjects for 80%. */
const zTest = (effect, replicates) => (subjects) => ({
  subjects,
  replicates,
  found: Math.round(replicates * normalCdf(effect * Math.sqrt(subjects) - 1.96)),
});

function extended(pointAt, sizes) {
  const points = sizes.map(pointAt);
  for (let size = nextSize(80, points, 800); size; size = nextSize(80, points, 800)) points.push(pointAt(size));
  return subjectsFor(80, points);
}

describe("the subjects for a power", () => {
  it.each([
    [0.3, [20, 50], 88],
    [0.3, [200, 400], 88],
    [0.7, [50, 100], 17],
    [0.7, [4, 400], 17],
  ])("are the textbook's for an effect of %f, from sizes %j", (effect, sizes, needed) => {
    expect(extended(zTest(effect, 1e6), sizes)).toMatchObject({ status: "bracketed", subjects: needed });
    const { subjects, lower, upper } = extended(zTest(effect, 400), sizes);
    expect(Math.abs(subjects - needed)).toBeLessThanOrEqual(0.05 * needed);
    expect((lower ?? 0) < needed && needed < (upper ?? Infinity)).toBe(true);
  });

  it.each([
    [0, "not-reached", 800],
    [100, "reached-already", 50],
  ])("are not extrapolated from a flat curve at %i of 100", (found, status, most) => {
    const size = extended((subjects) => ({ subjects, found, replicates: 100 }), [20, 50]);
    expect(size).toMatchObject({ status, subjects: null, lower: null, upper: null });
    expect(size.curve.at(-1).subjects).toBe(most);
  });

  it("are found by a study that simulates further sizes, unless it is told not to", async () => {
    const run = async (rest) => {
      const grid = { subjects: [6, 8], effects: [0.08], correlations: [0], replicates: 10 };
      const request = { preset: "amann-wicha", ...grid, methods: { scm: { method: "scm" } }, ...rest };
      return StudyResult.parse(
        new LocalRun(openStudy(await studyJob(StudyRequest.parse(request)))).advance(Infinity).result,
      );
    };
    const [plain, further] = [await run({ furtherSizes: 0 }), await run({})];
    const [{ status, subjects, curve }] = further.sampleSizes;
    expect(JSON.stringify(studyContent(plain))).toContain("not reached at 8");
    expect(status).toBe("bracketed");
    expect(subjects > 8 && subjects <= curve.at(-1).subjects).toBe(true);
    expect(further.scenarios).toEqual(plain.scenarios);
  });
});
