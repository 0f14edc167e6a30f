// Problems that /v1/validate found, each beside the line of the file that has it.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Reading } from "../../../schemas/data.ts";
import type { Finding } from "../../../schemas/validation.ts";
import { findingText } from "../../client/validation.ts";
import { inOwnWords, ownLabels } from "../../data/own-labels.ts";
import { analysis } from "../drafts.ts";
import { at, fieldsIn } from "../form/binding.ts";
import { faultText } from "../form/places.ts";
import { Alert } from "../parts.tsx";

interface Props {
  subject: string;
  findings: Finding[];
  unlisted?: number;
  text: string;
  /** The file's own names for its columns. */
  header?: string[];
  lineOf(finding: Finding): number | undefined;
}

export const isOfData = ({ pointer, code }: Finding): boolean =>
  pointer?.startsWith("/data") ?? code === "invalid-data";

/** With the user's own header for a column, and the form's words for a field of the model. */
function wordingOf(finding: Finding, header: string[]): string {
  const request = analysis.request.value;
  const { pointer = "" } = finding;
  const labels = ownLabels(header, fieldsIn(at(request, "data/columns")) as Reading["columns"]);
  const text = findingText(finding).replace(/name it in "columns", as in \{.*?\}/, "choose it below");
  const detail = inOwnWords(text, labels);
  return /^\/(model\/(?!nonmem)|options|fit)/.test(pointer) ? faultText({ pointer, detail }, request) : detail;
}

export function Findings({ subject, findings, unlisted = 0, text, header = [], lineOf }: Props): JSX.Element | null {
  const last = Math.max(0, ...findings.map((finding) => lineOf(finding) ?? 0));
  const lines = useMemo(() => text.split(/\r\n?|\n/, last), [text, last]);
  if (findings.length === 0) return null;
  const count = findings.length + unlisted;
  return (
    <Alert title={`${count.toLocaleString("en-US")} ${count === 1 ? "problem" : "problems"} in the ${subject}`}>
      <ul class="findings">
        {findings.map((finding, k) => {
          const line = lineOf(finding);
          return (
            <li key={k}>
              {wordingOf(finding, header)}
              {line && lines[line - 1] ? (
                <code>
                  <span>{line}</span>
                  {lines[line - 1].slice(0, 200)}
                </code>
              ) : null}
            </li>
          );
        })}
        {unlisted > 0 && <li>… and {unlisted.toLocaleString("en-US")} more</li>}
      </ul>
    </Alert>
  );
}
