import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import * as z from 'zod';
import { analyzerSettings } from '../../../analyzer/settings.ts';
import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { packagePath } from '../../../platform/installation.ts';
import { listAt, mergePatch, textAt, valueAt } from '../../../platform/json.ts';
import { hasCustomScript, type Scenario } from '../../model/scenario.ts';
import { grant, literal } from './manifests.ts';
import { rename } from './scenario-cluster.ts';
import type { Site } from './site.ts';

/** The manifests that users apply, confined to one scenario's namespaces and allowed to write. */
export function ourManifests({ names, kind }: Site, scenario: Scenario): KubeObject[] {
  const shipped = parseAllDocuments(readFileSync(packagePath('deploy/analyzer.yaml'), 'utf8')).map(
    (document) => document.toJS() as KubeObject,
  );
  return shipped.flatMap((object) => {
    if (object.kind === 'ClusterRole')
      return grant(object.metadata.name, names.system, names.workloadNamespaces, object.rules);
    if (object.kind === 'ClusterRoleBinding' || object.kind === 'Namespace') return [];
    const moved = rename(object, () => names.system) as KubeObject;
    if (object.kind !== 'Deployment') return moved;
    const args = [
      '--write',
      ...names.workloadNamespaces.flatMap((namespace) => ['--namespace', namespace]),
      ...['--settings', literal(JSON.stringify(z.encode(analyzerSettings, scenario.analyzerSettings)))],
    ];
    const [analyzer, scriptRunner] = listAt(object, 'spec', 'template', 'spec', 'containers').map((container) =>
      mergePatch(container, { image: kind.images.weighbridge, imagePullPolicy: 'Never' }),
    );
    const container = mergePatch(analyzer, {
      args,
      readinessProbe: { periodSeconds: 1, timeoutSeconds: 10, initialDelaySeconds: 0 },
    });
    const containers = hasCustomScript(scenario) ? [container, scriptRunner] : [container];
    return mergePatch(moved, { spec: { replicas: 1, template: { spec: { containers } } } }) as KubeObject;
  });
}

/** Someone else's manifests, moved into the run's namespace. Cluster-wide roles get names of the run's own. */
export async function foreignManifests(
  { names, kind: { api } }: Site,
  objects: readonly KubeObject[],
): Promise<KubeObject[]> {
  const own = (name: string) => `${names.system}-${name}`;
  const clusterRoles = new Set(
    objects.filter(({ kind }) => kind === 'ClusterRole').map(({ metadata }) => metadata.name),
  );
  const homes = new Set(objects.map(namespaceOf));
  const moved: KubeObject[] = [];
  for (const object of objects) {
    const { apiVersion, kind, metadata } = object;
    if (kind === 'Namespace') continue;
    // Other scenarios rely on the definitions that the cluster has.
    if (kind === 'CustomResourceDefinition') {
      if (!(await api.get(apiVersion, kind, undefined, metadata.name))) await api.apply(object);
      continue;
    }
    const role = textAt(object, 'roleRef', 'name') ?? '';
    const usesOwnRole = textAt(object, 'roleRef', 'kind') === 'ClusterRole' && clusterRoles.has(role);
    const patch = {
      metadata: (await api.isNamespaced(apiVersion, kind))
        ? { namespace: names.system }
        : { name: own(metadata.name), namespace: null },
      roleRef: usesOwnRole ? { name: own(role) } : undefined,
    };
    moved.push(
      mergePatch(
        rename(object, (namespace) => (homes.has(namespace) ? names.system : namespace)),
        patch,
      ) as KubeObject,
    );
  }
  return moved;
}

/** The images that a workload runs. None for any other object. */
export function imagesOf(object: KubeObject): string[] {
  const spec = object.kind === 'Pod' ? object.spec : valueAt(object, 'spec', 'template', 'spec');
  return [...listAt(spec, 'containers'), ...listAt(spec, 'initContainers')].flatMap(
    (container) => textAt(container, 'image') ?? [],
  );
}
