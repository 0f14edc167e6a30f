import { describe, expect, it } from "vitest";
import { penaltyAt } from "../../src/estimation/likelihood/prior.ts";
import { importControlStream } from "../../src/formats/nonmem/import.ts";
import { slotsOf, toVector } from "../../src/model/slots.ts";
import { expectNear, fit, ofvAt, refusal } from "../support.ts";
import { changed, oralData as data, reimportedOfv } from "./support.ts";

const OMEGA = "$OMEGA BLOCK(2) 0.1 0.03 0.2\n$OMEGA 0.1";
const withRecords = (records, options = "") =>
  changed(/\$OMEGA[\s\S]*INTERACTION/, `${records}\n$ESTIMATION METHOD=1 INTERACTION ${options}`);
const NAMED = `${OMEGA}\n$SIGMA 0.04\n$PRIOR NWPRI\n$THETAP (1.5 FIX) (2 FIX)\n$THETAPV BLOCK(2) FIX 0.25 0.1 1
$OMEGAP BLOCK(2) FIX 0.2 0.05 0.1\n$OMEGAPD 6 FIX\n$SIGMAP 0.05 FIX\n$SIGMAPD 10 FIX`;
const COUNTED = `$THETA 1.5 FIX 2 FIX 6 FIX 10 FIX\n${OMEGA}\n$OMEGA BLOCK(2) FIX 0.25 0.1 1\n$OMEGA BLOCK(2) FIX 0.2 0.05 0.1
$SIGMA 0.04 0.05 FIX\n$PRIOR NWPRI NTHETA=3, NETA=3, NEPS=1, NTHP=2, NETP=2, NEPP=1 PLEV=0.99`;

const plain = ofvAt(withRecords(`${OMEGA}\n$SIGMA 0.04`), data);
// By the inverse of a 2 by 2 matrix, for θ − m = (−0.5, 1).
const normal = (1 * 0.25 + 2 * 0.1 * 0.5 + 0.25 * 1) / 0.24;
const determinant = 0.1 * 0.2 - 0.03 ** 2;
const wishart =
  6 * (Math.log(determinant) + (0.2 * 0.2 - 2 * 0.05 * 0.03 + 0.1 * 0.1) / determinant) +
  10 * (Math.log(0.04) + 0.05 / 0.04);

describe("a prior", () => {
  it.each([
    ["in records of its own", NAMED],
    ["in the old style", COUNTED],
  ])("%s adds its penalty, also in the export", (_, records) => {
    const model = withRecords(records);
    expectNear([ofvAt(model, data), reimportedOfv({ model, data })], Array(2).fill(plain + normal + wishart), 1e-9);
    expect(ofvAt(withRecords(records, "NOPRIOR=1"), data)).toBe(plain);
  });

  it("has the gradient and, at its mode, the curvature that differences give", () => {
    const { model } = importControlStream(withRecords(NAMED).nonmem);
    const slots = slotsOf(model);
    const slopes = (vector, pick) =>
      Array.from(vector, (value, k) => {
        const [up, down] = [1e-6, -1e-6].map((step) => pick(penaltyAt(model, slots, vector.with(k, value + step))));
        return up.map((own, j) => (own - down[j]) / 2e-6);
      });
    const start = toVector(model, slots, model.initial);
    expectNear(
      penaltyAt(model, slots, start).gradient,
      slopes(start, ({ value }) => [value]),
      1e-6,
    );
    const mode = toVector(model, slots, {
      theta: [1.5, 2, 30],
      omega: [[0.2], [0.05, 0.1], [0, 0, 0.1]],
      sigma: [[0.05]],
    });
    expectNear(
      penaltyAt(model, slots, mode).information,
      slopes(mode, ({ gradient }) => [...gradient]),
      { relative: 1e-5, absolute: 1e-8 },
    );
  });

  it("in a JSON model holds an estimate, and is exported although it is not on the first parameters", () => {
    const iiv = { variance: 0.1 };
    const V = { initial: 30, prior: { mean: 25, sd: 0.001 }, iiv: { ...iiv, prior: { variance: 0.3, df: 1e6 } } };
    const model = {
      compartments: 1,
      parameters: { KA: { initial: 1, iiv }, CL: { initial: 3, iiv }, V },
      error: { proportional: { sd: 0.2 } },
    };
    const result = fit({ model, data });
    expectNear([result.estimates.theta[2], result.estimates.omega[2][2]], [25, 0.3], 1e-3);
    expectNear(reimportedOfv({ model, data, fit: result }), result.ofv, 1e-9);
  });

  it.each([
    ["lacks degrees of freedom", NAMED.replace("$OMEGAPD 6 FIX", "")],
    ["cuts through a block", NAMED.replace("BLOCK(2) FIX 0.2 0.05 0.1", "0.2 FIX")],
    ["has values left over", COUNTED.replace("10 FIX", "10 FIX 4 FIX")],
    ["lacks $PRIOR", NAMED.replace("$PRIOR NWPRI", "")],
  ])("that %s is refused", (_, records) => {
    expect(refusal(() => ofvAt(withRecords(records), data))).toMatchObject({
      code: "invalid-model",
      line: expect.any(Number),
    });
  });
});
