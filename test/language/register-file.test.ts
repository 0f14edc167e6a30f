import fc from "fast-check";
import { afterEach, expect, it, vi } from "vitest";
import { FitRequest } from "../../schemas/fit.ts";
import { Assembler } from "../../src/language/assembler.ts";
import { Graph, reachable } from "../../src/language/graph.ts";
import { BATCH } from "../../src/language/interpreter-code.ts";
import { Linker } from "../../src/language/linker.ts";
import { toMachineCode } from "../../src/language/native.ts";
import { apply, Op } from "../../src/language/operations.ts";
import { RegisterFile, useCompiler } from "../../src/language/register-file.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { requestedFit } from "../../src/tools/fit/fit.ts";
import { bolusRows } from "../support.ts";

const SUMS = Array(6).fill([Op.Add, Op.Subtract, Op.Multiply]).flat();
const OTHERS = Array.from({ length: Op.Number }, (_, op) => op).filter((op) => op < Op.AddProduct || op >= Op.Power);
const UNARY = [Op.Negate, Op.Exp, Op.Expm1, Op.Log, Op.Sqrt, Op.Copy];
const SPECIAL = [0, -0, 1, -1, Number.NaN, Infinity, -Infinity];

afterEach(() => useCompiler(undefined));

/** Applies each step to earlier nodes, and gives a function from four inputs to every `every`th node. */
function programOf(steps, every = 1) {
  const graph = new Graph();
  const nodes = [0, 1, 2, 3].map(() => graph.input(1));
  const assembler = new Assembler();
  assembler.block(nodes);
  for (const [op, ...picks] of steps) {
    const operands = picks.map((pick) => nodes[pick % nodes.length]);
    nodes.push(graph.apply(op, ...operands.slice(0, UNARY.includes(op) ? 1 : op === Op.Select ? 3 : 2)));
  }
  const outputs = nodes.slice(4).filter((_, k) => k % every === 0);
  const program = assembler.program(1, outputs);
  const file = new RegisterFile(assembler.image());
  const run = (...values) => {
    const registers = file.claimOften();
    registers.set(values);
    file.run(program);
    return Array.from(program.results, (register) => registers[register]);
  };
  return Object.assign(run, { inputs: nodes.slice(0, 4), outputs, program, image: file.image });
}

function clearMemory(registers = 150_000) {
  const fileOf = (size) => new RegisterFile({ programs: [], numbers: new Float64Array(size).fill(7) });
  const witness = fileOf(1);
  const before = witness.claim();
  while (witness.claim() === before) fileOf(registers).claim();
}

it.each(OTHERS.filter((op) => op !== Op.Select && op !== Op.Polygamma))("operation %i is JavaScript's", (op) => {
  const run = programOf([[op, 0, 1]]);
  const value = fc.oneof(
    ...[1e-9, 2, 60, 760].map((size) => fc.integer().map((it) => (it / 2 ** 31) * size)),
    fc.integer().map((it) => 1 + it / 2 ** 45),
    fc.double(),
    fc.constantFrom(...SPECIAL),
  );
  const isElementary = [Op.Exp, Op.Expm1, Op.Log].includes(op);
  const property = fc.property(value, value, (a, b) => {
    const [[got], wanted] = [run(a, b), apply(op, a, b)];
    if (isElementary && Number.isFinite(wanted)) return Math.abs(got - wanted) <= 2 * Number.EPSILON * Math.abs(wanted);
    return Object.is(got, wanted);
  });
  fc.assert(property, { seed: 1, numRuns: isElementary ? 10_000 : 300 });
});

const stepOf = (ops) => fc.tuple(fc.constantFrom(...ops), fc.nat(), fc.nat(), fc.nat());

it("fused sums of products have the value of their graph", () => {
  const values = fc.array(fc.integer({ min: -2, max: 2 }), { minLength: 4, maxLength: 4 });
  const property = fc.property(fc.array(stepOf(SUMS), { minLength: 5, maxLength: 30 }), values, (steps, values) => {
    const run = programOf(steps, 4);
    const known = new Map(run.inputs.map((node, k) => [node, values[k]]));
    for (const node of reachable(run.outputs).filter((node) => node.op !== Op.Input))
      known.set(node, node.op === Op.Number ? node.value : apply(node.op, ...node.operands.map((it) => known.get(it))));
    fc.pre([...known.values()].every((it) => Math.abs(it) < 1e12));
    expect(run(...values).map((it) => it + 0)).toEqual(run.outputs.map((node) => known.get(node) + 0));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it("machine code gives the interpreter's bits for any program and any values", () => {
  useCompiler(toMachineCode, 2);
  const step = stepOf([...SUMS, ...OTHERS.filter((op) => op !== Op.Polygamma)]);
  const value = fc.oneof(fc.double({ min: -3, max: 3 }), fc.constantFrom(...SPECIAL));
  const property = fc.property(
    fc.array(step, { minLength: 5, maxLength: 200, size: "max" }),
    fc.array(value, { minLength: 4, maxLength: 4 }),
    (steps, values) => {
      const run = programOf(steps, 4);
      const interpreted = run(...values);
      expect(run(...values)).toEqual(interpreted);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

it("each member of a linked batch gets the bits that it would get alone, unless it is masked", () => {
  const step = stepOf([...SUMS, ...OTHERS.filter((op) => op !== Op.Polygamma)]);
  const ordinary = fc.double({ min: 1e-3, max: 60, noNaN: true });
  const any = fc.oneof(fc.double({ min: -900, max: 900 }), fc.constantFrom(...SPECIAL));
  const list = (item, length) => fc.array(item, { minLength: length, maxLength: length });
  const [values, mask] = [fc.oneof(list(ordinary, 4 * BATCH), list(any, 4 * BATCH)), list(fc.boolean(), BATCH)];
  const steps = fc.array(step, { minLength: 5, maxLength: 100, size: "max" });
  const property = fc.property(steps, values, mask, (steps, values, mask) => {
    const alone = programOf(steps, 3);
    const linker = new Linker();
    const part = linker.add(alone.image);
    const [inputs, results] = [[0, 1, 2, 3], [...alone.program.results]].map((all) =>
      all.map((it) => linker.placeOf(part, it)),
    );
    const place = linker.placeOf(linker.add({ numbers: new Float64Array(1) }), 0);
    const program = linker.program(linker.masked(linker.instructions(part, alone.program), results, place));
    const file = new RegisterFile(linker.image(), BATCH);
    const registers = file.claim();
    registers.set(mask.map(Number), BATCH * place);
    for (const [k, input] of inputs.entries()) registers.set(values.slice(BATCH * k, BATCH * (k + 1)), BATCH * input);
    const read = () => mask.map((_, m) => results.map((it) => registers[BATCH * it + m]));
    const before = read();
    file.runBatch(program);
    expect(read()).toEqual(
      mask.map((runs, m) => (runs ? alone(...values.filter((_, k) => k % BATCH === m)) : before[m])),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it("a program is compiled once, and only when it has been used often", () => {
  const compile = vi.fn(toMachineCode);
  useCompiler(compile);
  const run = programOf([[Op.Add, 0, 1]]);
  for (let k = 0; k < 500; k++) run(k, 1);
  expect(compile).not.toHaveBeenCalled();
  for (let k = 0; k < 2000; k++) run(k, 1);
  expect(compile).toHaveBeenCalledOnce();
  for (const registers of [150_000, 1_000_000]) {
    clearMemory(registers);
    expect(run(2, 3)).toEqual([5]);
  }
});

it("three files of any size are used in turn without moving", () => {
  const files = [0, 1, 2].map(() => new RegisterFile({ programs: [], numbers: new Float64Array(1_500_000) }));
  const claim = () => files.map((file) => file.claim());
  claim();
  const before = claim();
  expect(claim().map((registers, k) => registers === before[k])).toEqual([true, true, true]);
});

it("an evaluation has the same digits and work when the memory is cleared in the middle of it", () => {
  const parameters = { CL: { initial: 4, iiv: { variance: 0.1 } }, V: { initial: 30 } };
  const model = { compartments: 1, parameters, error: { proportional: { sd: 0.2 } } };
  const evaluate = (disturb) => {
    const { workspace, work } = requestedFit(FitRequest.parse({ model, data: { rows: bolusRows(4) } }), new Compiler());
    const { objective, coordinates } = workspace.surfaceOf(work);
    const scores = new Float64Array(4 * objective.free);
    const vector = coordinates.toVector(coordinates.toPoint(workspace.model.initial));
    const ofv = objective.start(vector, 1e-9, undefined, (subject, { conditional, marginal }) => {
      disturb();
      conditional.setup.scoreInto(scores, subject * objective.free, marginal.weights);
      disturb();
    });
    return [ofv, scores, objective.work];
  };
  expect(evaluate(clearMemory)).toEqual(evaluate(() => undefined));
});
