// Pieces that several pages show.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { ConnectionError, ProblemError } from "../client/index.ts";
import type { Fields } from "../client/requests.ts";
import { faultText } from "./form/places.ts";
import { isAskingForKey, needsKey } from "./session.ts";

export function Alert({ title, children }: { title?: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="alert" role="alert">
      {title && <b>{title}</b>}
      {children}
    </div>
  );
}

/** `request` lets a fault be placed by the name of its effect or covariate. */
export function ErrorView({ error, request }: { error: unknown; request?: Fields }): JSX.Element | null {
  if (error === undefined) return null;
  if (needsKey(error)) {
    return (
      <Alert title="This service needs an API key">
        <button type="button" onClick={() => (isAskingForKey.value = true)}>
          Enter a key
        </button>
      </Alert>
    );
  }
  if (error instanceof ProblemError) {
    const { title, errors = [error.problem] } = error.problem;
    const faults = errors.map((fault) => faultText(fault, request));
    return (
      <Alert title={title}>
        {faults.map((text) => (
          <p key={text}>{text}</p>
        ))}
      </Alert>
    );
  }
  return (
    <Alert title={error instanceof ConnectionError ? "No connection" : undefined}>
      <p>{error instanceof Error ? error.message : `${error}`}</p>
    </Alert>
  );
}

export function Busy({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <p class="busy" role="status">
      {children}
    </p>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <b>{title}</b>
      <p>{children}</p>
    </div>
  );
}

/** Its content is made when it is first opened. */
export function Disclosure(props: { summary: ComponentChildren; isOpen?: boolean; children: ComponentChildren }) {
  const [wasOpened, setOpened] = useState(false);
  return (
    <details open={props.isOpen} onToggle={() => setOpened(true)}>
      <summary>{props.summary}</summary>
      {(wasOpened || props.isOpen) && <div class="stack">{props.children}</div>}
    </details>
  );
}

/** A box that scrolls, also by keyboard. */
export function Scroller({ label, children }: { label: string; children: ComponentChildren }): JSX.Element {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable by keyboard
    <section class="scroller" tabIndex={0} aria-label={label}>
      {children}
    </section>
  );
}

export function Code({ label, text }: { label: string; text: string }): JSX.Element {
  const [copied, setCopied] = useState("");
  return (
    <div class="code">
      {navigator.clipboard && (
        <button type="button" onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}>
          {copied === text ? "Copied" : "Copy"}
        </button>
      )}
      <Scroller label={label}>
        <pre>{text}</pre>
      </Scroller>
    </div>
  );
}

export function save(name: string, content: BlobPart): void {
  // As bytes of no type, so that a browser never shows users' content under this origin.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
