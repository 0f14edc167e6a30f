// Valid requests for any route of an OpenAPI document, and changes to them.
import { example } from "./harness.mjs";
import { mixtureOf } from "./kinds.mjs";

const text = example("oral.csv").split("\n").slice(0, 73).join("\n");
const [header, ...lines] = text.split("\n").map((line) => line.split(","));
const rows = lines.map((cells) => Object.fromEntries(header.map((name, k) => [name, +cells[k] || cells[k]])));
const { model, population } = JSON.parse(example("simulate.json"));
const { effects, ...scm } = JSON.parse(example("scm.json"));
const stream = example("oral.mod");
const odes = stream
  .replace("ADVAN2 TRANS2", "ADVAN13 TOL=5\n$MODEL COMP=(GUT) COMP=(CENTRAL,DEFOBS)")
  .replace("$ERROR", "$DES\nDADT(1) = -KA*A(1)\nDADT(2) = KA*A(1) - CL/V*A(2)\n$ERROR");
const mixed = stream
  .replace("$PK", "$MIX\nNSPOP = 2\nP(1) = 0.7\nP(2) = 0.3\n$PK")
  .replace("$ERROR", "IF (MIXNUM.EQ.2) CL = CL/2\n$ERROR");
const plain = { ...model, effects: [] };
const jsonModels = [plain, plain, model, scm.model, mixtureOf(plain), { ...plain, method: "exact" }];

export const STUDY = { preset: "amann-wicha", subjects: [8], effects: [0.05], correlations: [0], replicates: 1 };

/** Values that make sense for a field of this name. */
export const KNOWN = {
  model: [...jsonModels, ...[stream, stream, odes, mixed].map((nonmem) => ({ nonmem }))],
  data: [{ text }, { text }, { rows }],
  text: [text],
  rows: [rows],
  nonmem: [stream],
  psnConfig: [example("oral.scm")],
  population: [population],
  study: [STUDY],
  equations: ["CL = CL * (WT/70)**0.75", "IF (SEX.EQ.1) THEN\nV = V*EXP(0.1)\nENDIF"],
  effects: [effects.slice(0, 3), effects.slice(2, 4)],
  covariates: [[{ name: "WT" }, { name: "SEX", categorical: true }]],
  regimens: [[{ amount: 200, interval: 12 }]],
  methods: [
    ["scm", "gam"],
    ["scm", "develop"],
  ],
  route: ["oral"],
  parameter: ["CL", "V", "KA"],
  covariate: ["WT", "AGE", "SEX"],
  scenario: [0],
  index: [0],
};

/** Optional fields that a route or a kind of job needs, or that keep it small. */
const NEEDS = {
  "/v1/simulate": { population, subjects: 6, data: undefined },
  "/v1/individual": { model: plain, data: { rows: rows.slice(0, 6) } },
  study: STUDY,
  scm: { effects: effects.slice(0, 3) },
  forest: { effects: effects.slice(0, 1), draws: 20 },
  bootstrap: { samples: 20 },
  sir: { schedule: [100, 100], resamples: 50 },
  vpc: { samples: 20 },
  profile: { parameters: ["THETA(2)"] },
  exposure: { subjects: 20 },
  "/v1/exposure": { subjects: 20 },
  develop: {
    route: "oral",
    model: undefined,
    space: { compartments: [1], absorption: ["first-order"], elimination: ["linear"] },
  },
};

const NAMES = ["CL", "V", "KA", "WT", "AGE", "SEX", "ID", "TIME", "DV", "AMT", "COV1", "COV2", "THETA(1)", "X"];
const NUMBERS = [0, 1, 1, 2, 3, 5, 20, 70, 0.5, 0.1, 0.999999, -1, -99, 1e-9, 1e-300, 1e9, 1e300];
const JUNK = [null, true, "", "é😀\u0000", "constructor", "__proto__", "<b>'\"", [], {}, [[]], [null], ...NUMBERS];
const TOKENS = [
  ...[...'(),;=.$*/-&@#"\n\t', "**", "0", "-1", "1e308", "1e-320", "NA", "99999999999", "12:30", "FIX", "SAME"],
  ...["BLOCK(2)", "ETA(9)", "THETA(0)", "EPS(2)", "A(1)", "LOG(0)", "SQRT(-1)", "EXP(1000)", "IF (", "ENDIF", "T"],
  ...["EVID", "MDV", "SS", "II", "ADDL", "RATE", "CMT", "DROP", "ADVAN4", "LAPLACE", "-2LL", "$PRED", "$DES", ...NAMES],
  ...["\nF1 = WT\n", "\nALAG1 = WT\n", "\nD1 = 0\n", "\nA_0(1) = WT\n", "\nF_FLAG = 1\n", "\nKA = KA*TIME\n"],
];

export class Mutator {
  constructor(document, random) {
    this.schemas = document.components.schemas;
    this.random = random;
  }

  pick(values) {
    return values[Math.floor(this.random() * values.length)];
  }

  branches(schema = {}) {
    if (schema.$ref) return this.branches(this.schemas[schema.$ref.split("/").pop()]);
    const alternatives = schema.oneOf ?? schema.anyOf ?? schema.allOf?.slice(0, 1);
    return alternatives?.flatMap((each) => this.branches(each)) ?? [schema];
  }

  /** The branch of a union that a value belongs to, if any. */
  branchOf(schema, value) {
    const type = Array.isArray(value) ? "array" : typeof value;
    const holds = ({ properties, required = [] }) =>
      !properties ||
      (required.every((key) => key in value) &&
        Object.keys(value).every((key) => key in properties && properties[key].enum?.includes(value[key]) !== false));
    return this.branches(schema).find((it) => `${it.type}`.replace("integer", "number").includes(type) && holds(it));
  }

  /** A request that is probably valid. */
  request(path, branch) {
    // A fit suits only its own model.
    const goesOn = branch.properties?.fit && this.random() < 0.25;
    const earlier = goesOn && { model: plain, fit: this.pick(KNOWN.fit) };
    const needs = NEEDS[branch.properties?.kind?.enum?.[0] ?? path];
    return structuredClone({ ...this.valueOf(branch, "", 0), ...needs, ...earlier });
  }

  /** `wildness` is the chance of each optional field, and of setting a known value aside. */
  valueOf(union, name, wildness, depth = 0) {
    const known = Object.hasOwn(KNOWN, name) ? KNOWN[name].filter((value) => this.branchOf(union, value)) : [];
    if (known.length && this.random() >= wildness) return structuredClone(this.pick(known));
    const schema = this.pick(this.branches(union));
    const inner = (own, key) => this.valueOf(own, key, depth < 4 ? wildness : 0, depth + 1);
    const some = (least) => Array.from({ length: Math.max(least, this.pick([1, 1, 2, 3])) });
    if (schema.enum) return this.pick(schema.enum);
    switch ([schema.type].flat()[0]) {
      case "object": {
        const { properties, required = [], additionalProperties } = schema;
        if (!properties)
          return Object.fromEntries(some(1).map(() => [this.pick(NAMES), inner(additionalProperties, "")]));
        // Only a request whose `fit` names a job may leave these out.
        const isAnalysis = "fit" in properties && !("preset" in properties);
        const keys = Object.keys(properties).filter(
          (key) => required.includes(key) || (isAnalysis && /^(model|data)$/.test(key)) || this.random() < wildness,
        );
        return Object.fromEntries(keys.map((key) => [key, inner(properties[key], key)]));
      }
      case "array":
        return (schema.prefixItems ?? some(schema.minItems ?? 0).map(() => schema.items)).map((it) => inner(it, ""));
      case "integer":
      case "number":
        return this.numberOf(schema);
      case "boolean":
        return this.random() < 0.5;
      default:
        return this.pick(NAMES);
    }
  }

  numberOf({ type, minimum = -Infinity, maximum = Infinity, exclusiveMinimum, exclusiveMaximum }) {
    const isValid = (value) =>
      (type !== "integer" || Number.isSafeInteger(value)) &&
      Number.isFinite(value) &&
      !(value < minimum || value > maximum || value <= exclusiveMinimum || value >= exclusiveMaximum);
    // The largest counts are costly, and so rare.
    return this.pick([...NUMBERS, minimum, ...(this.random() < 0.2 ? [maximum] : [])].filter(isValid));
  }

  mutateText(text) {
    const parts = text.split(this.random() < 0.25 ? /(?=\n)/ : /(?<![\w.])|(?![\w.])/);
    // The first tokens of a data file are its header.
    const at = Math.floor(this.random() * (this.random() < 0.2 ? Math.min(parts.length, 14) : parts.length));
    const token = this.pick(TOKENS);
    const edits = [[], [token], [token], [token], [token, parts[at]], [this.pick(parts)], [parts[at], parts[at]]];
    return (this.random() < 0.03 ? parts.slice(0, at) : parts.toSpliced(at, 1, ...this.pick(edits))).join("");
  }

  /** Changes one place, which may be a field that the schema has and the value lacks. */
  mutate(value, union, name = "") {
    const chance = this.random();
    if (value && typeof value === "object" && (!name || chance < 0.85)) {
      const schema = this.branchOf(union, value) ?? {};
      const keys = Object.keys(value).filter((key) => key !== "kind");
      const key = this.pick([...keys, ...keys, ...Object.keys(schema.properties ?? {})]) ?? "0";
      const own = schema.properties?.[key] ?? schema.prefixItems?.[key] ?? schema.items ?? schema.additionalProperties;
      value[key] = this.mutate(value[key], own, key);
      return value;
    }
    if (typeof value === "string" && value.length > 20) return this.mutateText(value);
    if (Array.isArray(value) && chance < 0.9)
      return this.pick([[...value, ...value], value.slice(1), value.toReversed()]);
    if (union && this.random() < 0.8) return this.valueOf(union, name, 0.2);
    return structuredClone(this.pick([undefined, ...JUNK]));
  }
}
