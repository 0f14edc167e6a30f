// NM-TRAN's random variables: those whose code mentions an η, an ε or an amount, whatever the variances are.
import { assignmentsOf, type Expression, type Statement, termsOf } from "./syntax.ts";

const RANDOM = ["ETA", "EPS", "ERR", "A"];

export function isRandom(value: Expression, random: ReadonlySet<string>): boolean {
  return termsOf(value).some((term) =>
    term.kind === "call" ? RANDOM.includes(term.name) : term.kind === "name" && random.has(term.name),
  );
}

/** Adds the random variables of `code` to `random`. */
export function randomVariables(code: readonly Statement[], random = new Set(["F"])): Set<string> {
  for (const { target, value } of assignmentsOf(code)) if (isRandom(value, random)) random.add(target);
  return random;
}

/**
 * The variables that are random from the statement that first sets them. NM-TRAN makes these 0 where that statement
 * is an IF that fails (its warning 3), while others keep their value. `random` are those that are random beforehand.
 */
export function randomFromTheStart(code: readonly Statement[], random: Set<string>): Set<string> {
  const [seen, found] = [new Set<string>(), new Set<string>()];
  for (const statement of code) {
    randomVariables([statement], random);
    for (const { target } of assignmentsOf([statement])) {
      if (!seen.has(target) && random.has(target)) found.add(target);
      seen.add(target);
    }
  }
  return found;
}
