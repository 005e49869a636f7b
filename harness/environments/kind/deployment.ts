import { ANALYZER_KIND } from '../../../analyzer/spec.ts';
import type { Policy } from '../../../mocks/ingress/settings.ts';
import type { Cluster, KubeObject } from '../../../platform/cluster.ts';
import { VirtualTime } from '../../../platform/virtual-time.ts';
import { Fleet } from '../../model/fleet.ts';
import type { Recording } from '../../model/recording.ts';
import { hasAnalyzer } from '../../model/scenario.ts';
import { KindAnalyzer } from './kind-analyzer.ts';
import { KindIngress } from './kind-ingress.ts';
import { KindPods } from './kind-pods.ts';
import { KindPrometheus } from './prometheus.ts';
import { ScenarioCluster } from './scenario-cluster.ts';
import type { Site } from './site.ts';

const namespaceNamed = (name: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels: { 'app.kubernetes.io/managed-by': 'weighbridge' } },
});

/** Everything that one scenario has in the cluster. */
export class ScenarioDeployment {
  readonly pods: KindPods;
  readonly prometheus: KindPrometheus;
  readonly ingress: KindIngress;
  /** Undefined where none runs. */
  readonly analyzer: KindAnalyzer | undefined;
  readonly fleet: Fleet;
  /** Events keep their order by following the real clock on this one. */
  readonly eventTime = new VirtualTime();

  constructor(
    private readonly site: Site,
    private readonly recording: Recording,
    policy: Policy,
    foreign: readonly KubeObject[] | undefined,
    nowMs: () => number,
  ) {
    const { scenario } = recording;
    this.pods = new KindPods(site, scenario);
    this.prometheus = new KindPrometheus(site, scenario);
    this.ingress = new KindIngress(site, scenario, policy);
    this.analyzer =
      policy === 'analyzer' && hasAnalyzer(scenario) ? new KindAnalyzer(site, recording, foreign) : undefined;
    this.fleet = new Fleet(this.pods, recording, this.eventTime.clock('events'), nowMs);
  }

  get cluster(): Cluster {
    return new ScenarioCluster(this.site.watched, this.site.names, this.prometheus.url);
  }

  /** Brings up all but the F5BigAnalyzer resources, whose schedule is to start with the load. */
  async start(): Promise<void> {
    const { site, prometheus, pods, ingress } = this;
    await site.apply(site.names.allNamespaces.map(namespaceNamed));
    await Promise.all([
      ingress.start(),
      this.analyzer?.start(),
      prometheus.prepare().then(() => prometheus.setUp(true)),
      pods.prepare().then(() => this.fleet.start()),
    ]);
    // Only now are the addresses known that a pinned annotation stands for.
    await this.applyObjects((kind) => kind !== ANALYZER_KIND);
    await ingress.settle();
  }

  async applyObjects(wanted: (kind: string) => boolean): Promise<void> {
    const objects = this.recording.scenario.objects.filter(({ kind }) => wanted(kind));
    await Promise.all(objects.map((object) => this.cluster.apply(object)));
  }

  async remove(): Promise<void> {
    const { kind, names, watched } = this.site;
    // The analyzer goes with its namespace, and a finalizer of its own would then hold the others for ever.
    const finalized = [ANALYZER_KIND, 'HTTPRoute', 'L4Route'].flatMap((name) => watched.list(name));
    const released = finalized.map(async (object) => {
      await kind.api.delete(object);
      const { apiVersion, metadata } = object;
      if (!(await kind.api.get(apiVersion, object.kind, metadata.namespace, metadata.name))) return;
      await kind.api.patch(object, { metadata: { finalizers: null } });
    });
    // The analyzer may win the race and let the object go first.
    await Promise.allSettled(released);
    const leftovers = [...names.allNamespaces.map(namespaceNamed), ...(this.analyzer?.clusterObjects ?? [])];
    await Promise.all(leftovers.map((object) => kind.api.delete(object)));
  }
}
