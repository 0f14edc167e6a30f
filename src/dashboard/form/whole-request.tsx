import type { JSX } from "preact";
import type { Fields } from "../../client/requests.ts";
import { Disclosure } from "../parts.tsx";
import { type Bind, fieldsIn, view } from "./binding.ts";
import { CodeArea, JSON_SYNTAX } from "./typed.tsx";

/** The way to every field that has no control. Those in `apart` are large, and have their own place on the page. */
export function WholeRequest({ request, apart }: { request: Bind<Fields>; apart: string[] }): JSX.Element {
  const part = (isApart: boolean) =>
    Object.fromEntries(Object.entries(request.value).filter(([name]) => apart.includes(name) === isApart));
  const fields = view<Fields>(
    () => {
      const { text: _, rows: __, ...reading } = fieldsIn(request.value.data);
      return { ...part(false), data: Object.keys(reading).length ? reading : undefined };
    },
    ({ data: reading, ...own }) => {
      const { text, rows } = fieldsIn(request.value.data);
      const data = text !== undefined || rows || reading ? { text, rows, ...fieldsIn(reading) } : undefined;
      request.value = { ...part(true), ...own, kind: own.kind ?? request.value.kind, data };
    },
  );
  return (
    <Disclosure summary="Edit the request as JSON">
      <CodeArea
        label={`The request, without its ${[...apart, "records"].join(", ")}`}
        bind={fields}
        syntax={JSON_SYNTAX}
      />
    </Disclosure>
  );
}
