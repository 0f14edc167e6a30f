import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Assembler } from "../../src/language/assembler.ts";
import { adjoints, Tangents } from "../../src/language/derivatives.ts";
import { Graph } from "../../src/language/graph.ts";
import { Scope } from "../../src/language/lowering.ts";
import { parse } from "../../src/language/parser.ts";
import { RegisterFile } from "../../src/language/register-file.ts";
import { expectNear, refusal } from "../support.ts";

/** Code over X and Z, as a function that returns the nodes which `outputsOf` makes of Y. */
function compile(code, outputsOf = (y) => [y]) {
  const graph = new Graph();
  const inputs = { X: graph.input(1), Z: graph.input(1) };
  const environment = {
    resolve: ({ name }) => inputs[name],
    element: () => undefined,
    unassigned: () => graph.number(Number.NaN),
  };
  const outputs = outputsOf(new Scope(graph, environment).run(parse(code)).get("Y"), graph, Object.values(inputs));
  const assembler = new Assembler();
  assembler.block(Object.values(inputs));
  const program = assembler.program(0, outputs);
  const addresses = assembler.addresses(outputs);
  return (x = 0, z = 0) => {
    const file = new RegisterFile(assembler.image());
    const registers = file.claim();
    registers.set([x, z]);
    file.run(program);
    return Array.from(addresses, (address) => registers[address]);
  };
}

/** Smooth expressions that are valid both as code and, once the functions are given, as JavaScript. */
const { expression } = fc.letrec((tie) => {
  const unary = [
    "(-(#))",
    "EXP(SIN(#))",
    "LOG(2+COS(#))",
    "SQRT(1+(#)**2)",
    "ATAN(#)",
    "(2+SIN(#))**Z",
    "ACOS(SIN(#)/2)",
  ];
  const binary = ["(#+@)", "(#-@)", "#*@", "(#*X-@*Z)", "(#)/(2+SIN(@))"];
  return {
    expression: fc.oneof(
      { maxDepth: 4, depthSize: "large" },
      fc.constantFrom("X", "Z", "0.7", "1", "0"),
      fc.tuple(fc.constantFrom(...unary), tie("expression")).map(([form, a]) => form.replace("#", a)),
      fc
        .tuple(fc.constantFrom(...binary), tie("expression"), tie("expression"))
        .map(([form, a, b]) => form.replace("#", a).replace("@", b)),
    ),
  };
});
const coordinate = fc.integer({ min: -15, max: 15 }).map((tenths) => tenths / 10 + 0.03);
const asJavaScript = (text) =>
  new Function("X", "Z", `return ${text.replace(/[A-Z]{3,}/g, (name) => `Math.${name.toLowerCase()}`)}`);

describe("abbreviated code", () => {
  it.each([
    ["Y = -2**2", -4],
    ["Y = 2**3**2", 512],
    ["Y = 2**-1*4", 2],
    ["Y = 8/4/2 - 1 - 1", -1],
    ["y = 1D-3 + .5e1 ; comment", 5.001],
    ["Y = 1 + &\n 2", 3],
    ["Y = 0\nIF (1.EQ.1.AND.2.GT.1.) Y = 7", 7],
    ["Y = 0\nIF (.NOT.1 >= 2 .OR. 1 /= 1) Y = 7", 7],
    ["IF (X > 1) THEN\nY = 1\nELSE IF (X == 0) THEN\nY = 2\nELSE\nY = 3\nEND IF", 2],
    ["Y = DEXP(0) + LOG10(100) + MAX(1, 2) + MOD(7, 4) + INT(-1.5) + PHI(0) + GAMLN(1)", 7.5],
  ])("reads %j as Fortran does", (code, value) => expectNear(compile(code)(), [value], 1e-14));

  it("computes what JavaScript computes", () => {
    const property = fc.property(expression, coordinate, coordinate, (text, x, z) => {
      expectNear(compile(`Y = ${text}`)(x, z), [asJavaScript(text)(x, z)], 1e-12);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("has forward, reverse and second derivatives that match differences", () => {
    const outputs = (y, graph, inputs) => {
      const tangents = new Tangents(graph);
      for (const [k, input] of inputs.entries()) tangents.coordinate(input, k);
      return [y, tangents.of(y, 0), tangents.of(tangents.of(y, 0), 1), ...adjoints(graph, [[y, graph.one]], inputs)];
    };
    const property = fc.property(expression, coordinate, coordinate, (text, x, z) => {
      const f = compile(`Y = ${text}`, outputs);
      const slope = (output, dx, dz) => (f(x + dx, z + dz)[output] - f(x - dx, z - dz)[output]) / 2e-5;
      expectNear(f(x, z).slice(1), [slope(0, 1e-5, 0), slope(1, 0, 1e-5), slope(0, 1e-5, 0), slope(0, 0, 1e-5)], 1e-6);
    });
    fc.assert(property, { seed: 2, numRuns: 300 });
  });

  it("keeps the NaN of a branch not taken out of a derivative", () => {
    const reverse = compile("Y = 3*Z\nIF (X > 0) Y = Z*LOG(X)", (y, graph, inputs) =>
      adjoints(graph, [[y, graph.one]], inputs),
    );
    expectNear(reverse(-1, 2), [0, 3], 0);
  });

  it("chooses no branch on a missing value", () => {
    expect(compile("Y = 1\nIF (X > 0) Y = 2")(Number.NaN)).toEqual([Number.NaN]);
    expect(compile("Y = 1\nIF (MISSING(X) .OR. X > 0) Y = 2")(Number.NaN)).toEqual([2]);
  });

  it.each([
    ["Y = 1\nY = (2", "invalid-model", 2],
    ["Y = 1\n\nY = 2 ? 3", "invalid-model", 3],
    ["IF (X > 0) THEN\nY = 1", "invalid-model", 2],
    ["Y = CONSTRUCTOR(1)", "invalid-model", 1],
    ["Y = 1\nDO WHILE (X > 1)\nY = 2\nENDDO", "unsupported", 2],
    ['" FIRST', "unsupported", 1],
    [`Y = ${"(".repeat(50_000)}`, "limit-exceeded", 1],
    [`Y = X${"+X".repeat(50_000)}`, "limit-exceeded", 1],
    [`Y = X${"\nY = SIN(Y)".repeat(5000)}`, "limit-exceeded", 302],
  ])("locates fault %#", (code, kind, line) =>
    expect(refusal(() => compile(code))).toMatchObject({ code: kind, line }),
  );
});
