import { expect, test } from 'vitest';
import { comparisonLines } from './comparison.ts';

const times = (p50, p99) => ({ p50, p99 });
const summary = {
  requests: 10_000,
  rejected: 1250,
  failed: 1,
  unfinished: 0,
  outputTokensPerSecond: 12_345.6,
  gpuHours: 1.5,
  cacheHitPercent: 37,
  ttftMs: times(21.04, 1500),
  itlMs: times(null, null),
  latencyMs: times(900, 61_000),
};

test('the table lines up, hides no small share, and gives no figures for a baseline that could not run', () => {
  const baselines = [{ policy: 'round-robin', status: 'error', reason: 'no room', summary }];
  expect(comparisonLines({ policy: 'analyzer', status: 'passed', summary, baselines })).toEqual([
    'policy    TTFT p50  TTFT p99  ITL p99  latency p99  rejected  failed  unfinished  tokens/s  cache hits  GPU-hours',
    'analyzer      21ms      1.5s        -         1m1s     12.5%   <0.1%          0%    12,346         37%        1.5',
    'round-robin could not run: no room',
  ]);
});
