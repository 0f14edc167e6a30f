/** Makes each part only when the one before has been read. */
export function streamOf(
  parts: Iterator<string | Uint8Array> | AsyncIterator<string | Uint8Array>,
): ReadableStream<Uint8Array> {
  return new ReadableStream({
    type: "bytes",
    async pull(controller) {
      const { done, value } = await parts.next();
      if (!done) return controller.enqueue(typeof value === "string" ? new TextEncoder().encode(value) : value);
      controller.close();
      controller.byobRequest?.respond(0);
    },
  });
}
