import type { Layout } from "../../data/nonmem-table.ts";
import { assign, assignmentsOf, number } from "../../language/syntax.ts";
import { range } from "../../numerics/statistics.ts";
import { assemble, checkCounts, type Model } from "../model.ts";
import { firstTargets, readCode, readReplacements } from "./code.ts";
import { flagOf, readSettings, type Settings } from "./estimation.ts";
import { readLayout } from "./layout.ts";
import { readThetas, readVariances } from "./parameters.ts";
import { invalid, splitRecords } from "./records.ts";
import { readKinetics } from "./subroutines.ts";

export interface Imported {
  model: Model;
  layout: Layout;
  settings: Settings;
  warnings: string[];
}

export const STREAM = "/model/nonmem";

/** Each wanted name once; a name that is lacking or taken gives way to NONMEM's own. */
function distinct(wanted: (string | undefined)[], array: string): string[] {
  return wanted.map((name, k) => (name && wanted.indexOf(name) === k ? name : `${array}${k + 1}`));
}

export function importControlStream(stream: string): Imported {
  const { records, laterProblem } = splitRecords(stream);
  const all = (name: string) => records.filter((record) => record.name === name);
  const one = (name: string) => all(name)[0] ?? invalid(`The control stream has no $${name}`);
  const replacements = readReplacements(all("ABBREVIATED"));
  const codeOf = (name: string) => {
    one(name);
    const parts = all(name).map((record) => readCode(record, replacements));
    return { statements: parts.flatMap((part) => part.statements), reads: parts[0].reads };
  };
  const isPred = all("PRED").length > 0;
  if (isPred && all("PK").length) invalid("A model has either $PRED or $PK", one("PK").line);
  const pk = isPred ? undefined : codeOf("PK");
  const error = codeOf(isPred ? "PRED" : "ERROR").statements;
  if (!assignmentsOf(error).some(({ target }) => target === "Y"))
    invalid("The code never sets Y", one(isPred ? "PRED" : "ERROR").line);
  const flag = flagOf(all("ESTIMATION"));
  if (flag) error.unshift(assign("F_FLAG", number(flag)));
  const code = [...(pk?.statements ?? []), ...error];

  const thetas = all("THETA").flatMap(readThetas);
  checkCounts(thetas.length, 0);
  const thetaNames = distinct(
    thetas.map(({ label }) => label?.toUpperCase()),
    "THETA",
  );
  const etas = readVariances(all("OMEGA"));
  const etaTargets = firstTargets(code, "ETA");
  const omega = {
    names: distinct(
      range(etas.size).map((k) => etaTargets.get(k)),
      "ETA",
    ),
    blocks: etas.blocks,
  };
  const epsilons = readVariances(all("SIGMA"));
  const sigma = { names: range(epsilons.size).map((k) => `EPS${k + 1}`), blocks: epsilons.blocks };
  const settings = readSettings(all("ESTIMATION"), all("COVARIANCE").at(-1));

  const model: Model = {
    theta: thetas.map(({ theta }, k) => ({ name: thetaNames[k], ...theta })),
    omega,
    sigma,
    initial: {
      theta: thetas.map(({ initial }) => initial),
      omega: assemble(omega, (block) => etas.values[block]),
      sigma: assemble(sigma, (block) => epsilons.values[block]),
    },
    constants: [],
    kinetics:
      pk &&
      readKinetics(
        one("SUBROUTINES"),
        all("MODEL"),
        pk.statements,
        all("DES").length ? codeOf("DES").statements : undefined,
      ),
    pk: pk?.statements ?? [],
    pkReads: pk?.reads ?? "record",
    error,
    errorRuns: "record",
    method: settings.method,
    origin: { pk: STREAM, des: STREAM, error: STREAM },
  };
  const warnings = all("SIMULATION").map(
    ({ line }) => `$SIMULATION in line ${line} is not run: the data are used as given.`,
  );
  if (laterProblem) warnings.push(`Only the first problem is read; the one in line ${laterProblem} is not.`);
  return { model, layout: readLayout(all("INPUT"), all("DATA")), settings, warnings };
}
