// An example that can be edited and run against this service.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Fields, isFields } from "../../client/requests.ts";
import { curlOf, prettyJson } from "../curl.ts";
import { Input, Select } from "../form/controls.tsx";
import { CodeArea, JSON_SYNTAX, unreadable } from "../form/typed.tsx";
import { useAction } from "../hooks.ts";
import { Code, Disclosure, ErrorView, save } from "../parts.tsx";
import { client, isAskingForKey, key } from "../session.ts";
import { DATA_FILE, EXAMPLES, type Example, requestOf } from "./examples.ts";
import type { Route } from "./openapi.ts";

const SHOWN_CHARACTERS = 20_000;

interface Answer {
  status: number;
  milliseconds: number;
  bytes: ArrayBuffer;
  type: string;
}

function AnswerView({ answer: { status, milliseconds, bytes, type } }: { answer: Answer }) {
  const raw = /json|text/.test(type) ? new TextDecoder().decode(bytes) : "";
  const text = type.includes("json") ? prettyJson(JSON.parse(raw)) : raw;
  const extension = /json|html|csv|zip/.exec(type)?.[0] ?? "txt";
  return (
    <>
      <p class="row" role="status">
        <span class={`state ${status < 400 ? "good" : "failed"}`}>{status}</span>
        <span class="muted">
          {Math.round(milliseconds)} ms, {bytes.byteLength.toLocaleString("en-US")} bytes
        </span>
        {bytes.byteLength > 0 && (
          <button type="button" class="quiet" onClick={() => save(`response.${extension}`, bytes)}>
            Download
          </button>
        )}
      </p>
      {text && <Code label="Response" text={text.slice(0, SHOWN_CHARACTERS)} />}
      {text.length > SHOWN_CHARACTERS && <p class="muted">This is its beginning; the download has all of it.</p>}
    </>
  );
}

function Runner({ route: { method, path }, example }: { route: Route; example: Example }) {
  const { data, ...others } = example.body ?? {};
  const hasFile = isFields(data) && data.text === DATA_FILE.text;
  const body = useSignal<Fields>(hasFile ? others : (example.body ?? {}));
  const id = useSignal(example.id);
  const hasFields = useSignal(false);
  const [answer, setAnswer] = useState<Answer>();
  const { run, error, isBusy } = useAction();

  const label = `The body of ${method} ${path}`;
  const parameter = /\{(\w+)\}/.exec(path)?.[1] ?? example.idIn;
  const usesFile = () => hasFile && !body.value.data;
  const isComplete = () => (parameter ? !!id.value?.trim() : !example.needs || hasFields.value);
  /** The command and the button both send this. */
  const current = () =>
    requestOf(path, {
      ...example,
      id: id.value?.trim(),
      body: example.body && { ...body.value, ...(usesFile() && { data }) },
    });

  async function send() {
    if (unreadable.value.includes(label)) throw new Error("Correct the body first");
    if (!isComplete()) {
      const made = await example.needs?.[1](client.value);
      id.value = made?.id;
      body.value = { ...body.value, ...made?.fields };
      hasFields.value = true;
    }
    const request = current();
    const stored = usesFile() && { data: await client.value.storeData({ text: DATA_FILE.text }) };
    const headers = { "content-type": "application/json", ...(key.value && { authorization: `Bearer ${key.value}` }) };
    const start = performance.now();
    const response = await fetch(request.path, {
      method,
      headers,
      body: request.body && JSON.stringify({ ...request.body, ...stored }),
    });
    const bytes = await response.arrayBuffer();
    const { status } = response;
    setAnswer({
      status,
      bytes,
      milliseconds: performance.now() - start,
      type: `${response.headers.get("content-type")}`,
    });
    if (status === 401) isAskingForKey.value = true;
  }

  const request = current();
  const call = { method, url: location.origin + request.path, hasKey: key.value !== "", body: request.body };
  return (
    <>
      {parameter && <Input label={parameter} bind={id} />}
      {isComplete() ? (
        <Code label="curl request" text={curlOf({ ...call, dataFile: usesFile() ? DATA_FILE.name : undefined })} />
      ) : (
        example.needs && (
          <p class="muted">
            {parameter ? "Give an id. Without one, Run" : "Run"} first makes {example.needs[0]}. The command then
            appears here.
          </p>
        )
      )}
      {example.body && (
        <Disclosure summary="Edit the body">
          <CodeArea
            label={label}
            hint={hasFile ? `Without data, ${DATA_FILE.name} is stored and named` : undefined}
            bind={body}
            syntax={JSON_SYNTAX}
          />
        </Disclosure>
      )}
      <p class="row">
        <button type="button" class="primary" aria-busy={isBusy} onClick={() => run(send)}>
          Run
        </button>
        {usesFile() && (
          <button type="button" onClick={() => save(DATA_FILE.name, DATA_FILE.text)}>
            Download {DATA_FILE.name}
          </button>
        )}
      </p>
      <ErrorView error={error} />
      {answer && <AnswerView answer={answer} />}
    </>
  );
}

export function TryOut({ route }: { route: Route }): JSX.Element | null {
  const examples = EXAMPLES[`${route.method} ${route.path}`];
  const chosen = useSignal<string | undefined>("0");
  if (!examples) return null;
  return (
    <div class="stack">
      <h3>Example</h3>
      {examples.length > 1 && (
        <Select
          label="Variant"
          bind={chosen}
          options={Object.fromEntries(examples.map(({ title = "" }, k) => [k, title]))}
        />
      )}
      <Runner key={chosen.value} route={route} example={examples[Number(chosen.value)]} />
    </div>
  );
}
