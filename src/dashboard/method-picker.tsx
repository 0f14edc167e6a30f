import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import type { MethodName } from "../../schemas/methods.ts";
import { METHOD_FAMILIES } from "../client/methods.ts";
import { Tick } from "./controls.tsx";

export function MethodPicker({ bind }: { bind: Signal<MethodName[]> }): JSX.Element {
  return (
    <>
      <div class="methods">
        {Object.entries(METHOD_FAMILIES).map(([family, methods]) => (
          <fieldset key={family}>
            <legend>{family}</legend>
            {Object.entries(methods).map(([name, hint]) => (
              <Tick key={name} label={name} hint={hint} bind={bind} items={[name as MethodName]} />
            ))}
          </fieldset>
        ))}
      </div>
      <ul class="meanings">
        {Object.values(METHOD_FAMILIES)
          .flatMap(Object.entries)
          .filter(([name]) => bind.value.includes(name as MethodName))
          .map(([name, text]) => (
            <li key={name}>
              <b>{name}</b>: {text}.
            </li>
          ))}
      </ul>
    </>
  );
}
