import { ownScopeOf } from '../../platform/annotations/weights.ts';
import { type KubeObject, namespaceOf } from '../../platform/cluster.ts';
import { getOrAdd } from '../../platform/grouping.ts';
import type { Ports } from '../ports/ports.ts';
import { ANALYZER_KIND } from '../spec.ts';
import { ResourceLoop } from './resource-loop.ts';

export interface Controller {
  /** Resolves once no cycle is under way. */
  stop(): Promise<void>;
}

/** Keeps one loop running for each F5BigAnalyzer in the cluster. */
export function startController(ports: Ports): Controller & { finish(): Promise<void> } {
  const loops = new Map<string | undefined, ResourceLoop>();
  const sync = () => {
    const resources = new Map(ports.cluster.list(ANALYZER_KIND).map((resource) => [resource.metadata.uid, resource]));
    for (const [uid, loop] of loops) {
      if (resources.has(uid)) continue;
      loops.delete(uid);
      void loop.finish();
    }
    for (const [uid, resource] of resources) {
      const loop = getOrAdd(loops, uid, () => new ResourceLoop(resource, inOwnScope(resource, ports)));
      loop.follow(resource);
    }
  };
  const unwatch = ports.cluster.watch((object) => {
    if (object.kind !== ANALYZER_KIND && object.kind !== 'CNEInstance') return;
    // Most changes are a loop's own status, which concerns no other loop.
    const current = ports.cluster.get(object.kind, namespaceOf(object), object.metadata.name);
    const loop = current === object ? loops.get(object.metadata.uid) : undefined;
    if (loop) loop.follow(object);
    else sync();
  });
  sync();
  return {
    async stop() {
      unwatch();
      await Promise.all([...loops.values()].map((loop) => loop.stop()));
    },
    /** Stops, and gives custom scripts their `cleanup`. `stop` does not, since a successor may carry on. */
    async finish() {
      unwatch();
      for (const loop of loops.values()) await loop.finish();
    },
  };
}

function inOwnScope(resource: KubeObject, ports: Ports): Ports {
  const scope = ownScopeOf(resource);
  return scope
    ? { ...ports, settings: { ...ports.settings, annotation: { ...ports.settings.annotation, scope } } }
    : ports;
}
