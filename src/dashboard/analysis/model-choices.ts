// A JSON model from a few choices.
import { signal } from "@preact/signals";
import type { Model } from "../../client/index.ts";
import { numberOf } from "../controls.tsx";

export const OPTIONS = {
  compartments: { 1: "One", 2: "Two", 3: "Three" },
  absorption: {
    none: "None (intravenous)",
    "first-order": "First order",
    "zero-order": "Zero order",
    transit: "Transit",
  },
  elimination: { linear: "Linear", "michaelis-menten": "Michaelis–Menten", mixed: "Both" },
  error: {
    proportional: "Proportional",
    additive: "Additive",
    combined: "Combined",
    log: "Additive, DV is a logarithm",
  },
} as const;

export const choices = {
  compartments: signal<"1" | "2" | "3">("1"),
  absorption: signal<keyof typeof OPTIONS.absorption>("first-order"),
  elimination: signal<keyof typeof OPTIONS.elimination>("linear"),
  error: signal<keyof typeof OPTIONS.error>("proportional"),
  hasLag: signal(false),
  isCorrelated: signal(false),
  limit: signal(""),
  varying: signal(["CL", "V", "KA", "VMAX"]),
  fixed: signal<string[]>([]),
  initials: signal<Record<string, string>>({}),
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

export function chosenParameters(): string[] {
  const { compartments, absorption, elimination, hasLag } = choices;
  return [
    ...{ linear: ["CL"], "michaelis-menten": ["VMAX", "KM"], mixed: ["CL", "VMAX", "KM"] }[elimination.value],
    ...["V", "Q", "V2", "Q3", "V3"].slice(0, 2 * Number(compartments.value) - 1),
    ...{ none: [], "first-order": ["KA"], "zero-order": ["DUR"], transit: ["MTT"] }[absorption.value],
    ...(hasLag.value && absorption.value !== "none" ? ["LAG"] : []),
  ];
}

export function chosenModel(): Model {
  const { compartments, absorption, elimination, error, isCorrelated, varying, fixed, initials } = choices;
  const names = chosenParameters();
  const random = names.filter((name) => varying.value.includes(name));
  const limit = numberOf(choices.limit.value, "LLOQ");
  const parameterOf = (name: string) => ({
    initial: numberOf(initials.value[name] ?? "", `Initial value of ${name}`),
    fixed: fixed.value.includes(name) || undefined,
    iiv: random.includes(name) ? {} : undefined,
  });
  return {
    compartments: Number(compartments.value),
    absorption: absorption.value === "zero-order" || absorption.value === "transit" ? absorption.value : undefined,
    elimination: elimination.value === "linear" ? undefined : elimination.value,
    parameters: Object.fromEntries(names.map((name) => [name, parameterOf(name)])),
    blocks: isCorrelated.value && random.length > 1 ? [{ parameters: random }] : undefined,
    error: {
      proportional: { proportional: {} },
      additive: { additive: {} },
      combined: { additive: {}, proportional: {} },
      log: { additive: {}, logTransformed: true },
    }[error.value],
    belowLimit: limit === undefined ? undefined : { limit },
  };
}
