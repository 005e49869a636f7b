import fc from 'fast-check';
import { expect, it } from 'vitest';
import { LatencyHistogram } from './latency-histogram.ts';

it('gives percentiles within 0.5% of a sorted list', () => {
  const durations = fc.array(fc.double({ min: 1, max: 1e8, noNaN: true }), { minLength: 1, maxLength: 300 });
  fc.assert(
    fc.property(durations, fc.integer({ min: 1, max: 100 }), (values, percentile) => {
      const histogram = new LatencyHistogram();
      for (const value of values) histogram.add(value);
      const exact = values.toSorted((a, b) => a - b)[Math.ceil((values.length * percentile) / 100) - 1];
      expect(Math.abs(histogram.percentileMs(percentile) / exact - 1)).toBeLessThan(0.005);
    }),
  );
});

it('histograms of far-apart durations merge into what one would have held', () => {
  const [whole, merged] = [new LatencyHistogram(), new LatencyHistogram()];
  for (const valuesMs of [[500, 3], [], [2 ** 40, 90_000], [0, 0.5]]) {
    const part = new LatencyHistogram();
    for (const valueMs of valuesMs) for (const histogram of [part, whole]) histogram.add(valueMs);
    merged.merge(part);
  }
  for (const percentile of [1, 30, 50, 60, 80, 100]) {
    expect(merged.percentileMs(percentile)).toBe(whole.percentileMs(percentile));
  }
  expect(merged.percentileMs(60) / 500).toBeCloseTo(1, 2);
});
