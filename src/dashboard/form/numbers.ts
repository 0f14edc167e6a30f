// Numbers as people type them.

/** Empty is undefined, so that the service's default holds. */
export function numberOf(text: string): number | undefined {
  if (text.trim() === "") return undefined;
  const value = Number(text.replace("−", "-"));
  if (Number.isFinite(value)) return value;
  throw new Error(`"${text}" is not a number${text.includes(",") ? ". Write decimals with a point" : ""}`);
}

/** A comma between digits may also be a decimal comma or, in whole numbers, mark the thousands. */
export function numbersOf(text: string, areWhole = false): number[] | undefined {
  const words = text.split(/[\s;]+/).map((word) => word.replace(/,$/, ""));
  const unclear = words.find((word) => (areWhole ? /^\d{1,3}(,\d{3})+$/ : /^[^.]*\d,\d[^.]*$|,0\d/).test(word));
  if (unclear) {
    const remedy = areWhole ? "Write thousands without a comma" : "Write decimals with a point";
    throw new Error(`"${unclear}" could be one number or several. ${remedy}, and put a space between numbers`);
  }
  const numbers = words.flatMap((word) => word.split(",")).flatMap((word) => numberOf(word) ?? []);
  return numbers.length ? numbers : undefined;
}
