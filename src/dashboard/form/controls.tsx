// Form controls, each bound to a value.
import type { ComponentChildren, InputHTMLAttributes, JSX } from "preact";
import { useId } from "preact/hooks";
import type { Bind } from "./binding.ts";

export interface Labelled {
  label: string;
  hint?: string;
  /** The label is only for screen readers, as in a table's cell. */
  isBare?: boolean;
}

export type Bound<T> = Labelled & { bind: Bind<T> };

export function Field({ label, hint, isBare, children }: Labelled & { children: ComponentChildren }): JSX.Element {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label class="field">
      <span class={isBare ? "unseen" : undefined}>{label}</span>
      {children}
      {hint && <small>{hint}</small>}
    </label>
  );
}

type InputProps = Bound<string | undefined> & Pick<InputHTMLAttributes<HTMLInputElement>, "placeholder" | "maxLength">;

export function Input({ bind, placeholder, maxLength, ...field }: InputProps): JSX.Element {
  return (
    <Field {...field}>
      <input
        type="text"
        placeholder={placeholder}
        maxLength={maxLength}
        value={bind.value ?? ""}
        onInput={(event) => (bind.value = event.currentTarget.value)}
      />
    </Field>
  );
}

export function TextArea({ bind, rows, ...field }: Bound<string | undefined> & { rows: number }): JSX.Element {
  return (
    <Field {...field}>
      <textarea
        rows={rows}
        spellcheck={false}
        value={bind.value ?? ""}
        onInput={(event) => (bind.value = event.currentTarget.value)}
      />
    </Field>
  );
}

/** By value. The empty one stands for undefined. */
export type Options = Record<string, string>;

export const optionsOf = (names: string[]): Options => Object.fromEntries(names.map((name) => [name, name]));

/** A value that is not among the options is shown all the same. */
export function Select({ bind, options, ...field }: Bound<string | undefined> & { options: Options }): JSX.Element {
  const value = `${bind.value ?? ""}`;
  const all = Object.entries({ ...options, [value]: options[value] ?? value });
  return (
    <Field {...field}>
      <select
        aria-label={field.label}
        value={value}
        onChange={(event) => (bind.value = event.currentTarget.value || undefined)}
      >
        {all.map(([own, text]) => (
          <option key={own} value={own}>
            {text}
          </option>
        ))}
      </select>
    </Field>
  );
}

/** Radio buttons that look like tabs. */
export function Switch({ label, bind, options }: Bound<string> & { options: Options }): JSX.Element {
  const name = useId();
  return (
    <div class="switch" role="radiogroup" aria-label={label}>
      {Object.entries(options).map(([value, text]) => (
        <label key={value}>
          <input type="radio" name={name} checked={bind.value === value} onChange={() => (bind.value = value)} />
          {text}
        </label>
      ))}
    </div>
  );
}

export function Check({ label, hint, isBare, bind }: Bound<boolean | undefined>): JSX.Element {
  return (
    <label class="check" title={hint}>
      <input type="checkbox" checked={!!bind.value} onChange={(event) => (bind.value = event.currentTarget.checked)} />
      <span class={isBare ? "unseen" : undefined}>{label}</span>
    </label>
  );
}

export function Leftovers({ items }: { items: string[] }): JSX.Element | null {
  return items.length ? <p class="leftovers">Also set: {items.join("; ")}</p> : null;
}

export function Remove({ what, onClick }: { what: string; onClick(): void }): JSX.Element {
  return (
    <button type="button" class="quiet" aria-label={`Remove ${what}`} title="Remove" onClick={onClick}>
      ×
    </button>
  );
}
