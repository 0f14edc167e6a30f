// Text on its way to or from an object. An RPC message holds 32 MiB, but a stream any amount.
import { streamOf } from "../jobs/text-stream.ts";

export type Payload = string | ReadableStream<Uint8Array>;

const PART = 1_000_000;

/** A surrogate pair stays in one part. */
export function* partsOf(text: string, size: number): Generator<string> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + size + +((text.codePointAt(start + size - 1) ?? 0) > 0xffff);
    yield text.slice(start, end);
  }
}

export const pack = (text: string): Payload => (text.length > PART ? streamOf(partsOf(text, PART)) : text);

export const unpack = async <Text extends string | undefined>(
  payload: Text | ReadableStream,
): Promise<Text | string> => (typeof payload === "object" ? new Response(payload).text() : payload);
