import { Command } from "commander";
import { expect, it } from "vitest";
import { withPsnSpelling } from "../../src/cli/options.ts";
import { binsOf, withPsnBins, withPsnHousekeeping } from "../../src/cli/psn-options.ts";

function binsFrom(line) {
  const command = withPsnBins(withPsnHousekeeping(new Command().exitOverride().configureOutput({ writeErr() {} })));
  return binsOf(command.parse(line.split(" ").map(withPsnSpelling), { from: "user" }).opts());
}

it.each([
  ["-clean=3 -rplots=1 -no-copy_data -nm_version=default -auto_bin=auto", undefined],
  ["-auto_bin=7", 7],
  ["-auto_bin=unique", 100],
  ["-bin_by_count=0 -bin_array=-1,2.5,8", [-1, 2.5, 8]],
])("PsN's %s gives the bins %j", (line, bins) => expect(binsFrom(line)).toEqual(bins));

it.each([
  ["-bin_by_count=1 -bin_array=10,20", /bin-by-count=0/],
  ["-auto_bin=2,10", /range/],
])("PsN's %s is refused", (line, reason) => expect(() => binsFrom(line)).toThrow(reason));
