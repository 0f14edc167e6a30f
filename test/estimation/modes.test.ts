import { expect, it } from "vitest";
import { ModelInput } from "../../schemas/model.ts";
import { Objective } from "../../src/estimation/likelihood/objective.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { toVector } from "../../src/model/slots.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { fit, simulate } from "../support.ts";

it("where absorption and elimination can swap, short steps find modes that Newton's miss, and further starts the rest", () => {
  const varying = (initial) => ({ initial, iiv: { variance: 0.6 } });
  const json = {
    compartments: 1,
    parameters: { KA: varying(0.8), CL: varying(6), V: varying(20) },
    error: { proportional: { sd: 0.1 } },
  };
  const records = [{ TIME: 0, AMT: 100 }, ...[0.5, 2, 6, 12].map((TIME) => ({ TIME }))];
  const data = { rows: simulate({ model: json, population: { arms: [{ records }] }, subjects: 150 }).rows };
  const { model, dataset } = readAnalysis(ModelInput.parse(json), data);
  const objective = new Objective(model, dataset, new Compiler());
  objective.start(toVector(model, objective.compiled.slots, model.initial), 1e-12);
  const [usual, thorough] = [0, 10].map((modeStarts) =>
    fit({
      model: json,
      data,
      options: { estimate: false, covariance: "none", tables: true, modeStarts },
    }).individuals.map(({ ofv }) => ofv),
  );
  for (const [above, below] of [
    [objective.trial.ofv, usual],
    [usual, thorough],
  ]) {
    const gains = below.map((ofv, subject) => above[subject] - ofv);
    expect(Math.min(...gains)).toBeGreaterThan(-1e-6);
    expect(Math.max(...gains)).toBeGreaterThan(0.1);
  }
});
