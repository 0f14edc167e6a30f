// A JSON model as a few choices. Each reads the model and changes its own part of it.
import type { Fields } from "../../client/requests.ts";
import { at, type Bind, fieldOf, fieldsIn, leftovers, listIn, view } from "../form/binding.ts";

export const FIRST_MODEL = {
  compartments: 1,
  parameters: { CL: { iiv: {} }, V: { iiv: {} }, KA: { iiv: {} } },
  error: { proportional: {} },
};

export const MEANINGS: Record<string, string> = {
  CL: "Clearance",
  VMAX: "Maximal elimination rate",
  KM: "Michaelis constant",
  V: "Central volume",
  Q: "Intercompartmental clearance",
  V2: "Peripheral volume",
  Q3: "Second intercompartmental clearance",
  V3: "Second peripheral volume",
  KA: "Absorption rate constant",
  DUR: "Duration of absorption",
  MTT: "Mean transit time",
  LAG: "Lag time",
};
const VARYING = ["CL", "V", "KA", "VMAX"];

const varyingOf = ({ parameters }: Fields) =>
  Object.keys(fieldsIn(parameters)).filter((it) => at(parameters, `${it}/iiv`));

/** Blocks hold only parameters that vary. */
function withParameters(model: Fields, parameters: Fields): Fields {
  const varying = varyingOf({ parameters });
  const blocks = listIn(model.blocks)
    .map((block) => ({ ...block, parameters: listIn<string>(block.parameters).filter((it) => varying.includes(it)) }))
    .filter((block) => block.parameters.length > 1);
  return { ...model, parameters, blocks: blocks.length ? blocks : undefined };
}

/** Of the parameters in `among`, the model then has those in `needed`. */
function needing(model: Fields, among: string[], needed: string[]): Fields {
  const kept = Object.entries(fieldsIn(model.parameters)).filter(([it]) => !among.includes(it) || needed.includes(it));
  const added = needed.filter((it) => !kept.some(([name]) => name === it));
  const entries = [...kept, ...added.map((name) => [name, VARYING.includes(name) ? { iiv: {} } : {}])];
  return withParameters(model, Object.fromEntries(entries));
}

interface Choice {
  label: string;
  options: Record<string, string>;
  read(model: Fields): string;
  write(model: Fields, value: string): Fields;
}

const PERIPHERAL = ["Q", "V2", "Q3", "V3"];
const ABSORPTION: Record<string, string[]> = {
  none: [],
  "first-order": ["KA"],
  "zero-order": ["DUR"],
  transit: ["MTT"],
};
const ELIMINATION: Record<string, string[]> = {
  linear: ["CL"],
  "michaelis-menten": ["VMAX", "KM"],
  mixed: ["CL", "VMAX", "KM"],
};

export const CHOICES: Choice[] = [
  {
    label: "Compartments",
    options: { 1: "One", 2: "Two", 3: "Three" },
    read: ({ compartments }) => `${compartments}`,
    write: (model, count) =>
      needing({ ...model, compartments: +count }, PERIPHERAL, PERIPHERAL.slice(0, 2 * +count - 2)),
  },
  {
    label: "Absorption",
    options: {
      none: "None (intravenous)",
      "first-order": "First order",
      "zero-order": "Zero order",
      transit: "Transit",
    },
    read: (model) => `${model.absorption ?? (at(model, "parameters/KA") ? "first-order" : "none")}`,
    write: (model, kind) =>
      needing(
        {
          ...model,
          absorption: kind === "none" || kind === "first-order" ? undefined : kind,
          transitCompartments: undefined,
        },
        ["KA", "DUR", "MTT", ...(kind === "none" ? ["LAG"] : [])],
        ABSORPTION[kind],
      ),
  },
  {
    label: "Elimination",
    options: { linear: "Linear", "michaelis-menten": "Michaelis–Menten", mixed: "Both" },
    read: ({ elimination = "linear" }) => `${elimination}`,
    write: (model, elimination) => needing({ ...model, elimination }, ELIMINATION.mixed, ELIMINATION[elimination]),
  },
  {
    label: "Residual error",
    options: {
      proportional: "Proportional",
      additive: "Additive",
      combined: "Combined",
      log: "Additive, DV is a logarithm",
    },
    read({ error }) {
      const { additive, proportional, logTransformed } = fieldsIn(error);
      if (!additive) return proportional ? "proportional" : "other";
      return proportional ? "combined" : logTransformed ? "log" : "additive";
    },
    write: (model, form) => ({
      ...model,
      error: {
        additive: form === "proportional" ? undefined : {},
        proportional: form === "proportional" || form === "combined" ? {} : undefined,
        logTransformed: form === "log" || undefined,
      },
    }),
  },
];

type Model = Bind<Fields>;

export const hasLag = (model: Model): Bind<boolean | undefined> =>
  view<boolean | undefined>(
    () => !!at(model.value, "parameters/LAG"),
    (has) => (model.value = needing(model.value, ["LAG"], has ? ["LAG"] : [])),
  );

export const varies = (model: Model, name: string): Bind<boolean | undefined> =>
  view<boolean | undefined>(
    () => !!at(model.value, `parameters/${name}/iiv`),
    (does) => {
      const wasCorrelated = isCorrelated(model).value;
      const parameters = { value: fieldsIn(model.value.parameters) };
      fieldOf(parameters, `${name}/iiv`).value = does ? {} : undefined;
      model.value = withParameters(model.value, parameters.value);
      if (wasCorrelated && does) isCorrelated(model).value = true;
    },
  );

/** Whether one block holds every random effect. */
export const isCorrelated = (model: Model): Bind<boolean | undefined> =>
  view<boolean | undefined>(
    () => at(model.value, "blocks/0/parameters/length") === varyingOf(model.value).length,
    (is) => {
      const blocks = is ? [{ parameters: varyingOf(model.value) }] : [];
      model.value = withParameters({ ...model.value, blocks }, fieldsIn(model.value.parameters));
    },
  );

export const limitOf = (model: Model): Bind<unknown> =>
  view(
    () => at(model.value, "belowLimit/limit"),
    (limit) => (fieldOf(model, limit === undefined ? "belowLimit" : "belowLimit/limit").value = limit),
  );

const SHOWN =
  /^(compartments|absorption|elimination|belowLimit\/limit|error\/logTransformed|parameters\/\w+\/(initial|fixed))$/;
/** What the service fills in. */
const DEFAULTS: unknown[] = [false, "log-normal", "OCC", "DVID"];

export function beyondChoices(model: Model): string[] {
  const { parameters, error } = model.value;
  const isShown = (path: string, value: unknown) =>
    SHOWN.test(path) ||
    DEFAULTS.includes(value) ||
    (path === "blocks" && !!isCorrelated(model).value && !at(value, "0/correlation"));
  // These act by being there, even with no field of their own.
  const present = [
    ...Object.keys(fieldsIn(parameters)).flatMap((name) => (at(parameters, `${name}/iov`) ? `${name} iov` : [])),
    ...Object.keys(fieldsIn(error)).flatMap((name) =>
      /^(additive|proportional|logTransformed)$/.test(name) ? [] : `error ${name}`,
    ),
  ];
  return [...present, ...leftovers(model.value, isShown)];
}
