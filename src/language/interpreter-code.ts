// The interpreter, as WebAssembly. Cloudflare compiles nothing during a request, but runs a module that is bundled with
// the Worker, and this one serves every model. Its programs hold addresses, so that an operand costs two loads.
import { ELEMENTARY, formulaOf, HOST_SIGNATURES } from "./formulas.ts";
import { Op } from "./operations.ts";
import { operandsOf } from "./schedule.ts";
import { STAGES } from "./stage-code.ts";
import { moduleOf } from "./wasm.ts";

/** Stands in place of a run's operation at the end of a program. */
export const STOP = Op.Number;

/** Each operation is a loop over one run, which then returns to the table of jumps. */
function runOf(op: Op): string {
  const result = formulaOf(op, (k) => `at word@${4 * (k + 1)} load@0`);
  return `end loop at word@0 ${result} store@0
    at #${4 * (operandsOf(op) + 1)} int+ =at   at last int< brIf@0 end br@${STOP - op}`;
}

/** It exports `run`, which takes the address of a program, the `STAGES` and the elementary functions. */
export function interpreterCode(): Uint8Array<ArrayBuffer> {
  const ops = Array.from({ length: STOP }, (_, op): Op => op);
  const body = `loop ${"block ".repeat(STOP + 1)}
    at word@0   at word@4 =last   at #8 int+ =at   brTable@${STOP}@${ops.join("@")}@${STOP}
    ${ops.map(runOf).join(" ")} end end`;
  return moduleOf(HOST_SIGNATURES, {
    ...ELEMENTARY,
    ...STAGES,
    run: { parameters: { at: "int" }, locals: { last: "int" }, body },
  });
}
