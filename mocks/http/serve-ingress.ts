import { Agent } from 'node:http';
import type { Server, Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { hostAndPort } from '../../platform/address.ts';
import type { Cluster } from '../../platform/cluster.ts';
import { valueAt } from '../../platform/json.ts';
import { nameOf } from '../../platform/members.ts';
import { processClock } from '../../platform/real-clock.ts';
import { type PodLoad, READING_PERIOD_MS, type ReadLoad } from '../ingress/endpoint-picker.ts';
import { Ingress, type IngressListener } from '../ingress/ingress.ts';
import type { Pool } from '../ingress/pool.ts';
import { isPerRequest } from '../ingress/settings.ts';
import { askJson, type Endpoints, HttpError, sendJson, serveWithVitals } from './endpoints.ts';
import { CONTROL, type IngressConfig, type IngressEntry, POD_HEADER, PORTS } from './protocol.ts';
import { CONNECT_TIMEOUT_MS, requestProxy } from './request-proxy.ts';
import { type ListenAddress, type Listening, listen, reset, splice, spliceServer } from './sockets.ts';

const MAX_LOG_ENTRIES = 100_000;

/** `port` is the one for health and control. */
export interface IngressOptions extends ListenAddress {
  /** It must already hold the routes and their endpoints. */
  readonly cluster: Cluster;
  readonly upstreamPort?: number;
}

export interface ListeningIngress extends Listening {
  /** In the order of the configuration's listeners. */
  readonly listenerPorts: readonly number[];
}

/** The mock ingress, with a real proxy on each listener. */
export async function serveIngress(config: IngressConfig, options: IngressOptions): Promise<ListeningIngress> {
  const { host, cluster, upstreamPort = PORTS.model } = options;
  const log: IngressEntry[] = [];
  let lostEntries = 0;
  const record = (entry: IngressEntry) => (log.length < MAX_LOG_ENTRIES ? log.push(entry) : lostEntries++);
  const loads = new LoadPoller(upstreamPort);
  const listener: IngressListener = {
    changed: (route, view) => record({ atMs: processClock.nowMs(), route, view }),
    warned: (route, code, message) => record({ atMs: processClock.nowMs(), route, code, message }),
  };
  const ingress = new Ingress(cluster, processClock, config.settings, listener, loads.read);
  const endpoints: Endpoints = {
    'GET /health': (_, response) => void response.end(),
    [`GET ${CONTROL.log}`]: (_, response) => {
      if (lostEntries > 0)
        throw new HttpError(500, `the log is full at ${log.length} entries, and lost ${lostEntries}`);
      sendJson(response, log);
    },
  };

  const servers: Listening[] = [];
  const close = async () => {
    loads.close();
    await Promise.all(servers.map((server) => server.close()));
  };
  try {
    for (const { port, route, rule } of config.listeners) {
      const isPerConnection = route.kind === 'L4Route' && !isPerRequest(config.settings.policy);
      const proxy = isPerConnection ? connectionProxy : requestProxy;
      servers.push(await listen(proxy(ingress.pool(route, rule), upstreamPort), { host, port }));
    }
    const listenerPorts = servers.map(({ port }) => port);
    // Last, so that a healthy ingress takes traffic on every listener.
    const control = await serveWithVitals(endpoints, options);
    servers.push(control);
    return { port: control.port, listenerPorts, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** How long a refused client may keep its half of the connection open. */
const LINGER_MS = 5000;

/** A TCP proxy that picks a member for each connection. */
function connectionProxy(pool: Pool, upstreamPort: number): Server {
  return spliceServer((client) => {
    const upstream = pool.connect();
    if (upstream === 'over-limit') return reset(client);
    if (upstream === 'no-member') return refuse(client, '');
    const { member } = upstream;
    const target = { host: member.address, port: upstreamPort, timeoutMs: CONNECT_TIMEOUT_MS };
    const onUnreachable = () => refuse(client, `${POD_HEADER}: ${nameOf(member)}\r\n`);
    splice(client, target, onUnreachable).once('close', () => pool.disconnect(upstream));
  });
}

function refuse(client: Socket, headerLines: string): void {
  // Closing on unread bytes would send a reset, which could overtake the answer.
  client.resume().setTimeout(LINGER_MS, () => client.destroy());
  client.end(`HTTP/1.1 500 Internal Server Error\r\n${headerLines}content-length: 0\r\nconnection: close\r\n\r\n`);
}

const LOAD_TIMEOUT_MS = 1000;
/** A member that no picker has asked about for this long has probably gone. */
const FORGET_MS = 60_000;

/** Keeps asking each pod that a picker asks about for its load. */
class LoadPoller {
  private readonly agent = new Agent({ keepAlive: true });
  private readonly pods = new Map<string, { load: PodLoad | undefined; wantedAtMs: number }>();

  constructor(private readonly port: number) {}

  readonly read: ReadLoad = ({ address }, nowMs) => {
    const known = this.pods.get(address);
    this.pods.set(address, { load: known?.load, wantedAtMs: nowMs });
    if (!known) void this.follow(address);
    return known?.load;
  };

  close(): void {
    this.pods.clear();
    this.agent.destroy();
  }

  private async follow(host: string): Promise<void> {
    const { agent, port, pods } = this;
    while (processClock.nowMs() - (pods.get(host)?.wantedAtMs ?? -Infinity) < FORGET_MS) {
      const load = await askJson(hostAndPort(host, port), CONTROL.load, LOAD_TIMEOUT_MS, agent).catch(() => null);
      const pod = pods.get(host);
      if (pod) pod.load = valueAt(load, 'waiting') === undefined ? undefined : (load as PodLoad);
      await sleep(READING_PERIOD_MS);
    }
    pods.delete(host);
  }
}
