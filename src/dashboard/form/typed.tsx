// Controls whose text has to be read before it can enter a request.
import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Fields, parseFields } from "../../client/requests.ts";
import { prettyJson } from "../curl.ts";
import { type Bound, Field } from "./controls.tsx";
import { numberOf, numbersOf } from "./numbers.ts";

/** The labels of the controls whose text cannot be read. While there is one, the request is not what the page shows. */
export const unreadable = signal<string[]>([]);

interface Syntax<T> {
  read(text: string): T;
  write(value: T): string;
}

/** The text stays as it was typed, "0.10" say, until the value is changed from elsewhere. */
function useTyped<T>({ label, bind }: Bound<T>, { read, write }: Syntax<T>) {
  const [typed, setTyped] = useState<{ text: string; written: string; fault?: string }>();
  const written = write(bind.value);
  const { text, fault } = typed?.written === written ? typed : { text: written, fault: undefined };
  if (typed && typed.written !== written) setTyped(undefined);
  useEffect(() => {
    if (!fault) return undefined;
    unreadable.value = [...unreadable.value, label];
    return () => {
      unreadable.value = unreadable.value.filter((it) => it !== label);
    };
  }, [!fault]);
  const onInput = ({ currentTarget: { value } }: { currentTarget: { value: string } }) => {
    try {
      bind.value = read(value);
      setTyped({ text: value, written: write(bind.value) });
    } catch (error) {
      setTyped({ text: value, written, fault: (error as Error).message });
    }
  };
  return {
    control: { value: text, onInput, "aria-invalid": !!fault, "aria-label": label },
    fault: fault && (
      <small class="fault" role="alert">
        {fault}
      </small>
    ),
  };
}

const plain = (value: unknown) => (Array.isArray(value) ? value.join(", ") : `${value ?? ""}`);

const READERS = {
  number: numberOf,
  numbers: (text) => numbersOf(text),
  counts: (text) => numbersOf(text, true),
  /** One number, or a list of several. */
  some(text) {
    const numbers = numbersOf(text);
    return numbers?.length === 1 ? numbers[0] : numbers;
  },
  /** A number, or a column's or level's name. */
  level: (text) => (/^[\s\d.,+−-]*$/.test(text) ? numberOf(text) : text.trim()),
} satisfies Record<string, (text: string) => unknown>;

export type Holds = keyof typeof READERS;

type NumberProps = Bound<unknown> & { holds?: Holds; placeholder?: string };

export function NumberInput({ holds = "number", placeholder, ...props }: NumberProps): JSX.Element {
  const { control, fault } = useTyped(props, { read: READERS[holds], write: plain });
  return (
    <Field {...props}>
      <input type="text" placeholder={placeholder} {...control} />
      {fault}
    </Field>
  );
}

export function CodeArea<T>({ syntax, ...props }: Bound<T> & { syntax: Syntax<T> }): JSX.Element {
  const { control, fault } = useTyped(props, syntax);
  const rows = Math.min(26, Math.max(6, control.value.split("\n", 26).length + 1));
  return (
    <Field {...props}>
      <textarea rows={rows} spellcheck={false} wrap="off" {...control} />
      {fault}
    </Field>
  );
}

export const JSON_SYNTAX: Syntax<Fields> = { read: (text) => parseFields(text, "This"), write: prettyJson };
