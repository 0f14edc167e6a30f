const BYTES_PER_CALL = 8192;

export function toBase64({ buffer, byteOffset, byteLength }: ArrayBufferView): string {
  const bytes = new Uint8Array(buffer, byteOffset, byteLength);
  let binary = "";
  for (let k = 0; k < byteLength; k += BYTES_PER_CALL)
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(k, k + BYTES_PER_CALL));
  return btoa(binary);
}

export function fromBase64(text: string): ArrayBuffer {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = binary.charCodeAt(k);
  return bytes.buffer;
}
