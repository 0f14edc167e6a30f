// The build replaces this file: by an import of the same module in a Worker, and by its bytes elsewhere.
import { interpreterCode } from "./interpreter-code.ts";

export default new WebAssembly.Module(interpreterCode());
