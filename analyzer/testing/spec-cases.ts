import { application, builtinScript } from './specs.ts';

// Changes to a valid spec. Our schema and the CRD must both give these verdicts.

const route = (changes) => ({ applications: [{ ...application('chat'), ...changes }] });
const sources = (...names) => ({ script: builtinScript(names) });
const custom = (parameters, configMapRef = {}) => ({
  script: { type: 'custom', custom: { configMapRef: { name: 'code', key: 'a.py', ...configMapRef }, parameters } },
});
const reduction = (dynamicCapacityReduction) => ({ script: builtinScript(['NIM'], { dynamicCapacityReduction }) });
const source = { name: 'a', endpoint: 'http://127.0.0.1' };
const parameter = { key: 'k', value: 'v' };

export const ACCEPTED_CHANGES = [
  ...['10s', '010s', '100s', '1m', '2h', '1d'].map((schedule) => ({ schedule })),
  ...['gateway.k8s.f5net.com', 'gateway.k8s.f5.com'].map((group) => route({ kind: 'L4Route', group })),
  route({ name: 'chat.v2' }),
  { applications: [application('a'), { ...application('a'), namespace: 'other' }] },
  { name: 'any text' },
  { dataSources: undefined },
  { dataSources: [{ ...source, username: '', password: '' }] },
  { dataSources: [{ name: 'a', auth: { type: 'influxdb', endpoint: source.endpoint } }] },
  { script: builtinScript(undefined) },
  sources('NIM'),
  sources('DCGM'),
  sources('NIM', 'DCGM'),
  sources('DCGM', 'vLLM'),
  custom(undefined),
  custom([parameter]),
  reduction({}),
  ...['low', 'medium', 'high'].map((aggressiveness) => reduction({ enabled: true, aggressiveness })),
];

const BAD_SCHEDULES = ['9s', '009s', '0m', '00d', '1m30s', '1.5m', '10000ms', '10s\n', 10, `${'9'.repeat(70)}s`];

/** Each with the field at fault. */
export const REFUSED_CHANGES = [
  ...[...BAD_SCHEDULES, undefined].map((schedule) => ['schedule', { schedule }]),
  ['applications', { applications: [] }],
  ['applications', { applications: undefined }],
  ['applications.1', { applications: [application('a'), application('a')] }],
  ['applications.0.kind', route({ kind: 'GRPCRoute' })],
  ['applications.0.group', route({ kind: 'L4Route' })],
  ['applications.0.group', route({ group: 'gateway.k8s.f5net.com' })],
  ['applications.0.group', route({ kind: 'L4Route', group: 'other' })],
  ['applications.0.name', route({ name: 'Chat_' })],
  ['applications.0.name', route({ name: 'a'.repeat(254) })],
  ['applications.0.namespace', route({ namespace: undefined })],
  ['applications.0.namespace', route({ namespace: 'a.b' })],
  ['dataSources.1.name', { dataSources: [source, source] }],
  ['dataSources.0.name', { dataSources: [{ ...source, name: '' }] }],
  ['dataSources.0.endpoint', { dataSources: [{ name: 'a' }] }],
  ['dataSources.0.endpoint', { dataSources: [{ name: 'a', endpoint: '', auth: { endpoint: source.endpoint } }] }],
  ...[sources(), sources('NIM', 'vLLM'), sources('NIM', 'vLLM', 'DCGM')].map((changes) => [
    'script.builtin.metricsSources',
    changes,
  ]),
  ['script.builtin.metricsSources.0', sources('vllm')],
  ['script.builtin.metricsSources.1', sources('NIM', 'NIM')],
  ['script', { script: undefined }],
  ['script.type', { script: { type: 'lua' } }],
  ['script.builtin', { script: { type: 'builtin' } }],
  ['script.custom', { script: { type: 'custom' } }],
  ['script.builtin.name', { script: { type: 'builtin', builtin: { name: 'Other' } } }],
  ['script.custom.configMapRef.key', custom([], { key: undefined })],
  ['script.custom.configMapRef.name', custom([], { name: 'Code' })],
  ['script.custom.parameters.0.value', custom([{ key: 'k', value: 1 }])],
  ['script.custom.parameters.1.key', custom([parameter, parameter])],
  ['script.dynamicCapacityReduction.enabled', reduction({ enabled: 'true' })],
  ['script.dynamicCapacityReduction.aggressiveness', reduction({ aggressiveness: 'max' })],
];
