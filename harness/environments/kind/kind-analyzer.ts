import * as z from 'zod';
import type { Decision, Warning } from '../../../analyzer/ports/ports.ts';
import { analyzerSettings } from '../../../analyzer/settings.ts';
import { ANALYZER_KIND, isScriptedAnalyzer } from '../../../analyzer/spec.ts';
import { type KubeObject, namespaceOf } from '../../../platform/cluster.ts';
import { listAt, mergePatch, textAt, valueAt } from '../../../platform/json.ts';
import { hasCustomScript } from '../../model/scenario.ts';
import { shippedObjects } from './cluster/add-ons.ts';
import { grant, literal, ROLE_LABEL } from './manifests.ts';
import { rename, scenarioPod } from './names.ts';
import { isReady, type Site, troubleOf } from './site.ts';

/** The analyzer of one scenario: ours, or the one in the user's manifests. */
export class KindAnalyzer {
  /** By pod and container. A pod's log goes with it, so it is read first. */
  readonly logs = new Map<string, string>();
  private objects: readonly KubeObject[] = [];
  private recordedEntries = 0;

  constructor(
    private readonly site: Site,
    private readonly foreign: readonly KubeObject[] | undefined,
  ) {}

  /** What deleting the run's namespaces would leave behind. */
  get clusterObjects(): KubeObject[] {
    return this.objects.filter(({ metadata }) => metadata.namespace === undefined);
  }

  async start(): Promise<void> {
    const { site, foreign } = this;
    if (foreign) {
      const images = foreign.flatMap(imagesOf);
      const [, name = 'unknown', version = 'latest'] = /^(.*?)(?:[:@]([^/]*))?$/.exec(images[0] ?? '') ?? [];
      site.recording.foreignAnalyzer = { name, version };
      // One that Docker lacks is for the node to pull, and a pod says so if it cannot.
      await site.kind.loadImages(images);
    }
    this.objects = foreign ? await foreignManifests(site, foreign) : ourManifests(site);
    // A binding is checked against its role, so roles come first.
    await site.apply(this.objects.filter((object) => imagesOf(object).length === 0 && !object.roleRef));
    await site.apply(this.objects.filter((object) => object.roleRef));
    await this.setUp(true);
  }

  async setUp(isUp: boolean): Promise<void> {
    const { site } = this;
    const workloads = this.objects.filter((object) => imagesOf(object).length > 0);
    if (isUp) {
      await site.apply(workloads);
      await site.until(
        () => `the analyzer to be ready (${this.pods().map(troubleOf).find(Boolean) ?? `${this.pods().length} pods`})`,
        () => this.pods().length > 0 && this.pods().every(isReady),
      );
      return;
    }
    await this.readLogs();
    await Promise.all(workloads.map((workload) => site.kind.api.delete(workload)));
    await site.until('the analyzer to stop', () => this.pods().length === 0);
  }

  /** A script gets its `cleanup` at the end of a run, as in sim. In a cluster, that takes deleting its resource. */
  async cleanUpScripts(startMs: number): Promise<void> {
    const { site } = this;
    const scripted = () => site.watched.list(ANALYZER_KIND).filter(isScriptedAnalyzer);
    if (this.foreign || this.pods().length === 0 || scripted().length === 0) return;
    await Promise.all(scripted().map((resource) => site.kind.api.delete(resource)));
    await site.until('the scripts to clean up', () => scripted().length === 0);
    await this.record(startMs);
  }

  /** Adds what the analyzer has logged since the last call. */
  async record(startMs: number): Promise<void> {
    await this.readLogs();
    if (this.foreign) return;
    const { names, recording } = this.site;
    const entries = [...this.logs]
      // A script can write to its own container's log.
      .filter(([name]) => name.endsWith('.analyzer.log'))
      .flatMap(([, log]) => log.split('\n').flatMap(parseEntry));
    const fresh = entries.slice(this.recordedEntries);
    this.recordedEntries = entries.length;
    for (const entry of fresh.sort((a, b) => a.atMs - b.atMs)) {
      const [namespace = '', name] = entry.analyzer.split('/');
      const common = {
        atMs: Math.max(0, Math.round(entry.atMs - startMs)),
        analyzer: `${names.scenarioNamespace(namespace)}/${name}`,
      };
      const renamed = entry.type === 'decision' && {
        route: names.scenarioRoute(entry.route),
        weights: entry.weights.map((weight) => ({ ...weight, pod: weight.pod && scenarioPod(weight.pod) })),
      };
      recording.addAnalyzerEntry({ ...entry, ...common, ...renamed });
    }
  }

  private pods(): KubeObject[] {
    const { watched, names } = this.site;
    return watched
      .list('Pod')
      .filter(({ metadata }) => metadata.namespace === names.system && !metadata.labels?.[ROLE_LABEL]);
  }

  private async readLogs(): Promise<void> {
    for (const pod of this.pods()) for (const [name, log] of await this.site.logsOf(pod)) this.logs.set(name, log);
  }
}

function parseEntry(line: string): (Decision | Warning)[] {
  if (!line.startsWith('{') || !line.endsWith('}')) return [];
  // The rest is what the analyzer itself logged, as it would in sim.
  const { time: _time, level: _level, ...entry } = JSON.parse(line) as Record<string, unknown>;
  const type = textAt(entry, 'type');
  return (type === 'decision' || type === 'warning') && textAt(entry, 'analyzer')
    ? [entry as unknown as Decision | Warning]
    : [];
}

/** The manifests that users apply, confined to one scenario's namespaces and allowed to write. */
function ourManifests({ names, kind, scenario }: Site): KubeObject[] {
  return shippedObjects('deploy/analyzer.yaml').flatMap((object) => {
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
async function foreignManifests({ names, kind: { api } }: Site, objects: readonly KubeObject[]): Promise<KubeObject[]> {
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
    const rehomed = rename(object, (namespace) => (homes.has(namespace) ? names.system : namespace));
    moved.push(mergePatch(rehomed, patch) as KubeObject);
  }
  return moved;
}

/** The images that a workload runs. None for any other object. */
function imagesOf(object: KubeObject): string[] {
  const spec = object.kind === 'Pod' ? object.spec : valueAt(object, 'spec', 'template', 'spec');
  return [...listAt(spec, 'containers'), ...listAt(spec, 'initContainers')].flatMap(
    (container) => textAt(container, 'image') ?? [],
  );
}
