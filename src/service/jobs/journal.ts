// A job's finished tasks and checkpoints. Tasks are pure, so one that a crash loses is only run again, and writes can
// wait for each other: a commit for every task would cost more than many tasks do.

export interface Store {
  get(key: string): string | undefined;
  has(key: string): boolean;
  put(key: string, value: string): void;
  delete(key: string): void;
}

export const TASK_KEYS = "task/";
export const resultKey = (name: string): string => TASK_KEYS + name;
export const FAILED_KEY = `${TASK_KEYS}failed`;

const MAX_DELAY_MS = 500;
const MAX_CHARACTERS = 4_000_000;

export class Journal implements Store {
  private readonly pending = new Map<string, string | undefined>();
  private characters = 0;
  private flushed = Date.now();

  constructor(
    private readonly store: Store,
    private readonly onFlush?: () => void,
  ) {}

  get(key: string): string | undefined {
    return this.pending.has(key) ? this.pending.get(key) : this.store.get(key);
  }

  has(key: string): boolean {
    return this.pending.has(key) ? this.pending.get(key) !== undefined : this.store.has(key);
  }

  put(key: string, value: string): void {
    this.pending.set(key, value);
    this.characters += value.length;
  }

  delete(key: string): void {
    this.pending.set(key, undefined);
  }

  flushIfDue(): void {
    if (this.characters > MAX_CHARACTERS || Date.now() - this.flushed > MAX_DELAY_MS) this.flush();
  }

  flush(): void {
    if (this.pending.size === 0) return;
    for (const [key, value] of this.pending) {
      if (value === undefined) this.store.delete(key);
      else this.store.put(key, value);
    }
    this.pending.clear();
    this.characters = 0;
    this.flushed = Date.now();
    this.onFlush?.();
  }
}

export class MemoryStore extends Map<string, string> implements Store {
  put(key: string, value: string): void {
    this.set(key, value);
  }
}
