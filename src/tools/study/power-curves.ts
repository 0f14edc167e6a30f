// Each method's power against the number of subjects: the study's scenarios, and further sizes around the target.
import { InputError } from "../../../schemas/input-error.ts";
import type { ReplicateResult, SampleSize, ScenarioMetrics } from "../../../schemas/study.ts";
import { range } from "../../numerics/statistics.ts";
import type { Procedure } from "../../workflow/procedure.ts";
import type { Chunk } from "./chunk.ts";
import { Chunking } from "./chunking.ts";
import { nextSize, type Point, pointOf, subjectsFor } from "./sample-size.ts";
import type { Study } from "./study.ts";

const FURTHER_SIZES = 5;
/** As a multiple of the study's largest size. Work grows with the size, and a flat curve would go on for ever. */
const FURTHEST = 8;
/** At 80% power these give a Monte Carlo error of 2 points. */
const FURTHER_REPLICATES = 400;

interface Curve {
  /** The scenario of the study's first size. Those of its other sizes follow at even steps. */
  cell: number;
  method: string;
  further: Point[];
}

export class PowerCurves {
  private readonly curves: Curve[];
  private readonly cells: number;

  constructor(private readonly study: Study) {
    const { subjects, methods } = study.spec;
    this.cells = study.scenarios.length / subjects.length;
    const selecting = Object.keys(methods).filter((name) => subjects.length > 1 && methods[name].method !== "frem");
    this.curves = range(this.cells)
      .filter((cell) => study.scenarios[cell].effect !== 0)
      .flatMap((cell) => selecting.map((method) => ({ cell, method, further: [] })));
  }

  sampleSizes(scenarios: readonly ScenarioMetrics[]): SampleSize[] {
    return this.curves.map((curve) => {
      const { effect, correlation } = this.study.scenarios[curve.cell];
      const size = subjectsFor(this.study.spec.targetPower, this.pointsOf(curve, scenarios));
      return { effect, correlation, method: curve.method, ...size };
    });
  }

  /** In each round, every curve that does not yet bracket the target closely gets one more size. */
  *extend(scenarios: readonly ScenarioMetrics[], task: string): Procedure<void> {
    const { study } = this;
    const { spec } = study;
    const most = this.largestSize();
    const replicates = Math.min(spec.replicates, FURTHER_REPLICATES);
    for (let round = 0; round < (spec.furtherSizes ?? FURTHER_SIZES); round++) {
      const wanted = new Map<number, [method: string, Point][]>();
      for (const curve of this.curves) {
        const subjects = nextSize(spec.targetPower, this.pointsOf(curve, scenarios), most);
        if (subjects === undefined) continue;
        const [scenario, point] = [study.resized(curve.cell, subjects), { subjects, found: 0, replicates: 0 }];
        curve.further.push(point);
        wanted.set(scenario, [...(wanted.get(scenario) ?? []), [curve.method, point]]);
      }
      if (wanted.size === 0) return;
      yield [...wanted].flatMap(([scenario, points]) => {
        const own = { ...spec, subjects: [points[0][1].subjects], effects: [0], correlations: [0], replicates };
        const chunking = new Chunking({ kind: "study", study: own, hash: "" });
        const take = (results: ReplicateResult[]) => {
          for (const [method, point] of points) {
            point.replicates += results.length;
            point.found += results.filter(({ methods }) => "found" in methods[method] && methods[method].found).length;
          }
        };
        return range(chunking.count).map((k) => {
          const input: Chunk = { ...chunking.chunk(k), scenario, methods: points.map(([method]) => method) };
          return { kind: task, input, take };
        });
      });
    }
  }

  /** The largest doubling of the study's sizes that is within the limits of a data set. */
  private largestSize(): number {
    const largest = Math.max(...this.study.spec.subjects);
    for (let factor = FURTHEST; factor > 1 && this.curves.length; factor /= 2) {
      try {
        this.study.checkSize(factor * largest);
        return factor * largest;
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
      }
    }
    return largest;
  }

  private pointsOf({ cell, method, further }: Curve, scenarios: readonly ScenarioMetrics[]): Point[] {
    const own = scenarios
      .filter((_, scenario) => scenario % this.cells === cell)
      .map((scenario) => pointOf(scenario, method));
    return [...own, ...further];
  }
}
