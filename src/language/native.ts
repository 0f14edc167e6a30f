// Programs as machine code, for Node and browsers, which can compile at any time. The module is made of instructions
// and numbers alone, so no text of a model reaches it.
import { ELEMENTARY, formulaOf, HOST_SIGNATURES } from "./formulas.ts";
import type { Compile } from "./register-file.ts";
import { instructionsOf, type Program } from "./schedule.ts";
import { moduleOf, type Routine } from "./wasm.ts";

/** Engines allow a function 50,000. */
const MAX_LOCALS = 40_000;
const CAPACITY = 64;

/** Candidates that differ only in their covariates share their programs, and so their optimised code. */
const modules = new Map<string, WebAssembly.Module>();

/** What no other program reads stays in a local variable. */
function routineOf(program: Program): Routine {
  const results = new Set(program.results);
  const locals = new Set<number>();
  const lines: string[] = [];
  for (const { op, target, operands } of instructionsOf(program)) {
    const value = formulaOf(op, (k) => (locals.has(operands[k]) ? `r${operands[k]}` : `at load@${8 * operands[k]}`));
    if (!results.has(target) && locals.size < MAX_LOCALS) locals.add(target);
    lines.push(locals.has(target) ? `${value} =r${target}` : `at ${value} store@${8 * target}`);
  }
  const names = [...locals].map((register) => [`r${register}`, "double"]);
  return { parameters: { at: "int" }, locals: Object.fromEntries(names), body: lines.join(" ") };
}

export const toMachineCode: Compile = ({ programs }, host) => {
  const key = programs.flatMap(({ code, results }) => [code, results]).join(";");
  let module = modules.get(key);
  if (!module) {
    const routines = Object.fromEntries(programs.map((program, k) => [`program${k}`, routineOf(program)]));
    module = new WebAssembly.Module(moduleOf(HOST_SIGNATURES, { ...ELEMENTARY, ...routines }));
    if (modules.size === CAPACITY) modules.clear();
    modules.set(key, module);
  }
  const { exports } = new WebAssembly.Instance(module, { host });
  return programs.map((_, k) => exports[`program${k}`] as (address: number) => void);
};
