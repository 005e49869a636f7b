import type { Decision, Warning } from '../../../analyzer/ports/ports.ts';
import { ANALYZER_KIND, isScriptedAnalyzer } from '../../../analyzer/spec.ts';
import type { KubeObject } from '../../../platform/cluster.ts';
import { textAt } from '../../../platform/json.ts';
import type { Recording } from '../../model/recording.ts';
import { foreignManifests, imagesOf, ourManifests } from './analyzer-manifests.ts';
import { logsOf } from './evidence.ts';
import { ROLE_LABEL } from './manifests.ts';
import { isReady, type Site, troubleOf } from './site.ts';

/** The analyzer of one scenario: ours, or the one in the user's manifests. */
export class KindAnalyzer {
  /** By pod and container. A pod's log goes with it, so it is read first. */
  readonly logs = new Map<string, string>();
  private objects: readonly KubeObject[] = [];
  private recordedEntries = 0;

  constructor(
    private readonly site: Site,
    private readonly recording: Recording,
    private readonly foreign: readonly KubeObject[] | undefined,
  ) {}

  /** What deleting the run's namespaces would leave behind. */
  get clusterObjects(): KubeObject[] {
    return this.objects.filter(({ metadata }) => metadata.namespace === undefined);
  }

  async start(): Promise<void> {
    const { site, recording, foreign } = this;
    if (foreign) {
      const images = foreign.flatMap(imagesOf);
      const [, name = 'unknown', version = 'latest'] = /^(.*?)(?:[:@]([^/]*))?$/.exec(images[0] ?? '') ?? [];
      recording.foreignAnalyzer = { name, version };
      // One that Docker lacks is for the node to pull, and a pod says so if it cannot.
      await site.kind.loadImages(images);
    }
    this.objects = foreign ? await foreignManifests(site, foreign) : ourManifests(site, recording.scenario);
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
    await site.until(
      () => 'the analyzer to stop',
      () => this.pods().length === 0,
    );
  }

  /** A script gets its `cleanup` at the end of a run, as in sim. In a cluster, that takes deleting its resource. */
  async cleanUpScripts(startMs: number): Promise<void> {
    const { site } = this;
    const scripted = () => site.watched.list(ANALYZER_KIND).filter(isScriptedAnalyzer);
    if (this.foreign || this.pods().length === 0 || scripted().length === 0) return;
    await Promise.all(scripted().map((resource) => site.kind.api.delete(resource)));
    await site.until(
      () => 'the scripts to clean up',
      () => scripted().length === 0,
    );
    await this.record(startMs);
  }

  /** Adds what the analyzer has logged since the last call. */
  async record(startMs: number): Promise<void> {
    await this.readLogs();
    if (this.foreign) return;
    const { names } = this.site;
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
      if (entry.type === 'warning') {
        this.recording.addAnalyzerEntry({ ...entry, ...common });
        continue;
      }
      const weights = entry.weights.map((weight) => ({ ...weight, pod: weight.pod && names.scenarioPod(weight.pod) }));
      this.recording.addAnalyzerEntry({
        ...entry,
        ...common,
        route: names.scenarioRoute(entry.route),
        weights,
      });
    }
  }

  private pods(): KubeObject[] {
    const { watched, names } = this.site;
    return watched
      .list('Pod')
      .filter(({ metadata }) => metadata.namespace === names.system && !metadata.labels?.[ROLE_LABEL]);
  }

  private async readLogs(): Promise<void> {
    for (const pod of this.pods()) for (const [name, log] of await logsOf(this.site, pod)) this.logs.set(name, log);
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
