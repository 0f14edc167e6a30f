// The name by which a column is known, from its header. Requests and files are read by the same rule.

const UNIT = /^([^()[\]（）]+)[([（]([^()[\]（）]*)[)\]）]$/;
const NAME_LENGTH = 40;
const PLAIN = new RegExp(`^[A-Z][A-Z\\d_]{0,${NAME_LENGTH - 1}}$`);

/** A header without a comment sign before it, on one line. */
export const bareHeader = (header: string): string =>
  header
    .trim()
    .replace(/^[#@]\s*/, "")
    .replace(/\s+/g, " ");

/**
 * "WT (kg)" is WT, and "Body weight (kg)" is BODY_WEIGHT. Letters lose their accents, and those of other scripts become
 * their code points, so that every name can stand in NONMEM's code. A sign at the end leaves an underscore: "DV*" is not DV.
 */
export function columnName(header: string): string {
  if (PLAIN.test(header)) return header;
  const name = bareHeader(header)
    .replace(UNIT, "$1")
    .trim()
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toUpperCase()
    .replace(/(?![A-Z])\p{L}/gu, (letter) => `U${letter.codePointAt(0)?.toString(16).toUpperCase()}`)
    .replace(/\W+/g, "_");
  return name.replace(/^(?=[\d_])/, "X").slice(0, NAME_LENGTH);
}

export const unitOfHeader = (header: string): string | undefined =>
  PLAIN.test(header) ? undefined : UNIT.exec(bareHeader(header))?.[2];
