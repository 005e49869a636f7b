import { expect, test } from 'vitest';
import { relabel } from './relabel.ts';

// The other actions are held to a real Prometheus. These are newer than the oldest one that those tests run on.
test.each([
  [
    { action: 'lowercase', sourceLabels: ['a', 'b'], targetLabel: 'c' },
    { a: 'Up', b: 'Up', c: 'up;up' },
  ],
  [
    { action: 'uppercase', sourceLabels: ['a'], targetLabel: 'a' },
    { a: 'UP', b: 'Up' },
  ],
  [
    { action: 'keepequal', sourceLabels: ['a'], targetLabel: 'b' },
    { a: 'Up', b: 'Up' },
  ],
  [{ action: 'keepequal', sourceLabels: ['a'], targetLabel: 'c' }, undefined],
  [{ action: 'dropequal', sourceLabels: ['a'], targetLabel: 'b' }, undefined],
])('%j', (rule, expected) => {
  expect(relabel({ a: 'Up', b: 'Up' }, [rule])).toEqual(expected);
});
