import { setMaxListeners } from 'node:events';
import type { Cluster } from '../../platform/cluster.ts';
import type { Fence } from '../../platform/kube/kube-connection.ts';
import { credentialsIn } from '../../platform/secrets.ts';
import { type Controller, startController } from '../controller/controller.ts';
import type { Ports } from '../ports/ports.ts';
import { runPython } from '../script/python.ts';
import { prometheusSource } from './prometheus-source.ts';
import { remoteRunner } from './script-socket.ts';
import type { ProcessMetrics } from './telemetry.ts';

/** A leader stops 5 s before its Lease lapses, so a write that it has just sent must be over by then. */
const SERVER_WRITE_SECONDS = 4;

export interface TermOptions extends Omit<Ports, 'connect' | 'runScript' | 'sourceForScript'> {
  readonly metrics: ProcessMetrics;
  /** Asked in place of every data source, without their credentials. */
  readonly prometheusUrl: string | undefined;
  /** Where custom scripts run: in this process's children, or behind a socket. When absent, none does. */
  readonly scripts: 'here' | { readonly socketPath: string } | undefined;
  /** Absent in a dry run, which drops every write. */
  readonly mayWrite: (() => boolean) | undefined;
  /** Lets the connection stop a write that is already under way, or about to be retried. */
  readonly setFence?: (fence: Fence) => void;
}

/** One stretch of running the controller. From the call of `stop` on, it starts no write and logs nothing. */
export function startTerm({ metrics, prometheusUrl, scripts, mayWrite, setFence, ...ports }: TermOptions): Controller {
  const ending = new AbortController();
  const { signal } = ending;
  // One listener for each query or script under way.
  setMaxListeners(0, signal);
  const check = () => {
    if (signal.aborted || !mayWrite?.()) throw new Error('this replica no longer leads');
  };
  setFence?.({ signal, check, serverSeconds: SERVER_WRITE_SECONDS });
  const controller = startController({
    ...ports,
    cluster: guardedCluster(ports.cluster, async (write) => {
      if (!mayWrite) return;
      check();
      await metrics.countWrite(write());
    }),
    connect(source) {
      const target = prometheusUrl ? { endpoint: prometheusUrl, username: '', password: '' } : source;
      const query = prometheusSource(target, { signal });
      return (promql, atMs) => metrics.timeQuery(query(promql, atMs));
    },
    runScript: scripts === 'here' ? runPython : scripts && remoteRunner(scripts.socketPath, { signal }),
    sourceForScript: (source) => (prometheusUrl ? { ...source, ...connectionOf(prometheusUrl) } : source),
    log(entry) {
      if (signal.aborted) return;
      metrics.countEntry(entry);
      ports.log(entry);
    },
  });
  return {
    stop() {
      ending.abort();
      return controller.stop();
    },
  };
}

/** Scripts append a path to the endpoint, and Python's urllib does not read `user:password@`. */
function connectionOf(url: string) {
  const { origin, pathname } = new URL(url);
  return { endpoint: origin + pathname.replace(/\/+$/, ''), ...credentialsIn(url) };
}

/** Reads as the cluster does, and hands each write to `guard`, which may send it, drop it or refuse it. */
function guardedCluster(cluster: Cluster, guard: (write: () => Promise<void>) => Promise<void>): Cluster {
  return {
    list: (kind) => cluster.list(kind),
    get: (kind, namespace, name) => cluster.get(kind, namespace, name),
    watch: (listener) => cluster.watch(listener),
    settled: async () => cluster.settled?.(),
    apply: (object) => guard(() => cluster.apply(object)),
    patch: (object, patch, subresource) => guard(() => cluster.patch(object, patch, subresource)),
    delete: (object) => guard(() => cluster.delete(object)),
  };
}
