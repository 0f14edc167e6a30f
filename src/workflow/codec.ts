// JSON that also carries typed arrays and the numbers that JSON lacks, bit for bit.
import { fromBase64, toBase64 } from "../numerics/base64.ts";

function replacer(_: string, value: unknown): unknown {
  if (value instanceof Float64Array) return { $doubles: toBase64(value) };
  // One Greek letter would give every character of a long table two bytes.
  if (typeof value === "string" && /[\u0100-\uffff]/.test(value)) return { $text: encodeURI(JSON.stringify(value)) };
  const isSpecial = typeof value === "number" && (!Number.isFinite(value) || Object.is(value, -0));
  return isSpecial ? { $number: value === 0 ? "-0" : String(value) } : value;
}

function revived(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const fields = value as Record<string, unknown>;
  if (typeof fields.$number === "string") return Number(fields.$number);
  if (typeof fields.$text === "string") return JSON.parse(decodeURI(fields.$text));
  if (typeof fields.$doubles === "string") return new Float64Array(fromBase64(fields.$doubles));
  for (const key of Object.keys(fields)) if (typeof fields[key] === "object") fields[key] = revived(fields[key]);
  return value;
}

export const encode = (value: unknown): string => JSON.stringify(value, replacer);

export const decode = <T>(text: string): T =>
  text.includes('{"$') ? (revived(JSON.parse(text)) as T) : JSON.parse(text);

export async function sha256(text: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
