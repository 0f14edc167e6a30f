// The stages of the explicit Runge–Kutta method, beside the interpreter. From JavaScript, a step's six calls and the
// sums between them cost half as much as its slopes do.
import { NODES, WEIGHTS } from "../numerics/ode/explicit.ts";
import type { Routine } from "./wasm.ts";

/** One stage's loop over the elements. It keeps the newest slope, which the first stage finds among the stages already. */
function stageOf(weights: number[], stage: number): string {
  const newest = stage ? "next row int+ slope load@0 store@0 slope load@0" : "next row int+ load@0";
  const terms = weights.map(
    (weight, k) => `${k < stage ? "next row int+ =next next load@0" : newest} ${weight} *${k ? " +" : ""}`,
  );
  const onward = ["state", "slope", "stages"].map((name) => `${name} #8 int+ =${name}`);
  return `end loop stages =next   state stages load@0 h ${terms.join(" ")} * + store@0
    ${onward.join(" ")}   state last int< brIf@0 end return`;
}

/** Three addresses, the bytes of a row of the stages and of the part of it that is followed, and the step's length. */
const STEP = { state: "int", slope: "int", stages: "int", row: "int", bytes: "int", h: "double" } as const;

export const STAGES: Record<string, Routine> = {
  enterStage: {
    parameters: { stage: "int", ...STEP },
    locals: { next: "int", last: "int" },
    body: `state bytes int+ =last ${"block ".repeat(WEIGHTS.length)}
      stage brTable@${WEIGHTS.length - 1}@${[...WEIGHTS.keys()].join("@")} ${WEIGHTS.map(stageOf).join(" ")}`,
  },
  runStages: {
    parameters: { ...STEP, slopes: "int", clock: "int", time: "double" },
    body: NODES.map(
      (node, stage) =>
        `#${stage} ${Object.keys(STEP).join(" ")} enterStage   clock time ${node} h * + store@0   slopes run`,
    ).join(" "),
  },
};
