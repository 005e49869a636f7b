import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, it } from 'vitest';
import { Hpa, SYNC_PERIOD_MS } from '../../harness/behaviour/autoscaler/hpa.ts';
import { behavior } from '../../harness/input/scenario/backends/autoscalers.ts';
import type { KubeApi } from '../../platform/kube/kube-api.ts';
import { testCluster } from '../kind/test-cluster.ts';
import { rolloutSteps } from '../rolled-out.ts';

const namespace = `controllers-${process.pid}`;
const GATE = 'weighbridge/loaded';
const METRICS_API = {
  apiVersion: 'apiregistration.k8s.io/v1',
  kind: 'APIService',
  metadata: { name: 'v1beta1.external.metrics.k8s.io' },
};
let api: KubeApi;
let image: string;

/** The external metrics API. A metric's name lists its values, and each request gets the next. */
const ADAPTER = `
const asked = {};
require('https').createServer({ key: process.env.PEM, cert: process.env.PEM }, (request, response) => {
  const name = request.url.split('?')[0].split('/')[6];
  const apiVersion = 'external.metrics.k8s.io/v1beta1';
  const values = name && name.split('-').slice(1);
  const value = name && values[Math.min(values.length - 1, (asked[name] = (asked[name] ?? -1) + 1))];
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify(name
    ? { apiVersion, kind: 'ExternalMetricValueList', items: [{ metricName: name, timestamp: new Date(), value }] }
    : { apiVersion: 'v1', kind: 'APIResourceList', groupVersion: apiVersion, resources: [] }));
}).listen(8443);`;

const named = (name) => ({ name, namespace });

function deployment(name, replicas, release, more = {}, pod = {}) {
  const containers = [{ name: 'idle', image, imagePullPolicy: 'Never', command: ['sleep', '3600'] }];
  const template = {
    metadata: { labels: { app: name, release } },
    spec: { containers, terminationGracePeriodSeconds: 0, automountServiceAccountToken: false, ...pod },
  };
  const spec = { replicas, selector: { matchLabels: { app: name } }, template, ...more };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: named(name), spec };
}

beforeAll(async () => {
  const cluster = await testCluster();
  [api, image] = [cluster.api, cluster.images.weighbridge];
  await api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const request = ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=adapter', '-keyout', '-'];
  const env = [{ name: 'PEM', value: execFileSync('openssl', request, { encoding: 'utf8', stdio: 'pipe' }) }];
  const containers = [{ name: 'adapter', image, imagePullPolicy: 'Never', command: ['node', '-e', ADAPTER], env }];
  await api.apply(deployment('adapter', 1, 'one', {}, { containers }));
  const ports = [{ port: 443, targetPort: 8443 }];
  await api.apply({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: named('adapter'),
    spec: { selector: { app: 'adapter' }, ports },
  });
  await api.apply({
    ...METRICS_API,
    spec: {
      ...{ group: 'external.metrics.k8s.io', version: 'v1beta1', groupPriorityMinimum: 100, versionPriority: 100 },
      ...{ service: named('adapter'), insecureSkipTLSVerify: true },
    },
  });
});

afterAll(async () => {
  await api.delete(METRICS_API);
  await api.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
});

describe.concurrent("Kubernetes's own controllers", () => {
  it.for([
    ['defaults', 5, { maxSurge: '25%', maxUnavailable: '25%' }],
    ['surge', 3, { maxSurge: 1, maxUnavailable: 0 }],
    ['no-surge', 4, { maxSurge: 0, maxUnavailable: '50%' }],
  ])('roll out in our order and counts: %s', async ([name, replicas, rollingUpdate], { expect }) => {
    const patience = { timeout: 120_000, interval: 300 };
    const strategy = { strategy: { rollingUpdate } };
    const listed = (apiVersion, kind, release) =>
      api.list(apiVersion, kind, { namespace, labelSelector: `app=${name},release=${release}` });
    const setOf = async (release) => (await listed('apps/v1', 'ReplicaSet', release))[0];
    const sizes = () => Promise.all(['old', 'new'].map(async (release) => (await setOf(release))?.spec.replicas));
    const readyOf = async (release) => (await setOf(release))?.status.availableReplicas ?? 0;

    await api.apply(deployment(name, replicas, 'old', strategy));
    await expect.poll(() => readyOf('old'), patience).toBe(replicas);
    // A new pod is ready only once the test opens its gate.
    await api.apply(deployment(name, replicas, 'new', strategy, { readinessGates: [{ conditionType: GATE }] }));
    for (const [ready, step] of (await rolloutSteps(replicas, rollingUpdate)).entries()) {
      await expect.poll(() => readyOf('new'), patience).toBe(ready);
      await expect.poll(sizes, patience).toEqual(step);
      await sleep(1500);
      expect(await sizes(), 'it goes no further').toEqual(step);
      if (ready === replicas) break;
      const isGated = ({ status }) =>
        status.phase === 'Running' && !status.conditions.some(({ type }) => type === GATE);
      const gated = async () => (await listed('v1', 'Pod', 'new')).find(isGated);
      await expect.poll(gated, patience).toBeDefined();
      const pod = await gated();
      await api.patch(
        pod,
        { status: { conditions: [...pod.status.conditions, { type: GATE, status: 'True' }] } },
        'status',
      );
    }
  });

  const pods = (value, periodSeconds) => [{ type: 'Pods', value, periodSeconds }];
  it.for([
    ['plain', undefined, [21, 200, 200, 85, 10]],
    ['falling', { scaleDown: { stabilizationWindowSeconds: 22 } }, [200, 64, 30, 10, 10]],
    [
      'paced',
      { scaleUp: { policies: pods(2, 22) }, scaleDown: { stabilizationWindowSeconds: 0, policies: pods(1, 7) } },
      [90, 90, 90, 10, 10],
    ],
  ])('scale to our replica counts on the same metric values: %s', async ([name, written, values], { expect }) => {
    const patience = { timeout: 120_000, interval: 300 };
    const isServed = () => api.text('/apis/external.metrics.k8s.io/v1beta1').then(Boolean, () => false);
    await expect.poll(isServed, patience).toBe(true);
    // Its pods are counted but never scheduled, which spares the machine.
    await api.apply(deployment(name, 2, 'one', {}, { schedulingGates: [{ name: 'weighbridge/never' }] }));
    const current = () => api.get('apps/v1', 'Deployment', namespace, name);
    await expect.poll(async () => (await current()).status.replicas, patience).toBe(2);
    const external = {
      metric: { name: [name, ...values].join('-') },
      target: { type: 'AverageValue', averageValue: '10' },
    };
    await api.apply({
      ...{ apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', metadata: named(name) },
      spec: {
        scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
        ...{ maxReplicas: 12, behavior: written, metrics: [{ type: 'External', external }] },
      },
    });

    const metrics = [{ target: 10, type: 'AverageValue' }];
    const ours = new Hpa({ min: 1, max: 12, metrics, behavior: behavior.parse(written) });
    const counts = { ours: [2], real: [2] };
    const startMs = Date.now();
    for (const [sync, value] of values.entries()) {
      const replicas = counts.ours.at(-1);
      counts.ours.push(ours.sync({ replicas, pods: replicas, ready: 0 }, [[value]], sync * SYNC_PERIOD_MS));
      // Halfway between two of its syncs, the first of which comes a period after it was created.
      await sleep(startMs + (sync + 1.5) * SYNC_PERIOD_MS - Date.now());
      counts.real.push((await current()).spec.replicas);
    }
    expect(counts.real).toEqual(counts.ours);
    expect(new Set(counts.real).size).toBeGreaterThan(2);
  });
});
