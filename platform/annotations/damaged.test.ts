import { isIP } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { damaged, runs } from '../../testing/damage.ts';
import { readCapacityReduction } from './capacity.ts';
import { readWeights } from './weights.ts';

test('damaged weights give only sound entries', () => {
  const texts = damaged('{"a":{"10.0.0.1":33.0,"fd00::1":"67"},"b\\"":{"10.0.0.2":1e2}}');
  fc.assert(
    fc.property(fc.oneof(texts, fc.json()), (text) => {
      for (const { address, weight } of readWeights(text).entries) {
        expect(isIP(address) > 0 && Number.isFinite(weight) && weight >= 0).toBe(true);
      }
    }),
    runs(500),
  );
});

test('a damaged capacity reduction is sound, or none', () => {
  fc.assert(
    fc.property(damaged('{"percent":25,"connectionLimit":576}'), (text) => {
      const { percent, connectionLimit } = readCapacityReduction(text) ?? { percent: 0, connectionLimit: 0 };
      expect(percent >= 0 && percent <= 100 && Number.isInteger(connectionLimit) && connectionLimit >= 0).toBe(true);
    }),
    runs(200),
  );
});
