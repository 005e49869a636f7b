import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sum } from '../../platform/numbers.ts';
import { apportion, defaultTotal } from './weigh.ts';

test('the default total grows with the pool', () => {
  expect([1, 6, 7, 20, 21, 2000].map(defaultTotal)).toEqual([100, 100, 1000, 1000, 10_000, 100_000]);
});

test('shares that divide evenly are kept, and too small a total is refused', () => {
  expect(apportion([0.7, 0.2, 0.1], 100)).toEqual([70, 20, 10]);
  expect(() => apportion([1, 1, 1], 2)).toThrow('3 members');
});

test('every pool of 1 to 2,000 equal members sums exactly, within one of each other', () => {
  for (let members = 1; members <= 2000; members++) {
    const weights = apportion(Array(members).fill(1 / members), defaultTotal(members));
    expect(sum(weights)).toBe(defaultTotal(members));
    expect(Math.max(...weights) - Math.min(...weights)).toBeLessThanOrEqual(1);
  }
});

test('any shares sum exactly, with the floor', () => {
  const share = fc.oneof(fc.double({ min: 0, max: 1, noNaN: true }), fc.nat(100));
  fc.assert(
    fc.property(
      fc.array(share, { minLength: 1, maxLength: 2000, size: 'max' }),
      fc.option(fc.nat(5)),
      (shares, spare) => {
        const total = spare === null ? defaultTotal(shares.length) : shares.length + spare;
        const weights = apportion(shares, total);
        expect(sum(weights)).toBe(total);
        expect(weights.filter((weight) => !Number.isInteger(weight) || weight < 1)).toEqual([]);
      },
    ),
  );
});
