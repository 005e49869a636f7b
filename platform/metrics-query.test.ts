import { expect, test } from 'vitest';
import { bySeries } from './metrics-query.ts';

test('what is derived from the series of a result is derived again when any of them changes, and only then', () => {
  const [a, b, c] = ['a', 'b', 'c'].map((pod) => ({ pod }));
  let derivations = 0;
  const podsOf = bySeries((series) => `${series.map(({ pod }) => pod).join('')} ${++derivations}`);
  const results = [[a, b], [a, b], [a, c], [a], [a, c], [c, a], [], []];
  const seen = results.map((series, value) => podsOf(series.map((labels) => ({ labels, value }))));
  expect(seen).toEqual(['ab 1', 'ab 1', 'ac 2', 'a 3', 'ac 4', 'ca 5', ' 6', ' 6']);
});
