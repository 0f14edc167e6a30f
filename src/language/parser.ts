// NM-TRAN's abbreviated code: recursive descent for statements, precedence climbing for expressions.
import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { type Token, tokenize } from "./lexer.ts";
import { type BinaryOperator, binary, type Expression, label, type Statement } from "./syntax.ts";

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
const BLOCK_ENDS = new Set(["ELSE", "ELSEIF", "ENDIF", "END"]);
const UNSUPPORTED = new Set(["DO", "DOWHILE", "CALL", "EXIT", "WRITE", "PRINT", "OPEN", "CLOSE", "RETURN", "INCLUDE"]);

class Parser {
  private position = 0;
  private depth = 0;

  constructor(private readonly tokens: Token[]) {}

  code(): Statement[] {
    const statements = this.block();
    if (this.next.kind !== "end") this.fail(`${this.next.text} has no IF`);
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
      statements.push(this.take("IF") ? this.conditional() : this.assignment());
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
    const no = multiline ? this.alternative() : [];
    this.depth--;
    return { kind: "if", condition, yes, no };
  }

  private alternative(): Statement[] {
    const hasElse = this.take("ELSE");
    if (this.take(hasElse ? "IF" : "ELSEIF")) return [this.conditional()];
    const statements = hasElse ? this.block() : [];
    if (!(this.take("ENDIF") || (this.take("END") && this.take("IF")))) this.fail("An IF block lacks its ENDIF");
    return statements;
  }

  private assignment(): Statement {
    const { kind, text, line } = this.next;
    if (kind !== "name") this.fail(`Expected an assignment but found ${text}`);
    this.position++;
    if (UNSUPPORTED.has(text) && this.next.text !== "=") {
      throw new InputError("unsupported", `${text} statements are not supported`, { line });
    }
    let target = text;
    if (this.take("(")) {
      if (this.next.kind !== "number") this.fail(`The index of ${text} must be a number`);
      target = `${text}(${Number(this.tokens[this.position++].text)})`;
      this.expect(")");
    }
    this.expect("=");
    return { kind: "assign", target, value: this.expression(0), line };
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
    const args = [this.expression(0)];
    while (this.take(",")) args.push(this.expression(0));
    this.expect(")");
    return { kind: "call", name: text, args, line };
  }
}

export function parse(source: string, firstLine = 1): Statement[] {
  return new Parser(tokenize(source, firstLine)).code();
}

export function parseExpression(source: string, firstLine = 1): Expression {
  return new Parser(tokenize(source, firstLine)).formula();
}
