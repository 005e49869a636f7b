import type { Cluster } from '../../platform/cluster.ts';

/** Reads as the cluster does, and hands each write to `guard`, which may send it, drop it or refuse it. */
export function guardedCluster(cluster: Cluster, guard: (write: () => Promise<void>) => Promise<void>): Cluster {
  return {
    list: (kind) => cluster.list(kind),
    get: (kind, namespace, name) => cluster.get(kind, namespace, name),
    watch: (listener) => cluster.watch(listener),
    apply: (object) => guard(() => cluster.apply(object)),
    patch: (object, patch, subresource) => guard(() => cluster.patch(object, patch, subresource)),
    delete: (object) => guard(() => cluster.delete(object)),
  };
}
