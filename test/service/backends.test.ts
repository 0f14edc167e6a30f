import { expect, it } from "vitest";
import { inputsOf } from "../prediction/streams.ts";
import { bolusRows } from "../support.ts";
import { startService } from "./client.ts";

const request = {
  kind: "fit",
  ...inputsOf(
    `$SUBROUTINES ADVAN13\n$MODEL NCOMP=1\n$PK\nVM = THETA(1) * EXP(ETA(1))\nS1 = THETA(2) * EXP(ETA(2))
$DES\nDADT(1) = -VM * A(1) / (THETA(3) + A(1))\n$ERROR\nY = F * (1 + EPS(1))
$THETA (0,40) (0,40) (0,200)\n$OMEGA 0.1 0.1\n$SIGMA 0.04\n$EST METHOD=1 INTER\n$COV`,
    bolusRows(2000).map(({ ID, TIME, AMT, DV }) => ({ ID, TIME, AMT, DV: DV ?? 0 })),
  ),
};

it("a job has the same digits interpreted, compiled in place and moved to a loaded Worker", async () => {
  const runs = [];
  for (const backend of ["interpreter", "compiler", "loader"]) {
    const client = await startService({ processes: 0, vars: { LANE_COUNT: 2 }, backend });
    try {
      const { result } = await client.job(request);
      const events = client.lines.map((line) => JSON.parse(line).event);
      runs.push([result.estimates, events.includes("worker-loaded"), events.includes("fault")]);
    } finally {
      await client.stop();
    }
  }
  expect(runs).toEqual([false, false, true].map((isLoaded) => [runs[0][0], isLoaded, false]));
});
