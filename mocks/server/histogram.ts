const sharedCeilings = new WeakMap<readonly number[], Float64Array>();

/** A Prometheus histogram. `counts[i]` holds the values in `(bounds[i - 1], bounds[i]]`; the last holds the rest. */
export class Histogram {
  readonly counts: Float64Array;
  sum = 0;
  count = 0;
  /** The bounds, and Infinity for the last bucket. */
  private readonly ceilings: Float64Array;
  private lastBucket = 0;
  private readonly hasBuckets: boolean;

  /** With no bounds, it keeps only `sum` and `count`. */
  constructor(readonly bounds: readonly number[]) {
    this.hasBuckets = bounds.length > 0;
    this.counts = new Float64Array(bounds.length + 1);
    this.ceilings = sharedCeilings.get(bounds) ?? Float64Array.of(...bounds, Infinity);
    sharedCeilings.set(bounds, this.ceilings);
  }

  copy(): Histogram {
    const copy = Object.assign(new Histogram(this.bounds), { sum: this.sum, count: this.count });
    copy.counts.set(this.counts);
    return copy;
  }

  observe(value: number, times = 1): void {
    if (this.hasBuckets) this.add(this.bucketOf(value), times);
    this.count += times;
    this.sum += value * times;
  }

  /**
   * Counts `first + rise * index`, `times` times each, for every index in `[from, until)`. `rise` is not negative.
   * With `totalBy`, an index weighs what that running total gains over it.
   * The caller sets `sum`, so that its rounding need not depend on how a ramp was cut into parts.
   */
  countRamp(
    first: number,
    rise: number,
    from: number,
    until: number,
    times: number,
    totalBy?: (index: number) => number,
  ): void {
    if (from >= until) return;
    this.count += (totalBy ? totalBy(until) - totalBy(from) : until - from) * times;
    if (!this.hasBuckets) return;
    let index = from;
    while (index < until) {
      const bucket = this.bucketOf(first + rise * index);
      const ceiling = this.ceilings[bucket] as number;
      let inside = index;
      let outside = until;
      if (first + rise * (until - 1) <= ceiling) inside = until - 1;
      while (outside - inside > 1) {
        const middle = (inside + outside) >>> 1;
        if (first + rise * middle <= ceiling) inside = middle;
        else outside = middle;
      }
      this.add(bucket, (totalBy ? totalBy(outside) - totalBy(index) : outside - index) * times);
      index = outside;
    }
  }

  private add(bucket: number, times: number): void {
    this.counts[bucket] = (this.counts[bucket] as number) + times;
  }

  /** Walks from the last value's bucket, which is seldom more than one away. */
  private bucketOf(value: number): number {
    const { ceilings } = this;
    let bucket = this.lastBucket;
    while (value > (ceilings[bucket] as number)) bucket++;
    while (bucket > 0 && value <= (ceilings[bucket - 1] as number)) bucket--;
    this.lastBucket = bucket;
    return bucket;
  }
}
