import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../testing/cli/command-line.ts';
import { loadScenario } from '../input/scenario/load-scenario.ts';

const START =
  'version: 1\nduration: 30d\nbackends: [{ name: b, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100 }]\n';
const TRACE = 'timestamp,input_length,output_length\n0,1,1\n1000,1,1\n9000,1,1\n';
const loadOf = (keys) => `load: [{ backend: b, ${keys} }]`;
const rateOf = (keys) => loadOf(`promptTokens: 1, outputTokens: 1, ${keys}`);
const checks = (count) =>
  `expect:\n${Array.from({ length: count }, (_, at) => `- { check: failed, from: ${at}s, max: 1 }\n`).join('')}`;

function load(rest, set: string[] = [], files = {}) {
  const folder = folderWith({ 's.yaml': START + rest, 'trace.csv': TRACE, ...files });
  return loadScenario(join(folder, 's.yaml'), { set });
}

test.each([
  ['size', `#${'x'.repeat(8 * 2 ** 20)}`, 'is larger than the limit of 8 MiB'],
  ['tokens', '\n'.repeat(500_000), 'passes the limit of 500000 YAML tokens'],
  ['documents', '---\n'.repeat(10_001), 'limit of 10000 YAML documents'],
  ['brackets', `tags: ${'['.repeat(1_000_000)}`, /:4:\d+: is nested more than 100 deep/],
  ['dashes', `tags:\n${'- '.repeat(1_000_000)}`, /:5:\d+: is nested more than 100 deep/],
  ['aliased text', `name: &a ${'x'.repeat(100_000)}\ntags: [${'*a,'.repeat(100)}]`, 'more than 8 MiB of text'],
  ['rate and duration', rateOf('rate: 4000'), 'load: sends about 10,368,000,000 requests; the limit is 10,000,000,000'],
  ['a ramp', rateOf('rate: { from: 0, to: 8000 }'), 'sends about 10,368,000,000 requests'],
  ['bursts', rateOf('rate: 0, burst: { every: 10s, for: 1s, rate: 40000 }'), 'sends about 10,368,000,000 requests'],
  ['repeat', loadOf('trace: trace.csv, slice: { until: 2s }, speed: 4000, repeat: true'), 'about 10,368,000,000'],
  ['windows', checks(1000), 'expect: has windows that start or end at 1001 different times'],
])('refuses too much of: %s', (_, rest, message) => {
  expect(() => load(rest)).toThrow(message);
});

test.each([
  ['rate and duration', rateOf('rate: 3800')],
  ['a high rate for a short while', rateOf('rate: 1000000, until: 1h')],
  ['a few passes', loadOf('trace: trace.csv, speed: 100000, repeat: 5')],
  ['windows', checks(999)],
])('takes just enough of: %s', (_, rest) => {
  expect(load(rest).durationMs).toBe(30 * 86_400_000);
});

test('says how long so many pods may run', () => {
  expect(() => load('', ['backends.0.pods=5000'])).toThrow(/duration: reading 5000 pods every 10s .* allows 11h6m40s/);
  expect(load('', ['backends.0.pods=5000', 'duration=11h6m40s']).backends).toMatchObject([{ pods: 5000 }]);
});

test('refuses recorded metrics that would fill the heap', () => {
  const files = { 'm.json': `[${'{},'.repeat(3_000_000)}{}]` };
  expect(() => load('recordedMetrics: m.json', [], files)).toThrow('limit of 3000000 lists and maps');
});

test('refuses a long var that is used many times', () => {
  const files = { 'm.yaml': `data: "${'\u0024{a}'.repeat(10_000)}"` };
  const rest = `manifests: [m.yaml]\nvars: { a: ${'x'.repeat(100_000)} }`;
  expect(() => load(rest, [], files)).toThrow('m.yaml: its placeholders would put in more than the limit of 8 MiB');
});
