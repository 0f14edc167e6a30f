// What a request changes against an earlier run, in a few words each.

import type { Relation } from "../../../schemas/effect.ts";
import type { Inputs } from "../../../schemas/fit.ts";
import type { JobResult } from "../../../schemas/job.ts";
import type { ModelInput } from "../../../schemas/model.ts";
import { finalFitOf, finalModelOf } from "../../../schemas/results.ts";
import type { CandidateEffect } from "../../../schemas/search.ts";
import { Problem } from "../../formats/nonmem/records.ts";

/** Of any kind. A study's `effects` are numbers. */
export type RunRequest = Inputs & { kind: string; effects?: CandidateEffect[] | number[] };

export interface Run {
  request: RunRequest;
  result?: JobResult;
}

const MAX_CHANGES = 20;
const MAX_CHARACTERS = 100;
const SEARCHES = ["scm", "select", "compare"];

export const clipped = (text: string): string =>
  text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS - 1)}…` : text;

const pairText = ({ parameter, covariate }: Relation) => `${covariate} on ${parameter}`;
export const effectText = (effect: Relation): string => `${pairText(effect)} (${effect.form})`;

const isBranch = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const textOf = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

function fieldChanges(before: unknown, after: unknown, path = ""): string[] {
  if (isBranch(before) && isBranch(after))
    return Object.keys({ ...before, ...after }).flatMap((name) =>
      fieldChanges(before[name], after[name], `${path} ${name}`.trim()),
    );
  if (textOf(before) === textOf(after)) return [];
  if (after === undefined) return [`− ${path}`];
  if (before === undefined) return [`+ ${path}${isBranch(after) ? "" : ` ${textOf(after)}`}`];
  const isLong = [before, after].some((it) => textOf(it).length > MAX_CHARACTERS / 3);
  return [isLong ? `other ${path}` : `${path} ${textOf(before)} → ${textOf(after)}`];
}

/** Comments, spacing and what only names or prints do not count. */
const linesOf = (stream: string) =>
  new Problem(stream).records
    .filter(({ name }) => name !== "PROBLEM" && name !== "TABLE")
    .flatMap(({ name, text }) =>
      text.split("\n").flatMap((line) => {
        const code = line.split(";", 1)[0].trim().replace(/\s+/g, " ");
        return code
          ? [{ text: `$${name} ${code}`, key: name + code.toUpperCase().replace(/ ?([^\w .]) ?/g, "$1") }]
          : [];
      }),
    );

function streamChanges(before: string, after: string): string[] {
  const [old, own] = [before, after].map(linesOf);
  const beyond = (lines: typeof own, others: typeof own) => {
    const counts = new Map<string, number>();
    const add = (key: string, count: number) => counts.set(key, (counts.get(key) ?? 0) + count).get(key) ?? 0;
    for (const { key } of others) add(key, 1);
    return lines.filter(({ key }) => add(key, -1) < 0);
  };
  const changes = [...beyond(own, old).map((it) => `+ ${it.text}`), ...beyond(old, own).map((it) => `− ${it.text}`)];
  return changes.length || own.every(({ key }, k) => key === old[k].key) ? changes : ["lines in another order"];
}

function modelChanges(before?: ModelInput, after?: ModelInput): string[] {
  if (!before || !after) return [];
  if ("nonmem" in before && "nonmem" in after) return streamChanges(before.nonmem, after.nonmem);
  if ("nonmem" in before || "nonmem" in after) return ["another model"];
  const [old, own] = [before, after].map(({ parameters, effects: _, ...rest }) => ({ ...rest, ...parameters }));
  return fieldChanges(old, own);
}

/** Those that the request's first model has: of a search, not its candidates. */
function effectsOf({ kind, model, fit, effects = [] }: RunRequest): CandidateEffect[] {
  const own = fit && "relations" in fit ? fit.relations : model && "effects" in model ? model.effects : [];
  const added = effects.filter((it) => typeof it !== "number");
  return [...own, ...added.filter((it) => !SEARCHES.includes(kind) || it.forced || it.included)];
}

function effectChanges(before: CandidateEffect[], after: CandidateEffect[]): string[] {
  const changed = after.flatMap((effect) => {
    const old = before.find((it) => pairText(it) === pairText(effect));
    if (!old) return [`+ ${effectText(effect)}`];
    // A centre that is left open, or given as a label, is not known here.
    const hasCentres = typeof old.centre === typeof effect.centre;
    const [was, is] = [old, effect].map((it) => ({
      form: it.form,
      code: it.code,
      fixed: !!it.fixed,
      centre: hasCentres ? it.centre : undefined,
      value: old.fixed && effect.fixed ? ("coefficients" in it ? it.coefficients : [it.initial].flat()) : undefined,
    }));
    return fieldChanges(was, is, `${pairText(effect)}:`);
  });
  const dropped = before.filter((old) => !after.some((it) => pairText(it) === pairText(old)));
  return [...changed, ...dropped.map((it) => `− ${pairText(it)}`)];
}

function settingsOf({
  kind,
  model: _,
  data: __,
  fit: ___,
  effects,
  options,
  ...rest
}: RunRequest & { options?: object }) {
  const own = SEARCHES.includes(kind) ? { candidates: effects } : kind === "study" && { effects };
  return { ...rest, ...own, options: { ...options, tables: undefined } };
}

/** What a VPC left open counts as it was chosen, where the next one states it. */
function asChosen({ request, result }: Run, next: RunRequest): RunRequest {
  if (!result || !("predictionCorrected" in result)) return request;
  const { x, stratify, predictionCorrected } = result;
  const stated = Object.entries({ x, stratify, predictionCorrected }).filter(([name]) => name in next);
  return { ...request, ...Object.fromEntries(stated) };
}

export const isSameData = (a: RunRequest, b: RunRequest): boolean => fieldChanges(a.data, b.data).length === 0;

export function changesOf(request: RunRequest, { request: earlier, result }: Run): string[] {
  const isSameKind = request.kind === earlier.kind;
  // A search that is run again starts where its parent started, not where that ended.
  const isRerun = isSameKind && [...SEARCHES, "develop"].includes(request.kind) && !request.fit;
  const ended = isRerun ? undefined : result && finalFitOf(result)?.relations;
  const changes = [
    ...(isSameData(request, earlier) ? [] : ["other data"]),
    ...modelChanges(result && !isSameKind ? finalModelOf(earlier, result) : earlier.model, request.model),
    ...(request.kind === "study" ? [] : effectChanges(ended ?? effectsOf(earlier), effectsOf(request))),
    ...(isSameKind
      ? fieldChanges(settingsOf(asChosen({ request: earlier, result }, request)), settingsOf(request))
      : []),
  ].map((text) => clipped(text.replace("options ", "")));
  const more = changes.length - MAX_CHANGES;
  return more > 0 ? [...changes.slice(0, MAX_CHANGES), `and ${more} more`] : changes;
}
