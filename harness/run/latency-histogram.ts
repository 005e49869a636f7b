import { round } from '../../platform/numbers.ts';
import type { Distribution } from '../../reports/result.ts';

// The leading bits of a float are a logarithm already: 7 bits of mantissa give buckets under 0.8% wide.
const float = new Float32Array(1);
const bits = new Int32Array(float.buffer);
const DROPPED_BITS = 16;

function rawBucket(valueMs: number): number {
  float[0] = valueMs;
  return (bits[0] as number) >> DROPPED_BITS;
}

const FIRST = rawBucket(2 ** -6);
const BUCKETS = rawBucket(2 ** 32) - FIRST;

/** Durations in constant memory. Percentiles are within 0.4%. */
export class LatencyHistogram {
  count = 0;
  private totalMs = 0;
  private readonly counts = new Uint32Array(BUCKETS);

  add(valueMs: number): void {
    const bucket = Math.max(0, Math.min(BUCKETS - 1, rawBucket(valueMs) - FIRST));
    this.counts[bucket] = (this.counts[bucket] as number) + 1;
    this.count++;
    this.totalMs += valueMs;
  }

  merge(other: LatencyHistogram): void {
    other.counts.forEach((count, bucket) => {
      this.counts[bucket] = (this.counts[bucket] as number) + count;
    });
    this.count += other.count;
    this.totalMs += other.totalMs;
  }

  /** By nearest rank. Null when empty. */
  percentileMs(percentile: number): number | null {
    if (this.count === 0) return null;
    let left = Math.max(1, Math.ceil((this.count * percentile) / 100 - 1e-9));
    const bucket = this.counts.findIndex((count) => {
      left -= count;
      return left <= 0;
    });
    bits[0] = ((bucket + FIRST) << DROPPED_BITS) + (1 << (DROPPED_BITS - 1));
    return round(float[0] as number, 3);
  }

  distribution(): Distribution {
    const mean = this.count === 0 ? null : round(this.totalMs / this.count, 3);
    return { mean, p50: this.percentileMs(50), p95: this.percentileMs(95), p99: this.percentileMs(99) };
  }
}
