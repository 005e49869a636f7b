import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openKindCluster } from './kind-cluster.ts';

async function open() {
  const phases: string[] = [];
  const signal = new AbortController().signal;
  return { phases, cluster: await openKindCluster({ keep: false, signal, phase: (text) => phases.push(text) }) };
}

test('a kept cluster is reused as it stands, and outlives close()', async () => {
  const relayOf = async ({ api }) =>
    (await api.list('v1', 'Pod', { namespace: 'weighbridge-relay' })).map(({ metadata }) => metadata.uid);
  const first = await open();
  const relay = await relayOf(first.cluster);
  await first.cluster.close();

  const { cluster, phases } = await open();
  expect(phases).toContain(`reusing the cluster ${first.cluster.name}`);
  expect(phases).not.toContain('loading images');
  expect(relay).toHaveLength(1);
  expect(await relayOf(cluster)).toEqual(relay);
  expect(statSync(cluster.kubeconfigPath).mode & 0o077).toBe(0);
  expect(await cluster.loadImages(['weighbridge-absent:1'])).toEqual(['weighbridge-absent:1']);
});
