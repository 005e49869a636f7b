import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { parseAllDocuments } from 'yaml';
import { CONFIG_VARIABLE, PORTS } from '../../../../mocks/http/protocol.ts';
import type { KubeObject } from '../../../../platform/cluster.ts';
import { hasCondition } from '../../../../platform/cluster.ts';
import { packagePath } from '../../../../platform/installation.ts';
import { listAt, textAt } from '../../../../platform/json.ts';
import type { KubeApi } from '../../../../platform/kube/kube-api.ts';
import { poll } from '../../../../platform/poll.ts';
import { EnvironmentError } from '../../../../platform/problems.ts';
import { relayNetwork } from './settings.ts';

const OURS = ['f5-big-analyzer', 'l4route', 'l4route-2.4', 'cne-instance'];
/** Never put over the real one. */
const STAND_IN = 'httproute-minimal';
const ESTABLISHED_MS = 60_000;

/** Installs the CRDs, and waits until the API server serves them. */
export async function installDefinitions(api: KubeApi, signal: AbortSignal): Promise<void> {
  const live = ({ apiVersion, kind, metadata }: KubeObject) => api.get(apiVersion, kind, undefined, metadata.name);
  const install = async (definition: KubeObject, isStandIn: boolean) => {
    if (!isStandIn || (await live(definition)) === undefined) await api.apply(definition);
    const isEstablished = async () => hasCondition(await live(definition), 'Established');
    if (await poll(isEstablished, { timeoutMs: ESTABLISHED_MS, signal })) return;
    throw new EnvironmentError(`the cluster did not accept the CRD ${definition.metadata.name}`);
  };
  await Promise.all(
    [...OURS, STAND_IN].flatMap((stem) =>
      shippedObjects(`deploy/crds/${stem}.yaml`).map((definition) => install(definition, stem === STAND_IN)),
    ),
  );
}

/** The manifests in a file of the package. */
export const shippedObjects = (path: string): KubeObject[] =>
  parseAllDocuments(readFileSync(packagePath(path), 'utf8')).map((document) => document.toJS());

const NAMESPACE = 'weighbridge-relay';
const LABELS = { app: 'relay' };
const PING_MS = 1000;
/** A relay on a busy machine gets this long to show that it works. */
const PATIENCE_MS = 10_000;
const START_MS = 120_000;

/** Runs the relay. One that works stays as it is, whatever its image: other runs may be using it. */
export async function runRelay(api: KubeApi, image: string, port: number, signal: AbortSignal): Promise<void> {
  const answersWithin = (timeoutMs: number) => poll(() => ping(port), { timeoutMs, signal });
  const isDeployed = (await api.get('apps/v1', 'Deployment', NAMESPACE, 'relay')) !== undefined;
  if (isDeployed && (await answersWithin(PATIENCE_MS))) return;
  for (const object of relayObjects(image)) await api.apply(object);
  if (await answersWithin(START_MS)) return;
  throw new EnvironmentError(`the relay does not answer on 127.0.0.1:${port}: ${await describePods(api)}`);
}

function ping(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host: '127.0.0.1', port, timeout: PING_MS });
    const end = (answered: boolean) => {
      socket.destroy();
      resolve(answered);
    };
    socket.on('data', (answer) => end(answer.toString() === 'pong\n'));
    for (const failure of ['error', 'timeout', 'close']) socket.on(failure, () => end(false));
    socket.write('ping\n');
  });
}

async function describePods(api: KubeApi): Promise<string> {
  const pods = await api.list('v1', 'Pod', { namespace: NAMESPACE });
  const states = pods.map((pod) => {
    const [container] = listAt(pod, 'status', 'containerStatuses');
    return textAt(container, 'state', 'waiting', 'reason') ?? textAt(pod, 'status', 'phase');
  });
  return states.length === 0 ? 'it has no pod' : `its pod is ${states.join(', ')}`;
}

function relayObjects(image: string): KubeObject[] {
  const { nodePort, cidrs } = relayNetwork();
  const metadata = { name: 'relay', namespace: NAMESPACE };
  const container = {
    name: 'relay',
    image,
    imagePullPolicy: 'Never',
    command: ['node', '/app/dist/pod.js', 'relay'],
    env: [{ name: CONFIG_VARIABLE, value: JSON.stringify({ cidrs }) }],
    // All load passes through it, so it must not wait behind the pods that it serves.
    resources: { requests: { cpu: '200m' } },
    securityContext: { runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
  const pod = { containers: [container], automountServiceAccountToken: false, terminationGracePeriodSeconds: 1 };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { type: 'NodePort', selector: LABELS, ports: [{ port: PORTS.relay, nodePort }] },
    },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: { selector: { matchLabels: LABELS }, template: { metadata: { labels: LABELS }, spec: pod } },
    },
  ];
}
