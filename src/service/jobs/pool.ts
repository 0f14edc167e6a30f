/** Lends each of its items to one user at a time, in the order of asking. */
export class Pool<Item> {
  private readonly waiting: ((item: Item) => void)[] = [];

  constructor(private readonly free: Item[]) {}

  /** The item that last served well is lent first, and one that failed last. */
  async use<Result>(action: (item: Item) => Promise<Result>): Promise<Result> {
    const item = this.free.shift() ?? (await new Promise<Item>((resolve) => this.waiting.push(resolve)));
    let place = this.free.push;
    try {
      const result = await action(item);
      place = this.free.unshift;
      return result;
    } finally {
      const next = this.waiting.shift();
      if (next) next(item);
      else place.call(this.free, item);
    }
  }
}

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));
