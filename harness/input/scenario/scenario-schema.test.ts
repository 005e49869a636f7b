import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { packagePath } from '../../../platform/installation.ts';
import { folderWith, weighbridge } from '../../../testing/cli/command-line.ts';
import { complaintsBelow, complaintsOf } from '../../../testing/schema-validator.ts';
import { scenarioSchema } from './top-level.ts';

const BASE = parse(`
version: 1
duration: 1m
backends: [{ name: llama, pods: 2, server: vllm, model: llama-3.1-8b, gpu: h100 }]
routes: [{ name: chat, backendRefs: [{ name: llama }] }]
`);
const SIZES = 'promptTokens: 1, outputTokens: 1';
const backend = (keys) => `backends: [{ name: llama, server: vllm, ${keys} }]`;

async function verdictsOn(change) {
  const text = stringify({ ...BASE, ...parse(change) });
  const { code } = await weighbridge('validate', join(folderWith({ 'a.yaml': text }), 'a.yaml'));
  return { schema: complaintsOf(text) === '', reader: code === 0 };
}

test('the file in the package is what the command prints', async () => {
  const { stdout } = await weighbridge('schema');
  const isCurrent = readFileSync(packagePath('scenario.schema.json'), 'utf8') === stdout;
  expect(isCurrent, 'scenario.schema.json is out of date: npm run schema').toBe(true);
});

test('accepts every bundled scenario and example', () => {
  const complaints = Object.entries(complaintsBelow(packagePath('scenarios'), packagePath('examples')));
  expect(complaints.length).toBeGreaterThan(30);
  expect(complaints.filter(([, complaint]) => complaint)).toEqual([]);
});

test.each([
  'events:',
  'analyzer: none',
  'warmup: 0.5s500ms',
  'objective: { rejected: 5% }',
  backend('addresses: ["10.0.0.1"], model: { like: llama-3.1-8b, layers: 20 }, gpu: a100, mig: 3g.40gb'),
  'load: [{ pod: llama-0, rate: { from: 0, to: 2 }, promptTokens: { mean: 9, stddev: 1 }, outputTokens: 1 }]',
  'events: [{ at: 1s, do: set-annotation, route: chat, value: null }]',
  'expect: [{ check: notice, code: no-analyzer }, { check: capacity-reduction, route: chat, steps: [] }]',
])('accepts, as the reader does, %s', async (change) => {
  expect(await verdictsOn(change)).toEqual({ schema: true, reader: true });
});

test.each([
  'version: 3',
  'durration: 1m',
  'duration: 60',
  'duration: 5 minutes',
  'assumptions: { scrapeInterval: 10 }',
  'assumptions: { rampup: 1m }',
  'backends: []',
  backend('pods: 2, model: llama-3.1-8b, gpu: H100'),
  backend('pods: 2, model: llama-3.1-8b'),
  backend('model: llama-3.1-8b, gpu: h100'),
  backend('replicas: 2, pods: 2, model: llama-3.1-8b, gpu: h100'),
  backend('pods: 2, model: llama-3.1-8b, gpu: { memoryMib: 81920 }'),
  'routes: [{ name: chat }]',
  'routes: [{ name: Chat, backendRefs: [{ name: llama }] }]',
  'routes: [{ name: chat, backendRefs: [llama] }]',
  'analyzer: { schedule: 10s }',
  'analyzer: { schedule: 1m30s, script: { type: builtin, builtin: { name: LLMLoadMonitor } } }',
  'analyzer: { schedule: 10s, script: { type: builtin, builtin: { name: LLMLoadMonitor, metricsSources: [vllm] } } }',
  'load: [{ route: chat, rate: 5 }]',
  `load: [{ rate: 5, ${SIZES} }]`,
  `load: [{ route: chat, rate: 5, concurrency: 5, ${SIZES} }]`,
  `load: [{ route: chat, rate: 5, requests: 5, ${SIZES} }]`,
  'load: [{ route: chat, rate: 5, promptTokens: { min: 1 }, outputTokens: 1 }]',
  'events: [{ at: 1s, do: slowdown, factor: 2 }]',
  'events: [{ at: 1s, do: slow-down }]',
  'events: [{ do: crash }]',
  'events: [{ at: 1s, do: crash, factor: 2 }]',
  'expect: [{ check: failed }]',
  'expect: [{ check: failed, max: 120 }]',
  'expect: [{ check: ttft, percentile: 95, max: 200 }]',
  'expect: [{ check: weight, route: chat, max: 5 }]',
  'expect: [{ check: share, route: chat, pod: llama-0, max: 5, eventually: true }]',
])('refuses, as the reader does, %s', async (change) => {
  expect(await verdictsOn(change)).toEqual({ schema: false, reader: false });
});

test('every key has a description and a type, and every event and check a description', () => {
  const lacking = [];
  const walk = (schema, path) => {
    for (const [key, property] of Object.entries(schema.properties ?? {})) {
      if (property === true) continue;
      if (!property.description || !(property.type || property.anyOf)) lacking.push(`${path}.${key}`);
      walk(property, `${path}.${key}`);
    }
    for (const part of [schema.items, schema.then, schema.anyOf, schema.allOf].flat()) if (part) walk(part, path);
    if (schema.const && !schema.description) lacking.push(`${path}: ${schema.const}`);
  };
  walk(scenarioSchema(), '');
  expect(lacking).toEqual([]);
});
