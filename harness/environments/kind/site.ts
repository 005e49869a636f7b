import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { ANALYZER_API_VERSION, ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { connectThroughRelay } from '../../../mocks/http/serve-relay.ts';
import { hasCondition, type KubeObject, namespaceOf, qualifiedName } from '../../../platform/cluster.ts';
import type { JsonObject } from '../../../platform/json.ts';
import { listAt, textAt, valueAt } from '../../../platform/json.ts';
import type { KubeCluster } from '../../../platform/kube/kube-cluster.ts';
import { poll } from '../../../platform/poll.ts';
import { EnvironmentError, messageOf } from '../../../platform/problems.ts';
import { ROUTE_KINDS } from '../../../platform/routes.ts';
import { FINAL_KINDS } from '../../model/pods.ts';
import type { Recording } from '../../model/recording.ts';
import type { Scenario } from '../../model/scenario.ts';
import type { KindCluster } from './cluster/kind-cluster.ts';
import { MOCKS, type MockRole, mockPod } from './manifests.ts';
import type { NameMap } from './names.ts';

const PATIENCE_MS = 120_000;
const CALL_TIMEOUT_MS = 15_000;
const CONTROL_RETRY_MS = 250;
const UNWATCHED_KINDS = { Service: 'v1', EndpointSlice: 'discovery.k8s.io/v1' };
const HOPELESS = /^(ErrImage|ImagePullBackOff|InvalidImageName|CreateContainerConfigError)/;
/** A ConfigMap that Kubernetes puts in every namespace. */
const ROOT_CERTIFICATE = 'kube-root-ca.crt';

export interface Endpoint {
  readonly address: string;
  readonly port: number;
}

/** One scenario's corner of the cluster: its objects as they are now, and a way to reach its pods. */
export class Site {
  constructor(
    readonly kind: KindCluster,
    readonly recording: Recording,
    readonly names: NameMap,
    readonly watched: KubeCluster,
    readonly signal: AbortSignal,
  ) {}

  get scenario(): Scenario {
    return this.recording.scenario;
  }

  async apply(objects: readonly KubeObject[]): Promise<void> {
    await Promise.all(objects.map((object) => this.kind.api.apply(object)));
  }

  /** Asks until `attempt` gives something other than false. */
  async until<Value>(
    what: string | (() => string),
    attempt: () => Value | false | undefined | Promise<Value | false | undefined>,
    everyMs = 50,
  ): Promise<Value> {
    const value = await poll(attempt, { timeoutMs: PATIENCE_MS, everyMs, signal: this.signal });
    if (value !== undefined) return value;
    throw new EnvironmentError(
      `gave up after ${PATIENCE_MS / 1000}s of waiting for ${typeof what === 'string' ? what : what()}`,
    );
  }

  /** Starts one of the mocks that stand around the scenario's pods, and waits until it is ready. */
  async startMock(role: MockRole, name: string, config: unknown, spec?: JsonObject): Promise<Endpoint> {
    const image = this.kind.images.weighbridge;
    const pod = mockPod(role, { name, namespace: this.names.system }, { image, config, spec });
    await this.apply([pod]);
    return { address: await this.addressOf(pod), port: MOCKS[role].port };
  }

  /** Waits until a pod has an address and, if it `mustBeReady`, until it is. */
  addressOf(object: KubeObject, mustBeReady = true): Promise<string> {
    const pod = () => this.watched.get('Pod', namespaceOf(object), object.metadata.name);
    const [goal, usually] = mustBeReady ? ['be ready', 'it is not'] : ['have an address', 'it has none'];
    return this.until(
      () => `the pod ${qualifiedName(object)} to ${goal} (${troubleOf(pod()) ?? usually})`,
      () => (!mustBeReady || isReady(pod())) && textAt(pod(), 'status', 'podIP'),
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

  /** Each container's log by file name, with that of the container before it where there has been a restart. */
  logsOf(pod: KubeObject): Promise<[string, string][]> {
    const path = `/api/v1/namespaces/${namespaceOf(pod)}/pods/${pod.metadata.name}/log`;
    const read = (query: string) =>
      this.kind.api.text(`${path}?${query}`).catch((error) => `no log: ${messageOf(error)}\n`);
    const logs = listAt(pod, 'status', 'containerStatuses').map(async (status): Promise<[string, string]> => {
      const container = textAt(status, 'name');
      const earlier = valueAt(status, 'restartCount') ? await read(`container=${container}&previous=true`) : '';
      return [`${pod.metadata.name}.${container}.log`, earlier + (await read(`container=${container}`))];
    });
    return Promise.all(logs);
  }

  /** The scenario's own objects, without the pods that stand around them. */
  async scenarioObjects(): Promise<KubeObject[]> {
    const namespaces = this.names.workloadNamespaces;
    const listed = await this.list(UNWATCHED_KINDS, namespaces);
    const ofKind = (kind: string) => [...this.watched.list(kind), ...listed.filter((object) => object.kind === kind)];
    return FINAL_KINDS.flatMap(ofKind).filter(
      (object) => namespaces.includes(namespaceOf(object)) && object.metadata.name !== ROOT_CERTIFICATE,
    );
  }

  /** What someone needs to see why a run failed: every pod's log, and the objects as `kubectl get -o json` lists them. */
  async evidence(): Promise<Map<string, string>> {
    const pods = this.watched.list('Pod');
    const routes = ROUTE_KINDS.flatMap((kind) => this.watched.list(kind));
    const others = { ...UNWATCHED_KINDS, [ANALYZER_KIND]: ANALYZER_API_VERSION, Event: 'v1' };
    const items = [...routes, ...pods, ...(await this.list(others, this.names.allNamespaces))];
    const logs = await Promise.all(pods.map((pod) => this.logsOf(pod)));
    return new Map([
      ['cluster.json', `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, null, 2)}\n`],
      ...logs.flat(),
    ]);
  }

  private async list(versionsByKind: Record<string, string>, namespaces: readonly string[]): Promise<KubeObject[]> {
    const lists = Object.entries(versionsByKind).flatMap(([kind, apiVersion]) =>
      namespaces.map((namespace) => this.kind.api.list(apiVersion, kind, { namespace })),
    );
    return (await Promise.all(lists)).flat();
  }
}

/** Throws when the pod never will be. */
export function isReady(pod: KubeObject | undefined): boolean {
  const trouble = troubleOf(pod);
  if (trouble && HOPELESS.test(trouble))
    throw new EnvironmentError(`the pod ${pod?.metadata.name} cannot start: ${trouble}`);
  return hasCondition(pod, 'Ready');
}

export function troubleOf(pod: KubeObject | undefined): string | undefined {
  for (const container of listAt(pod, 'status', 'containerStatuses')) {
    const reason = textAt(container, 'state', 'waiting', 'reason');
    if (reason) return [reason, textAt(container, 'state', 'waiting', 'message')].filter(Boolean).join(': ');
  }
  return undefined;
}
