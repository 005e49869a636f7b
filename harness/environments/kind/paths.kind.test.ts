import { expect, test } from 'vitest';
import { testCluster } from '../../../testing/kind/test-cluster.ts';
import { deployment, loadCluster, route, service } from '../../../testing/manifests.ts';
import { failuresOf, load } from '../../../testing/run-sketch.ts';
import { runScenario } from '../../run/run-scenario.ts';
import { simEnvironment } from '../sim/simulate.ts';
import { kindEnvironment } from './run-on-kind.ts';

const args = (name) => ({ container: { args: ['meta-llama/Llama-3.1-8B-Instruct', '--served-model-name', name] } });
const chat = (...rules) => {
  const toRule = ([value, name]) => ({ matches: [{ path: { value } }], backendRefs: [{ name, port: 8000 }] });
  return { ...route('chat'), spec: { rules: rules.map(toRule) } };
};
const endpoint = {
  port: 'http',
  interval: '2s',
  relabelings: [
    { action: 'labelmap', regex: '__meta_kubernetes_pod_label_(.+)' },
    { sourceLabels: ['__meta_kubernetes_namespace', '__meta_kubernetes_pod_name'], targetLabel: 'place' },
  ],
  metricRelabelings: [
    { action: 'drop', sourceLabels: ['__name__', 'namespace'], regex: '.*_bucket;default' },
    { sourceLabels: ['__name__'], regex: 'vllm:(kv_.*)', targetLabel: '__name__' },
  ],
};
const monitor = {
  apiVersion: 'monitoring.coreos.com/v1',
  kind: 'ServiceMonitor',
  metadata: { name: 'small' },
  spec: { selector: { matchLabels: { app: 'small' } }, endpoints: [endpoint] },
};
const is = (query, min, max = min) => ({ check: 'promql', query, from: '30s', min, max });
const LABELS = 'namespace="default",job="small",service="small",endpoint="http",container="server",app="small"';

test('monitors and requests give the same on kind as in sim', async () => {
  const objects = ['small', 'large'].flatMap((name) => [deployment(name, 1, args(name)), service(name)]);
  const scenario = loadCluster(
    [...objects, chat(['/', 'small']), monitor],
    {
      duration: '40s',
      load: [load({ rate: 3, outputTokens: 20, request: { model: 'small' } })],
      events: [{ at: '15s', until: '25s', do: 'apply', file: 'new.yaml' }],
      expect: [
        { check: 'notice', code: 'not-scraped' },
        is(`count(kv_cache_usage_perc{${LABELS},place="default;small-0",model_name="small"})`, 1),
        is('count(vllm:num_requests_running)', 1),
        is('absent({__name__=~"vllm:.*_bucket"})', 1),
        is('count_over_time(up{job="small"}[10s])', 4, 6),
        { check: 'failed', until: '14s', max: 0 },
        { check: 'failed', route: 'chat', rule: 1, min: 100 },
        { check: 'notice', code: 'not-found' },
        { check: 'failed', from: '26s', max: 0 },
      ],
    },
    { 'new.yaml': [chat(['/', 'small'], ['/v1', 'large'])] },
  );
  const kind = { cluster: await testCluster(), signal: new AbortController().signal, phase() {} };
  for (const environment of [simEnvironment(), kindEnvironment(kind)]) {
    const { result } = await runScenario(scenario, {}, environment);
    expect([result.reason, ...failuresOf(result)]).toEqual([undefined]);
  }
});
