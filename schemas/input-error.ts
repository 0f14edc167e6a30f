/** Where in a request a fault lies. */
export interface Location {
  /** JSON pointer into the request body. */
  pointer?: string;
  /** Line of a control stream, of equations or of a PsN configuration, from 1. */
  line?: number;
  /** Line of a data file, or position in `rows`, from 1. */
  row?: number;
  column?: string;
}

export type InputCode =
  "invalid-request" | "invalid-model" | "invalid-data" | "unsupported" | "limit-exceeded" | "fit-failed";

/** A fault in what the user sent. Every other exception is a fault of ours. */
export class InputError extends Error {
  constructor(
    readonly code: InputCode,
    readonly reason: string,
    readonly location: Location = {},
  ) {
    const { line, row, column } = location;
    const place = [line && `line ${line}`, row && `row ${row}`, column && `column ${column}`].filter(Boolean);
    super(place.length ? `${reason} (${place.join(", ")})` : reason);
  }
}

/** Runs `action`, and places its input errors at `pointer` unless they know their place already. */
export function within<T>(pointer: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof InputError) error.location.pointer ??= pointer;
    throw error;
  }
}

export function refuse(pointer: string, reason: string): never {
  throw new InputError("invalid-request", reason, { pointer });
}
