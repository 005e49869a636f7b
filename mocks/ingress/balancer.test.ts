import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sum } from '../../platform/numbers.ts';
import { WeightedRotation } from './balancer.ts';

/** The furthest that any member gets from its due, in connections, during one stay in the pool. */
function worstLag(rounds) {
  const rotation = new WeightedRotation();
  const upstreams = rounds[0].weights.map(() => ({ lag: 0 }));
  let worst = 0;
  for (const { weights, picks } of rounds) {
    const members = upstreams.map((upstream, index) => ({ upstream, share: weights[index] / sum(weights) }));
    for (const { upstream, share } of members) if (!share) upstream.lag = 0;
    rotation.configure(members.filter(({ share }) => share));
    for (let pick = 0; pick < picks; pick++) {
      for (const { upstream, share } of members) upstream.lag += share;
      rotation.pick().lag--;
      worst = Math.max(worst, ...upstreams.map(({ lag }) => Math.abs(lag)));
    }
  }
  return worst;
}

test.each([
  ['weights change wildly', [1, 3, 50, 1000]],
  ['members come and go', [0, 1, 50, 1000]],
])('stays fair while %s', (_, choices) => {
  const weights = fc.array(fc.constantFrom(...choices), { minLength: 5, maxLength: 5 }).filter((all) => sum(all) > 0);
  const rounds = fc.array(fc.record({ weights, picks: fc.nat(40) }), { minLength: 200, maxLength: 200 });
  fc.assert(
    fc.property(rounds, (all) => void expect(worstLag(all)).toBeLessThan(5)),
    { numRuns: 30 },
  );
});

test('many light members do not fall due together', () => {
  expect(worstLag([{ weights: [100, ...Array(100).fill(1)], picks: 1000 }])).toBeLessThan(2);
});
