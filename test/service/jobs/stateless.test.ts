import { expect, it } from "vitest";
import { FitRequest } from "../../../schemas/fit.ts";
import { Compiler } from "../../../src/prediction/compiler.ts";
import { fit } from "../../../src/service/jobs/stateless.ts";
import { fitWithin, requestedFit } from "../../../src/tools/fit/fit.ts";
import { bolusModel, bolusRows } from "../../support.ts";

const nonmem = `$PROBLEM kept\n$INPUT ID TIME AMT DV\n$DATA data.csv\n$SUBROUTINES ADVAN1 TRANS2
$PK\nCL = THETA(1) * EXP(ETA(1))\nV = THETA(2)\nS1 = V\n$ERROR\nY = F * (1 + EPS(1))
$THETA (0,4) (0,30)\n$OMEGA 0.1\n$SIGMA 0.04\n$EST METHOD=1 INTER`;

it.each([{ nonmem }, bolusModel])("a model that was sent before is fitted as if it were new", (model) => {
  const requests = [
    { data: { rows: bolusRows(8) } },
    { data: { rows: bolusRows(12) }, options: { method: "fo", tables: true } },
    { data: { rows: bolusRows(8) }, options: { estimate: false } },
  ];
  for (const own of requests) {
    const request = () => FitRequest.parse({ model, ...own });
    expect(fit(request())).toEqual(fitWithin(requestedFit(request(), new Compiler()), Infinity));
  }
});
