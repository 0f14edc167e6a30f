// A schema as a list of fields, whose own fields unfold.
import type { JSX } from "preact";
import { Disclosure } from "../parts.tsx";
import type { OpenApi, Schema } from "./openapi.ts";

type Schemas = OpenApi["components"]["schemas"];

const nameOf = ({ $ref, allOf }: Schema): string | undefined => $ref?.split("/").at(-1) ?? (allOf && nameOf(allOf[0]));

function resolved(schema: Schema, schemas: Schemas): Schema {
  const { $ref, allOf = [], ...own } = schema;
  const parts = $ref ? [schemas[nameOf(schema) ?? ""]] : allOf;
  return Object.assign({}, ...parts.map((part) => resolved(part, schemas)), own);
}

const alternativesOf = ({ anyOf, oneOf }: Schema) => anyOf ?? oneOf;

/** Of a list or a map. */
const entryOf = ({ items, properties, additionalProperties: entry }: Schema) =>
  items ?? (!properties && typeof entry === "object" ? entry : undefined);

function typeText(schema: Schema): string {
  const entry = entryOf(schema);
  const texts =
    schema.enum?.map((value) => JSON.stringify(value)) ??
    alternativesOf(schema)?.map(typeText) ??
    [schema.type ?? "any"].flat().map((type) => {
      if (!entry || type === "null") return type;
      return `${schema.items ? "list" : "map"} of ${typeText(entry).replace(/.* \| .*/, "($&)")}`;
    });
  return nameOf(schema) ?? [...new Set(texts)].join(" | ");
}

/** The objects that a value may be or hold, each with a name. */
function objectsOf(given: Schema, schemas: Schemas): { name: string; schema: Schema }[] {
  const schema = resolved(given, schemas);
  const entry = entryOf(schema);
  if (!schema.properties)
    return (alternativesOf(schema) ?? (entry ? [entry] : [])).flatMap((it) => objectsOf(it, schemas));
  const fields = Object.entries(schema.properties);
  const tag = fields.find(([, field]) => field.enum?.length === 1);
  const name = tag ? `${tag[0]}: ${tag[1].enum?.[0]}` : (nameOf(given) ?? `with ${fields[0]?.[0]}`);
  return [{ name, schema }];
}

function noteOf({ description, default: fallback, minimum, maximum }: Schema): string {
  const isBounded = [minimum, maximum].every((bound) => bound !== undefined && Math.abs(bound) < 1e9);
  return [description, isBounded && `From ${minimum} to ${maximum}.`, fallback && `Default ${fallback}.`]
    .filter(Boolean)
    .join(" ");
}

/** Descriptions mark code as Markdown does. */
export const Prose = ({ text }: { text: string }): JSX.Element => (
  <>{text.split("`").map((part, k) => (k % 2 ? <code key={k}>{part}</code> : part))}</>
);

interface Props {
  schema: Schema;
  schemas: Schemas;
  /** In a request the required fields are marked, and in a response the optional ones. */
  isRequest?: boolean;
}

function Fields({ schema: { properties = {}, required = [] }, ...rest }: Props) {
  return (
    <ul class="schema">
      {Object.entries(properties).map(([name, field]) => {
        const isRequired = required.includes(name);
        const line = (
          <>
            <code>{name}</code> <span class="type">{typeText(field)}</span>{" "}
            {isRequired === !!rest.isRequest && <em>{isRequired ? "required" : "optional"}</em>}
            <small>
              <Prose text={noteOf(resolved(field, rest.schemas))} />
            </small>
          </>
        );
        return (
          <li key={name}>
            {objectsOf(field, rest.schemas).length ? (
              <Disclosure summary={line}>
                <SchemaView schema={field} {...rest} />
              </Disclosure>
            ) : (
              line
            )}
          </li>
        );
      })}
    </ul>
  );
}

export function SchemaView({ schema, ...rest }: Props): JSX.Element {
  const objects = objectsOf(schema, rest.schemas);
  if (objects.length === 1) return <Fields schema={objects[0].schema} {...rest} />;
  return (
    <ul class="schema">
      {objects.map((object, k) => (
        <li key={k}>
          <Disclosure summary={`${k ? "or" : "Either"} ${object.name}`}>
            <Fields schema={object.schema} {...rest} />
          </Disclosure>
        </li>
      ))}
    </ul>
  );
}
