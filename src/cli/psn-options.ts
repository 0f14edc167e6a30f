// Options of PsN's commands that have no counterpart here, or another one.
import { type Command, InvalidArgumentError, Option, type OptionValues } from "commander";
import { Failure } from "./failure.ts";
import { count, numbers } from "./options.ts";

/** These steer only PsN's own files, its plots and how it starts NONMEM. */
const WITH_VALUE = ["clean", "rplots", "template-directory-rplots", "template-file-rplots", "nm-version", "nm-output"];
const SWITCHES = ["compress", "copy-data", "model-dir-name", "model-subdir", "zip", "silent", "display-iterations"];
/** The most bins that a request may ask for. Data with fewer distinct values get a bin for each. */
const UNIQUE = 100;

export function withPsnHousekeeping(command: Command): Command {
  const flags = [
    ...WITH_VALUE.map((name) => `--${name} <value>`),
    ...SWITCHES.flatMap((name) => [`--${name}`, `--no-${name}`]),
  ];
  return flags.reduce((own, flag) => own.addOption(new Option(flag).hideHelp()), command);
}

function autoBin(text: string): number | "auto" {
  if (text.includes(",")) throw new InvalidArgumentError("A range is not supported. Give auto, or one number.");
  return text === "auto" ? text : text === "unique" ? UNIQUE : count(text);
}

export const withPsnBins = (command: Command): Command =>
  command
    .addOption(
      new Option("--auto-bin <how>", "auto, unique, or the number of bins").argParser(autoBin).conflicts("bins"),
    )
    .addOption(
      new Option("--bin-array <numbers>", "the values between the bins")
        .argParser(numbers)
        .conflicts(["bins", "autoBin"]),
    )
    .addOption(new Option("--bin-by-count <flag>").choices(["0", "1"]).hideHelp());

/** The field `bins` of a request. */
export function binsOf({ bins, autoBin, binArray, binByCount }: OptionValues): number | number[] | undefined {
  if (binArray && binByCount === "1")
    throw new Failure("--bin-array gives the values between the bins, so it needs --bin-by-count=0");
  if (bins && binByCount === "0")
    throw new Failure("Bins of equal width are not supported. Give the values between them with --bin-array");
  return binArray ?? bins ?? (autoBin === "auto" ? undefined : autoBin);
}
