import { expect, it } from "vitest";
import { compileForEstimation } from "../../src/estimation/likelihood/compiled.ts";
import { readAnalysis } from "../../src/formats/analysis.ts";
import { Assembler } from "../../src/language/assembler.ts";
import { Graph } from "../../src/language/graph.ts";
import { RegisterFile } from "../../src/language/register-file.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { Builder } from "../../src/prediction/doses.ts";
import { Jets, jetWidth } from "../../src/prediction/jets.ts";
import { Predictor } from "../../src/prediction/predictor.ts";
import { Separation } from "../../src/prediction/separation.ts";
import { EVENT, SEGMENT } from "../../src/prediction/stages.ts";
import { expectNear } from "../support.ts";
import { inputsOf } from "./streams.ts";

const RATES = { ADVAN1: ["K"], ADVAN4: ["K", "K23", "K32", "KA"], ADVAN11: ["K", "K12", "K21", "K13", "K31"] };
const DOSES = [{}, { RATE: 40, ADDL: 3, II: 4 }, { SS: 1, II: 6 }];

/** Each observation's jets. A weight that changes, though it has no effect, keeps the state from being separated. */
function jetsOf(advan, dose, isWeighed) {
  const rates = RATES[advan].map((name, k) => `${name} = THETA(${k + 1}) * EXP(${k < 2 ? `ETA(${k + 1})` : 0})`);
  const code = `$SUBROUTINES ${advan}\n$PK\n${rates.join("\n")}\nK = K * (WT / WT)\nF1 = ${dose.RATE ? 1 : "EXP(ETA(2))"}
$ERROR\nY = F / THETA(1) * (1 + EPS(1))\n$THETA ${rates.map(() => 1).join(" ")}\n$OMEGA 1 1\n$SIGMA 1\n$EST METHOD=1 INTER`;
  const rows = [{ TIME: 0, AMT: 100, ...dose }, ...[1, 5, 20].map((TIME) => ({ TIME, WT: isWeighed ? TIME : 1 }))];
  const inputs = inputsOf(code, rows);
  const { model, dataset } = readAnalysis(inputs.model, inputs.data);
  const { product, routing } = new Compiler().compile("estimation", model, dataset, compileForEstimation);
  const predictor = new Predictor(product.full, { dataset, routing, wanted: dataset.observed });
  const jets = new Float64Array(6 * jetWidth(2, product.directions));
  // Beyond the estimated constants, there is only the weight.
  const given = Float64Array.from({ length: product.full.givenCount }, (_, k) =>
    k < product.directions - 2 ? 0.2 + 0.3 * k : 1,
  );
  predictor.predictInto(jets, 0, given, Float64Array.of(0.1, -0.2));
  return jets;
}

it.each(Object.keys(RATES).flatMap((advan) => DOSES.map((dose) => [advan, dose])))(
  "%s with %o has the same jets from a separated state",
  (advan, dose) => {
    const [separated, whole] = [false, true].map((isWeighed) => jetsOf(advan, dose, isWeighed));
    expect(separated[0]).toBeGreaterThan(0);
    expectNear(separated, whole, { relative: 1e-8, absolute: 1e-9 });
  },
);

it("a missing value stays out of an output whose branch does not read it", () => {
  const [graph, assembler] = [new Graph(), new Assembler()];
  const [flag, missing, known] = [SEGMENT, EVENT, EVENT].map((stage) => graph.input(stage));
  assembler.block([flag, missing, known]);
  const separation = new Separation(new Builder(graph, new Jets(graph, [], 0), assembler), []);
  const program = assembler.program(0, separation.jetsOf([graph.select(flag, missing, known)]));
  const file = new RegisterFile(assembler.image());
  file.claim().set([0, Number.NaN, 7]);
  file.run(program);
  expect(file.registers[program.results[0]]).toBe(7);
});
