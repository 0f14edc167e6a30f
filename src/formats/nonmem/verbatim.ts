// Lines that change no number: verbatim Fortran that declares or steers NONMEM's solver, and statements that write.
import { conditionOf } from "./simulation-code.ts";

const MARKER_OR_COMMENT = /^((FIRST|MAIN|LAST)$|!|C( +[^ =(]|$)|$)/;
/** Declarations that tie a name to one of NONMEM's variables or change its type, and the others. */
const BINDING = /^(USE\s|COMMON\s*\/|INTEGER\b(?!\s*=))/;
const DECLARATION = /^(REAL|DOUBLE\s*PRECISION|CHARACTER|LOGICAL|DIMENSION|SAVE|IMPLICIT)\b(?!\s*=)/;
const WRITING = /^(\d+\s+FORMAT|WRITE|PRINT|OPEN|CLOSE|REWIND|(CALL\s+)?FLUSH)\b(?!\s*=)/;
/** The limits on the steps of PREDPP's solvers, and their choice of method. */
const SOLVER_SETTING = /^(IMAX|MITER|METH|ISTFLG|INTFLG|MXSTEP|MXSTP01|MAXCAL)$/;
const RESERVED_NAMES = /^INCLUDE\s*['"]?(.*[/\\])?NONMEM_RESERVED(_GENERAL)?['"]?$/;

export interface Inert {
  /** The lines, with a blank in place of each inert one. */
  lines: string[];
  /** The index of the first line that writes; −1 if none does. */
  firstWriting: number;
  /** The names that verbatim lines bind, with the index of the line. Other code must not set them. */
  bound: Map<string, number>;
}

/** The statement of an IF on one line, or else the line itself. */
function actionOf(line: string): string {
  const condition = conditionOf(line);
  return condition ? line.slice(line.indexOf("(") + condition.length).trim() : line;
}

/** With each verbatim statement all in its first line. Fortran's fixed form marks the line that continues one. */
function joined(written: readonly string[]): string[] {
  const lines = [...written];
  for (let k = lines.length - 1; k > 0; k--) {
    const rest = /^"\s*[&+*](.*)/.exec(lines[k])?.[1];
    if (rest !== undefined && lines[k - 1].startsWith('"')) [lines[k - 1], lines[k]] = [lines[k - 1] + rest, ""];
  }
  return lines;
}

/** Any other verbatim line is left in place, for the parser to refuse. */
export function withoutInertLines(written: readonly string[]): Inert {
  const given = joined(written);
  const inert: Inert = { lines: [...given], firstWriting: -1, bound: new Map() };
  const settings = new Set<string>();
  /** The lines of verbatim IF blocks that are still open. They are inert only if they enclose no abbreviated code. */
  const open: number[] = [];
  given.forEach((line, k) => {
    const isVerbatim = line.startsWith('"');
    const text = isVerbatim ? line.slice(1).trim() : line;
    const action = actionOf(text);
    const writes = WRITING.test(action);
    if (writes && inert.firstWriting < 0) inert.firstWriting = k;
    let isInert = writes || RESERVED_NAMES.test(text);
    if (isVerbatim && !isInert) {
      const binds = BINDING.test(text);
      for (const name of (binds && text.match(/[A-Z]\w*/g)) || []) {
        if (SOLVER_SETTING.test(name)) settings.add(name);
        else inert.bound.set(name, k);
      }
      const opens = text.startsWith("IF") && action === "THEN";
      const closes = /^END\s*IF$/.test(text) && open.pop() !== undefined;
      if (opens) open.push(k);
      const isBranch = opens || closes || (open.length > 0 && /^ELSE\b/.test(text));
      const steers = settings.has(/^(\w+)\s*=/.exec(action)?.[1] ?? "");
      isInert = binds || steers || isBranch || MARKER_OR_COMMENT.test(text) || DECLARATION.test(text);
    }
    if (isInert) inert.lines[k] = "";
    // Without the path, which is no code, the parser can refuse it by name.
    else if (/^INCLUDE\s+[^\s=]/.test(line)) inert.lines[k] = "INCLUDE";
    else if (line && open.length) inert.lines[open[0]] = given[open[0]];
  });
  return inert;
}
