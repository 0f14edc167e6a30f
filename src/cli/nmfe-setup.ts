// A folder that PsN, Pharmpy, pyDarwin, bbi and Pirana take for an installation of NONMEM.
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Failure } from "./failure.ts";

const MARK = "Runs Covarium in place of NONMEM";

const shellWord = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

export function setUpNmfe(directory: string): void {
  const root = resolve(directory);
  const command = [process.execPath, realpathSync(process.argv[1])];
  const [name, text] =
    process.platform === "win32"
      ? ["nmfe75.bat", `@rem ${MARK}\r\n@${command.map((word) => `"${word}"`).join(" ")} nmfe %*\r\n`]
      : ["nmfe75", `#!/bin/sh\n# ${MARK}\nexec ${command.map(shellWord).join(" ")} nmfe "$@"\n`];
  const scripts = ["run", "util"].map((folder) => join(root, folder, name));
  const foreign = scripts.find((path) => existsSync(path) && !readFileSync(path, "utf8").includes(MARK));
  if (foreign) throw new Failure(`${foreign} is not Covarium's. Choose a new folder`);
  for (const path of scripts) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: 0o755 });
  }
  console.log(`Wrote ${scripts.join(" and ")}. Point your tool at it:

  PsN, under [nm_versions] in psn.conf:
    default=${root},7.5
  Pharmpy, under [pharmpy.plugins.nonmem] in pharmpy.conf:
    default_nonmem_path=${root}
  pyDarwin, in options.json:
    "nmfe_path": ${JSON.stringify(scripts[0])}`);
}
