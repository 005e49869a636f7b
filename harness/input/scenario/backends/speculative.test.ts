import { describe, expect, test } from 'vitest';
import { MockPod } from '../../../../mocks/pod.ts';
import { deployment, loadCluster, route, service, vllm, warningsOn } from '../../../../testing/manifests.ts';
import { capacityOf } from '../../../tools/init/capacity.ts';

const sglang = (...flags) => ({
  image: 'lmsysorg/sglang:v0.5.8',
  command: ['python3', '-m', 'sglang.launch_server'],
  args: [
    '--model-path=meta-llama/Llama-3.1-8B-Instruct',
    '--host=0.0.0.0',
    '--port=8000',
    '--enable-metrics',
    ...flags,
  ],
});
const clusterOf = (container) => [deployment('llama', 2, { container }), service('llama'), route('chat', 'llama')];
const load = (container, own = {}) => loadCluster(clusterOf(container), { backends: [{ name: 'llama', ...own }] });
const profileOf = (container, own = {}) => load(container, own).backends[0].profile;
const VLLM = vllm('--speculative-config', '{"method": "eagle3", "model": "a/b", "num_speculative_tokens": 3}');
const SGLANG = sglang('--speculative-algorithm=EAGLE', '--speculative-num-steps=3', '--speculative-eagle-topk=1');

test.each([
  VLLM,
  vllm('--speculative_config.method=ngram', '--speculative-config.num-speculative-tokens', '3'),
  vllm('-sc', '{"num_speculative_tokens": 3, "prompt_lookup_max": 4, "model": null}'),
  vllm('--speculative-model', '[ngram]', '--num-speculative-tokens', '3', '--ngram-prompt-lookup-max', '4'),
  SGLANG,
  sglang('--speculative-algo', 'NGRAM', '--speculative-num-draft-tokens', '4'),
])('finds three drafted tokens in $args', (container) => {
  expect(profileOf(container).speculative).toMatchObject({ tokens: 3, acceptance: 60 });
  expect(warningsOn(clusterOf(container)).join()).not.toContain('not-modelled');
});

test.each([
  [vllm('--speculative-config', '{"method": "mtp"}'), '=mtp'],
  [vllm('--speculative-config', '{"num_speculative_tokens": 3, "disable_by_batch_size": 8}'), 'disable_by_batch_size'],
  [vllm('--speculative-config', '{num_speculative_tokens: 3'), '--speculative-config'],
  [vllm('--speculative-config.num_speculative_tokens=0'), '--speculative-config'],
  [sglang('--speculative-algorithm=EAGLE', '--speculative-num-steps=3', '--speculative-eagle-topk=4'), 'topk'],
])('warns of what it cannot follow in %j', (container, cause) => {
  expect(JSON.stringify(warningsOn(clusterOf(container)))).toContain(cause);
});

test('an acceptance alone follows the flags, and a guess is called one', () => {
  const own = { speculative: { acceptance: 80 } };
  expect(profileOf(VLLM, own).speculative).toMatchObject({ tokens: 3, acceptance: 80 });
  expect(profileOf(vllm(), own).speculative).toBeUndefined();
  expect(load(VLLM, own).notes.map(({ code }) => code)).not.toContain('guessed-value');
  expect(load(VLLM).notes.map(({ code }) => code)).toContain('guessed-value');
  expect(load(VLLM).backends[0].timing.reason).toMatch(/a guessed 60%.*no measurement/);
  expect(() => load(VLLM, { speculative: { acceptance: 0.7 } })).toThrow('is a percent');
});

describe('a batch of requests', () => {
  const sizes = { promptTokens: 16, sharedTokens: 0, outputTokens: 501 };
  function serve(profile, requests, server = 'vllm-0.14') {
    let itlMs = 0;
    const completed = (job, atMs) => (itlMs = (atMs - job.firstTokenMs) / 500);
    const pod = new MockPod({ server, modelName: 'llama', profile }, { completed, dropped() {} }, 0);
    for (let request = 0; request < requests; request++) pod.server.submit(request, sizes, 0);
    const { families, values } = pod.exporter.collect(pod.server.stats(1e6), 1e6);
    const series = families.flatMap((family) => family.series);
    const read = (end) => series.flatMap(({ name }, at) => (name.endsWith(end) ? values[at] : []));
    return { itlMs, read };
  }

  test('is faster when it is small, and slower when it is full', () => {
    const profiles = [profileOf(VLLM, { speculative: { acceptance: 30 } }), profileOf(vllm())];
    const slowingAt = (requests) => serve(profiles[0], requests).itlMs / serve(profiles[1], requests).itlMs;
    expect(slowingAt(1)).toBeLessThan(0.65);
    expect(slowingAt(700)).toBeGreaterThan(1.05);
  });

  test('takes as long as init expects', () => {
    const profile = profileOf(VLLM);
    for (const requests of [1, 200]) {
      const { fullRate } = capacityOf({ ...profile, maxRunning: requests }, sizes);
      expect((fullRate * 501 * serve(profile, requests).itlMs) / 1000 / requests).toBeCloseTo(1, 1);
    }
  });

  test('has a gap for each step under vLLM, and for each token under SGLang', () => {
    const { read } = serve(profileOf(VLLM), 1);
    expect(read(':generation_tokens_total')).toEqual([501]);
    expect(read(':inter_token_latency_seconds_count')).toEqual([179]);
    expect(read(':spec_decode_num_drafts_total')).toEqual([179]);
    expect(read(':spec_decode_num_draft_tokens_total')).toEqual([537]);
    expect(read(':spec_decode_num_accepted_tokens_total')).toEqual([322]);
    expect(read(':spec_decode_num_accepted_tokens_per_pos_total')).toEqual([137, 105, 80]);
    expect(serve(profileOf(SGLANG), 1, 'sglang').read(':inter_token_latency_seconds_count')).toEqual([500]);
    expect(profileOf(SGLANG).maxRunning).toBe(48);
  });
});
