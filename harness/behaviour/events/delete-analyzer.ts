import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { asManifest } from './apply.ts';
import { defineEvent, type Stage, undoAll } from './event.ts';

const RETRY_MS = 1000;

export const deleteAnalyzer = defineEvent({
  description: 'Deletes every F5BigAnalyzer.',
  fields: {},
  async start(_, stage) {
    const { cluster, overlaps } = stage;
    const resources = cluster.list(ANALYZER_KIND).filter(({ metadata }) => !metadata.deletionTimestamp);
    for (const resource of resources) await cluster.delete(resource);
    return overlaps.hold('analyzers deleted', undoAll(resources.map((resource) => () => recreate(resource, stage))));
  },
});

/** While the controller is down its finalizer holds the old resource, and an apply would be deleted with that. */
async function recreate(resource: KubeObject, stage: Stage): Promise<void> {
  const { cluster, clock, scenario } = stage;
  const old = cluster.get(resource.kind, namespaceOf(resource), resource.metadata.name);
  const retryMs = clock.nowMs() + RETRY_MS;
  if (!old?.metadata.deletionTimestamp) await cluster.apply(asManifest(resource, scenario));
  else if (retryMs < scenario.durationMs) clock.at(retryMs, () => recreate(resource, stage));
}
