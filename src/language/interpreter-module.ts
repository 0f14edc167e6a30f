// In a Worker's bundle, `cli/bundles.ts` replaces this file by an import of the same module.
import { interpreterCode } from "./interpreter-code.ts";

export default new WebAssembly.Module(interpreterCode());
