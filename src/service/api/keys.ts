// API_KEYS holds entries `NAME:KEY` or `KEY`, separated by commas or white space. Keys with one name share what they
// store, so a key can be replaced without losing it.
import { sha256 } from "../../workflow/codec.ts";

/** Owns what a local service stores while it has no key. */
export const DEFAULT_OWNER = "local";

interface Key {
  owner: string;
  digest: string;
}

let known: { source: string; keys: Key[] } | undefined;

export const listOf = (text = ""): string[] => text.split(/[\s,]+/).filter(Boolean);

async function keyOf(entry: string): Promise<Key> {
  const [, name, key] = entry.match(/^(?:([\w.@-]+):)?(.+)$/) ?? [];
  const digest = await sha256(key);
  return { owner: name ?? `key-${digest.slice(0, 16)}`, digest };
}

function isEqual(a: string, b: string): boolean {
  let difference = 0;
  for (let k = 0; k < a.length; k++) difference |= a.charCodeAt(k) ^ b.charCodeAt(k);
  return difference === 0;
}

/** Takes the same time whichever key matches, and however nearly. */
export async function ownerOf(source: string, authorization = ""): Promise<string | undefined> {
  if (known?.source !== source) known = { source, keys: await Promise.all(listOf(source).map(keyOf)) };
  const { keys } = known;
  const digest = await sha256(authorization.match(/^Bearer +(\S+)$/i)?.[1] ?? "");
  return keys.filter((key) => isEqual(key.digest, digest))[0]?.owner;
}
