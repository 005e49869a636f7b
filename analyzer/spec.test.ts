import { expect, test } from 'vitest';
import { analyzerSpec, dataSourcesOf } from './spec.ts';
import { ACCEPTED_CHANGES, REFUSED_CHANGES } from './testing/spec-cases.ts';
import { builtinScript, validSpec } from './testing/specs.ts';

const source = { name: 'a', endpoint: 'http://127.0.0.1' };

test.each(ACCEPTED_CHANGES)('accepts %j', (changes) => {
  expect(analyzerSpec.safeParse(validSpec(changes)).error).toBeUndefined();
});

test.each(REFUSED_CHANGES)('refuses %s in %j', (field, changes) => {
  expect(analyzerSpec.safeParse(validSpec(changes)).error?.issues.map(({ path }) => path.join('.'))).toEqual([field]);
});

test('has the documented defaults', () => {
  expect(analyzerSpec.parse(validSpec({ script: builtinScript(undefined) })).script).toMatchObject({
    builtin: { metricsSources: ['NIM'] },
    dynamicCapacityReduction: { enabled: false, aggressiveness: 'medium' },
  });
});

test.each([
  { ...source, type: '', username: 'u' },
  { name: 'a', auth: { endpoint: source.endpoint, username: 'u' } },
])('reads the data source %j', (entry) => {
  expect(dataSourcesOf(analyzerSpec.parse(validSpec({ dataSources: [entry] })))).toEqual([
    { ...source, type: 'prometheus', username: 'u', password: '' },
  ]);
});
