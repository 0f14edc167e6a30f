// The engine without a server, for the benchmark's first column.
import { FitRequest } from "../schemas/fit.ts";
import { useBackend } from "../src/language/native.ts";
import * as stateless from "../src/service/jobs/stateless.ts";

if (process.env.COVARIUM_BACKEND !== "interpreter") useBackend((_, emit) => new WebAssembly.Module(emit()));

export const fit = (request) => stateless.fit(FitRequest.parse(request), Infinity);
