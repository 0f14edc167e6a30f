// Runs in relation to each other. It imports only types, so the command and the dashboard load no schema for it.
import type { FitStatus } from "./fit.ts";
import type { JobStatus } from "./job.ts";
import { isUsable } from "./results.ts";
import type { RunRecord, Verdict } from "./run.ts";

export type Outcome = JobStatus["state"] | FitStatus;

/** A job that is done may hold a fit that did not converge. */
export const outcomeOf = ({ state, run }: Pick<JobStatus, "state" | "run">): Outcome =>
  (state === "done" && run?.fit?.status) || state;

export function verdictOf({ state, run }: Pick<JobStatus, "state" | "run">): Verdict {
  if (state === "queued" || state === "running") return "unfinished";
  return state !== "done" ? state : !run?.fit || isUsable(run.fit) ? "good" : "unconverged";
}

/** Only between good fits of the same observations by the same method. */
export function deltaOfv(run?: RunRecord, reference?: RunRecord): number | undefined {
  const [own, other] = [run?.fit, reference?.fit];
  if (!own?.basis || own.basis !== other?.basis || !isUsable(own) || !isUsable(other)) return undefined;
  return own.ofv === null || other.ofv === null ? undefined : own.ofv - other.ofv;
}

/**
 * Takes runs from the oldest to the newest, and puts each below its parent. The family with the newest run comes first.
 * A run whose parent is not among them starts a family.
 */
export function treeOf<Run extends { id: string; parent?: string }>(
  runs: Iterable<Run>,
): { run: Run; depth: number }[] {
  type Node = { run: Run; depth: number; children: Node[]; root?: Node };
  const nodes = new Map<string | undefined, Node>();
  const roots = new Set<Node>();
  for (const run of runs) {
    const parent = nodes.get(run.parent);
    const node: Node = { run, depth: parent ? parent.depth + 1 : 0, children: [], root: parent?.root ?? parent };
    parent?.children.push(node);
    nodes.set(run.id, node);
    roots.delete(node.root ?? node);
    roots.add(node.root ?? node);
  }
  const rows = [];
  const pending = [...roots];
  for (let node = pending.pop(); node; node = pending.pop()) {
    rows.push({ run: node.run, depth: node.depth });
    for (const child of node.children.reverse()) pending.push(child);
  }
  return rows;
}

/** Whether each word of `search` stands somewhere in what the log shows of a job. */
export function matcherOf(search: string): (job: Partial<JobStatus>) => boolean {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return ({ id = "", kind, label, note, dataName, run }) => {
    if (words.length === 0) return true;
    const text = [kind, label, note, dataName, run?.model, run?.changes, run?.fit?.effects]
      .flat()
      .join(" ")
      .toLowerCase();
    // Short words would be found in ids by chance.
    return words.every((word) => text.includes(word) || (word.length >= 8 && id.startsWith(word)));
  };
}
