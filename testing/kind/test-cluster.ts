import { type KindCluster, openKindCluster } from '../../harness/environments/kind/cluster/kind-cluster.ts';

/** The cluster that the tests share. Closing it deletes nothing. */
export function testCluster(): Promise<KindCluster> {
  // The global set-up has kept it. Without `keep`, scenarios remove their namespaces.
  return openKindCluster({ keep: false, signal: new AbortController().signal, phase: () => {} });
}
