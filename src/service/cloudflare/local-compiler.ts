// Local workerd can be given a binding that compiles at once, in the same isolate. Cloudflare has no such binding.
import { env } from "cloudflare:workers";
import { useBackend } from "../../language/native.ts";

const { COMPILER } = env as { COMPILER?: { newWasmModule(bytes: Uint8Array): WebAssembly.Module } };
if (COMPILER) useBackend((_, emit) => COMPILER.newWasmModule(emit()));
