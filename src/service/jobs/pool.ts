/** On whose account an item is lent. */
export interface Share<Result> {
  owner?: string;
  /** What the loan has cost. */
  workOf?(result: Result): number;
  /** How long to wait before giving up with `Busy`. */
  patienceMs?: number;
  /** Goes before the owner's other users. */
  isUrgent?: boolean;
}

export class Busy extends Error {}

interface Account<Item> {
  work: number;
  waiting: Set<(item: Item) => void>;
}

/**
 * Lends each of its items to one user at a time. The owner who has had the least work goes first, and one owner's users
 * go in the order of asking. This is start-time fair queueing (Goyal, Vin & Cheng 1997, IEEE/ACM Trans Netw 5:690).
 */
export class Pool<Item> {
  private readonly accounts = new Map<string, Account<Item>>();
  /** The work of the owner last served. One who was idle starts from here, and so saves up nothing. */
  private level = 0;

  constructor(private readonly free: Item[]) {}

  /** Of one owner, or of all. */
  waiting(owner?: string): number {
    let count = 0;
    for (const [name, { waiting }] of this.accounts) if (name === (owner ?? name)) count += waiting.size;
    return count;
  }

  /** The item that last served well is lent first, and one that failed last. */
  async use<Result>(action: (item: Item) => Promise<Result>, share: Share<Result> = {}): Promise<Result> {
    const { owner = "", workOf } = share;
    const account = this.accounts.get(owner) ?? { work: 0, waiting: new Set() };
    this.accounts.set(owner, account);
    account.work = Math.max(account.work, this.level);
    if (this.free.length) this.level = account.work;
    const item = this.free.shift() ?? (await turnOf(account, share));
    let place = this.free.push;
    try {
      const result = await action(item);
      account.work += workOf?.(result) ?? 0;
      place = this.free.unshift;
      return result;
    } finally {
      // Owners whose loans cost nothing, or fail, take turns too.
      account.work++;
      if (!this.passOn(item)) place.call(this.free, item);
    }
  }

  private passOn(item: Item): boolean {
    let least: Account<Item> | undefined;
    for (const account of this.accounts.values())
      if (account.waiting.size && account.work < (least?.work ?? Infinity)) least = account;
    if (!least) return false;
    this.level = Math.max(this.level, least.work);
    const [lend] = least.waiting;
    lend(item);
    return true;
  }
}

function turnOf<Item>({ waiting }: Account<Item>, { patienceMs, isUrgent }: Share<never>): Promise<Item> {
  return new Promise((resolve, reject) => {
    const timer = patienceMs && setTimeout(() => waiting.delete(lend) && reject(new Busy()), patienceMs);
    function lend(item: Item): void {
      if (timer) clearTimeout(timer);
      waiting.delete(lend);
      resolve(item);
    }
    const behind = isUrgent ? [...waiting] : [];
    if (isUrgent) waiting.clear();
    for (const each of [lend, ...behind]) waiting.add(each);
  });
}

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));
