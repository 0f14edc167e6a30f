// Notes which kernels an isolate had to interpret, and for how long.
import { interpreted } from "../../language/interpreter.ts";
import { useBackend } from "../../language/native.ts";

export interface Interpreted {
  /** The WebAssembly of each kernel that was wanted, by its key. */
  kernels: Map<string, Uint8Array>;
  words: number;
}

export function noting<T>(action: () => T, modules?: ReadonlyMap<string, WebAssembly.Module>): [T, Interpreted] {
  const kernels = new Map<string, Uint8Array>();
  const before = interpreted.words;
  useBackend((key, emit) => {
    const module = modules?.get(key);
    if (!module && !kernels.has(key)) kernels.set(key, emit());
    return module;
  });
  try {
    return [action(), { kernels, words: interpreted.words - before }];
  } finally {
    useBackend(undefined);
  }
}
