// The arithmetic on 3 × 3 blocks that the implicit method needs (`BlockOp`), beside the interpreter. In JavaScript,
// the checks of its indices take as long as its products do.
import { BlockOp } from "../numerics/ode/elimination.ts";
import type { Routine } from "./wasm.ts";

const THREE = [0, 1, 2];
const element = (i: number, j: number) => `m${i % 3}${j % 3}`;
const each = (words: (i: number, j: number, offset: number) => string) =>
  THREE.flatMap((i) => THREE.map((j) => words(i, j, 8 * (3 * i + j)))).join(" ");
/** The address of the present column's element in a row of the source or the target. */
const cell = (matrix: string, i: number) => [matrix, `${matrix} stride int+`, `${matrix} twice int+`][i];

/** Goes through the source's columns, with each in x0 to x2. */
const byColumn = (words: string, advance: number) => `at word@20 =stride   stride stride int+ =twice
  source at word@16 int+ =last
  loop ${THREE.map((i) => `${cell("source", i)} load@0 =x${i}`).join(" ")} ${words}
    source #8 int+ =source   target #${advance} int+ =target   source last int< brIf@0 end`;

function product(isAdded: boolean): string {
  const rows = THREE.map((i) => {
    const sum = `${element(i, 0)} x0 * ${element(i, 1)} x1 * + ${element(i, 2)} x2 * +`;
    return `${cell("target", i)} ${sum} ${isAdded ? `${cell("target", i)} load@0 +` : ""} store@0`;
  });
  return `${each((i, j, offset) => `factor load@${offset} =${element(i, j)}`)} ${byColumn(rows.join(" "), 8)}`;
}

const cofactor = (i: number, j: number) =>
  `${element(i + 1, j + 1)} ${element(i + 2, j + 2)} * ${element(i + 1, j + 2)} ${element(i + 2, j + 1)} * -`;

/** In the order of `BlockOp`. A determinant that overflows gives NaN, and not an inverse of 0. */
const OPERATIONS = [
  product(true),
  product(false),
  `${each((i, j, offset) => `factor load@${offset} target load@${offset} + =${element(i, j)}`)}
    ${THREE.map((j) => `${element(0, j)} ${cofactor(0, j)} *`).join(" ")} + + =x0   x0 x0 - 1 - x0 / =x0
    ${each((i, j, offset) => `target ${cofactor(j, i)} x0 * store@${offset}`)}`,
  byColumn(
    each((i, j, offset) => `target ${i === j ? `x${i}` : 0} store@${offset}`),
    72,
  ),
];

const localsOf = (names: string, type: "int" | "double") => names.split(" ").map((name) => [name, type]);

/** It takes the address of a workspace, and a program's entry in that. */
export const RUN_BLOCKS: Routine = {
  parameters: { base: "int", entry: "int" },
  locals: Object.fromEntries([
    ...localsOf("at factor source target stride twice last", "int"),
    ...localsOf(`x0 x1 x2 ${each(element)}`, "double"),
  ]),
  body: `base entry int+ =at   loop
    ${["factor", "source", "target"].map((name, k) => `base at word@${4 * (k + 1)} int+ =${name}`).join(" ")}
    ${"block ".repeat(BlockOp.Stop + 1)}
    at word@0 brTable@${BlockOp.Stop}@${[...OPERATIONS.keys(), BlockOp.Stop].join("@")}
    ${OPERATIONS.map((words, op) => `end ${words}   at #24 int+ =at   br@${BlockOp.Stop - op}`).join(" ")} end end`,
};
