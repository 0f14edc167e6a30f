import fc from "fast-check";
import { expect, it } from "vitest";
import { Assembler } from "../../src/language/assembler.ts";
import { Graph } from "../../src/language/graph.ts";
import { execute } from "../../src/language/interpreter.ts";
import { link, useBackend } from "../../src/language/native.ts";
import { Op } from "../../src/language/operations.ts";

const SUMS = Array(6).fill([Op.Add, Op.Subtract, Op.Multiply]).flat();
const OTHERS = Array.from({ length: Op.Number }, (_, op) => op).filter((op) => op < Op.AddProduct || op >= Op.Power);
const UNARY = [Op.Negate, Op.Exp, Op.Expm1, Op.Log, Op.Sqrt, Op.Copy];

it("machine code gives the interpreter's bits for any program and any values", () => {
  useBackend((_, emit) => new WebAssembly.Module(emit()));
  const step = fc.tuple(
    fc.constantFrom(...SUMS, ...OTHERS.filter((op) => op !== Op.Polygamma)),
    fc.nat(),
    fc.nat(),
    fc.nat(),
  );
  const value = fc.oneof(fc.double({ min: -3, max: 3 }), fc.constantFrom(0, -0, 1, Number.NaN, Infinity));
  const property = fc.property(
    fc.array(step, { minLength: 5, maxLength: 200, size: "max" }),
    fc.array(value, { minLength: 4, maxLength: 4 }),
    (steps, values) => {
      const graph = new Graph();
      const nodes = values.map(() => graph.input(1));
      const assembler = new Assembler();
      assembler.block(nodes);
      for (const [op, ...picks] of steps) {
        const operands = picks.map((pick) => nodes[pick % nodes.length]);
        nodes.push(graph.apply(op, ...operands.slice(0, UNARY.includes(op) ? 1 : 3)));
      }
      const program = assembler.program(
        1,
        nodes.filter((_, k) => k % 4 === 3),
      );
      const run = (registers) => {
        registers.set(values);
        execute(program, registers);
        return Array.from(program.results, (register) => registers[register]);
      };
      const interpreted = run(assembler.registerFile());
      expect(run(link([program], assembler.registerFile()))).toEqual(interpreted);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});
