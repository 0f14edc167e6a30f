// Runs programs as machine code where the platform can compile it. No result depends on that.
import type { Program } from "./schedule.ts";
import { IMPORTS, moduleOf } from "./wasm.ts";

/** Gives the module with this key, whose bytes `emit` makes; or nothing, to have its programs interpreted. */
export type Backend = (key: string, emit: () => Uint8Array) => WebAssembly.Module | undefined;

const CAPACITY = 64;

// Whether it can compile is a property of the isolate, so the platform says it once.
let backend: Backend | undefined;
/** Candidates that differ only in their covariates share their programs, and so their optimised code. */
const instances = new Map<string, WebAssembly.Exports>();

export function useBackend(given: Backend | undefined): void {
  backend = given;
}

/** Returns the register file on which the programs are to run. Others that are the same may share it. */
export function link(programs: readonly Program[], registers: Float64Array): Float64Array {
  if (!backend) return registers;
  const key = [registers, ...programs.flatMap(({ code, results }) => [code, results])].join(";");
  let exports = instances.get(key);
  if (!exports) {
    const module = backend(key, () => moduleOf(programs, registers.length));
    if (!module) return registers;
    exports = new WebAssembly.Instance(module, { math: IMPORTS }).exports;
    if (instances.size === CAPACITY) instances.clear();
    instances.set(key, exports);
  }
  for (const [k, program] of programs.entries()) if (program.code.length) program.native = exports[k] as () => void;
  const file = new Float64Array((exports.memory as WebAssembly.Memory).buffer, 0, registers.length);
  file.set(registers);
  return file;
}
