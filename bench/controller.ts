import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ANALYZER_API_VERSION, ANALYZER_KIND } from '../analyzer/spec.ts';
import { openKindCluster } from '../harness/environments/kind/cluster/kind-cluster.ts';
import { packagePath } from '../platform/installation.ts';

// The controller's peak memory beside objects that are none of its business. It needs Linux, Docker and kind.
const UNRELATED = 5000;
const AT_ONCE = 20;
const TARGET_MIB = 150;
const DASHBOARD = 'x'.repeat(20_000);
const namespace = 'weighbridge-bench';

const named = (apiVersion: string, kind: string, name: string) => ({ apiVersion, kind, metadata: { namespace, name } });
const service = (name: string) => ({ ...named('v1', 'Service', name), spec: { clusterIP: 'None' } });
const ROUTE = { kind: 'HTTPRoute', group: 'gateway.networking.k8s.io', namespace, name: 'chat' };
const RELATED = [
  service('llama'),
  {
    ...named(`${ROUTE.group}/v1`, ROUTE.kind, ROUTE.name),
    spec: { rules: [{ backendRefs: [{ name: 'llama', port: 8000 }] }] },
  },
  {
    ...named(ANALYZER_API_VERSION, ANALYZER_KIND, 'main'),
    spec: {
      applications: [ROUTE],
      schedule: '10s',
      dataSources: [{ name: 'none', type: 'prometheus', endpoint: 'http://127.0.0.1:1' }],
      script: { type: 'builtin', builtin: { name: 'LLMLoadMonitor' } },
    },
  },
];

const cluster = await openKindCluster({ keep: false, signal: new AbortController().signal, phase: console.error });
const home = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } };
try {
  for (const object of [home, ...RELATED]) await cluster.api.apply(object);
  const indexes = Array.from({ length: UNRELATED }).keys();
  const create = async () => {
    for (const index of indexes) {
      await cluster.api.apply({ ...named('v1', 'ConfigMap', `other-${index}`), data: { dashboard: DASHBOARD } });
      await cluster.api.apply(service(`other-${index}`));
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, create));

  const args = ['analyzer', '--context', cluster.config.getCurrentContext(), '--run-scripts'];
  const env = { PATH: process.env.PATH, KUBECONFIG: cluster.kubeconfigPath };
  const child = spawn(process.execPath, [packagePath('dist/weighbridge.js'), ...args], { env });
  let log = '';
  child.stdout.on('data', (text) => {
    log += text;
  });
  await sleep(25_000);
  const peakMib = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1]) / 1024;
  child.kill();
  await once(child, 'close');
  if (!log.includes('"decision"')) throw new Error(`the controller made no decision\n${log}`);
  if (!(peakMib < TARGET_MIB)) process.exitCode = 1;
  console.log(`${Math.round(peakMib)} MiB beside ${UNRELATED} ConfigMaps and as many Services (under ${TARGET_MIB}).`);
} finally {
  await cluster.api.delete(home);
  await cluster.close();
}
