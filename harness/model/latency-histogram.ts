import { clamp, round } from '../../platform/numbers.ts';
import type { Distribution } from '../../reports/run/result.ts';

// The leading bits of a float are a logarithm already: 7 bits of mantissa give buckets under 0.8% wide.
const float = new Float32Array(1);
const bits = new Int32Array(float.buffer);
const DROPPED_BITS = 16;

function rawBucket(valueMs: number): number {
  float[0] = valueMs;
  return (bits[0] as number) >> DROPPED_BITS;
}

const FIRST = rawBucket(2 ** -6);
const LAST = rawBucket(2 ** 32) - 1;
const OCTAVE = rawBucket(2) - rawBucket(1);

/** Durations in bounded memory. Percentiles are within 0.4%. */
export class LatencyHistogram {
  count = 0;
  private totalMs = 0;
  /** Only the octaves in use, since a run with charts has thousands of histograms. */
  private counts = new Uint32Array(0);
  private first = 0;

  add(valueMs: number): void {
    const bucket = rawBucket(valueMs);
    let index = bucket - this.first;
    if (index < 0 || index >= this.counts.length) index = this.widen(clamp(bucket, FIRST, LAST));
    this.counts[index] = (this.counts[index] as number) + 1;
    this.count++;
    this.totalMs += valueMs;
  }

  merge(other: LatencyHistogram): void {
    if (other.count === 0) return;
    this.widen(other.first);
    this.widen(other.first + other.counts.length - 1);
    const [own, added] = [this.counts.subarray(other.first - this.first), other.counts];
    for (let index = 0; index < added.length; index++) own[index] = (own[index] as number) + (added[index] as number);
    this.count += other.count;
    this.totalMs += other.totalMs;
  }

  /** By nearest rank. Null when empty. */
  percentileMs(percentile: number): number | null {
    if (this.count === 0) return null;
    let left = Math.max(1, Math.ceil((this.count * percentile) / 100 - 1e-9));
    const index = this.counts.findIndex((count) => {
      left -= count;
      return left <= 0;
    });
    return this.valueAt(index);
  }

  /** How many are within the limit, at the precision of `percentileMs`. */
  countUpTo(limitMs: number): number {
    return this.counts.reduce(
      (total, count, index) => (count > 0 && this.valueAt(index) <= limitMs ? total + count : total),
      0,
    );
  }

  distribution(): Distribution {
    const mean = this.count === 0 ? null : round(this.totalMs / this.count, 3);
    return { mean, p50: this.percentileMs(50), p95: this.percentileMs(95), p99: this.percentileMs(99) };
  }

  private valueAt(index: number): number {
    bits[0] = ((index + this.first) << DROPPED_BITS) + (1 << (DROPPED_BITS - 1));
    return round(float[0] as number, 3);
  }

  /** Makes room for a bucket, and returns its place. */
  private widen(bucket: number): number {
    const octave = bucket - (bucket % OCTAVE);
    if (this.counts.length === 0) this.first = octave;
    const first = Math.min(this.first, octave);
    const length = Math.max(this.first + this.counts.length, octave + OCTAVE) - first;
    if (length > this.counts.length) {
      const counts = new Uint32Array(length);
      counts.set(this.counts, this.first - first);
      this.counts = counts;
      this.first = first;
    }
    return bucket - first;
  }
}
