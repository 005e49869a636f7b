import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { folderWith } from '../../../testing/cli/command-line.ts';
import { damaged, resultOrRefusal, runs, withJunk } from '../../../testing/damage.ts';
import { loadScenario } from './load-scenario.ts';

const SCENARIO = `version: 1
duration: 5m
warmup: 10s
vars: { namespace: llm, owner: me, weight: 95 }
manifests: [cluster.yaml]
recordedMetrics: metrics.json
backends:
  - { name: blue, pods: 3, server: vllm, model: llama-3.1-8b, gpu: h100, gpusPerPod: 2 }
  - { name: green, addresses: [10.0.0.1], server: nim, profile: pod.yaml }
routes:
  - { name: raw, kind: L4Route, namespace: llm, backendRefs: [{ name: blue, weight: 3 }] }
analyzer: { schedule: 20s }
annotation: { scope: route, total: 1000 }
assumptions: { scrapeInterval: 5s }
load:
  - route: chat
    rate: { from: 1, to: 5 }
    burst: { every: 1m, for: 5s, rate: 20 }
    promptTokens: { mean: 512, stddev: 128 }
    outputTokens: { min: 128, max: 384 }
    client: { timeout: 30s, retries: 2 }
  - { pod: blue-1, trace: trace.csv, slice: { from: 0s, until: 9s }, speed: 2, repeat: true }
events:
  - { at: 1m, until: 2m, do: slow-down, pod: blue-0, factor: 4 }
  - { at: 2m, do: scale, backend: blue, pods: 4 }
  - { at: 3m, do: set-weight, route: chat, backend: blue, weight: 1 }
expect:
  - { check: weight, route: chat, pod: blue-3, from: 3m, until: 4m, max: 30% }
  - { check: ttft, percentile: 99, max: 2s }
  - { check: promql, query: 'sum(rate(up{job=~"b.+"}[1m]))', min: 0 }
`;
const FILES = {
  'scenario.yaml': SCENARIO,
  'cluster.yaml': readFileSync(new URL('fixtures/parts/cluster.yaml', import.meta.url), 'utf8'),
  'trace.csv': 'timestamp,input_length,output_length\n0,10,10\n5000,10,10\n',
  'pod.yaml': `version: 1
gpu: h100
stepTimeMs: { base: 5.5, perOutputToken: 0.02, perPromptToken: 0.03, perContextToken: 0, perAttentionPair: 0 }
maxStepTokens: 8192
maxRunning: 256
kvCacheTokens: 400000
`,
  'metrics.json': `{"version":1,"basis":"history",
"rules":[{"route":{"kind":"HTTPRoute","namespace":"llm","name":"chat"},"rule":0,
"members":[{"pod":"blue-0","name":"a","weight":50,"percent":50}]}],
"series":[{"pod":"blue-0","metric":"up","labels":{"a":"1"},"points":[[0,1.5],[10000,2]]}]}`,
};

function setUp() {
  const folder = folderWith(FILES);
  const load = (set: string[] = []) => loadScenario(join(folder, 'scenario.yaml'), { set });
  expect(load().durationMs).toBe(300_000);
  return { load, write: (name, text) => writeFileSync(join(folder, name), text) };
}

test.each(['scenario.yaml', 'cluster.yaml', 'pod.yaml', 'metrics.json'])('a damaged %s is read or refused', (name) => {
  const { load, write } = setUp();
  const reshaped = withJunk(parse(FILES[name].replace(/\$\{(\w+)}/g, '$1').split('\n---')[0]));
  const texts = fc.oneof(
    damaged(FILES[name]),
    reshaped.map((value) => JSON.stringify(value) ?? ''),
  );
  fc.assert(
    fc.property(texts, (text) => {
      write(name, text);
      resultOrRefusal(load);
    }),
    runs(name === 'scenario.yaml' ? 100 : 30),
  );
});

test('a damaged --set is applied or refused', () => {
  const { load } = setUp();
  const entries = damaged('load[0].rate=50', 'backends.1={name: green, pods: 2}', 'vars.weight="7"', 'duration=1h30m');
  fc.assert(
    fc.property(entries, (entry) => void resultOrRefusal(() => load([entry]))),
    runs(40),
  );
});
