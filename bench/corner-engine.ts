// The engine as a deployment runs it, on the interpreter alone, for `corners.mjs`.
import { SimulateRequest } from "../schemas/simulation.ts";
import { useCompiler } from "../src/language/register-file.ts";
import { simulate } from "../src/tools/simulate/simulate.ts";

export { run } from "../src/engine.ts";
export { workDone } from "../src/numerics/meter.ts";

useCompiler(undefined);

export const simulated = (request) => simulate(SimulateRequest.parse(request));
