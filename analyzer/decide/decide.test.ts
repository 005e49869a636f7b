import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { NUMBER_TYPES, readWeights, SCOPES, writeWeights } from '../../platform/annotations/weights.ts';
import { sum } from '../../platform/numbers.ts';
import { backendOf } from '../../platform/testing/objects.ts';
import { analyzerSettings } from '../settings.ts';
import { steadyReading } from '../testing/readings.ts';
import { decide, NO_STATE } from './decide.ts';
import { LADDERS } from './ladder.ts';

const PODS = {
  healthy: (nowMs) => steadyReading(nowMs),
  idle: (nowMs) => steadyReading(nowMs, { running: 0 }),
  slow: (nowMs) => steadyReading(nowMs, { running: 60, gapSeconds: 0.06 }),
  saturated: (nowMs) => steadyReading(nowMs, { waiting: 50 }),
  failing: (nowMs) => steadyReading(nowMs, { running: 0, isFailing: true }),
  stale: (nowMs) => steadyReading(nowMs - 300_000, { waiting: 500 }),
  missing: () => 'no metrics',
};
const hosts = (network, count) =>
  Array.from({ length: count }, (_, host) => `10.${network}.${host >> 8}.${host & 255}`);

/** `periods` holds, for each period, the states that the pods take in turn. */
function run(rules, periods, { annotation = {}, ladder = undefined } = {}) {
  const routes = [{ id: 'chat', rules, found: { entries: [], reduction: undefined } }];
  const settings = analyzerSettings.parse({ annotation });
  let state = NO_STATE;
  return periods.map((states, period) => {
    const nowMs = 400_000 + period * 10_000;
    const observe = ({ address }) => ({ server: PODS[states[address.split('.')[3] % states.length]](nowMs) });
    const result = decide({ routes, observe, ladder, settings, scheduleMs: 10_000, nowMs }, state);
    state = result.state;
    return result.outcomes[0];
  });
}
const FOUR_PODS = [[backendOf('a', 1, hosts(0, 4))]];

test('weights sum exactly, with the floor, over any backends, rules, scope and number style', () => {
  const size = fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 500 }));
  const backend = fc.record({ size, weight: fc.nat(9), rules: fc.subarray([0, 1, 2], { minLength: 1 }) });
  const annotation = fc.record({
    scope: fc.constantFrom(...SCOPES),
    numbers: fc.constantFrom(...NUMBER_TYPES),
    keys: fc.constantFrom('service', 'pool'),
  });
  const periods = fc.array(fc.array(fc.constantFrom(...Object.keys(PODS)), { minLength: 1 }), {
    minLength: 3,
    maxLength: 5,
  });
  const largest = [
    [{ size: 2000, weight: 1, rules: [0] }],
    { scope: 'route', numbers: 'integer' },
    Array(3).fill(Object.keys(PODS)),
  ];
  fc.assert(
    fc.property(fc.array(backend, { minLength: 1, maxLength: 4 }), annotation, periods, (backends, style, states) => {
      const rules = [0, 1, 2].map((rule) =>
        backends.flatMap((one, index) =>
          one.rules.includes(rule) ? backendOf(`b${index}`, one.weight, hosts(index, one.size)) : [],
        ),
      );
      for (const { weights, total } of run(rules, states, { annotation: style })) {
        const { entries } = readWeights(writeWeights(weights, style.numbers));
        expect(entries).toHaveLength(sum(backends.map((one) => (one.weight > 0 ? one.size : 0))));
        expect(entries.filter(({ weight }) => weight < 1)).toEqual([]);
        const hundredths = new Map();
        for (const { key, weight } of entries) {
          const division = style.scope === 'route' ? '' : key;
          hundredths.set(division, (hundredths.get(division) ?? 0) + Math.round(weight * 100));
        }
        for (const reached of hundredths.values()) expect(reached).toBe(total * 100);
      }
    }),
    { numRuns: 50, examples: [largest] },
  );
});

test.each([
  ['slow', 24],
  ['saturated', 24],
  ['failing', 24],
  ['stale', 25],
  ['missing', 25],
])('a %s pod never gains, and ends with at most %i', (state, most) => {
  const weights = run(FOUR_PODS, Array(30).fill([state, 'healthy', 'healthy', 'healthy'])).map(
    (outcome) => outcome.weights[0].weight,
  );
  expect(Math.max(...weights)).toBeLessThanOrEqual(25);
  expect(weights.at(-1)).toBeLessThanOrEqual(most);
});

test('a favourite whose metrics stop falls back to a neutral share', () => {
  const outcomes = run(
    FOUR_PODS,
    ['healthy', 'missing'].flatMap((state) => Array(10).fill([state, 'slow', 'slow', 'slow'])),
  );
  expect(outcomes[9].weights[0].weight).toBeGreaterThan(25);
  expect(outcomes[19].weights[0].weight).toBeLessThanOrEqual(25);
});

describe.each([
  ['low', [0, 5, 10, 20, 35, 50], 3],
  ['medium', [0, 10, 25, 50, 75, 90], 2],
  ['high', [0, 20, 50, 80, 95], 1],
])('the %s ladder', (name, steps, interval) => {
  const percents = (periods) =>
    run(FOUR_PODS, periods, { ladder: LADDERS[name] }).map(({ reduction }) => reduction?.percent ?? 0);

  test('moves one step at a time, never early, and rises only on live saturation', () => {
    const spell = fc.tuple(
      fc.constantFrom('saturated', 'healthy', 'stale', 'missing'),
      fc.integer({ min: 1, max: 12 }),
    );
    fc.assert(
      fc.property(fc.array(spell), (spells) => {
        const periods = spells.flatMap(([state, length]) => Array(length).fill([state]));
        let [step, movedAt] = [0, 0];
        for (const [period, percent] of percents(periods).entries()) {
          if (percent === steps[step]) continue;
          expect([steps[step - 1], steps[step + 1]]).toContain(percent);
          expect(period - movedAt).toBeGreaterThanOrEqual(interval);
          if (percent > steps[step]) expect(periods[period]).toEqual(['saturated']);
          [step, movedAt] = [steps.indexOf(percent), period];
        }
      }),
    );
  });

  test.each(['idle', 'stale', 'missing'])('climbs every step, and is released once the pods are %s', (state) => {
    const seen = percents([...Array(20).fill(['saturated']), ...Array(60).fill([state])]);
    expect(seen.filter((percent, period) => percent !== seen[period - 1])).toEqual([
      ...steps,
      ...steps.toReversed().slice(1),
    ]);
  });

  test('leaves one bad pod to the weights', () => {
    expect(Math.max(...percents(Array(20).fill(['saturated', 'healthy', 'healthy', 'healthy'])))).toBe(0);
  });
});
