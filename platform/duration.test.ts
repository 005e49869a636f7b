import fc from 'fast-check';
import { expect, test } from 'vitest';
import { damaged, runs } from '../testing/damage.ts';
import { formatDuration, parseDuration } from './duration.ts';

test.each([
  ['1h30m', 5_400_000],
  ['2.5s', 2500],
  ['1m500ms', 60_500],
  ...['', '10', '1,5s', '-1s', '1e3s', '.5s', '1 m', '5M', '1mss'].map((text) => [text, undefined]),
])('%j is %j ms', (text, expected) => {
  expect(parseDuration(text)).toBe(expected);
});

test('any text is no duration, or one that is written and read back to the millisecond', () => {
  const pieces = fc.string({ unit: fc.constantFrom('0', '7', '999', '.', 'ms', 's', 'm', 'h', 'd') });
  fc.assert(
    fc.property(fc.oneof(pieces, damaged('1h30m', '2.5s')), (text) => {
      const durationMs = parseDuration(text);
      if (durationMs === undefined) return;
      const errorMs = Math.abs(parseDuration(formatDuration(durationMs)) - durationMs);
      expect(errorMs).toBeLessThanOrEqual(0.5 + durationMs * 1e-12);
    }),
    runs(500),
  );
});
