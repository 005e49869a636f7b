import { expect, test } from 'vitest';
import { tuningReport } from '../../../reports/tune/terminal.ts';
import { tuneMadeUp } from '../../../testing/tune/made-up.ts';

const BEST = { good: 80, rejected: 10, ttftP99Ms: 1000 };
const noise = (seed) => (seed % 2 ? 5 : -5);

test.each([
  ['rejects fewer', () => ({ good: 70, rejected: 5 }), true],
  ['has a shorter tail', () => ({ good: 70, ttftP99Ms: 500 }), true],
  ['cannot be told from the best', (seed) => ({ good: 79 + noise(seed) }), false],
  ['rejects fewer by chance', (seed) => ({ good: 70, rejected: 9 + noise(seed) }), false],
  ['has a tail that is shorter by a trifle', () => ({ good: 70, ttftP99Ms: 990 }), false],
  ['rejects nothing but misses the objective', () => ({ good: 3, rejected: 0 }), false],
])('whether one that %s is on the front', async (_, other, isOnFront) => {
  const invent = ({ preset, seed }) => ({ ...BEST, ...(preset === 'low' && other(seed)) });
  const { candidates } = await tuneMadeUp(invent, { space: { presets: ['low', 'high'] } });
  expect(candidates.map(({ onParetoFront }) => onParetoFront)).toEqual([isOnFront, true]);
});

test('the table says what each trade offers', async () => {
  const others = { low: { good: 70, rejected: 5 }, high: { good: 70, rejected: 20, ttftP99Ms: 500 }, off: { good: 3 } };
  const report = tuningReport(await tuneMadeUp(({ preset }) => ({ ...BEST, ...others[preset] })), false);
  expect(report).toMatch(/^\* low-10s .* rejects fewer\n\* high-10s .* shorter TTFT\n {2}off-10s .* misses: 3.3% att/m);
});
