// The engine without a server, for the benchmark's first column.
import { FitRequest } from "../schemas/fit.ts";
import "../src/engine.ts";
import * as stateless from "../src/service/jobs/stateless.ts";

export const fit = (request) => stateless.fit(FitRequest.parse(request), Infinity);
