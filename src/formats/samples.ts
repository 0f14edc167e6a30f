// The subjects' samples as an exact fit carries them: single-precision numbers in base64, which no JSON library rounds.
import { refuse } from "../../schemas/input-error.ts";
import { fromBase64, toBase64 } from "../numerics/base64.ts";

export const packSamples = (samples: Float64Array): string => toBase64(new Float32Array(samples));

export function unpackSamples(text: string | undefined, subjects: number): Float64Array | undefined {
  if (!text) return undefined;
  const bytes = fromBase64(text);
  if (bytes.byteLength % (4 * subjects))
    refuse("/fit/samples", "These are not the fit's samples. Send it as it was returned");
  return new Float64Array(new Float32Array(bytes));
}
