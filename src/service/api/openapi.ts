// The OpenAPI document, in the form that generators of clients read correctly.
import type { OpenAPIHono } from "@hono/zod-openapi";
import { version } from "../../../package.json";
import type { Api } from "./router.ts";

interface Schema {
  $ref?: string;
  description?: string;
  default?: unknown;
  enum?: string[];
  properties?: Record<string, Schema>;
  oneOf?: Schema[];
  discriminator?: object;
}
type Schemas = Record<string, Schema>;

const REFERENCE = "#/components/schemas/";

/** openapi-typescript makes a field with a `default` required, also in a request. So the description states it. */
function describeDefault(field: Schema): void {
  const shown = JSON.stringify(field.default) ?? "";
  if (/^[^{]{1,60}$/.test(shown)) field.description = `${field.description ?? ""} Default ${shown}.`.trim();
  delete field.default;
}

/** A discriminator maps to named schemas only, so each alternative gets a name, such as JobRequestBootstrap. */
function discriminate(union: Schema, owner: string, schemas: Schemas): void {
  const { oneOf = [] } = union;
  const fields = oneOf.map((it) => (it.$ref ? schemas[it.$ref.slice(REFERENCE.length)] : it).properties ?? {});
  const tag = Object.keys(fields[0] ?? {}).find((name) => fields.every((it) => it[name]?.enum?.length === 1));
  if (!tag) return;
  const mapping = oneOf.map((alternative, k) => {
    const value = `${fields[k][tag].enum}`;
    const name = owner + value.replace(/(?:^|-)(\w)/g, (_, letter) => letter.toUpperCase());
    if (!alternative.$ref) schemas[name] = alternative;
    oneOf[k] = { $ref: alternative.$ref ?? REFERENCE + name };
    return [value, oneOf[k].$ref];
  });
  union.discriminator = { propertyName: tag, mapping: Object.fromEntries(mapping) };
}

function adapt(schema: Schema, owner: string, schemas: Schemas): void {
  for (const inner of Object.values(schema)) if (inner && typeof inner === "object") adapt(inner, owner, schemas);
  Object.values(schema.properties ?? {}).forEach(describeDefault);
  discriminate(schema, owner, schemas);
}

export function openApiDocument(app: OpenAPIHono<Api>): object {
  const description = "Population pharmacokinetic estimation and covariate selection";
  const info = { title: "Covarium", version, description, license: { name: "MIT" } };
  const document = app.getOpenAPI31Document({ openapi: "3.1.0", info, security: [{ key: [] }] });
  const schemas = document.components?.schemas as Schemas;
  for (const [name, schema] of Object.entries(schemas)) adapt(schema, name, schemas);
  return { ...document, components: { schemas, securitySchemes: { key: { type: "http", scheme: "bearer" } } } };
}
