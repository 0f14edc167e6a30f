// NM-TRAN's abbreviated code: recursive descent for statements, precedence climbing for expressions.
import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { constantOf } from "./constants.ts";
import { type Token, tokenize } from "./lexer.ts";
import { isFunction } from "./lowering.ts";
import {
  type BinaryOperator,
  binary,
  EXIT,
  type Expression,
  label,
  number,
  type Statement,
  targetsOf,
  when,
} from "./syntax.ts";

const NOT = 3;
const COMPARISON = 4;
const PRODUCT = 6;
const POWER = 7;
const PRECEDENCE: Record<string, number> = {
  or: 1,
  and: 2,
  ...Object.fromEntries(["<", "<=", ">", ">=", "==", "/="].map((operator) => [operator, COMPARISON])),
  "+": 5,
  "-": 5,
  "*": PRODUCT,
  "/": PRODUCT,
  "**": POWER,
};
const BLOCK_ENDS = new Set(["ELSE", "ELSEIF", "ENDIF", "ENDDO", "END"]);
const UNSUPPORTED = new Set(["DO", "CALL", "WRITE", "PRINT", "OPEN", "CLOSE", "RETURN", "INCLUDE"]);

/** The passes of a loop whose condition is not known to hold. Each becomes an IF within the one before. */
const UNCERTAIN_PASSES = 100;

class Parser {
  private position = 0;
  private depth = 0;

  /** Tokens that loops have had read again. */
  private repeated = 0;

  constructor(
    private readonly tokens: Token[],
    /** The variables that have a constant value at this point of the code. */
    private readonly known = new Map<string, number>(),
  ) {}

  code(): Statement[] {
    const statements = this.block();
    if (this.next.kind !== "end") this.fail(`${this.next.text} has no ${this.isAt("END", "DO") ? "DO WHILE" : "IF"}`);
    return statements;
  }

  formula(): Expression {
    const value = this.expression(0);
    while (this.next.kind === "newline") this.position++;
    if (this.next.kind !== "end") this.fail(`Expected an operator but found ${this.next.text}`);
    return value;
  }

  private get next(): Token {
    return this.tokens[this.position];
  }

  private fail(reason: string): never {
    throw new InputError("invalid-model", reason, { line: this.next.line });
  }

  private take(text: string): boolean {
    if (this.next.text !== text) return false;
    this.position++;
    return true;
  }

  /** Whether the keyword of these two words comes next, with or without a blank between them. */
  private isAt(first: string, second: string): boolean {
    const following = this.tokens[this.position + 1]?.text;
    return this.next.text === first ? following === second : this.next.text === first + second && following !== "=";
  }

  private takeKeyword(first: string, second: string): boolean {
    if (!this.isAt(first, second)) return false;
    this.position += this.next.text === first ? 2 : 1;
    return true;
  }

  private expect(text: string): void {
    if (!this.take(text)) this.fail(`Expected ${text} but found ${this.next.text}`);
  }

  private descend(): void {
    if (++this.depth <= LIMITS.nesting) return;
    const reason = `The code is nested more than ${LIMITS.nesting} deep`;
    throw new InputError("limit-exceeded", reason, { line: this.next.line });
  }

  private block(): Statement[] {
    const statements: Statement[] = [];
    for (;;) {
      while (this.next.kind === "newline") this.position++;
      if (this.next.kind === "end") return statements;
      if (BLOCK_ENDS.has(this.next.text) && this.tokens[this.position + 1].text !== "=") return statements;
      if (this.takeKeyword("DO", "WHILE")) for (const statement of this.loop()) statements.push(statement);
      else statements.push(this.take("IF") ? this.conditional() : this.assignment());
      this.expect("end of line");
    }
  }

  private conditional(): Statement {
    this.descend();
    this.expect("(");
    const condition = this.expression(0);
    this.expect(")");
    const multiline = this.take("THEN");
    const yes = multiline ? this.block() : [this.assignment()];
    this.forget(yes);
    const no = multiline ? this.alternative() : [];
    this.forget(no);
    this.depth--;
    return { kind: "if", condition, yes, no };
  }

  private forget(statements: readonly Statement[]): void {
    if (this.known.size) for (const target of targetsOf(statements)) this.known.delete(target);
  }

  /** Unrolls a DO WHILE, by reading its body once for each pass. */
  private loop(): Statement[] {
    const { position: start, depth } = this;
    const { line } = this.next;
    const all: Statement[] = [];
    const uncertain: Statement[] = [];
    this.descend();
    for (let statements = all; ; ) {
      this.position = start;
      this.expect("(");
      const condition = this.expression(0);
      this.expect(")");
      const holds = constantOf(condition, this.known);
      if (holds === 0) break;
      if (holds === undefined) {
        const inner: Statement[] = [];
        this.descend();
        statements.push(when(condition, inner));
        if (uncertain.push(statements[statements.length - 1]) > UNCERTAIN_PASSES) {
          const reason = `DO WHILE needs a bound that is known, as in I <= 10, with at most ${UNCERTAIN_PASSES} passes that depend on anything else`;
          throw new InputError("unsupported", reason, { line });
        }
        statements = inner;
      }
      for (const statement of this.block()) statements.push(statement);
      if (!this.isAt("END", "DO")) this.fail("A DO WHILE lacks its ENDDO");
      this.countRepeated(start, line);
    }
    for (let open = 1; open > 0; ) {
      if (this.next.kind === "end") this.fail("A DO WHILE lacks its ENDDO");
      if (this.takeKeyword("END", "DO")) open--;
      else if (this.takeKeyword("DO", "WHILE")) open++;
      else this.position++;
    }
    this.countRepeated(start, line);
    this.forget(uncertain.slice(0, 1));
    this.depth = depth;
    return all;
  }

  private countRepeated(start: number, line: number): void {
    this.repeated += this.position - start;
    if (this.repeated > LIMITS.codeCharacters)
      throw new InputError("limit-exceeded", "This DO WHILE has too many passes, or never ends", { line });
  }

  /** EXIT n k. Every return code but 0 makes NONMEM reject the parameter values, and k only numbers the message. */
  private exit(line: number): Statement {
    const codes: number[] = [];
    while (this.next.kind === "number" && codes.length < 2) codes.push(Number(this.tokens[this.position++].text));
    if (codes[0] === 0) throw new InputError("unsupported", "EXIT 0 is not supported", { line });
    return { kind: "assign", target: EXIT, value: number(codes[0] ?? 1), line };
  }

  /** After the opening bracket. An index that is known is given as a number. */
  private argumentsOf(callee: string): Expression[] {
    const args = [this.expression(0)];
    while (this.take(",")) args.push(this.expression(0));
    this.expect(")");
    return args.map((argument) => {
      const index = isFunction(callee) ? undefined : constantOf(argument, this.known);
      return index === undefined ? argument : number(index);
    });
  }

  private alternative(): Statement[] {
    const hasElse = this.take("ELSE");
    if (this.take(hasElse ? "IF" : "ELSEIF")) return [this.conditional()];
    const statements = hasElse ? this.block() : [];
    if (!this.takeKeyword("END", "IF")) this.fail("An IF block lacks its ENDIF");
    return statements;
  }

  private assignment(): Statement {
    const { kind, text, line } = this.next;
    if (kind !== "name") this.fail(`Expected an assignment but found ${text}`);
    this.position++;
    if (text === "EXIT" && this.next.text !== "=") return this.exit(line);
    if (UNSUPPORTED.has(text) && this.next.text !== "=") {
      throw new InputError("unsupported", `${text} statements are not supported`, { line });
    }
    let target = text;
    if (this.take("(")) {
      const indexes = this.argumentsOf(text).map((index) =>
        index.kind === "number" ? index.value : this.fail(`The index of ${text} must be a number`),
      );
      target = `${text}(${indexes})`;
    }
    this.expect("=");
    const value = this.expression(0);
    const constant = constantOf(value, this.known);
    if (constant === undefined) this.known.delete(target);
    else this.known.set(target, constant);
    return { kind: "assign", target, value, line };
  }

  private expression(least: number): Expression {
    const depth = this.depth;
    this.descend();
    let left = this.operand();
    while (this.next.kind === "symbol" && PRECEDENCE[this.next.text] >= least) {
      const operator = this.tokens[this.position++].text as BinaryOperator;
      const precedence = PRECEDENCE[operator];
      // A long chain makes as deep a tree as nested brackets do.
      this.descend();
      const takesLabel =
        left.kind === "name" && (operator === "==" || operator === "/=") && this.tokens[this.position].kind === "label";
      const right = takesLabel
        ? label(this.tokens[this.position++].text.slice(1, -1))
        : this.expression(precedence === POWER ? POWER : precedence + 1);
      left = binary(left, operator, right);
    }
    this.depth = depth;
    return left;
  }

  private operand(): Expression {
    const { kind, text, line } = this.next;
    // As in Fortran, -A**B is -(A**B).
    if (this.take("-")) return { kind: "unary", operator: "-", operand: this.expression(POWER) };
    if (this.take("+")) return this.expression(POWER);
    if (this.take("not")) return { kind: "unary", operator: "not", operand: this.expression(NOT) };
    if (this.take("(")) {
      const inner = this.expression(0);
      this.expect(")");
      return inner;
    }
    if (kind === "label") this.fail(`Text can only be compared with a column, as in SEX == ${text}`);
    if (kind !== "number" && kind !== "name") this.fail(`Expected a value but found ${text}`);
    this.position++;
    if (kind === "number") return { kind, value: Number(text) };
    if (!this.take("(")) return { kind, name: text, line };
    return { kind: "call", name: text, args: this.argumentsOf(text), line };
  }
}

/** `known` holds the constants that earlier code has set, and receives those of this code. */
export function parse(source: string, firstLine = 1, known?: Map<string, number>): Statement[] {
  return new Parser(tokenize(source, firstLine), known).code();
}

export function parseExpression(source: string, firstLine = 1): Expression {
  return new Parser(tokenize(source, firstLine)).formula();
}
