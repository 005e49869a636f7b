import { expect, test } from 'vitest';
import { analyzerSpec, dataSourcesOf } from './spec.ts';
import { application, builtinScript, validSpec } from './testing/specs.ts';

const route = (changes) => ({ applications: [{ ...application('chat'), ...changes }] });
const sources = (...names) => ({ script: builtinScript(names) });
const custom = (parameters) => ({
  script: { type: 'custom', custom: { configMapRef: { name: 'code', key: 'a.py' }, parameters } },
});
const source = { name: 'a', endpoint: 'http://127.0.0.1' };
const parameter = { key: 'k', value: 'v' };

test.each([
  ...['10s', '1m', '2h', '1d'].map((schedule) => ({ schedule })),
  ...['gateway.k8s.f5net.com', 'gateway.k8s.f5.com'].map((group) => route({ kind: 'L4Route', group })),
  sources('NIM'),
  sources('DCGM'),
  sources('NIM', 'DCGM'),
  sources('DCGM', 'vLLM'),
  custom(undefined),
  custom([parameter]),
])('accepts %j', (changes) => {
  expect(analyzerSpec.safeParse(validSpec(changes)).error).toBeUndefined();
});

test.each([
  ...['9s', '0m', '1m30s', '1.5m', '10000ms', 10, `${'9'.repeat(70)}s`].map((schedule) => ['schedule', { schedule }]),
  ['applications', { applications: [] }],
  ['applications.1', { applications: [application('a'), application('a')] }],
  ['applications.0.kind', route({ kind: 'GRPCRoute' })],
  ['applications.0.group', route({ kind: 'L4Route' })],
  ['applications.0.name', route({ name: 'Chat_' })],
  ['applications.0.namespace', route({ namespace: undefined })],
  ['dataSources.1.name', { dataSources: [source, source] }],
  ['dataSources.0.endpoint', { dataSources: [{ name: 'a' }] }],
  ...[sources(), sources('NIM', 'vLLM'), sources('NIM', 'vLLM', 'DCGM')].map((changes) => [
    'script.builtin.metricsSources',
    changes,
  ]),
  ['script.type', { script: { type: 'lua' } }],
  ['script.custom', { script: { type: 'custom' } }],
  ['script.builtin.name', { script: { type: 'builtin', builtin: { name: 'Other' } } }],
  ['script.custom.parameters.1.key', custom([parameter, parameter])],
  [
    'script.dynamicCapacityReduction.aggressiveness',
    { script: builtinScript(['NIM'], { dynamicCapacityReduction: { aggressiveness: 'max' } }) },
  ],
])('refuses %s in %j', (field, changes) => {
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
