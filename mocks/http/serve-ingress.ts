import type { Cluster } from '../../platform/cluster.ts';
import { Ingress } from '../ingress/ingress.ts';
import { connectionProxy } from './connection-proxy.ts';
import { serveWithVitals } from './control-server.ts';
import { type Endpoints, HttpError, sendJson } from './endpoints.ts';
import { type ListenAddress, type Listening, listen } from './listening.ts';
import { processClock } from './process-clock.ts';
import { CONTROL, type IngressConfig, type IngressEntry, PORTS } from './protocol.ts';
import { requestProxy } from './request-proxy.ts';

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
  const ingress = new Ingress(cluster, processClock, config.settings, {
    changed: (route, view) => record({ atMs: processClock.nowMs(), route, view }),
    warned: (route, code, message) => record({ atMs: processClock.nowMs(), route, code, message }),
  });
  const endpoints: Endpoints = {
    'GET /health': (_, response) => void response.end(),
    [`GET ${CONTROL.log}`]: (_, response) => {
      if (lostEntries > 0)
        throw new HttpError(500, `the log is full at ${log.length} entries, and lost ${lostEntries}`);
      sendJson(response, log);
    },
  };

  const servers: Listening[] = [];
  const close = async () => void (await Promise.all(servers.map((server) => server.close())));
  try {
    for (const { port, route, rule } of config.listeners) {
      const isPerConnection = route.kind === 'L4Route' && config.settings.policy !== 'least-outstanding';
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
