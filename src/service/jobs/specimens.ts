// V8 forgets the shape of a class when a collection finds no instance of it, and discards all machine code that relied
// on that shape. Between two requests there is no instance, so the next would run at a third of its speed. These small
// fits, which hold no user's data, keep one of each class of the inner loops.
import { FitRequest, type Inline } from "../../../schemas/fit.ts";
import { BATCH } from "../../language/interpreter-code.ts";
import { Purpose, Random } from "../../numerics/random.ts";
import { range } from "../../numerics/statistics.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { requestedFit } from "../../tools/fit/fit.ts";
import { FitRun } from "../../workflow/fit-task.ts";

const CL = { initial: 4.5, iiv: { variance: 0.1 } };
const MODELS = [
  { parameters: { CL, V: { initial: 30.5 } } },
  { parameters: { VMAX: CL, KM: { initial: 2.5 }, V: { initial: 30.5 } }, elimination: "michaelis-menten" },
];
const recordsOf = (id: number) => `${id},0,100,50,2,1.5,.\n${id},1,0,0,0,0,1.5\n${id},8.5,0,0,0,0,5.5`;
/** Enough subjects for a batch. The last is taken alone. */
const text = ["ID,TIME,AMT,RATE,ADDL,II,DV", ...range(BATCH + 1).map((k) => recordsOf(k + 1))].join("\n");

function specimenOf(own: (typeof MODELS)[number]): unknown[] {
  const model = { compartments: 1, error: { proportional: { sd: 0.2 } }, ...own };
  const request = FitRequest.parse({ model, data: { text }, options: { estimate: false, covariance: "none" } });
  const { workspace, work } = requestedFit(request as Inline<FitRequest>, new Compiler());
  const run = new FitRun(workspace, work);
  run.fitter.run(Infinity);
  const { estimator, current, trial } = run.surface.objective;
  return [run, estimator.scoreChanges(new Float64Array(), [], current, trial), new Random(request, Purpose.modes)];
}

const specimens: unknown[] = [];

export function keepSpecimens(): void {
  specimens.push(MODELS.map(specimenOf));
}
