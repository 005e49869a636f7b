import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { connectThroughRelay } from '../../../mocks/http/relay-client.ts';
import { type KubeObject, namespaceOf, qualifiedName } from '../../../platform/cluster.ts';
import { listAt, textAt } from '../../../platform/json.ts';
import type { KubeCluster } from '../../../platform/kube/kube-cluster.ts';
import { EnvironmentError, messageOf } from '../../../platform/problems.ts';
import { poll } from '../../../platform/real-clock.ts';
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
