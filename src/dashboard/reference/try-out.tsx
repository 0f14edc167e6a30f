// An example that can be edited and run against this service.
import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { isFields, parseFields } from "../../client/requests.ts";
import { Select, TextArea } from "../controls.tsx";
import { curlOf, prettyJson } from "../curl.ts";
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
  const usesFile = isFields(data) && data.text === DATA_FILE.text;
  const edited = useSignal(prettyJson(usesFile ? others : example.body));
  const [sent, setSent] = useState(requestOf(path, example));
  const [answer, setAnswer] = useState<Answer>();
  const { run, error, isBusy } = useAction();

  async function send() {
    const body = example.body && { ...(usesFile && { data }), ...parseFields(edited.value, "The body") };
    const request = requestOf(path, { ...example, body }, await example.needs?.[1](client.value));
    const headers = { "content-type": "application/json", ...(key.value && { authorization: `Bearer ${key.value}` }) };
    const start = performance.now();
    const response = await fetch(request.path, { method, headers, body: JSON.stringify(request.body) });
    const bytes = await response.arrayBuffer();
    const { status } = response;
    setSent(request);
    setAnswer({
      status,
      bytes,
      milliseconds: performance.now() - start,
      type: `${response.headers.get("content-type")}`,
    });
    if (status === 401) isAskingForKey.value = true;
  }

  const isFileSent = isFields(sent.body?.data) && sent.body.data.text === DATA_FILE.text;
  const call = { method, url: location.origin + sent.path, hasKey: key.value !== "", body: sent.body };
  return (
    <>
      <Code label="curl request" text={curlOf({ ...call, dataFile: isFileSent ? DATA_FILE.name : undefined })} />
      {example.body && (
        <Disclosure summary="Edit the body">
          <TextArea label={usesFile ? `Without data, ${DATA_FILE.name} is sent` : "JSON"} bind={edited} rows={10} />
        </Disclosure>
      )}
      <p class="row">
        <button type="button" class="primary" aria-busy={isBusy} onClick={() => run(send)}>
          Run
        </button>
        {usesFile && (
          <button type="button" onClick={() => save(DATA_FILE.name, DATA_FILE.text)}>
            Download {DATA_FILE.name}
          </button>
        )}
        {example.needs && <span class="muted">Run first makes {example.needs[0]}.</span>}
      </p>
      <ErrorView error={error} />
      {answer && <AnswerView answer={answer} />}
    </>
  );
}

export function TryOut({ route }: { route: Route }): JSX.Element | null {
  const examples = EXAMPLES[`${route.method} ${route.path}`];
  const chosen = useSignal("0");
  if (!examples) return null;
  return (
    <div class="stack">
      <h3>Example</h3>
      {examples.length > 1 && (
        <Select label="Variant" bind={chosen} options={{ ...examples.map(({ title }) => title) } as object} />
      )}
      <Runner key={chosen.value} route={route} example={examples[Number(chosen.value)]} />
    </div>
  );
}
