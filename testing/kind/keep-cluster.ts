import { openKindCluster } from '../../harness/environments/kind/cluster/kind-cluster.ts';
import { KindNode } from '../../harness/environments/kind/cluster/kind-node.ts';
import { clusterSettings } from '../../harness/environments/kind/cluster/settings.ts';

/** Vitest's global set-up: one kept cluster for all the tests, deleted afterwards only if it was made here. */
export default async function keepCluster(): Promise<() => Promise<void>> {
  const node = await KindNode.named(clusterSettings().keptName);
  const wasThere = await node.exists();
  const tearDown = async () => {
    if (!wasThere) await node.delete();
  };
  try {
    const phase = (text: string) => console.error(`kind: ${text}`);
    await openKindCluster({ keep: true, signal: new AbortController().signal, phase });
  } catch (error) {
    await tearDown();
    throw error;
  }
  return tearDown;
}
