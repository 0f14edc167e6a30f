/** The mean and spread of values that are seen once each (Welford 1962, Technometrics 4:419). */
export class Moments {
  private count = 0;
  private total = 0;
  private squares = 0;

  add(value: number): void {
    const before = this.count ? this.mean : value;
    this.count++;
    this.total += value;
    this.squares += Math.abs((value - before) * (value - this.mean));
  }

  get mean(): number {
    return this.total / this.count;
  }

  /** The standard error of the mean. NaN with fewer than two values. */
  get standardError(): number {
    return Math.sqrt(this.squares / (this.count - 1) / this.count);
  }
}
