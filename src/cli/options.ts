// Options that several commands share, and how their values are read.
import { type Command, InvalidArgumentError, Option } from "commander";
import { columnName } from "../../schemas/column-name.ts";
import { type Fields, merged, parseFields } from "../client/requests.ts";
import { readText } from "./inputs.ts";

function invalid(reason: string): never {
  throw new InvalidArgumentError(reason);
}

export const list = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(/[\s,]+/).filter(Boolean),
];

export const names = (text: string, earlier?: string[]): string[] => list(text.toUpperCase(), earlier);

/** Columns by name or by header. Blanks separate plain names, unless commas do: a header may be "Body weight". */
export const columnNames = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...(/^[\w\s]*$/.test(text) ? list(text) : text.split(",").filter((part) => part.trim())).map((it) =>
    columnName(it.trim()),
  ),
];

export const number = (text: string): number =>
  text.trim() && Number.isFinite(Number(text)) ? Number(text) : invalid("Expected a number.");

export const count = (text: string): number =>
  /^\d+$/.test(text) ? Number(text) : invalid("Expected a whole number.");

export const numbers = (text: string): number[] => list(text).map(number);

export const effects = (text: string, earlier: Fields[] = []): Fields[] => [
  ...earlier,
  ...text
    .split(/,|\s+(?=\w+:[^:]+:)/)
    .map((it) => it.trim())
    .filter(Boolean)
    .map((effect) => {
      const [parameter, covariate, form, centre, ...rest] = effect.split(":");
      if (!form || rest.length) invalid("Expected PARAMETER:COVARIATE:FORM[:CENTRE], such as CL:WT:power:70.");
      const level = centre && (Number.isFinite(Number(centre)) ? Number(centre) : centre);
      return { parameter, covariate, form: form.toLowerCase(), centre: level === "" ? undefined : level };
    }),
];

function columns(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const pairs = text.split(/,(?=\s*\w+=)/).map((pair) => /^\s*(\w+)=(.+)$/.exec(pair)?.slice(1));
  return { ...earlier, ...Object.fromEntries(pairs.map((pair) => pair ?? invalid("Expected NAME=HEADER."))) };
}

const fields = (text: string, earlier: Fields = {}) =>
  merged(earlier, text.trim().startsWith("{") ? parseFields(text, "--set") : parseFields(readText(text), text));

/** Before the run, since the report would see them only after it. */
async function checkUnits(command: Command): Promise<void> {
  const { units } = command.opts();
  const fault = units && (await import("../../schemas/report.ts")).Units.safeParse(units).error;
  if (fault) command.error(`--units: ${fault.issues[0].message}`);
}

const url = (text: string) =>
  text === "" || (/^https?:\/\//.test(text) && URL.canParse(text)) ? text : invalid("Expected an http or https URL.");

export const withUrl = (command: Command): Command =>
  command.addOption(
    new Option("--url <url>", "use this service, with the key in COVARIUM_KEY, in place of this machine")
      .env("COVARIUM_URL")
      .argParser(url),
  );

export const withData = (command: Command): Command =>
  command
    .option("--from <folder>", "go on from the fit in the results of an earlier run, or in a file that --json filled")
    .option("--sheet <name>", "the sheet of an xlsx file that has several")
    .option("--columns <pairs>", "columns under other headers, such as ID=Subject,DV=Conc", columns);

export const withUnits = (command: Command): Command =>
  command.option("--units <pairs>", "for the report, such as TIME:h,DV:mg/L,CL:L/h").hook("preAction", checkUnits);

export const withFolder = (command: Command, kind = "KIND"): Command =>
  command
    .option("-d, --directory <folder>", `where to save the results (default: a new ${kind}_dirN)`)
    .option("--overwrite", "allow a folder that is not empty, and replace files of the same names");

export const withOutput = (command: Command): Command =>
  withFolder(
    withUnits(
      withUrl(command.optionsGroup("Output and service:"))
        .option("--json", "print the result as JSON, and save nothing unless --directory is given")
        .option("--all", "print every table, not only the main ones"),
    ),
  );

export const withFields = (command: Command): Command =>
  command
    .option("--seed <number>", "of every random draw (default: 1)", count)
    .option("--set <json>", "further fields of the request, as JSON or a file of it", fields);

export const withRun = (command: Command): Command =>
  withOutput(withFields(command))
    .option("--name <text>", "of the run, in its report and in `covarium runs` (default: the model's file)")
    .option("--parent <folder>", "the run that this one follows from (default: that of --from)")
    .addOption(
      new Option("--threads, --processes <number>", "for large work (default: one per core)").argParser(count),
    );

/** The abbreviations that PsN's users type most. */
const PSN_ALIASES: Record<string, string | undefined> = { d: "directory", dir: "directory" };

/**
 * PsN's options have one dash, and underscores: -config_file=run1.scm. Any word after a dash is such an option, since
 * -dv=DV would otherwise be -d with the value "v=DV".
 */
export const withPsnSpelling = (argument: string): string =>
  argument.replace(
    /^--?([A-Za-z][\w-]+(?==|$)|d(?==))/,
    (_, name: string) => `--${PSN_ALIASES[name] ?? name.replaceAll("_", "-")}`,
  );

/** PsN's -dv. Only the model's own DV can be predicted. */
export const dvOption = (): Option =>
  new Option("--dv <name>", "as in PsN; only DV").argParser((name) =>
    name.toUpperCase() === "DV"
      ? name
      : invalid("Only DV is supported. Name another column DV in $INPUT or --columns."),
  );
