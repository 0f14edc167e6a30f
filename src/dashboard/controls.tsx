// Form controls, each bound to a signal.
import type { Signal } from "@preact/signals";
import type { ComponentChildren, InputHTMLAttributes, JSX } from "preact";
import { useId } from "preact/hooks";

interface Bound<T> {
  label: string;
  bind: Signal<T>;
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label class="field">
      <span>{label}</span>
      {children}
      {hint && <small>{hint}</small>}
    </label>
  );
}

type InputProps = Bound<string> & { hint?: string } & Pick<
    InputHTMLAttributes<HTMLInputElement>,
    "placeholder" | "inputMode" | "maxLength"
  >;

export function Input({ label, hint, bind, ...rest }: InputProps): JSX.Element {
  return (
    <Field label={label} hint={hint}>
      <input type="text" {...rest} value={bind.value} onInput={(event) => (bind.value = event.currentTarget.value)} />
    </Field>
  );
}

export function TextArea({ label, bind, rows, placeholder }: Bound<string> & { rows: number; placeholder?: string }) {
  return (
    <Field label={label}>
      <textarea
        rows={rows}
        placeholder={placeholder}
        spellcheck={false}
        wrap="off"
        value={bind.value}
        onInput={(event) => (bind.value = event.currentTarget.value)}
      />
    </Field>
  );
}

type Options<T extends string> = { options: Partial<Record<T, string>> };

export function Options({ options }: Options<string>): JSX.Element[] {
  return Object.entries(options).map(([value, text]) => (
    <option key={value} value={value}>
      {text}
    </option>
  ));
}

export function Select<T extends string>({ label, bind, options }: Bound<T> & Options<T>): JSX.Element {
  return (
    <Field label={label}>
      <select value={bind.value} onChange={(event) => (bind.value = event.currentTarget.value as T)}>
        <Options options={options} />
      </select>
    </Field>
  );
}

/** Radio buttons that look like tabs. */
export function Switch<T extends string>({ label, bind, options }: Bound<T> & Options<T>): JSX.Element {
  const name = useId();
  return (
    <div class="switch" role="radiogroup" aria-label={label}>
      {Object.entries(options).map(([value, text]) => (
        <label key={value}>
          <input type="radio" name={name} checked={bind.value === value} onChange={() => (bind.value = value as T)} />
          {text as string}
        </label>
      ))}
    </div>
  );
}

export function Check({ label, bind }: Bound<boolean>): JSX.Element {
  return (
    <label class="check">
      <input type="checkbox" checked={bind.value} onChange={(event) => (bind.value = event.currentTarget.checked)} />
      {label}
    </label>
  );
}

/** Ticks all of `items` in a list. With `isBare`, the label is only for screen readers. */
export function Tick<T>({
  label,
  bind,
  items,
  isBare,
  hint,
}: Bound<T[]> & { items: T[]; isBare?: boolean; hint?: string }) {
  const isTicked = items.every((item) => bind.value.includes(item));
  const toggle = () => {
    bind.value = [...bind.value.filter((item) => !items.includes(item)), ...(isTicked ? [] : items)];
  };
  return (
    <label class="check" title={hint}>
      <input type="checkbox" checked={isTicked} onChange={toggle} />
      <span class={isBare ? "unseen" : undefined}>{label}</span>
    </label>
  );
}

/** Empty is undefined, so that the service's default holds. */
export function numberOf(text: string, label: string): number | undefined {
  if (text.trim() === "") return undefined;
  const value = Number(text.replace("−", "-"));
  if (Number.isFinite(value)) return value;
  throw new Error(`${label}: "${text}" is not a number${text.includes(",") ? ". Write decimals with a point" : ""}`);
}
