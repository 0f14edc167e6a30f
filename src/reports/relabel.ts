// Puts the user's own headers in place of the columns' names.
import type { Axis } from "../../schemas/plot.ts";
import type { Block, DataReport, Facts } from "../../schemas/report.ts";
import { inOwnWords, type Labels } from "../data/own-labels.ts";

/** Code keeps the names, since it must run. */
export function relabelled<Own extends DataReport>(report: Own, labels: Labels): Own {
  if (labels.size === 0) return report;
  const say = <T>(text: T) => (typeof text === "string" ? (inOwnWords(text, labels) as T) : text);
  const factsOf = (facts: Facts) => facts.map(({ label, value }) => ({ label, value: say(value) }));
  const axisOf = (axis: Axis) => ({ ...axis, label: say(axis.label), categories: axis.categories?.map(say) });
  const blockOf = (block: Block): Block => {
    if (block.type === "code") return block;
    if (block.type === "note") return { ...block, text: say(block.text) };
    if (block.type === "facts") return { ...block, facts: factsOf(block.facts) };
    const head = { title: say(block.title), caption: say(block.caption) };
    if (block.type === "table") return { ...block, ...head, rows: block.rows.map((row) => row.map(say)) };
    const panels = block.panels.map((it) => ({
      ...it,
      title: say(it.title),
      x: axisOf(it.x),
      y: axisOf(it.y),
      layers: it.layers.map((layer) => ({ ...layer, name: say(layer.name) })),
    }));
    return { ...block, ...head, panels };
  };
  return {
    ...report,
    headline: factsOf(report.headline),
    warnings: report.warnings.map(say),
    sections: report.sections.map((own) => ({ ...own, blocks: own.blocks.map(blockOf) })),
  };
}
