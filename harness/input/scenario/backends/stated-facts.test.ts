import { describe, expect, test } from 'vitest';
import {
  deployment,
  loadCluster,
  object,
  route,
  runCluster,
  service,
  warningsOn,
} from '../../../../testing/manifests.ts';
import { analyzer, backend } from '../../../../testing/run-sketch.ts';

const cluster = (options = {}) => [deployment('llm', 2, options), service('llm'), route('chat', 'llm')];
const serving = (...args) => ({ container: { args } });

describe('standsFor', () => {
  const PROFILE = {
    version: 1,
    stepTimeMs: { base: 7, perOutputToken: 0.02, perPromptToken: 0.03, perContextToken: 0, perAttentionPair: 0 },
    maxStepTokens: 2048,
    maxRunning: 256,
    kvCacheTokens: 500_000,
  };
  const notesOn = (options, keys) =>
    loadCluster(cluster(options), { backends: [{ name: 'llm', ...keys }] }, { 'pod.yaml': PROFILE }).notes;
  const warned = (...args) =>
    notesOn(...args).flatMap(({ level, code, subject }) => (level === 'warning' ? `${code} ${subject}` : []));
  const measured = { profile: 'pod.yaml', standsFor: { gpu: 'h100', gpusPerPod: 1, precision: 'none' } };
  const guessed = { model: 'llama-3.1-8b', standsFor: { model: 'acme/a-7b', gpu: 'h100' } };
  const unplaced = { gpu: 'h100', standsFor: { gpu: 'none' } };

  test.each([
    [measured, {}, undefined],
    [measured, { gpu: 'NVIDIA-L4' }, 'gpu=NVIDIA-L4'],
    [measured, serving('--model=meta-llama/Llama-3.1-8B', '--quantization=fp8'), 'precision=fp8'],
    [guessed, serving('--model=acme/a-7b'), undefined],
    [guessed, serving('--model=acme/a-70b'), 'model=acme/a-70b'],
    [guessed, { ...serving('--model=acme/a-7b'), gpu: 'NVIDIA-H200' }, undefined],
    [unplaced, { pod: { nodeSelector: {} } }, undefined],
    [unplaced, {}, undefined],
    [unplaced, { gpu: 'NVIDIA-L4' }, 'gpu=NVIDIA-L4'],
  ])('holds what an override hides, and no more (%#)', (keys, options, change) => {
    expect(warned(options, keys)).toEqual(change ? [`stale-override Deployment llm ${change}`] : []);
  });

  test('is offered where a profile has none, in a form that holds', () => {
    const { message } = notesOn({}, { profile: 'pod.yaml' }).find((note) => note.message.includes('standsFor'));
    expect(message).toContain('{model: meta-llama/Llama-3.1-8B-Instruct, gpu: NVIDIA-H100-80GB-HBM3, gpusPerPod: 1}');
  });

  test('fails where the workload has gone', () => {
    const backends = [backend('llm', 2, { standsFor: { gpu: 'h100' } })];
    expect(warningsOn([route('chat', 'llm')], { backends })).toEqual(['stale-override llm has gone']);
  });
});

describe('prometheus.endpoint', () => {
  const prometheus = { endpoint: 'http://main.watch:9090' };
  const asking = (...endpoints) => ({
    prometheus,
    analyzer: { ...analyzer(), dataSources: endpoints.map((endpoint, at) => ({ name: `s${at}`, endpoint })) },
  });

  test.each([
    [['http://ada:hunter2@main.watch.svc.cluster.local:9090/'], []],
    [['main.watch.svc:9090', 'http://unused.invalid'], []],
    [['http://ada:hunter2@main.other:9090?token=abc'], ['not-scraped asks http://main.other:9090']],
    [['http://main.watch:9091'], ['not-scraped asks http://main.watch:9091']],
  ])('holds an analyzer that asks %s', (endpoints, warnings) => {
    expect(warningsOn(cluster(), asking(...endpoints))).toEqual(warnings);
  });

  test('holds a KEDA trigger', () => {
    const metadata = {
      serverAddress: 'http://old.watch:9090',
      query: 'sum(vllm:num_requests_waiting)',
      threshold: '5',
    };
    const spec = { scaleTargetRef: { name: 'llm' }, triggers: [{ type: 'prometheus', metadata }] };
    const objects = [...cluster(), object('keda.sh/v1alpha1', 'ScaledObject', 'llm', spec)];
    expect(warningsOn(objects, { prometheus })).toEqual(['not-scraped ScaledObject llm asks http://old.watch:9090']);
    expect(warningsOn(objects, { prometheus: { endpoint: [prometheus.endpoint, 'old.watch:9090'] } })).toEqual([]);
  });
});

test('a rollout with no backend replaces every workload, whose pods take the assumed time to load', async () => {
  const spec = { strategy: { type: 'Recreate' } };
  const objects = [...cluster({ spec }), deployment('other', 1, { spec }), service('other'), route('b', 'other')];
  const down = (backend, until) => ({ check: 'ready-pods', backend, from: '11s', until, max: 0 });
  const { expectations } = await runCluster(objects, {
    assumptions: { startupTime: '30s' },
    backends: [{ name: 'other', startupTime: '5s' }],
    events: [{ at: '10s', do: 'rollout' }],
    expect: [down('llm', '40s'), down('other', '15s'), down('other', '40s')],
  });
  expect(expectations.map(({ passed }) => passed)).toEqual([true, true, false]);
});
