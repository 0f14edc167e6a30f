// Finished studies' metrics in KV, each written once.
import type { ScenarioMetrics, StudyEntry, StudyResult } from "../../schemas/study.ts";

const PREFIX = "study/";

export async function putStudy(kv: KVNamespace, id: string, created: string, result: StudyResult): Promise<void> {
  const metadata: StudyEntry = { id, created, scenarios: result.scenarios.length, replicates: result.study.replicates };
  await kv.put(PREFIX + id, JSON.stringify({ format: 1, ...result }), { metadata });
}

export async function getStudy(kv: KVNamespace, id: string): Promise<ScenarioMetrics[] | undefined> {
  return (await kv.get<StudyResult>(PREFIX + id, "json"))?.scenarios;
}

export async function listStudies(
  kv: KVNamespace,
  cursor?: string,
): Promise<{ studies: StudyEntry[]; cursor?: string }> {
  const page = await kv.list<StudyEntry>({ prefix: PREFIX, cursor });
  return {
    studies: page.keys.flatMap(({ metadata }) => metadata ?? []),
    cursor: page.list_complete ? undefined : page.cursor,
  };
}
