// $SIMULATION, and the code as a simulation runs it.
import { LIMITS } from "../../../schemas/limits.ts";
import { abbreviates, type ControlRecord, invalid, unsupported } from "./records.ts";
import { countOf, findOption, writtenOptions } from "./results/options.ts";

export interface RandomSource {
  /** Undefined for −1, which goes on from the problem before. */
  seed?: number;
  isUniform: boolean;
}

export interface Simulation {
  /** The first gives the η and the ε. */
  sources: RandomSource[];
  subproblems: number;
  isOnly: boolean;
  /** NOPREDICTION: the code sets DV itself. */
  setsDv: boolean;
}

const COUNTS = ["SUBPROBLEMS", "SUBPROBS", "NSUBPROBLEMS", "NSUBPROBS", "NSUBS"];
const KNOWN = `ONLYSIMULATION PREDICTION NOPREDICTION OMITTED TRUE REWIND NOREWIND RANMETHOD CLOCKSEED REQUESTFIRST
  REQUESTSECOND SUPRESET NOSUPRESET PARAFILE SOURCE_EPS`.split(/\s+/);
const CODE = ["PK", "DES", "ERROR", "PRED", "MIX"];

function randomSource(text: string, line: number): RandomSource {
  const [seed, ...words] = text
    .toUpperCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (!/^(-1|\d{1,10})$/.test(seed)) invalid("A random source begins with its seed, as in (12345)", line);
  for (const word of words)
    if (!/^\d+$/.test(word) && !["NORMAL", "UNIFORM", "NEW"].some((known) => abbreviates(word, known)))
      unsupported(`${word} in $SIMULATION`, line);
  return {
    seed: seed === "-1" ? undefined : Number(seed) >>> 0,
    isUniform: words.some((it) => abbreviates(it, "UNIFORM")),
  };
}

export function readSimulation(records: readonly ControlRecord[]): Simulation | undefined {
  const sources: RandomSource[] = [];
  const options = records.flatMap((record) => {
    const text = record.text.replace(/;.*/g, "").replace(/\(([^()]*)\)/g, (whole, inner) => {
      sources.push(randomSource(inner, record.line));
      return whole.replace(/[^\n]/g, " ");
    });
    return writtenOptions({ ...record, text });
  });
  if (records.length === 0 || findOption(options, "OMITTED")) return undefined;
  for (const { key, value = "", line } of options) {
    const isIdle = abbreviates(key, "BOOTSTRAP") && value === "0";
    if (!isIdle && ![...KNOWN, ...COUNTS].some((known) => abbreviates(key, known)))
      unsupported(`The $SIMULATION option ${key}`, line);
    if (abbreviates(key, "TRUE") && abbreviates(value, "PRIOR")) unsupported("TRUE=PRIOR", line);
  }
  if (sources.length === 0) invalid("$SIMULATION needs a seed, as in (12345)", records[0].line);
  const count = findOption(options, ...COUNTS);
  return {
    sources,
    subproblems: count ? Math.max(countOf(count, 0, LIMITS.replicates), 1) : 1,
    isOnly: findOption(options, "ONLYSIMULATION") !== undefined,
    setsDv: /^NO/i.test(findOption(options, "PREDICTION", "NOPREDICTION")?.key ?? ""),
  };
}

/** Gives the code back. A CALL RANDOM has one number for each record, so every pass of a loop would get the same. */
function checkDraws(code: string, firstLine: number): string {
  let depth = 0;
  for (const [k, line] of code.split("\n").entries()) {
    depth += +/^\s*DO\s*WHILE\b/i.test(line) - +/^\s*END\s*DO\b/i.test(line);
    if (depth > 0 && /\bCALL\s+RANDOM\b/i.test(line)) unsupported("CALL RANDOM within DO WHILE", firstLine + k);
  }
  return code;
}

/**
 * Records whose import is the code for ICALL = 4, all of it. An import takes the branches for ICALL = 2, so ICALL is
 * squared, which also leaves those for 0 and 1 what they are. Each CALL RANDOM reads a column of its own.
 */
export function simulatedRecords(records: readonly ControlRecord[], { sources }: Simulation) {
  const draws: { column: string; source: RandomSource }[] = [];
  const rewrite = (text: string, line: number) =>
    checkDraws(text.replace(/;.*/g, ""), line)
      .replace(/\bICALL\b/gi, "(ICALL*ICALL)")
      .replace(/\bCALL\s+RANDOM\s*\(\s*(\d+)\s*,\s*(\w+)\s*\)/gi, (_, number, variable) => {
        const source = sources[number - 1] ?? invalid(`$SIMULATION has no random source ${number}`, line);
        draws.push({ column: `RANDOM_DRAW_${draws.length + 1}`, source });
        return `${variable} = ${draws[draws.length - 1].column}`;
      });
  const own = records
    .filter(({ name }) => name !== "COVARIANCE")
    .map((record) => (CODE.includes(record.name) ? { ...record, text: rewrite(record.text, record.line) } : record));
  const inputs = draws.map(({ column }) => ({ name: "INPUT", text: ` ${column}`, line: 0 }));
  return { records: [...own, ...inputs], draws };
}
