// Variables of the differential equations that keep their last value, as in IF (T <= 12) THEN X = A(1) ELSE X = X.
// In NONMEM that is the value at the solver's last call. It is well defined only where a fixed time ends the assignment.
import { type Node, reachable } from "../language/graph.ts";
import { Op } from "../language/operations.ts";

export interface Held {
  /** The value that was kept, the value after the equations have run, and the value at a subject's start. */
  previous: Node;
  next: Node;
  initial: Node;
}

/**
 * The conditions under which `previous` is kept, if it is only ever chosen or passed over; undefined if the equations
 * compute with it before they have set it. `next` is its value after them, and `roots` are all their results.
 */
export function holdingConditions(previous: Node, next: Node, roots: readonly Node[]): Node[] | undefined {
  const choices = new Set([previous]);
  const own = new Set([next]);
  for (const node of own) if (node.op === Op.Select) for (const branch of node.operands.slice(1)) own.add(branch);
  const conditions: Node[] = [];
  for (const node of reachable(roots)) {
    const isChoice = own.has(node) && node.op === Op.Select && node.operands.slice(1).some((it) => choices.has(it));
    if (isChoice) {
      choices.add(node);
      conditions.push(node.operands[0]);
    }
    if ((isChoice ? node.operands.slice(0, 1) : node.operands).includes(previous)) return undefined;
  }
  return conditions;
}

/** Whether these conditions change only at times that are known in advance. `moving` are the inputs that change with T. */
export function changeAtFixedTimes(conditions: readonly Node[], time: Node, moving: readonly Node[]): boolean {
  const enum Course {
    Constant,
    Steps,
    Linear,
    Other,
  }
  const courses = new Map(moving.map((node) => [node, Course.Other])).set(time, Course.Linear);
  const courseOf = (node: Node) => courses.get(node) ?? Course.Constant;
  for (const node of reachable(conditions).filter(({ operands }) => operands.length)) {
    const own = node.operands.map(courseOf);
    const most = Math.max(...own);
    const [first, second] = own;
    const staysLinear =
      node.op === Op.Add ||
      node.op === Op.Subtract ||
      node.op === Op.Negate ||
      (node.op === Op.Multiply && own.includes(Course.Constant)) ||
      (node.op === Op.Divide && second === Course.Constant) ||
      (node.op === Op.Select && first === Course.Constant);
    if (most !== Course.Linear) courses.set(node, most);
    else if (own.includes(Course.Steps)) courses.set(node, Course.Other);
    else if (node.op === Op.Less || node.op === Op.LessOrEqual) courses.set(node, Course.Steps);
    else courses.set(node, staysLinear ? Course.Linear : Course.Other);
  }
  return conditions.every((node) => courseOf(node) <= Course.Steps);
}
