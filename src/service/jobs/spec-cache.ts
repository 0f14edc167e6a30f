/** Parsed data take several times the room of their text, and an isolate has 128 MB. */
const MAX_CHARACTERS = 12_000_000;
export const LARGE = 2_000_000;
const MAX_JOBS = 16;

/** What a lane keeps of the jobs that it served last. The latest always stays. */
export class SpecCache<Value> {
  /** The least recently used comes first. */
  private readonly entries = new Map<string, { value: Value; characters: number }>();

  get(job: string): Value | undefined {
    const entry = this.entries.get(job);
    if (entry && this.entries.delete(job)) this.entries.set(job, entry);
    return entry?.value;
  }

  /** Leaves room for other work of any size. */
  dropLarge(): void {
    for (const [job, { characters }] of this.entries) if (characters > LARGE) this.entries.delete(job);
  }

  add(job: string, value: Value, characters: number): Value {
    let total = characters;
    for (const entry of this.entries.values()) total += entry.characters;
    for (const [old, entry] of this.entries) {
      if (total <= MAX_CHARACTERS && this.entries.size < MAX_JOBS) break;
      this.entries.delete(old);
      total -= entry.characters;
    }
    this.entries.set(job, { value, characters });
    return value;
  }
}
