// The engine without a server.
import { FitRequest } from "../schemas/fit.ts";
import { toMachineCode } from "../src/language/native.ts";
import { useCompiler } from "../src/language/register-file.ts";
import * as stateless from "../src/service/jobs/stateless.ts";

/** As the library does. */
export const compileModels = () => useCompiler(toMachineCode);

export const fit = (request) => stateless.fit(FitRequest.parse(request), Infinity);
