import { assignmentsOf, type Statement, termsOf } from "../language/syntax.ts";

/**
 * The names by whose value a control stream chooses its prediction, as in IF (FLAG.EQ.2) Y = ...; one of them may be the
 * column of its endpoints. A choice that sets F_FLAG is that of a censored record, and does not count.
 */
export function selectorsOf(statements: readonly Statement[]): string[] {
  return statements.flatMap((it) => {
    if (it.kind === "assign") return [];
    const inner = [...it.yes, ...it.no];
    const chooses = assignmentsOf(inner).some(({ target }) => target === "Y" || target === "IPRED");
    const censors = inner.some((own) => own.kind === "assign" && own.target === "F_FLAG");
    const names = termsOf(it.condition).flatMap((term) =>
      term.kind === "binary" && term.operator === "==" && term.left.kind === "name" ? [term.left.name] : [],
    );
    return [...(chooses && !censors ? names : []), ...selectorsOf(inner)];
  });
}
