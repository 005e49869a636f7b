import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Registry } from 'prom-client';
import { KubeApi } from '../../platform/kube/kube-api.ts';
import { KubeCluster } from '../../platform/kube/kube-cluster.ts';
import type { Fence } from '../../platform/kube/kube-connection.ts';
import { EnvironmentError, messageOf } from '../../platform/problems.ts';
import { realClock, steadyNowMs, wallNowMs } from '../../platform/real-clock.ts';
import { credentialsIn, secretsOfLogin } from '../../platform/secrets.ts';
import type { Controller } from '../controller/controller.ts';
import { findPython } from '../script/python.ts';
import { ANALYZER_KIND, secretsOfSpec } from '../spec.ts';
import { Election, Lease } from './election.ts';
import { neededObjects, trimmed, WHOLE_KINDS } from './needed-objects.ts';
import { jsonLog, type ProcessEntry, ProcessMetrics } from './telemetry.ts';
import { startTerm, type TermOptions } from './term.ts';

/** Short enough for a second try before the leader has to stop. */
const LEASE_TIMEOUT_MS = 3000;

export interface AnalyzerOptions extends Pick<TermOptions, 'settings' | 'prometheusUrl' | 'scripts'> {
  readonly config: KubeConfig;
  /** All, when empty. */
  readonly namespaces: readonly string[];
  readonly address: ListenAddress | undefined;
  /** Absent in a dry run, which changes nothing in the cluster. */
  readonly lease: { readonly namespace: string; readonly identity: string } | undefined;
  readonly writeLine: (line: string) => unknown;
}

/** The analyzer as a process. Resolves once `signal` has aborted and everything has stopped. */
export async function runAnalyzer(options: AnalyzerOptions, signal: AbortSignal): Promise<void> {
  const { config, namespaces, settings, prometheusUrl, scripts, address, lease } = options;
  const stopped = signal.aborted ? Promise.resolve() : once(signal, 'abort');
  if (scripts === 'here') await findPython();
  const log = jsonLog(options.writeLine, wallNowMs, () => [
    ...secretsOfLogin(credentialsIn(prometheusUrl ?? '')),
    ...cluster.list(ANALYZER_KIND).flatMap(({ spec }) => secretsOfSpec(spec)),
  ]);
  const report = (level: ProcessEntry['level'], code: string, message: string) =>
    log({ type: 'process', level, code, message });
  const onTaskError = (error: unknown) => report('error', 'TaskFailed', messageOf(error));

  let election: Election | undefined;
  let work: Controller | undefined;
  const isReady = () => work !== undefined && (election?.hasAttempted ?? true);
  const metrics = new ProcessMetrics({
    isLeading: () => election?.isLeading ?? false,
    areWatchesHealthy: () => work !== undefined && cluster.isHealthy,
  });
  const server = address && (await serveHealth(address, isReady, metrics.registry));
  const onError = (message: string) => report('error', 'WatchFailed', message);
  const cluster: KubeCluster = new KubeCluster(config, { kinds: WHOLE_KINDS, namespaces, trim: trimmed, onError });
  const narrow = () => cluster.select(neededObjects(cluster, scripts !== undefined));
  try {
    if (server) report('info', 'Listening', `on port ${(server.address() as AddressInfo).port}`);
    await Promise.race([cluster.synced, stopped]);
    if (signal.aborted) return;
    narrow();
    cluster.watch(({ kind }) => WHOLE_KINDS.includes(kind) && narrow());
    report('info', 'Started', describe(options));
    if (!scripts) report('info', 'ScriptsOff', 'custom scripts run only with --script-runner or --run-scripts');
    const clock = realClock(wallNowMs, onTaskError);
    const setFence = (fence: Fence) => {
      cluster.api.connection.fence = fence;
    };
    const lead = (mayWrite?: () => boolean) =>
      startTerm({ cluster, clock, log, settings, metrics, prometheusUrl, scripts, mayWrite, setFence });
    if (lease) {
      const api = new KubeApi(config, { timeoutMs: LEASE_TIMEOUT_MS });
      const steadyClock = realClock(steadyNowMs, onTaskError);
      const candidate = new Lease({ ...lease, api, steadyNowMs, wallNowMs });
      election = new Election({ lease: candidate, clock: steadyClock, log, lead });
    }
    work = election ?? lead();
    await stopped;
    await work.stop();
    report('info', 'Stopped', 'the weights stay on the routes');
  } finally {
    cluster.close();
    server?.close().closeAllConnections();
  }
}

function describe({ namespaces, lease }: AnalyzerOptions): string {
  const watching = `watching ${namespaces.join(', ') || 'all namespaces'}`;
  return lease
    ? `${watching}, and standing for the Lease in ${lease.namespace} as ${lease.identity}`
    : `${watching}, and changing nothing without --write`;
}

interface ListenAddress {
  /** Every address, when absent. */
  readonly host: string | undefined;
  readonly port: number;
}

/** Serves /healthz, /readyz and /metrics. Health ignores the API server, whose outage no restart would fix. */
async function serveHealth(address: ListenAddress, isReady: () => boolean, registry: Registry): Promise<Server> {
  const server = createServer((request, response) => {
    const answer = (status: number, text: string, type = 'text/plain') =>
      response.writeHead(status, { 'Content-Type': type }).end(text);
    switch (request.url?.split('?')[0]) {
      case '/healthz':
        return answer(200, 'ok\n');
      case '/readyz':
        return isReady() ? answer(200, 'ok\n') : answer(503, 'not ready\n');
      case '/metrics':
        return registry.metrics().then(
          (page) => answer(200, page, registry.contentType),
          (error: unknown) => answer(500, `${messageOf(error)}\n`),
        );
      default:
        return answer(404, 'the paths are /healthz, /readyz and /metrics\n');
    }
  });
  await once(server.listen(address), 'listening').catch((error: unknown) => {
    throw new EnvironmentError(`cannot listen on port ${address.port}: ${messageOf(error)}`);
  });
  return server;
}
