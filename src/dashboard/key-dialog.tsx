import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Check, Field } from "./form/controls.tsx";
import { useAction, useLoad } from "./hooks.ts";
import { Alert, ErrorView } from "./parts.tsx";
import { client, clientWith, isAskingForKey, key, needsKey, refusedKey, setKey } from "./session.ts";

/** Says whose key is in use. */
export function KeyButton(): JSX.Element {
  const isRefused = refusedKey.value === key.value;
  const { value } = useLoad(async (signal) => (key.value ? client.value.usage({ signal }) : undefined), [isRefused]);
  const text = !key.value ? (
    "Key"
  ) : isRefused ? (
    "Key refused"
  ) : value ? (
    <>
      <span class="optional">Key: </span>
      {value.name}
    </>
  ) : (
    "Key"
  );
  return (
    <button
      type="button"
      class={key.value && isRefused ? "quiet danger" : "quiet"}
      onClick={() => (isAskingForKey.value = true)}
    >
      {text}
    </button>
  );
}

export function KeyDialog(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const text = useSignal("");
  const remember = useSignal<boolean | undefined>(false);
  const { run, error, isBusy } = useAction();
  useEffect(() => dialog.current?.showModal(), []);
  const close = (value?: string) => {
    if (value !== undefined) setKey(value, !!remember.value);
    dialog.current?.close();
  };
  const submit = (event: Event) => {
    event.preventDefault();
    run(async () => {
      await clientWith(text.value.trim()).usage();
      close(text.value.trim());
    });
  };
  return (
    <dialog ref={dialog} aria-labelledby="key-title" onClose={() => (isAskingForKey.value = false)}>
      <form class="stack" onSubmit={submit}>
        <h2 id="key-title">API key</h2>
        <p class="muted">A deployed service answers only with a key, and shows each key its own jobs.</p>
        <Field label="Key">
          <input
            type="password"
            autocomplete="off"
            required
            pattern="[ -~]+"
            onInput={(event) => (text.value = event.currentTarget.value)}
          />
        </Field>
        <Check label="Remember it in this browser" bind={remember} />
        {needsKey(error) ? <Alert>The service does not accept this key.</Alert> : <ErrorView error={error} />}
        <div class="row">
          <button type="submit" class="primary" aria-busy={isBusy}>
            Use this key
          </button>
          <button type="button" onClick={() => close()}>
            Cancel
          </button>
          {key.value && (
            <button type="button" class="danger" onClick={() => close("")}>
              Forget the key
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
