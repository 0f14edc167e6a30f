import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { expectNear, predict, refusal } from "../support.ts";

const modelOf = (compartments, values, rest = {}) => ({
  compartments,
  parameters: Object.fromEntries(Object.entries(values).map(([name, initial]) => [name, { initial }])),
  error: { additive: {} },
  ...rest,
});
const run = (model, records) => predict({ model, data: { rows: records.map((record) => ({ ID: 1, ...record })) } });
const samples = (...times) => times.map((TIME) => ({ TIME }));

/** The same events by Runge-Kutta steps on a grid that every event lies on. Amounts: depot, central, two peripherals. */
function integrate(p, records, observed) {
  const step = 1 / 32;
  const offset = p.KA ? 0 : 1;
  const doses = records
    .filter(({ AMT }) => AMT)
    .flatMap(({ TIME, AMT, RATE, CMT, ADDL, II }, order) =>
      Array.from({ length: ADDL + 1 }, (_, k) => {
        const [lag, fraction] = CMT === 1 ? [p.LAG, p.BIO] : [0, 1];
        return { order, into: CMT - 1 + offset, start: TIME + k * II + lag, amount: AMT * fraction, rate: RATE };
      }),
    );
  let a = [0, 0, 0, 0];
  let time = 0;
  return records.map((record) => {
    const { KA = 0, Q = 0, V2 = 1, Q3 = 0, V3 = 1 } = p;
    const [CL, V] = [p.CL * record.WT, p.V * Math.sqrt(record.WT)];
    for (; time < record.TIME; time += step) {
      const input = [0, 0, 0, 0];
      for (const { into, start, amount, rate } of doses) {
        if (!rate && start === time) a[into] += amount;
        if (rate && start <= time && time < start + amount / rate) input[into] += rate;
      }
      const slope = ([d, c, x, y]) => {
        const [first, second] = [Q * (c / V - x / V2), Q3 * (c / V - y / V3)];
        return [-KA * d, KA * d - (CL / V) * c - first - second, first, second].map((value, k) => value + input[k]);
      };
      const along = (slopes, length) => a.map((value, k) => value + length * slopes[k]);
      const k1 = slope(a);
      const k2 = slope(along(k1, step / 2));
      const k3 = slope(along(k2, step / 2));
      const k4 = slope(along(k3, step));
      a = along(
        k1.map((value, k) => (value + 2 * k2[k] + 2 * k3[k] + k4[k]) / 6),
        step,
      );
    }
    return a[observed - 1 + offset];
  });
}

describe("the closed forms", () => {
  const structures = [1, 2, 3].flatMap((compartments) => [
    [compartments, false],
    [compartments, true],
  ]);

  it.each(structures)(
    "agree with the ODE for %i compartments (depot: %s), whatever the doses and covariates",
    (compartments, depot) => {
      const count = compartments + +depot;
      const positive = (min, max) => fc.integer({ min: 10 * min, max: 10 * max }).map((tenths) => tenths / 10);
      const values = fc.record({
        CL: positive(1, 8),
        V: positive(10, 30),
        ...(compartments > 1 && { Q: positive(1, 6), V2: positive(10, 60) }),
        ...(compartments > 2 && { Q3: positive(1, 3), V3: positive(20, 90) }),
        ...(depot && { KA: positive(0.1, 2) }),
        LAG: fc.constantFrom(0, 1, 5),
        BIO: fc.constantFrom(1, 0.5),
      });
      const dose = fc.record({
        AMT: fc.constant(80),
        RATE: fc.constantFrom(0, 10, 40),
        CMT: fc.integer({ min: 1, max: count }),
        ADDL: fc.nat(4),
        II: fc.constantFrom(2, 6),
      });
      const events = fc.array(fc.tuple(dose, fc.integer({ min: 1, max: 9 }), fc.constantFrom(1, 1, 1, 1.5)), {
        minLength: 1,
        maxLength: 3,
      });
      const property = fc.property(values, events, fc.integer({ min: 1, max: count }), (p, own, observed) => {
        let start = 0;
        // Samples fall between whole hours, so that none coincides with a bolus.
        const records = own.flatMap(([given, hours, WT]) => {
          start += hours;
          return [
            { ...given, TIME: start - hours, WT: 1 },
            { TIME: start - hours + 0.25, WT },
            { TIME: start - 0.25, WT },
          ];
        });
        records.push({ TIME: start + 20.5, WT: 1 });
        const model = modelOf(compartments, p, {
          equations: "CL = CL * WT\nV = V * SQRT(WT)",
          prediction: `IPRED = A(${observed})`,
        });
        const sampled = (list) => list.filter((_, k) => !records[k].AMT);
        // The error of fourth-order steps this short is below 1e-6.
        expectNear(sampled(run(model, records)), sampled(integrate(p, records, observed)), 5e-6);
      });
      fc.assert(property, { seed: compartments, numRuns: 25 });
    },
  );

  it("hold where absorption is exactly as fast as elimination", () => {
    expectNear(
      run(modelOf(1, { KA: 0.5, CL: 5, V: 10 }), [{ TIME: 0, AMT: 100 }, ...samples(3)]),
      [0, 10 * 1.5 * Math.exp(-1.5)],
      1e-7,
    );
  });

  it("hold without elimination", () => {
    expectNear(
      run(modelOf(1, { CL: 0, V: 10 }), [{ TIME: 0, AMT: 100, RATE: 50, ADDL: 2, II: 4 }, ...samples(9)]),
      [0, 25],
      1e-12,
    );
  });
});

describe("event records", () => {
  const values = { KA: 0.9, CL: 3, V: 20, Q: 2, V2: 30, LAG: 2.5, BIO: 0.8, DUR: 3 };
  const model = modelOf(2, values);
  const tail = (list, count) => list.slice(-count);

  it.each([0, 50, 3, -2])("at steady state equal a long series of doses (RATE %i)", (RATE) => {
    const dose = { AMT: 100, II: 12, RATE };
    const series = run(model, [{ ...dose, TIME: 0, ADDL: 1001 }, ...samples(12_001, 12_004, 12_013, 12_050)]);
    expectNear(
      tail(run(model, [{ ...dose, TIME: 0, SS: 1, ADDL: 1 }, ...samples(1, 4, 13, 50)]), 4),
      tail(series, 4),
      1e-9,
    );
  });

  it("with SS 2 add to what is there, and with SS 1 replace it", () => {
    const [morning, evening] = [
      { TIME: 0, AMT: 100, SS: 1, II: 24 },
      { TIME: 10, AMT: 50, SS: 1, II: 24 },
    ];
    const at20 = (...doses) => run(model, [...doses, { TIME: 20 }]).at(-1);
    expectNear(at20(morning, { ...evening, SS: 2 }), at20(morning) + at20(evening), 1e-12);
    expectNear(at20({ ...morning, ADDL: 3, II: 6 }, evening), at20(evening), 1e-12);
  });

  it("give a constant infusion its steady state", () => {
    expectNear(run(model, [{ TIME: 0, AMT: 0, RATE: 6, SS: 1, CMT: 2 }, ...samples(0)]), [2, 2], 1e-12);
  });

  it("let F change an infusion's duration, unless that is modelled", () => {
    const infused = (change, dose) =>
      run(modelOf(1, { CL: 3, V: 20, ...change }), [{ TIME: 0, ...dose }, ...samples(1, 3, 8)]);
    expectNear(infused({ BIO: 0.5, R1: 25 }, { AMT: 100, RATE: -1 }), infused({}, { AMT: 50, RATE: 25 }), 1e-12);
    expectNear(infused({ BIO: 0.5, DUR: 4 }, { AMT: 100, RATE: -2 }), infused({}, { AMT: 50, RATE: 12.5 }), 1e-12);
  });

  it("forget amounts and pending doses at a reset", () => {
    const after = [
      { TIME: 0, AMT: 40, EVID: 4 },
      { TIME: 9, EVID: 0 },
    ];
    expectNear(
      run(model, [{ TIME: 0, AMT: 100, RATE: 5, ADDL: 5, II: 4, EVID: 1 }, { TIME: 7, EVID: 0 }, ...after]).at(-1),
      run(model, after).at(-1),
      1e-12,
    );
  });

  it("at equal times act in NONMEM's order", () => {
    const counted = (change, records) => run(modelOf(1, { CL: 0, V: 1, ...change }), records).map(Math.round);
    expect(counted({}, [{ TIME: 0 }, { TIME: 0, AMT: 1 }, { TIME: 0 }])).toEqual([0, 1, 1]);
    expect(counted({}, [{ TIME: 0, AMT: 1, ADDL: 5, II: 0.1 }, ...samples(0.3, 0.31)])).toEqual([1, 3, 4]);
    expect(counted({ LAG: 2 }, [{ TIME: 0, AMT: 1, ADDL: 5, II: 12 }, ...samples(2, 14)])).toEqual([0, 1, 2]);
  });

  it("start from initial amounts", () => {
    expectNear(run(modelOf(1, { CL: 1, V: 2 }, { equations: "A_0(1) = 10" }), samples(5, 7)), [5, 5 / Math.E], 1e-12);
  });

  it("are refused where the model cannot take them", () => {
    expect(refusal(() => run(model, [{ TIME: 0, AMT: 1, CMT: 4 }]))).toMatchObject({ row: 1, column: "CMT" });
    expect(refusal(() => run(model, [{ TIME: 0, AMT: 1, ADDL: 2 }]))).toMatchObject({ row: 1, column: "II" });
    expect(refusal(() => run(model, [{ TIME: 0, AMT: 1, RATE: -1 }])).message).toMatch(/R1/);
  });
});

describe("switching compartments", () => {
  const nonmem = `$INPUT ID TIME AMT EVID CMT\n$SUBROUTINES ADVAN2\n$PK KA = 1\nK = 0.2\nS3 = 2\n$ERROR Y = F`;
  const event = (TIME, EVID, CMT, AMT = 0) => ({ TIME, EVID, CMT, AMT });
  const central = (t) => 125 * (Math.exp(-0.2 * t) - Math.exp(-t));
  const excreted = (t) => 100 - 100 * Math.exp(-t) - central(t);

  it("collects urine between switching the output on and off", () => {
    const records = [
      event(0, 1, 1, 100),
      event(1, 2, 3),
      event(2, 0, 3),
      event(4, 0, -3),
      event(4, 2, 3),
      event(6, 0, 2),
      event(9, 0, -3),
    ];
    const collected = (from, to) => (excreted(to) - excreted(from)) / 2;
    expectNear(
      run({ nonmem }, records),
      [0, central(1), collected(1, 2), collected(1, 4), central(4), central(6), collected(4, 9)],
      1e-12,
    );
    expect(refusal(() => run({ nonmem }, records.toSpliced(1, 1)))).toMatchObject({ row: 2, column: "CMT" });
  });

  it("ends absorption when the depot is emptied", () => {
    expectNear(
      run({ nonmem }, [event(0, 1, 1, 100), event(1, 2, -1), event(6, 0, 2)]).at(-1),
      central(1) / Math.E,
      1e-12,
    );
  });
});
