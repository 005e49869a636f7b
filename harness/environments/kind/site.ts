import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { ANALYZER_API_VERSION, ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { connectThroughRelay } from '../../../mocks/http/serve-relay.ts';
import { type KubeObject, namespaceOf, qualifiedName } from '../../../platform/cluster.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import type { KubeCluster } from '../../../platform/kube/kube-cluster.ts';
import { poll } from '../../../platform/poll.ts';
import { EnvironmentError, messageOf } from '../../../platform/problems.ts';
import { ROUTE_KINDS } from '../../../platform/routes.ts';
import { FINAL_KINDS } from '../../model/pods.ts';
import type { KindCluster } from './cluster/kind-cluster.ts';
import type { NameMap } from './names.ts';

const PATIENCE_MS = 120_000;
const CALL_TIMEOUT_MS = 15_000;
const CONTROL_RETRY_MS = 250;
const HOPELESS = /^(ErrImage|ImagePullBackOff|InvalidImageName|CreateContainerConfigError)/;

export interface Endpoint {
  readonly address: string;
  readonly port: number;
}

/** One scenario's corner of the cluster: its objects as they are now, and a way to reach its pods. */
export class Site {
  constructor(
    readonly kind: KindCluster,
    readonly names: NameMap,
    readonly watched: KubeCluster,
    readonly signal: AbortSignal,
  ) {}

  async apply(objects: readonly KubeObject[]): Promise<void> {
    await Promise.all(objects.map((object) => this.kind.api.apply(object)));
  }

  /** Asks until `attempt` gives something other than false. */
  async until<Value>(
    what: () => string,
    attempt: () => Value | false | undefined | Promise<Value | false | undefined>,
    everyMs = 50,
  ): Promise<Value> {
    const value = await poll(attempt, { timeoutMs: PATIENCE_MS, everyMs, signal: this.signal });
    if (value !== undefined) return value;
    throw new EnvironmentError(`gave up after ${PATIENCE_MS / 1000}s of waiting for ${what()}`);
  }

  /** Resolves to the pod's address. */
  podReady(namespace: string, name: string): Promise<string> {
    const pod = () => this.watched.get('Pod', namespace, name);
    return this.until(
      () => `the pod ${namespace}/${name} to be ready (${troubleOf(pod()) ?? 'it is not'})`,
      () => (isReady(pod()) ? textAt(pod(), 'status', 'podIP') : undefined),
    );
  }

  podAddress(object: KubeObject): Promise<string> {
    const pod = () => this.watched.get('Pod', namespaceOf(object), object.metadata.name);
    return this.until(
      () => `the pod ${qualifiedName(object)} to have an address (${troubleOf(pod()) ?? 'it has none'})`,
      () => textAt(pod(), 'status', 'podIP'),
    );
  }

  agentFor({ address, port }: Endpoint): Agent {
    const agent = new Agent({ keepAlive: true, maxSockets: 1 });
    return Object.assign(agent, { createConnection: () => connectThroughRelay(this.kind.relayPort, address, port) });
  }

  /** One HTTP exchange with a pod. */
  async call(endpoint: Endpoint, method: string, path: string, body?: string, type = 'application/json') {
    const agent = this.agentFor(endpoint);
    const signal = AbortSignal.timeout(CALL_TIMEOUT_MS);
    try {
      return await new Promise<{ status: number; body: string }>((resolve, reject) => {
        request({ agent, method, path, signal, headers: { 'content-type': type } }, (answer) => {
          text(answer).then((body) => resolve({ status: answer.statusCode ?? 0, body }), reject);
        })
          .on('error', reject)
          .end(body);
      });
    } finally {
      agent.destroy();
    }
  }

  /** A mock's control call: a PUT when there is a value, else a GET. It waits out a container that is restarting. */
  async control<Answer>(endpoint: Endpoint, path: string, value?: unknown): Promise<Answer> {
    let failure = '';
    const body = await this.until(
      () => `${endpoint.address} to answer ${path} (${failure})`,
      async () => {
        try {
          const answer = await this.call(endpoint, value === undefined ? 'GET' : 'PUT', path, JSON.stringify(value));
          if (answer.status < 300) return answer.body;
          failure = `HTTP ${answer.status}: ${answer.body}`;
        } catch (error) {
          failure = messageOf(error);
        }
        return undefined;
      },
      CONTROL_RETRY_MS,
    );
    return (body === '' ? undefined : JSON.parse(body)) as Answer;
  }
}

/** Throws when the pod never will be. */
export function isReady(pod: KubeObject | undefined): boolean {
  const trouble = troubleOf(pod);
  if (trouble && HOPELESS.test(trouble))
    throw new EnvironmentError(`the pod ${pod?.metadata.name} cannot start: ${trouble}`);
  const conditions = listAt(pod, 'status', 'conditions');
  return conditions.some(
    (condition) => textAt(condition, 'type') === 'Ready' && textAt(condition, 'status') === 'True',
  );
}

export function troubleOf(pod: KubeObject | undefined): string | undefined {
  for (const container of listAt(pod, 'status', 'containerStatuses')) {
    const reason = textAt(container, 'state', 'waiting', 'reason');
    if (reason) return [reason, textAt(container, 'state', 'waiting', 'message')].filter(Boolean).join(': ');
  }
  return undefined;
}

/** A ConfigMap that Kubernetes puts in every namespace. */
const ROOT_CERTIFICATE = 'kube-root-ca.crt';

/** Each container's log by file name, with that of the container before it where there has been a restart. */
export async function logsOf({ kind }: Site, pod: KubeObject): Promise<[string, string][]> {
  const path = `/api/v1/namespaces/${namespaceOf(pod)}/pods/${pod.metadata.name}/log`;
  const read = (query: string) => kind.api.text(`${path}?${query}`).catch((error) => `no log: ${messageOf(error)}\n`);
  const logs = listAt(pod, 'status', 'containerStatuses').map(async (status): Promise<[string, string]> => {
    const container = textAt(status, 'name');
    const earlier = valueAt(status, 'restartCount') ? await read(`container=${container}&previous=true`) : '';
    return [`${pod.metadata.name}.${container}.log`, earlier + (await read(`container=${container}`))];
  });
  return Promise.all(logs);
}

/** The scenario's own objects, without the pods that stand around them. */
export async function scenarioObjects({ watched, names, kind }: Site): Promise<KubeObject[]> {
  const namespaces = names.workloadNamespaces;
  const unwatched = namespaces.flatMap((namespace) => [
    kind.api.list('v1', 'Service', { namespace }),
    kind.api.list('discovery.k8s.io/v1', 'EndpointSlice', { namespace }),
  ]);
  const listed = (await Promise.all(unwatched)).flat();
  return FINAL_KINDS.flatMap((name) => [
    ...watched.list(name),
    ...listed.filter((object) => object.kind === name),
  ]).filter((object) => namespaces.includes(namespaceOf(object)) && object.metadata.name !== ROOT_CERTIFICATE);
}

/** What someone needs to see why a run failed: every pod's log, and the objects as `kubectl get -o json` lists them. */
export async function gatherEvidence(site: Site): Promise<Map<string, string>> {
  const { watched, names, kind } = site;
  const pods = watched.list('Pod');
  const listed = [
    ['v1', 'Service'],
    ['discovery.k8s.io/v1', 'EndpointSlice'],
    [ANALYZER_API_VERSION, ANALYZER_KIND],
    ['v1', 'Event'],
  ].flatMap(([apiVersion = '', name = '']) =>
    names.allNamespaces.map((namespace) => kind.api.list(apiVersion, name, { namespace })),
  );
  const items = [...ROUTE_KINDS.flatMap((name) => watched.list(name)), ...pods, ...(await Promise.all(listed)).flat()];
  const logs = await Promise.all(pods.map((pod) => logsOf(site, pod)));
  return new Map([
    ['cluster.json', `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, null, 2)}\n`],
    ...logs.flat(),
  ]);
}
