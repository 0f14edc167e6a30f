// The study being set up. Like an analysis's draft, it outlasts visits to other pages.
import { batch, signal } from "@preact/signals";
import type { MethodName } from "../../../schemas/methods.ts";
import type { PresetName } from "../../../schemas/study.ts";
import type { JobInput, StudyInput } from "../../client/index.ts";
import { type Fields, isFields, parseFields } from "../../client/requests.ts";
import { numberOf } from "../controls.tsx";
import { prettyJson } from "../curl.ts";
import { client } from "../session.ts";

export const PRESETS: Record<PresetName, string> = {
  "amann-wicha": "The paper's, continuous covariate",
  "amann-wicha-categorical": "The paper's, categorical covariate",
};

/** A design from a finished search. */
export const own = signal<{ label: string; study: StudyInput } | undefined>(undefined);

export const form = {
  source: signal<PresetName | "own">("amann-wicha"),
  subjects: signal(""),
  effects: signal(""),
  correlations: signal(""),
  replicates: signal("100"),
  seed: signal("1"),
  design: signal(""),
  presetMethods: signal<string[]>([]),
  methods: signal<MethodName[]>([]),
};

/** What the form was last filled from. Coming back to the page keeps what was typed since. */
let filledFrom: unknown;

/** Fills the form from its source, and gives the methods that the source names. */
export async function fill(signal: AbortSignal): Promise<Fields> {
  const name = form.source.value;
  const study = name === "own" ? { ...own.value?.study } : await client.value.preset(name, { signal });
  const { subjects, effects, correlations, methods, replicates, seed, ...design } = study;
  const named = isFields(methods) ? methods : {};
  const source = name === "own" ? own.value : name;
  if (filledFrom !== source) {
    filledFrom = source;
    batch(() => {
      form.subjects.value = subjects?.join(", ") ?? "";
      form.effects.value = effects?.join(", ") ?? "";
      form.correlations.value = correlations?.join(", ") ?? "";
      form.design.value = prettyJson(design);
      form.presetMethods.value = Object.keys(named);
      form.methods.value = name === "own" ? ["scm"] : [];
    });
  }
  return named;
}

function axisOf(name: "subjects" | "effects" | "correlations") {
  const texts = form[name].value.split(/[\s,;]+/).filter(Boolean);
  return texts.length ? texts.map((text) => numberOf(text, name)) : undefined;
}

export function studyRequest(named: Fields): JobInput {
  const design = parseFields(form.design.value, "The design");
  const methods = {
    ...Object.fromEntries(form.presetMethods.value.map((name) => [name, named[name]])),
    ...Object.fromEntries(form.methods.value.map((method) => [method, { method }])),
    ...(isFields(design.methods) && design.methods),
  };
  if (Object.keys(methods).length === 0) throw new Error("Tick at least one method");
  return {
    ...design,
    kind: "study",
    subjects: axisOf("subjects"),
    effects: axisOf("effects"),
    correlations: axisOf("correlations"),
    replicates: numberOf(form.replicates.value, "Replicates"),
    seed: numberOf(form.seed.value, "Seed"),
    methods,
  } as JobInput;
}
