import { Command } from "commander";
import { expect, test } from "vitest";
import { columnNames, dvOption, effects, withOutput, withPsnSpelling } from "../../src/cli/options.ts";

const parsed = (line) =>
  withOutput(new Command().exitOverride().configureOutput({ writeErr() {} }))
    .addOption(dvOption())
    .parse(line.split(" ").map(withPsnSpelling), { from: "user" })
    .opts();

test.each(["-d out", "-d=out", "-dir=out", "-directory=out", "-dv=DV -dir out"])("%s names the folder", (line) =>
  expect(parsed(line).directory).toBe("out"),
);

test("an option of PsN that starts with d is never taken for -d", () => {
  expect(parsed("-dv=DV").directory).toBeUndefined();
  expect(() => parsed("-dv=CP")).toThrow("Only DV");
  for (const line of ["-d2u", "-dLLOQ=1", "-do-not-drop=WT", "-degree=0.1"])
    expect(() => parsed(line)).toThrow("unknown option");
});

test("a covariate may be named by its header", () => {
  for (const text of ["Body weight (kg),age,sex", "Body weight, Age, Sex,", "body_weight age sex"])
    expect(columnNames(text)).toEqual(["BODY_WEIGHT", "AGE", "SEX"]);
  expect(effects("CL:Body weight (kg):power:70 V:SEX:categorical").map(({ covariate }) => covariate)).toEqual([
    "Body weight (kg)",
    "SEX",
  ]);
});
