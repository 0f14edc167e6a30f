// Requests as commands for a POSIX shell.
import { type Fields, isFields } from "../client/requests.ts";

const WIDTH = 100;

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** JSON that breaks only what does not fit on a line. */
export function prettyJson(value: unknown, indent = ""): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";
  const inner = `${indent}  `;
  const isList = Array.isArray(value);
  const items = Object.entries(value)
    .filter(([, item]) => isList || item !== undefined)
    .map(([name, item]) => (isList ? "" : `${JSON.stringify(name)}: `) + prettyJson(item, inner));
  const [open, close] = isList ? "[]" : "{}";
  const line = items.join(", ");
  const isShort = inner.length + line.length < WIDTH - 20 && !line.includes("\n");
  if (isShort || (isList && value.every((item) => typeof item !== "object" || item === null)))
    return isList || !line ? open + line + close : `{ ${line} }`;
  return `${open}\n${items.map((item) => inner + item).join(",\n")}\n${indent}${close}`;
}

export interface Call {
  method: string;
  url: string;
  hasKey: boolean;
  body?: Fields;
  /** The file that holds `body.data`. It is stored first, and the request names it by its id. */
  dataFile?: string;
}

/** The key is left to a variable, so that a copied command does not hold it. */
export function curlOf({ method, url, hasKey, body, dataFile }: Call): string {
  const authorization = hasKey ? ' -H "authorization: Bearer $COVARIUM_KEY"' : "";
  const verb = method === (body ? "POST" : "GET") ? "" : ` -X ${method}`;
  const command = `curl${verb} ${quoted(url)}${authorization}`;
  if (!body) return command;
  const post = (fields: Fields) =>
    `${command} \\\n  -H 'content-type: application/json' -d ${quoted(prettyJson(fields))}`;
  if (!dataFile || !isFields(body.data) || !("text" in body.data)) return post(body);
  const { text: _, ...reading } = body.data;
  // Random, so that no text in the request can be taken for it.
  const mark = `${crypto.getRandomValues(new Uint32Array(1))[0]}`.padEnd(12, "_");
  return [
    `DATA=$(curl -s ${quoted(new URL("/v1/datasets", url).href)}${authorization} \\`,
    `  -H 'content-type: text/csv' --data-binary ${quoted(`@${dataFile}`)} | cut -d '"' -f 4)`,
    post({ ...body, data: { id: mark, ...reading } }).replace(mark, () => `'"$DATA"'`),
  ].join("\n");
}
