import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Ranking } from './ranking.ts';

test('agrees with a search of every key', () => {
  const change = fc.tuple(fc.nat(30), fc.oneof(fc.nat(8), fc.constant(Infinity)));
  fc.assert(
    fc.property(fc.array(change, { maxLength: 200, size: 'max' }), (changes) => {
      const ranking = new Ranking();
      const keys = [];
      for (const [item, key] of changes) {
        if (item < keys.length) ranking.set(item, key);
        else ranking.add(key);
        keys[Math.min(item, keys.length)] = key;
        expect([ranking.first, ranking.lowestKey]).toEqual([keys.indexOf(Math.min(...keys)), Math.min(...keys)]);
        const next = keys.findIndex((other, at) => at >= item && other <= key - 1);
        expect(Math.min(ranking.nextWithin(item, key - 1), keys.length)).toBe(next < 0 ? keys.length : next);
      }
    }),
  );
});
