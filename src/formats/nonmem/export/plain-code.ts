// Code in the narrow form that NM-TRAN takes: no choice or comparison as a value, no brackets or NOT in a condition,
// and no random variable set in a nested IF.
import { isRandom } from "../../../language/random.ts";
import {
  assign,
  assignmentsOf,
  binary,
  type Expression,
  mapOperands,
  name,
  number,
  type Statement,
  when,
} from "../../../language/syntax.ts";
import { isCondition } from "./print.ts";

/** Gives a name that is not in use yet. */
export type Namer = (wanted: string) => string;

const isOne = (variable: string) => binary(name(variable), "==", number(1));

/** Moves what NM-TRAN does not take within an expression to statements of their own, which it appends to `before`. */
class Hoister {
  readonly before: Statement[] = [];

  constructor(private readonly fresh: Namer) {}

  value(term: Expression): Expression {
    if (isCondition(term)) return this.selection("TEST", term, number(1), number(0));
    if (term.kind === "choice") return this.selection("CHOICE", term.condition, term.yes, term.no);
    return mapOperands(term, (operand) => this.value(operand));
  }

  /** Comparisons, joined by AND and then by OR. */
  condition(term: Expression, allowsOr = true): Expression {
    if (term.kind === "unary" && term.operator === "not") return binary(this.value(term.operand), "==", number(0));
    if (term.kind !== "binary" || !isCondition(term) || (term.operator === "or" && !allowsOr))
      return binary(this.value(term), "/=", number(0));
    const { operator, left, right } = term;
    if (operator !== "and" && operator !== "or") return binary(this.value(left), operator, this.value(right));
    return joined(this.condition(left, operator === "or"), operator, this.condition(right, operator === "or"));
  }

  private selection(stem: string, condition: Expression, yes: Expression, no: Expression): Expression {
    const [test, chosen, usual] = [this.condition(condition), this.value(yes), this.value(no)];
    const variable = this.fresh(stem);
    this.before.push(assign(variable, usual), when(test, [assign(variable, chosen)]));
    return name(variable);
  }
}

/** Grouped from the left, which needs no brackets. */
function joined(left: Expression, operator: "and" | "or", right: Expression): Expression {
  if (right.kind === "binary" && right.operator === operator)
    return binary(joined(left, operator, right.left), operator, right.right);
  return binary(left, operator, right);
}

function hoisted(code: readonly Statement[], fresh: Namer): Statement[] {
  return code.flatMap((it) => {
    const hoister = new Hoister(fresh);
    const own =
      it.kind === "assign"
        ? { ...it, value: hoister.value(it.value) }
        : when(hoister.condition(it.condition), hoisted(it.yes, fresh), hoisted(it.no, fresh));
    return [...hoister.before, own];
  });
}

function guarded(guard: string | undefined, condition: Expression): Expression {
  if (!guard) return condition;
  const isOr = condition.kind === "binary" && condition.operator === "or";
  return isOr
    ? binary(guarded(guard, condition.left), "or", guarded(guard, condition.right))
    : joined(isOne(guard), "and", condition);
}

/** Each branch gets a variable that is 1 where it is taken, and its assignments an IF of their own. */
function unnested(code: readonly Statement[], fresh: Namer, guard?: string): Statement[] {
  const flat: Statement[] = [];
  const flag = (condition: Expression) => {
    const variable = fresh("BRANCH");
    flat.push(assign(variable, number(0)), when(guarded(guard, condition), [assign(variable, number(1))]));
    return variable;
  };
  let run: Statement[] | undefined;
  for (const it of code) {
    if (it.kind === "assign") {
      if (guard && !run) {
        run = [];
        flat.push(when(isOne(guard), run));
      }
      (run ?? flat).push(it);
      continue;
    }
    run = undefined;
    const taken = flag(it.condition);
    const other = it.no.length ? flag(binary(name(taken), "==", number(0))) : undefined;
    for (const own of [...unnested(it.yes, fresh, taken), ...unnested(it.no, fresh, other)]) flat.push(own);
  }
  return flat;
}

export function plainCode(code: readonly Statement[], random: ReadonlySet<string>, fresh: Namer): Statement[] {
  const simple = hoisted(code, fresh);
  return simple.flatMap((it) => {
    const nested = it.kind === "if" ? [...it.yes, ...it.no].filter((inner) => inner.kind === "if") : [];
    const setsRandom = assignmentsOf(nested).some(({ target, value }) => random.has(target) || isRandom(value, random));
    return setsRandom ? unnested([it], fresh) : [it];
  });
}
