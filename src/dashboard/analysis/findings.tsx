// Problems that /v1/validate found, each beside the line of the file that has it.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Finding } from "../../../schemas/validation.ts";
import { findingText } from "../../client/validation.ts";
import { Alert } from "../parts.tsx";

interface Props {
  subject: string;
  findings: Finding[];
  unlisted?: number;
  text: string;
  lineOf(finding: Finding): number | undefined;
}

export const isOfData = ({ pointer, code }: Finding): boolean =>
  pointer?.startsWith("/data") ?? code === "invalid-data";

export function Findings({ subject, findings, unlisted = 0, text, lineOf }: Props): JSX.Element | null {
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
              {findingText(finding)}
              {/^\/model\/(?!nonmem)/.test(finding.pointer ?? "") && <span class="muted"> at {finding.pointer}</span>}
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
