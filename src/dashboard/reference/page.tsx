import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { useLoad, useTitle } from "../hooks.ts";
import { Busy, Disclosure, ErrorView } from "../parts.tsx";
import { client } from "../session.ts";
import { type Message, type OpenApi, type Route, routesOf } from "./openapi.ts";
import { Prose, SchemaView } from "./schema-view.tsx";
import { TryOut } from "./try-out.tsx";

/** A route belongs to the last group whose pattern it matches. */
const GROUPS = [
  { title: "One task, one answer", pattern: /./, note: "The result is in the response, and nothing is stored." },
  {
    title: "Jobs",
    pattern: /^\/v1\/(jobs|runs)/,
    note: "Longer work, spread over all lanes and kept until it is deleted.",
  },
  { title: "Studies", pattern: /^\/v1\/(studies|presets|replicate)/, note: "Run as a job, or a replicate at a time." },
  { title: "Data sets", pattern: /^\/v1\/datasets/, note: "Store data once, and name them by id in later requests." },
  { title: "Service", pattern: /^\/(v1\/usage|health)/, note: "" },
];

type Schemas = { schemas: OpenApi["components"]["schemas"] };

const anchorOf = ({ method, path }: Route) => `${method}${path}`.toLowerCase().replace(/\W+/g, "-").replace(/-$/, "");

function MessageView(props: Schemas & { title: string; message: Message; isRequest?: boolean }) {
  const { title, message, ...rest } = props;
  const types = Object.entries(message.content ?? {});
  return (
    <>
      <h3>
        {title} <span class="type">{types.map(([type]) => type).join(" or ")}</span>
      </h3>
      {message.description && (
        <p class="muted">
          <Prose text={message.description} />
        </p>
      )}
      {types.length > 0 && <SchemaView schema={types[0][1].schema} {...rest} />}
    </>
  );
}

function RouteView({ route, schemas }: Schemas & { route: Route }) {
  const { description, parameters = [], requestBody, responses } = route;
  return (
    <div class="columns">
      <div class="stack compact">
        {description && <p>{description}</p>}
        {Object.entries({ path: "Path", query: "Query", header: "Headers" }).map(([place, title]) => {
          const own = parameters.filter((parameter) => parameter.in === place);
          const properties = Object.fromEntries(own.map(({ name, schema }) => [name, schema]));
          const required = own.filter((parameter) => parameter.required).map(({ name }) => name);
          const message = { content: { "": { schema: { properties, required } } } };
          return (
            own.length > 0 && <MessageView key={place} title={title} message={message} schemas={schemas} isRequest />
          );
        })}
        {requestBody && <MessageView title="Body" message={requestBody} schemas={schemas} isRequest />}
        {Object.entries(responses)
          .filter(([status]) => status !== "default")
          .map(([status, message]) => (
            <MessageView key={status} title={`Response ${status}`} message={message} schemas={schemas} />
          ))}
      </div>
      <TryOut route={route} />
    </div>
  );
}

function Reference({ api }: { api: OpenApi }) {
  const { schemas } = api.components;
  const linked = location.hash.slice(1);
  useEffect(() => document.getElementById(linked)?.scrollIntoView(), []);
  const summaryOf = ({ method, path, summary }: Route) => (
    <>
      <span class={`verb ${method.toLowerCase()}`}>{method}</span> <code>{path}</code>{" "}
      <span class="muted">{summary}</span>
    </>
  );
  return (
    <>
      {GROUPS.map((group) => (
        <section key={group.title} class="card routes">
          <h2>{group.title}</h2>
          <p class="muted">{group.note}</p>
          {routesOf(api)
            .filter(({ path }) => GROUPS.findLast(({ pattern }) => pattern.test(path)) === group)
            .map((route) => (
              <div key={anchorOf(route)} id={anchorOf(route)} class="route">
                <Disclosure summary={summaryOf(route)} isOpen={anchorOf(route) === linked}>
                  <RouteView route={route} schemas={schemas} />
                </Disclosure>
              </div>
            ))}
        </section>
      ))}
      <section class="card stack compact">
        <h2>Errors</h2>
        <p class="muted">
          Every route refuses with <code>application/problem+json</code>. A fit that does not converge is no error, but
          a result with a <code>status</code>.
        </p>
        <SchemaView schema={schemas.Problem} schemas={schemas} />
      </section>
    </>
  );
}

export function ReferencePage(): JSX.Element {
  useTitle("API reference");
  const { value, error } = useLoad((signal) => client.value.call<OpenApi>("GET", "/openapi.json", { signal }), []);
  return (
    <div class="page wide">
      <header class="heading">
        <h1>API reference</h1>
        <p>
          Drawn from <a href="/openapi.json">openapi.json</a>. Every example runs against this service. Where it has
          keys, send <code>Authorization: Bearer KEY</code>.
        </p>
      </header>
      {value ? <Reference api={value} /> : error ? <ErrorView error={error} /> : <Busy>Loading</Busy>}
    </div>
  );
}
