// The interpreter, as WebAssembly. Cloudflare compiles nothing during a request, but runs a module that is bundled with
// the Worker, and this one serves every model. Its programs hold addresses, so that an operand costs two loads.
import { range } from "../numerics/statistics.ts";
import { RUN_BLOCKS } from "./block-code.ts";
import { ELEMENTARY, FORMULAS, filled, formulaOf, HOST_SIGNATURES, SERIES, seriesLocals } from "./formulas.ts";
import { Op } from "./operations.ts";
import { operandsOf } from "./schedule.ts";
import { STAGES } from "./stage-code.ts";
import { moduleOf, paired, type Routine } from "./wasm.ts";

/** Stands in place of a run's operation at the end of a program. */
export const STOP = Op.Number;

/** How many values each register of a batch holds. They fill one line of the processor's cache. */
export const BATCH = 8;

const MEMBERS = range(BATCH).map((k) => 8 * k);
const PAIRS = range(BATCH / 2).map((k) => 16 * k);

const single = (op: Op) => `at word@0 ${formulaOf(op, (k) => `at word@${4 * (k + 1)} load@0`)} store@0`;

/** One instruction for a whole batch: by pairs, unless it calls JavaScript. */
function batched(op: Op): string {
  const [series] = Object.entries(SERIES).find(([, it]) => it.op === op) ?? [];
  if (series) return `at word@0 at word@4 ${series}Batch`;
  const addresses = range(operandsOf(op) + 1).map((k) => `at word@${4 * k} =p${k}`);
  const formula = op === Op.Power ? undefined : FORMULAS[op];
  const parts = formula
    ? PAIRS.map((at) => `p0 ${filled(paired(formula), (k) => `p${k + 1} 'load@${at}`)} 'store@${at}`)
    : MEMBERS.map((at) => `p0 ${formulaOf(op, (k) => `p${k + 1} load@${at}`)} store@${at}`);
  return [...addresses, ...parts].join(" ");
}

/** A member's result does not depend on the others: if one is out of range, each gets the same series on its own. */
function seriesForBatch(name: string, { range: holds, value }: (typeof SERIES)["exp"]): Routine {
  const allHold = PAIRS.map((at, k) => `from 'load@${at} =x ${paired(holds)} ${k ? "'and" : ""}`);
  const singly = MEMBERS.map((at) => `to from load@${at} ${name} store@${at}`);
  const pairwise = PAIRS.map((at) => `from 'load@${at} =x to ${paired(value)} 'store@${at}`);
  return {
    parameters: { to: "int", from: "int" },
    locals: { x: "pair", ...seriesLocals("pair") },
    body: [...allHold, "'all not if", ...singly, "return end", ...pairwise].join(" "),
  };
}

/** Each operation is a loop over one run, which then returns to the table of jumps. */
function interpreterOf(instruction: (op: Op) => string): Routine {
  const ops = range(STOP);
  const runOf = (op: Op) => `end loop ${instruction(op)}
    at #${4 * (operandsOf(op) + 1)} int+ =at   at last int< brIf@0 end br@${STOP - op}`;
  const body = `loop ${"block ".repeat(STOP + 1)}
    at word@0   at word@4 =last   at #8 int+ =at   brTable@${STOP}@${ops.join("@")}@${STOP}
    ${ops.map(runOf).join(" ")} end end`;
  const addresses = Object.fromEntries(range(6).map((k) => [`p${k}`, "int"]));
  return { parameters: { at: "int" }, locals: { last: "int", ...addresses }, body };
}

/** It exports `run` and `runBatch`, which take the address of a program, the ODE methods' routines and the series. */
export function interpreterCode(): Uint8Array<ArrayBuffer> {
  return moduleOf(HOST_SIGNATURES, {
    ...ELEMENTARY,
    ...Object.fromEntries(Object.entries(SERIES).map(([name, it]) => [`${name}Batch`, seriesForBatch(name, it)])),
    ...STAGES,
    runBlocks: RUN_BLOCKS,
    run: interpreterOf(single),
    runBatch: interpreterOf(batched),
  });
}
