// The names that a model's tables may list.

import { InputError } from "../../../../schemas/input-error.ts";
import type { Layout } from "../../../data/nonmem-table.ts";
import { targetsOf } from "../../../language/syntax.ts";
import { MIXTURE_VARIABLES } from "../../../model/mixture.ts";
import { codeOf, type Model } from "../../../model/model.ts";
import { Problem, wordsOf } from "../records.ts";
import type { Vocabulary } from "./table-items.ts";
import { readTables } from "./table-record.ts";

const RESERVED_ITEM = /^(ID|L1|L2|DV|MDV|TIME|EVID|AMT|RATE|SS|II|ADDL|P?CMT)$/;
const TARGET = /\b[A-Z]\w*(?=\s*=[^=])/gi;
/** NM-TRAN adds these to data that lack them. */
const IMPLIED = ["DV", "EVID", "MDV"];

export const tabledVariablesOf = (model: Model): Set<string> =>
  new Set([...targetsOf(codeOf(model)), ...(model.mixture ? MIXTURE_VARIABLES : [])]);

export function vocabularyOf(model: Model, columns: readonly string[]): Vocabulary {
  return {
    variables: tabledVariablesOf(model),
    columns: new Map([...IMPLIED, ...columns].map((name) => [name, name])),
    etas: model.omega.names.length,
    epsilons: model.sigma.names.length,
  };
}

/** An item is printed as $INPUT spells it, and of two synonyms by the one that is not NONMEM's. */
export function streamVocabulary(
  problem: Problem,
  { model, layout, replacements }: { model: Model; layout?: Layout; replacements?: Vocabulary["replacements"] },
): Vocabulary {
  const words = problem.all("INPUT").flatMap((record) => wordsOf(record, /\w+/g));
  const spellings = new Map(words.map(({ text }) => [text.toUpperCase(), text]));
  const columns = (layout?.names ?? []).flatMap((names) => {
    const label = names.find((name) => !RESERVED_ITEM.test(name)) ?? names[0];
    return names.map((name): [string, string] => [name, spellings.get(label) ?? label]);
  });
  const plain = vocabularyOf(model, []);
  // Code that a fit does not reach may set a variable too, which is then 0.
  const code = problem.records.filter(({ name }) => ["PK", "DES", "ERROR", "PRED"].includes(name));
  const written = code.flatMap((record) => wordsOf(record, TARGET)).map(({ text }) => text.toUpperCase());
  const isOwn = (name: string) => !layout?.names.some((names) => names.includes(name)) && !replacements?.has(name);
  const variables = new Set([...plain.variables, ...written.filter(isOwn)]);
  return { ...plain, variables, columns: new Map([...plain.columns, ...columns]), replacements };
}

/** A table that cannot be written does not stop a fit, whose result says why it will be missing. */
export function tableWarnings(stream: string, imported: Parameters<typeof streamVocabulary>[1]): string[] {
  const problem = /^\s*\$TAB/im.test(stream) ? new Problem(stream) : undefined;
  const tables = problem ? readTables(problem.all("TABLE"), streamVocabulary(problem, imported)) : [];
  return tables.flatMap((table) => (table instanceof InputError ? [`A table is not written: ${table.message}.`] : []));
}
