// Bytes as text, for files and request bodies alike.
import { InputError } from "./input-error.ts";

/**
 * Bytes that the encoding cannot hold are refused: replaced by a mark, two labels could become one.
 * @param subject What a refusal calls the bytes, such as a file's name.
 */
export function decodeText(subject: string, bytes: Uint8Array, charset = "utf-8"): string {
  const refusal = (reason: string) => new InputError("invalid-data", `${subject} ${reason}. Save it as UTF-8`);
  let text: string;
  try {
    text = new TextDecoder(charset, { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch (error) {
    if (error instanceof RangeError) throw refusal(`declares an unknown charset, ${charset.slice(0, 40)}`);
    const lossy = new TextDecoder(charset).decode(bytes);
    const line = lossy.slice(0, lossy.indexOf("\uFFFD")).split("\n").length;
    throw refusal(`is not valid ${charset.toUpperCase()} in line ${line}`);
  }
  // UTF-16 without its byte-order mark is valid UTF-8.
  if (text.slice(0, 16).includes("\0")) throw refusal("is not plain text");
  return text;
}
