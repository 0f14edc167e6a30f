// What a model's code sees of a regimen, which decides the records that the regimen needs.

import type { Dataset } from "../../data/dataset.ts";
import { isDose } from "../../data/events.ts";
import { type Node, reachable } from "../../language/graph.ts";
import type { Model } from "../../model/model.ts";
import type { Compiler } from "../../prediction/compiler.ts";
import { linearisedY } from "../../prediction/contribution.ts";
import { mapSystem, systemOf } from "../../prediction/system.ts";
import type { Trace } from "../../prediction/trace.ts";

export interface History {
  /** The code tells dose records from others. ADDL would hide all doses but the first from it. */
  seesDoses: boolean;
  /** The kinetics change only at a record, so following their clock takes records between the doses. */
  needsSteps: boolean;
  /** One interval is not like the next, so SS cannot give the steady state. */
  evolves: boolean;
  /** Those on which the prediction depends. */
  columns: string[];
}

function dependencies(trace: Trace) {
  const upstream = (roots: Node[]) => {
    const nodes = new Set(reachable(roots));
    for (let known = 0; known < nodes.size; ) {
      known = nodes.size;
      for (const { previous, next } of trace.carried)
        if (nodes.has(previous)) for (const node of reachable([next])) nodes.add(node);
    }
    const carried = trace.carried.filter(({ previous }) => nodes.has(previous));
    return {
      columns: [...trace.columns.values()].filter(({ node }) => nodes.has(node)).map(({ view }) => view),
      readsTime: nodes.has(trace.time) || trace.modelTimes.size > 0,
      remembers: carried.length > 0,
      readsAmounts: carried.some(({ next }) => trace.amounts.includes(next)),
    };
  };
  const kinetics: Node[] = [];
  const system = systemOf(trace);
  if (system) mapSystem(system, (node) => kinetics[kinetics.push(node) - 1]);
  return { kinetics: upstream(kinetics), all: upstream([...kinetics, linearisedY(trace)[0]]) };
}

/** `probe` is one subject with the regimen's dose records, and then its samples over an early and a late interval. */
export function historyOf(model: Model, probe: Dataset, compiler: Compiler): History {
  const { kinetics, all } = compiler.compile("history", model, probe, dependencies).product;
  const firstSample = probe.events?.evid.findIndex((evid) => !isDose(evid)) ?? 0;
  const readsClock = ({ columns }: typeof all) =>
    columns.some((view) => new Set(probe.values(view).subarray(firstSample)).size > 1);
  const readsRecords = all.columns.some((view) => probe.varies(view));
  return {
    columns: all.columns.map(({ name }) => name),
    seesDoses: readsRecords || all.remembers,
    needsSteps: readsClock(kinetics) || kinetics.readsAmounts,
    evolves: all.readsTime || all.readsAmounts || readsClock(all) || (all.remembers && readsRecords),
  };
}
